"""Character Card V3 decorators: `@@name value` lines at the top of an entry's content."""

import re
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

_LINE = re.compile(r"\s*+(@@[^\r\n]*)(?:\r\n?|\n|\Z)")
_NOTHING, _COUNT, _LIST = "", r"[0-9]{1,18}", r".*[^,\s].*"
_DEPTH = f"-?{_COUNT}"
_VALUES = {
    "activate": _NOTHING,
    "dont_activate": _NOTHING,
    "keep_activate_after_match": _NOTHING,
    "dont_activate_after_match": _NOTHING,
    "depth": _DEPTH,
    "reverse_depth": _DEPTH,
    "scan_depth": _COUNT,
    "activate_only_after": _COUNT,
    "activate_only_every": r"0*[1-9][0-9]{0,17}",
    "role": "system|user|assistant",
    "position": "before_desc|after_desc|personality|scenario",
    "additional_keys": _LIST,
    "exclude_keys": _LIST,
}
CARD_V3 = frozenset(_VALUES)
SILLYTAVERN = frozenset({"activate", "dont_activate"})


class Decorator(NamedTuple):
    name: str
    value: str


def split_decorators(content: str) -> tuple[list[str], str]:
    """The leading decorator lines, and the content that follows them."""
    lines, start = [], 0
    while found := _LINE.match(content, start):
        lines.append(found[1].strip())
        start = found.end()
    return lines, content[start:]


def parse_decorator(line: str) -> Decorator | None:
    """None if the name is unknown or the value is not one that it takes."""
    name, value, *_ = [*line.lstrip("@").split(maxsplit=1), "", ""]
    name = name.lower()
    if name in _VALUES and re.fullmatch(_VALUES[name], value, re.IGNORECASE | re.ASCII):
        # A depth below zero is past the end of the chat, so it counts as that end.
        return Decorator(name, "0" if _VALUES[name] == _DEPTH and int(value) < 0 else value)
    return None


def in_effect(lines: Iterable[str], supported: Collection[str]) -> Iterator[Decorator]:
    """The supported decorators. A `@@@` line only stands in for unsupported ones above it."""
    needs_fallback = False
    for line in lines:
        if line.startswith("@@@") and not needs_fallback:
            continue
        decorator = parse_decorator(line)
        needs_fallback = decorator is None or decorator.name not in supported
        if decorator and not needs_fallback:
            yield decorator
