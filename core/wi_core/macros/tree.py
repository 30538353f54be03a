"""What a text with macros is parsed into."""

from collections.abc import Iterator
from dataclasses import dataclass

MAX_DEPTH = 16


class MacroError(Exception):
    """A text's macros cannot be run, so none of it may be shown."""


class MacroLimitError(MacroError):
    """Macros are nested too deeply, or grow too large."""


@dataclass(frozen=True, slots=True)
class Macro:
    name: str | None  # None if unknown
    arguments: tuple["Template", ...]
    body: "Template"  # what stands between the braces, as typed
    number: int  # tells two macros of one text apart
    depth: int
    branches: tuple["Template", ...] = ()  # of a block: its text, and its text after {{else}}


Template = tuple[str | Macro, ...]


def depth_over(*templates: Template) -> int:
    inner = (piece.depth for part in templates for piece in part if isinstance(piece, Macro))
    if (depth := 1 + max(inner, default=0)) > MAX_DEPTH:
        raise MacroLimitError(f"its macros are nested more than {MAX_DEPTH} deep")
    return depth


def macros_in(template: Template) -> Iterator[Macro]:
    for piece in template:
        if isinstance(piece, Macro):
            yield piece
            for part in (piece.body, *piece.branches) if piece.name != "comment" else ():
                yield from macros_in(part)
