"""What decides between the branches of a text, and whether we can run it.

An author who writes a conditional is hiding one of its branches. So a condition is never taken to
be true merely because it is some text, as it is in SillyTavern. It is either one value, such as
`.solved` or `{{getvar::x}}`, or an expression that means what it means in `when`. A text that
branches in a way that we cannot run, such as EJS, is not shown at all. Nor is a text with a comment
that we cannot leave out, because it has no end or is in another template language.
"""

import ast
import re
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from wi_core.errors import brief
from wi_core.model.conditions import syntax as conditions
from wi_core.model.macros.syntax import (
    BLOCK_PARTS,
    CONDITIONALS,
    VARIABLE,
    Macro,
    MacroError,
    MacroLimitError,
    Template,
    macro_of,
    macros_in,
    parse,
)

_INNER = "\0"  # stands for a macro within a condition
_QUOTED = r""""[^"]*"|'[^']*'"""
_OPERATOR = r"[<>=|&+*/%()\[\]]|(?<![\w'])(?:and|or|not|in)\b|(?<!\S)[.$]\w"
_WORDS = rf"(?:(?!{_OPERATOR}).)*"
_CONSTANT = re.compile(r"|true|false|on|off|yes|no|-?[\d.]+", re.IGNORECASE)
# What may follow a macro's name or a variable, for the condition still to be one value.
_ONE_VALUE = re.compile(
    rf"{VARIABLE}(?:\s*[<>]=?\s*(?:-?[\d.]+|{_INNER})|\s*[=!]=\s*(?:{_QUOTED}|{_WORDS}))?"
    rf"|\w+(?:\s*::.*|\s+{_WORDS})?",
    re.DOTALL,
)
_IN_PYTHON = {"&&": " and ", "||": " or ", "!": " not "}
_PART = re.compile(rf"{_QUOTED}|{_INNER}|(?<![\w\])]){VARIABLE}|&&|\|\||!(?!=)")

_EJS = re.compile(r"<%(?!%)((?:(?!<%).)*?)%>", re.DOTALL)
# Any tag but one that only prints a value, as `<%= name %>` does.
_EJS_BRANCH = re.compile(r"\A(?![=-])|\?|&&|\|\|")
_EJS_LEFT_OPEN = re.compile(r"<%[-_]?\s*(?:#|(?:if|for|switch|while)\b)")
_JINJA_BRANCH = re.compile(r"\{%[-+~]?\s*(?:if|elif|else|unless|for|case|comment)\b")
_JINJA_COMMENT = re.compile(r"(?<!\{)\{#[-+]?\s")  # Without the space, it is a heading's anchor.
# Go's templates and Handlebars put a sign that trims white space before a block's name.
_TRIM = r"\s*+[-~]?\s*+"
# The blocks that are known to be a conditional, a loop or a comment. Any other is text.
_BLOCK_NAME = (
    r"[#/](?:if\w*|unless|when|each|for(?:each)?|while|with|switch|case|compare|comment)\b"
    r"|\^[a-z_]+|:?else\b|(?:el(?:se)?|end)?if\b|unless\b|(?:with|range)(?=\s+[.$])"
    r"|/\*|!(?=--|\s)"
)
_HIDING_MACRO = r"//|(?:comment|hidden_key)(?=\s*:)"
_BLOCK = re.compile(rf"{_TRIM}({_BLOCK_NAME})", re.IGNORECASE)
_HAS_BLOCK = re.compile(rf"\{{\{{{_TRIM}(?:{_BLOCK_NAME}|{_HIDING_MACRO})", re.IGNORECASE)
_BRACES_LEFT_OPEN = re.compile(rf"{_TRIM}({_BLOCK_NAME}|{_HIDING_MACRO})", re.IGNORECASE)


class Value(NamedTuple):
    """A condition that holds if its text is true."""

    is_inverted: bool
    text: Template


class Expression(NamedTuple):
    """A condition in the language of `when`.

    Each macro and each `.variable` in it has become a name of its own, so that their values are
    never read as syntax.
    """

    tree: ast.expr
    variables: dict[str, str]
    macros: dict[str, Macro]
    quoted_macros: dict[str, Macro]  # Their values are texts, even if they look like numbers.


def value_of(opening: Macro) -> Value:
    """The condition as SillyTavern reads it. A macro's name there needs no braces."""
    first, *rest = opening.arguments[0]
    typed = str(first).lstrip()
    body = (typed.removeprefix("!"), *rest)
    inner = macro_of(body, opening.number)
    is_macro = inner.name is not None and inner.name not in BLOCK_PARTS
    return Value(typed.startswith("!"), (inner,) if is_macro else body)


@lru_cache(maxsize=1024)
def condition_of(opening: Macro) -> Value | Expression:
    """The condition as the standard dialect reads it."""
    pieces, value = opening.arguments[0], value_of(opening)
    typed = "".join(piece if isinstance(piece, str) else _INNER for piece in pieces).strip()
    tested = typed.removeprefix("!").strip()
    is_macro = len(value.text) == 1 and isinstance(value.text[0], Macro)
    # A scene may well have a variable of this name, whereas the macro would always be true.
    is_macro = is_macro and tested.lower() != "group"
    is_one_value = tested == _INNER or (is_macro and _ONE_VALUE.fullmatch(tested))
    if is_one_value or _CONSTANT.fullmatch(tested):
        return value
    return _expression(typed, [piece for piece in pieces if isinstance(piece, Macro)])


def _expression(typed: str, inner: list[Macro]) -> Expression:
    variables: dict[str, str] = {}
    macros: dict[str, Macro] = {}
    quoted_macros: dict[str, Macro] = {}

    def in_python(part: re.Match[str]) -> str:
        name = f"_{part.start()}"
        if part[1]:
            variables[name] = part[1]
        elif part[0].strip("\"'") == _INNER and inner:
            (macros if part[0] == _INNER else quoted_macros)[name] = inner.pop(0)
        else:
            return _IN_PYTHON.get(part[0], part[0])
        return name

    try:
        tree = conditions.parse(_PART.sub(in_python, typed).strip())
    except conditions.ConditionError:
        shown = brief(typed.replace(_INNER, "{{…}}"))
        raise MacroError(f"the malformed condition {shown}") from None
    return Expression(tree, variables, macros, quoted_macros)


def unrun_code(text: str) -> str | None:
    """Names what would hide a part of the text elsewhere, but cannot be run here."""
    if "<%" in text and (
        _EJS_LEFT_OPEN.search(text) or any(map(_EJS_BRANCH.search, _EJS.findall(text)))
    ):
        return "EJS"
    if "{%" in text and _JINJA_BRANCH.search(text):
        return "a Jinja block"
    if "#}" in text and _JINJA_COMMENT.search(text):
        return "a Jinja comment"
    if "{{" not in text or not _HAS_BLOCK.search(text):
        return None
    try:
        _check_blocks(template := parse(text))
        _check_comments(template)
    except MacroLimitError:  # It is reported when the text is expanded.
        return None
    except MacroError as error:
        return str(error)
    return None


def _check_blocks(template: Template) -> None:
    for before, piece in pairwise(template):
        if before == "{{" and (block := _BRACES_LEFT_OPEN.match(str(piece))):
            raise MacroError(f"the unclosed braces of {{{{{block[1]}")
    for macro in macros_in(template):
        if macro.name is None and (block := _BLOCK.match(str(macro.body[0]))):
            raise MacroError(f"the unknown or unclosed block {{{{{block[1]}}}}}")
        if macro.name in CONDITIONALS:
            tested = (inner for part in macro.arguments for inner in macros_in(part))
            if unknown := next((inner for inner in tested if inner.name is None), None):
                raise MacroError(f"a condition on the unknown macro {brief(unknown.body[0])}")
            if macro.name != "#when":
                condition_of(macro)


def _check_comments(template: Template) -> None:
    """A lone end of a block comment may stand beside the very text that it was meant to hide."""
    is_open = False
    for macro in macros_in(template):
        is_bare = macro.name == "comment" and len(macro.body) == 1
        mark = str(macro.body[0]).strip() if is_bare else ""
        if mark == "///" and not is_open:
            raise MacroError("a {{///}} that closes no comment")
        if mark in ("//", "///"):
            is_open = mark == "//"
    if is_open:
        raise MacroError("the unclosed comment {{//}}")
