"""Text to a tree of macros. Parsing comes first so that no substituted value is read as syntax."""

import re
from collections.abc import Collection
from functools import lru_cache

from wi_core.macros.blocks import BLOCK_PARTS, with_blocks
from wi_core.macros.tree import Macro, MacroLimitError, Template, depth_over, macros_in

SCENE_MACROS = ("user", "char", "description", "personality", "scenario", "persona")
SETTING_MACROS = frozenset({"setvar", "addvar", "subvar", "incvar", "decvar"})
READING_MACROS = frozenset({"getvar", "compare", "?", "if", "#if", "#when"})
VARYING_MACROS = READING_MACROS | {"random", "pick", "roll", "incvar", "decvar"}
VOLATILE_MACROS = VARYING_MACROS | SETTING_MACROS
OUTLET = re.compile(r"\{\{\s*outlet\s*::([^{}]*)\}\}", re.IGNORECASE)
SENT_AS_TYPED = "which is not run, so all of it goes to the model"
VARIABLE = r"[.$]([^\W\d](?:[\w.-]*\w)?)"

_BARE = {*SCENE_MACROS, "newline", "trim", "noop", "else", "/if", "/when", "/"}
_AFTER_A_SPACE = {"roll", "getvar", "incvar", "decvar", "reverse", "if", "#if", "#when"}
_WITH_ARGUMENTS = _AFTER_A_SPACE | {"random", "pick", "setvar", "addvar", "outlet", "comment"}
_WITH_ARGUMENTS |= {"hidden_key"}
_ALIASES = {"getglobalvar": "getvar", "#if_pure": "#if", "/if_pure": "/if", ":else": "else"}
_SHORTHANDS = {"": "getvar", "=": "setvar", "++": "incvar", "--": "decvar", "+=": "addvar"}
_SHORTHANDS |= {"-=": "subvar"}
_ANGLED = {"<user>": "user", "<bot>": "char", "<char>": "char"}
_ESCAPED = {r"\{\{": "{{", r"\}\}": "}}"}
_ANGLE = re.compile("<(?ai:user|bot|char)>")
_TOKEN = re.compile(rf"(\\\{{\\\{{|\\\}}\\\}}|\{{\{{(?!\{{)|\}}\}}|{_ANGLE.pattern})")
_HEAD = re.compile(r"\s*+(//|\?(?=[\s\d($]|$)|[#/:]?[a-zA-Z_]++|/)\s*+(::?)?")
_SHORTHAND = re.compile(rf"\s*+{VARIABLE}\s*+(\+\+|--|[-+=!<>]=|[=<>])?")
_COMMA = re.compile(r"(?<!\\),")
_Parsed = tuple[str | None, tuple[Template, ...]]


def has_macros(text: str) -> bool:
    return "{{" in text or ("<" in text and _ANGLE.search(text) is not None)


def needs_expanding(text: str) -> bool:
    """Content may also have escaped braces, or EJS that calls for a warning."""
    return has_macros(text) or ("\\" in text and r"\{\{" in text) or ("%" in text and "<%" in text)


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
            open_macros[-1].append(
                Macro(*_name_and_arguments(body), body, number, depth_over(body))
            )
        else:
            open_macros[-1].append(Macro(_ANGLED[token.lower()], (), (), number, 1))
    text_itself, *never_closed = open_macros
    return with_blocks((*text_itself, *(x for body in never_closed for x in ("{{", *body))))


def if_condition(opening: Macro) -> tuple[bool, Template]:
    """Whether `{{if …}}` is inverted, and what it tests. A macro's name there needs no braces."""
    first, *rest = opening.arguments[0]
    typed = str(first).lstrip()
    is_inverted, typed = typed.startswith("!"), typed.removeprefix("!")
    body = (typed, *rest)
    name, inner = _name_and_arguments(body)
    is_macro = name is not None and name not in BLOCK_PARTS
    return is_inverted, (Macro(name, inner, body, opening.number, 1),) if is_macro else body


def uses_any(names: Collection[str], text: str) -> bool:
    try:
        return any(macro.name in names for macro in macros_in(parse(text)))
    except MacroLimitError:
        return True


@lru_cache(maxsize=1024)
def unrun_code(text: str) -> str | None:
    """What would choose between branches elsewhere, and so sends them all here."""
    if "%>" in text.partition("<%")[2]:
        return "EJS"
    heads = (_HEAD.match(str(m.body[0])) for m in macros_in(parse(text)) if m.name is None)
    names = (head[1] for head in heads if head)
    blocks = (name for name in names if name[0] in "#/" or name.lower() in BLOCK_PARTS)
    return next((f"the unknown or unclosed block {{{{{name}}}}}" for name in blocks), None)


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
    if name in _WITH_ARGUMENTS and (
        separator or (name in _AFTER_A_SPACE and head[0][-1].isspace())
    ):
        rest = with_blocks(rest)
        arguments = (rest,) if name == "if" else _split(rest, by_comma=False)
        is_listed = name in ("random", "pick") and separator == ":"
        by_comma = is_listed or (name == "pick" and len(arguments) == 1)
        return name, _split(rest, by_comma=True) if by_comma else arguments
    return None, ()


def _spelt_out(variable: str, sign: str, rest: Template) -> _Parsed:
    """`{{.x += 2}}` is `{{addvar::x::2}}`."""
    if sign not in _SHORTHANDS:
        return "compare", ((variable,), (sign,), with_blocks(rest))
    if sign.endswith("="):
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
