"""Other apps' key notations, rewritten as the regex keys that mean the same."""

import re
from collections.abc import Callable

from wi_core.errors import brief
from wi_core.formats.draft import Row
from wi_core.text.strings import REGEX_KEY, is_spaced_letter, split_commas

WORD_CHARACTER = r"[\p{L}\p{N}_]"
_SYNTAX = re.compile(r"[\\^$.*+?()[\]{}|/]")


def escape(text: str) -> str:
    return _SYNTAX.sub(r"\\\g<0>", text)


def whole_word(pattern: str, key: str) -> str:
    """Needs the `u` flag. As for literal keys, a script without spaces has no word edges."""
    start = f"(?<!{WORD_CHARACTER})" if key[0] in "*?" or is_spaced_letter(key[0]) else ""
    end = f"(?!{WORD_CHARACTER})" if key[-1] in "*?" or is_spaced_letter(key[-1]) else ""
    return start + pattern + end


def as_regex(pattern: str, flags: str = "") -> str:
    """A pattern that was written without its slashes."""
    return "/" + re.sub(r"\\.|/", lambda found: found[0].rjust(2, "\\"), pattern) + "/" + flags


def rewrite_keys(row: Row, rewrite: Callable[[str], str], field: str = "keys") -> None:
    keys = row.values.get(field)
    keys = split_commas(keys) if isinstance(keys, str) else keys
    if isinstance(keys, list):
        row.values[field] = [_rewritten(key, row, rewrite) for key in keys]


def _rewritten(key: object, row: Row, rewrite: Callable[[str], str]) -> object:
    if not isinstance(key, str) or REGEX_KEY.fullmatch(key.strip()):
        return key
    pattern = rewrite(key.strip())
    if pattern != key.strip():
        row.note(f"key {brief(key)} is read as the regex {brief(pattern)}")
    return pattern
