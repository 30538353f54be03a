"""Text to a tree of macros. Parsing comes first so that no substituted value is read as syntax."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import lru_cache

MAX_DEPTH = 16
SCENE_MACROS = ("user", "char", "description", "personality", "scenario", "persona")
VARYING_MACROS = frozenset({"random", "pick", "roll", "getvar"})
VOLATILE_MACROS = VARYING_MACROS | {"setvar"}
OUTLET = re.compile(r"\{\{\s*outlet\s*::([^{}]*)\}\}", re.IGNORECASE)

_BARE = {*SCENE_MACROS, "newline", "trim"}
_WITH_ARGUMENTS = VOLATILE_MACROS | {"outlet", "comment", "hidden_key"}
_ANGLED = {"<user>": "user", "<bot>": "char", "<char>": "char"}
_ANGLE = re.compile("<(?ai:user|bot|char)>")
_TOKEN = re.compile(rf"(\{{\{{(?!\{{)|\}}\}}|{_ANGLE.pattern})")
_HEAD = re.compile(r"\s*+(//|[a-zA-Z_]++)\s*+(::?)?")
_COMMA = re.compile(r"(?<!\\),")


class MacroLimitError(Exception):
    """Macros are nested too deeply, or grow too large."""


@dataclass(frozen=True, slots=True)
class Macro:
    name: str | None  # None if unknown
    arguments: tuple["Template", ...]
    body: "Template"  # what stands between the braces, as typed
    number: int  # tells two macros of one text apart
    depth: int


Template = tuple[str | Macro, ...]


def has_macros(text: str) -> bool:
    return "{{" in text or ("<" in text and _ANGLE.search(text) is not None)


@lru_cache(maxsize=1024)
def parse(text: str) -> Template:
    open_macros: list[list[str | Macro]] = [[]]
    for number, token in enumerate(_TOKEN.split(text)):
        if number % 2 == 0 or (token == "}}" and len(open_macros) == 1):
            open_macros[-1].append(token)
        elif token == "{{":
            open_macros.append([])
        elif token == "}}":
            body = tuple(open_macros.pop())
            open_macros[-1].append(_macro(body, number))
        else:
            open_macros[-1].append(Macro(_ANGLED[token.lower()], (), (), number, 1))
    text_itself, *never_closed = open_macros
    return (*text_itself, *(piece for body in never_closed for piece in ("{{", *body)))


def macros_in(template: Template) -> Iterator[Macro]:
    for piece in template:
        if isinstance(piece, Macro):
            yield piece
            if piece.name != "comment":
                yield from macros_in(piece.body)


def _macro(body: Template, number: int) -> Macro:
    depth = 1 + max((piece.depth for piece in body if isinstance(piece, Macro)), default=0)
    if depth > MAX_DEPTH:
        raise MacroLimitError(f"its macros are nested more than {MAX_DEPTH} deep")
    return Macro(*_name_and_arguments(body), body, number, depth)


def _name_and_arguments(body: Template) -> tuple[str | None, tuple[Template, ...]]:
    first = str(body[0])
    head = _HEAD.match(first)
    if head is None:
        return None, ()
    name, separator, rest = head[1].lower(), head[2], (first[head.end() :], *body[1:])
    if name in _BARE and not separator and rest == ("",):
        return name, ()
    if name == "//":
        return "comment", ()
    if name in _WITH_ARGUMENTS and (separator or (name == "roll" and head[0][-1].isspace())):
        return name, _split(rest, by_comma=separator == ":" and name in ("random", "pick"))
    return None, ()


def _split(rest: Template, *, by_comma: bool) -> tuple[Template, ...]:
    arguments: list[list[str | Macro]] = [[]]
    for piece in rest:
        if isinstance(piece, Macro):
            arguments[-1].append(piece)
            continue
        parts = (
            [p.replace("\\,", ",") for p in _COMMA.split(piece)] if by_comma else piece.split("::")
        )
        arguments[-1].append(parts[0])
        arguments += [[part] for part in parts[1:]]
    return tuple(map(tuple, arguments))


def uses_any(names: Collection[str], text: str) -> bool:
    try:
        return any(macro.name in names for macro in macros_in(parse(text)))
    except MacroLimitError:
        return True
