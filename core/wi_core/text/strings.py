"""Small facts about text that several layers need."""

import bisect
import re
import unicodedata
import zlib
from collections.abc import Callable, Sequence
from functools import lru_cache

REGEX_KEY = re.compile(r"/((?:\\.|[^\\/])++)/([gimsuy]*)", re.DOTALL)
# The scripts whose keys match anywhere, as a regex's character class.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_SEPARATORS = str.maketrans("", "", "_- \t")
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")
_ASTRAL = re.compile("[\U00010000-\U0010ffff]")
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_LIST_ITEM = re.compile(r"\s*(/(?:\\.|[^\\/]){1,2000}/[gimsuy]*(?=\s*(?:,|\Z))|[^,]+)", re.DOTALL)


def squash(name: str) -> str:
    """One spelling for `atDepth`, `at_depth` and `AT DEPTH`."""
    return unicodedata.normalize("NFKC", name).translate(_SEPARATORS).lower()


def split_commas(text: str) -> list[str]:
    """The items of a comma-separated list. A comma inside a /regex/ does not split."""
    return [item for found in _LIST_ITEM.findall(text) if (item := found.strip())]


@lru_cache(maxsize=8192)
def is_spaced_letter(character: str) -> bool:
    """Whether it is part of a word, in a script that puts spaces between words."""
    if character.isascii():
        return character.isalnum()
    import regex  # It is slow to load, and much talk never needs it.

    return regex.match(rf"(?![{UNSPACED}])[\p{{L}}\p{{M}}\p{{N}}]", character) is not None


def encodable(text: str) -> str:
    """The text without lone surrogates, which no model API or database accepts."""
    if text.isascii() or not _LONE_SURROGATE.search(text):
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def printable(text: str) -> str:
    """Control characters written out, so that a stranger's text cannot drive a terminal."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def cut_to(text: str, limit: int, count: Callable[[str], int]) -> str:
    """As much of the text's opening as fits in `limit` tokens."""
    while (tokens := count(text)) > limit and len(text) > 1:
        text = text[: min(len(text) - 2, len(text) * limit // tokens)] + "…"
    return text


def span_in(text: str, span: tuple[int, int], transform: Callable[[str], str]) -> tuple[int, int]:
    """A span of the transformed text, in the text itself. Folding ß or … changes the length."""

    def length(end: int) -> int:
        return len(transform(text[:end]))

    ends = range(len(text) + 1)
    start, end = (max(0, bisect.bisect_right(ends, offset, key=length) - 1) for offset in span)
    return start, end


def to_bytes(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def fingerprint(text: str) -> int:
    """A hash that is the same in every process. Stored states depend on it."""
    return zlib.crc32(text.encode("utf-8", "surrogatepass"))


def joined(*texts: str) -> str:
    return "\n".join(filter(None, texts))


def listed(texts: Sequence[str], most: int) -> str:
    return ", ".join(texts[:most]) + (f" and {len(texts) - most:,} more" if texts[most:] else "")


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def full_name(title: str, entry_id: str) -> str:
    """Titles may be missing or alike, so the id goes with it. An id names its book."""
    is_in_id = title in ("", entry_id) or entry_id.endswith(f".{title}")
    return shortened(entry_id, 80) if is_in_id else f"{shortened(title, 40)} ({entry_id[:80]})"


def code_units(text: str) -> str:
    """The text as JavaScript sees it without the `u` flag: an emoji is two characters."""
    return text if text.isascii() else _ASTRAL.sub(_surrogate_pair, text)


def _surrogate_pair(found: re.Match[str]) -> str:
    high, low = divmod(ord(found[0]) - 0x10000, 0x400)
    return chr(0xD800 + high) + chr(0xDC00 + low)
