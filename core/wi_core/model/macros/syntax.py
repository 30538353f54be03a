"""Text to a tree of macros.

A text is parsed before anything in it is run, so no substituted value is ever read as syntax.
First the braces are paired, and each pair becomes a `Macro`. Then the macros that open and close a
block, such as `{{if}}` and `{{/if}}`, are paired in turn, and take in the text between them.
"""

import dataclasses
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import lru_cache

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
        pairs = zip(marks, self.branches, strict=True)
        return [piece for mark, branch in pairs for piece in (mark, *branch)]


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


SCENE_MACROS = ("user", "char", "description", "personality", "scenario", "persona")
SETTING_MACROS = frozenset(
    ["setvar", "addvar", "subvar", "incvar", "decvar", "deletevar", "||=", "??="]
)
READING_MACROS = frozenset(["getvar", "hasvar", "compare", "||", "??", "?", "if", "#if", "#when"])
VARYING_MACROS = READING_MACROS | {"random", "pick", "roll", "incvar", "decvar", "||=", "??="}
VOLATILE_MACROS = VARYING_MACROS | SETTING_MACROS
# RisuAI's comparisons, which give 1 or 0.
COMPARISONS = {"equal": "==", "notequal": "!=", "greater": ">", "less": "<"}
COMPARISONS |= {"greaterequal": ">=", "lessequal": "<="}
OUTLET = re.compile(r"\{\{\s*outlet\s*::([^{}]*)\}\}", re.IGNORECASE)
VARIABLE = r"[.$]([^\W\d](?:[\w.-]*\w)?)"

_BARE = {*SCENE_MACROS, "newline", "space", "trim", "noop", "else", "/if", "/when", "/setvar", "/"}
_OF_A_VARIABLE = {"getvar", "hasvar", "incvar", "decvar", "deletevar", "setvar"}
_AFTER_A_SPACE = _OF_A_VARIABLE | {"roll", "reverse", "if", "#if", "#when"}
_WITH_ARGUMENTS = _AFTER_A_SPACE | {"random", "pick", "addvar", "outlet", "comment", "hidden_key"}
_WITH_ARGUMENTS |= {"newline", "space", *COMPARISONS}
_ALIASES = {"#if_pure": "#if", "/if_pure": "/if", ":else": "else"}
# A scene has one character and one user, as a SillyTavern chat that is no group does.
_ALIASES |= {"group": "char", "groupnotmuted": "char", "charifnotgroup": "char", "notchar": "user"}
_ALIASES |= {
    name.replace("var", "globalvar"): name for name in (*_OF_A_VARIABLE, "addvar", "/setvar")
}
_SHORTHANDS = {"": "getvar", "=": "setvar", "++": "incvar", "--": "decvar", "+=": "addvar"}
_SHORTHANDS |= {"-=": "subvar", "||": "||", "??": "??", "||=": "||=", "??=": "??="}
_ANGLED = {"<user>": "user", "<bot>": "char", "<char>": "char"}
_ESCAPED = {r"\{\{": "{{", r"\}\}": "}}"}
_ANGLE = re.compile("<(?ai:user|bot|char)>")
_TOKEN = re.compile(rf"(\\\{{\\\{{|\\\}}\\\}}|\{{\{{(?!\{{)|\}}\}}|{_ANGLE.pattern})")
_HEAD = re.compile(r"\s*+(//|\?(?=[\s\d($]|$)|[#/:]?[a-zA-Z_]++|/)\s*+(::?)?")
_SHORTHAND = re.compile(rf"\s*+{VARIABLE}\s*+(\+\+|--|(?:\|\||\?\?)=?|[-+=!<>]=|[=<>])?")
_COMMA = re.compile(r"(?<!\\),")
_Parsed = tuple[str | None, tuple[Template, ...]]


def has_macros(text: str) -> bool:
    return "{{" in text or ("<" in text and _ANGLE.search(text) is not None)


def needs_expanding(text: str) -> bool:
    """Content may also have escaped braces."""
    return has_macros(text) or ("\\" in text and r"\{\{" in text)


@lru_cache(maxsize=1024)
def parse(text: str) -> Template:
    open_macros: list[list[str | Macro]] = [[]]
    for number, token in enumerate(_TOKEN.split(text)):
        if number % 2 == 0 or (token == "}}" and len(open_macros) == 1):
            open_macros[-1].append(token)
        elif token in _ESCAPED:
            open_macros[-1].append(Macro("literal", ((_ESCAPED[token],),), (), number, 1))
        elif token == "{{":
            open_macros.append([])
        elif token == "}}":
            body = tuple(open_macros.pop())
            open_macros[-1].append(macro_of(body, number))
        else:
            open_macros[-1].append(Macro(_ANGLED[token.lower()], (), (), number, 1))
    text_itself, *never_closed = open_macros
    return with_blocks((*text_itself, *(x for body in never_closed for x in ("{{", *body))))


def macro_of(body: Template, number: int) -> Macro:
    """What stands between a pair of braces, as a macro."""
    name, arguments = _name_and_arguments(body)
    if name == "setvar" and len(arguments) == 1:  # Its value follows, up to {{/setvar}}.
        name = SETVAR_BLOCK
    if name == "if" and _is_inline(parts := _split(arguments[0], by_comma=False)):
        condition, text, *more = parts
        then = (*text, *(piece for part in more for piece in ("::", *part)))
        return Macro(name, (condition,), body, number, depth_over(body), (then, ()))
    return Macro(name, arguments, body, number, depth_over(body))


def _is_inline(parts: tuple[Template, ...]) -> bool:
    """`{{if .x::text}}` is a whole conditional, but `{{if getvar::x}}` only opens one."""
    name = str(parts[0][0]).strip().removeprefix("!").lower()
    return len(parts) > 1 and _ALIASES.get(name, name) not in _WITH_ARGUMENTS


def without_macros(text: str) -> str:
    """What is sure to be sent. A branch that is not taken must not bring its entry in."""
    try:
        return " ".join(piece for piece in parse(text) if isinstance(piece, str))
    except MacroLimitError:
        return ""


def uses_any(names: Collection[str], text: str) -> bool:
    try:
        return any(macro.name in names for macro in macros_in(parse(text)))
    except MacroLimitError:
        return True


def _name_and_arguments(body: Template) -> _Parsed:
    first = str(body[0])
    if shorthand := _SHORTHAND.match(first):
        return _spelt_out(shorthand[1], shorthand[2] or "", (first[shorthand.end() :], *body[1:]))
    if (head := _HEAD.match(first)) is None:
        return None, ()
    name, separator, rest = head[1].lower(), head[2], (first[head.end() :], *body[1:])
    name = _ALIASES.get(name, name)
    if name in _BARE and not separator and rest == ("",):
        return name, ()
    if name in ("//", "?"):
        return ("comment", ()) if name == "//" else (name, (with_blocks(rest),))
    is_spaced = name in _AFTER_A_SPACE and head[0][-1].isspace()
    if name in _WITH_ARGUMENTS and (separator or is_spaced):
        rest = with_blocks(rest)
        arguments = (rest,) if name in ("if", "#if") else _split(rest, by_comma=False)
        is_listed = name in ("random", "pick") and separator == ":"
        by_comma = is_listed or (name == "pick" and len(arguments) == 1)
        return name, _split(rest, by_comma=True) if by_comma else arguments
    return None, ()


def _spelt_out(variable: str, sign: str, rest: Template) -> _Parsed:
    """`{{.x += 2}}` is `{{addvar::x::2}}`."""
    if sign not in _SHORTHANDS:
        return "compare", ((variable,), (sign,), with_blocks(rest))
    if sign not in ("", "++", "--"):
        return _SHORTHANDS[sign], ((variable,), with_blocks(rest))
    is_whole = len(rest) == 1 and not str(rest[0]).strip()
    return (_SHORTHANDS[sign], ((variable,),)) if is_whole else (None, ())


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
