"""What JavaScript means by `\\w`, `\\s`, `\\p{…}` and "ignoring case"."""

import itertools
from collections import defaultdict
from functools import cache, lru_cache

import regex

from wi_core.text.javascript.tree import InvalidPatternError, Ranges


def _ranges(*spans: str) -> Ranges:
    return tuple((ord(span[0]), ord(span[-1])) for span in spans)


LINE_ENDS = _ranges("\n", "\r", "\u2028\u2029")
WORD = _ranges("09", "AZ", "_", "az")
FOLDED_WORD = WORD + _ranges("\u017f", "\u212a")  # With the flags `iu`, ſ and K fold to s and k.
DIGITS = _ranges("09")
SPACES = _ranges("\t\r", " ", "\xa0", "\u1680", "\u2000\u200a", "\u2028\u2029", "\u202f")
SPACES += _ranges("\u205f", "\u3000", "\ufeff")

_PROPERTY_KINDS = {"General_Category", "gc", "Script", "sc", "Script_Extensions", "scx"}
_PROPERTY_VALUE = regex.compile(r"[A-Z][A-Za-z0-9_]*|cntrl|digit|punct|space")
_CASED_BLOCKS = (
    (0, 0x2E00),
    (0xA640, 0xAC00),
    (0xFB00, 0x11900),
    (0x16E40, 0x16F00),
    (0x1E900, 0x1E950),
)


def complement(ranges: Ranges) -> Ranges:
    starts = (0, *(high + 1 for _, high in ranges))
    ends = (*(low - 1 for low, _ in ranges), 0x10FFFF)
    return tuple(zip(starts, ends, strict=True))


@lru_cache(maxsize=256)
def unicode_property(written: str) -> str:
    """`regex` takes a bare script name, as in `\\p{Han}`; JavaScript does not."""
    kind, equals, value = written.rpartition("=")
    if written in ("Any", "ASCII", "Assigned"):
        return written
    if _PROPERTY_VALUE.fullmatch(value) and (kind in _PROPERTY_KINDS or not equals):
        for spelling in [written] if equals else [f"gc={value}", f"{value}=Yes"]:
            if _is_known(spelling):
                return spelling
    raise InvalidPatternError(f"\\p{{{written}}} is not a Unicode property")


def _is_known(spelling: str) -> bool:
    try:
        return bool(regex.compile(rf"\p{{{spelling}}}"))
    except regex.error:
        return False


@cache
def case_variants(*, unicode: bool) -> dict[str, str]:
    """For each character that has them, all those that match it when case is ignored.

    The `regex` module's own rules differ, for one in making i match İ.
    """
    blocks = "".join(map(chr, itertools.chain(*itertools.starmap(range, _CASED_BLOCKS))))
    alike = defaultdict(list)
    for character in regex.findall(r"\p{Changes_When_Casemapped}", blocks):
        alike[character.casefold() if unicode else _upper(character)].append(character)
    return {c: "".join(group) for group in alike.values() if len(group) > 1 for c in group}


def _upper(character: str) -> str:
    upper = character.upper()
    stays = len(upper) > 1 or upper.isascii() != character.isascii() or character > "\uffff"
    return character if stays else upper
