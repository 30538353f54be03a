"""Pairing the macros that open and close a block: conditionals, `setvar` and comments."""

import dataclasses
from dataclasses import dataclass, field

from wi_core.macros.tree import MAX_DEPTH, Macro, MacroLimitError, Template, depth_over

CONDITIONALS = ("if", "#if", "#when")
SETVAR_BLOCK = "setvar block"
BLOCK_PARTS = (*CONDITIONALS, SETVAR_BLOCK, "else", "/if", "/when", "/setvar", "/")


@dataclass(slots=True)
class _Open:
    macro: Macro | None = None
    otherwise: Macro | None = None
    branches: list[list[str | Macro]] = field(default_factory=lambda: [[]])

    def as_typed(self) -> list[str | Macro]:
        marks = [_unknown(mark) for mark in (self.macro, self.otherwise) if mark]
        return [
            x for mark, branch in zip(marks, self.branches, strict=True) for x in (mark, *branch)
        ]


def with_blocks(template: Template) -> Template:
    """A part of a block that lacks its other end stays as typed."""
    stack = [_Open()]
    for piece in _without_comments(template):
        top = stack[-1]
        if isinstance(piece, str) or piece.name not in BLOCK_PARTS or piece.branches:
            top.branches[-1].append(piece)
        elif piece.name in (*CONDITIONALS, SETVAR_BLOCK):
            if len(stack) > MAX_DEPTH:
                raise MacroLimitError(f"its blocks are nested more than {MAX_DEPTH} deep")
            stack.append(_Open(piece))
        elif top.macro and piece.name == "else" and not top.otherwise:
            top.otherwise = piece
            top.branches.append([])
        elif top.macro and _closes(piece, top.macro):
            stack[-2].branches[-1].append(_closed(top.macro, stack.pop().branches))
        else:
            top.branches[-1].append(_unknown(piece))
    return (*stack[0].branches[0], *(piece for block in stack[1:] for piece in block.as_typed()))


def _closes(piece: Macro, opening: Macro) -> bool:
    return piece.name != "else" and (piece.name == "/setvar") == (opening.name == SETVAR_BLOCK)


def _closed(opening: Macro, branches: list[list[str | Macro]]) -> Macro:
    then, otherwise, *_ = (*map(tuple, branches), ())
    depth = depth_over(opening.body, then, otherwise)
    if opening.name == SETVAR_BLOCK:
        arguments, body = (*opening.arguments, then), (*opening.body, *then)
        return Macro("setvar", arguments, body, opening.number, depth)
    return dataclasses.replace(opening, branches=(then, otherwise), depth=depth)


def _unknown(macro: Macro) -> Macro:
    return dataclasses.replace(macro, name=None)


def _without_comments(template: Template) -> list[str | Macro]:
    kept: list[str | Macro] = []
    start = None
    for piece in template:
        is_comment = isinstance(piece, Macro) and piece.name == "comment"
        typed = str(piece.body[0]).strip() if isinstance(piece, Macro) and is_comment else ""
        if typed == "///" and start is not None:
            del kept[start:]
            start = None
            continue
        if typed == "//" and start is None:
            start = len(kept)
        kept.append(piece)
    return kept
