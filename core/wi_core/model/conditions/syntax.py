"""A condition's text to a tree that has only what the language allows."""

import ast
import re
from functools import lru_cache

MAX_LENGTH, MAX_DEPTH = 2000, 32
LITERALS = {"true": True, "false": False, "null": None}
_TEXT_OR_COMMENT = re.compile(r"""("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')|#.*""")
_ALLOWED = (
    *(ast.BoolOp, ast.And, ast.Or, ast.UnaryOp, ast.Not, ast.USub, ast.UAdd),
    *(ast.Compare, ast.Eq, ast.NotEq, ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.In, ast.NotIn),
    *(ast.BinOp, ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv, ast.Mod, ast.Pow),
    *(ast.Name, ast.Attribute, ast.Subscript, ast.Load, ast.Call),
    *(ast.Constant, ast.List, ast.Tuple),
)


class ConditionError(ValueError):
    """A condition is malformed, or cannot be worked out with these values."""


class Malformed(str):
    """A file's condition that could not be read. It is kept, so that saving loses nothing."""

    __slots__ = ("problem", "written")
    problem: str
    written: object


@lru_cache(maxsize=4096)
def parse(text: str) -> ast.expr:
    if len(text) > MAX_LENGTH:
        raise ConditionError(f"a condition is limited to {MAX_LENGTH:,} characters")
    # Once the lines are joined, a comment would swallow all those after it.
    line = " ".join(_TEXT_OR_COMMENT.sub(r"\1", text).splitlines()).strip()
    try:
        tree = ast.parse(line, mode="eval").body
    except SyntaxError as error:
        column = error.offset or len(line)
        hint = "; compare with ==" if line[column - 1 : column] == "=" else ""
        raise ConditionError(f"{error.msg} at column {column}{hint}") from None
    except (ValueError, RecursionError, MemoryError):
        raise ConditionError("it cannot be read as a condition") from None
    _check(tree, tree, 1)
    return tree


def said_in(tree: ast.expr) -> list[str]:
    return [said_key(node) for node in ast.walk(tree) if isinstance(node, ast.Call)]


def said_key(call: ast.Call) -> str:
    """The key of `said("key")`. Empty for any other call."""
    match call:
        case ast.Call(ast.Name("said"), [ast.Constant(str(key))], []):
            return key.strip()
    return ""


def _check(node: ast.AST, within: ast.expr, depth: int) -> None:
    if isinstance(node, ast.expr):
        within = node
    if problem := _problem(node, depth):
        raise ConditionError(f"{problem}, at column {within.col_offset + 1}")
    for child in ast.iter_child_nodes(node):
        _check(child, within, depth + 1)


def _problem(node: ast.AST, depth: int) -> str | None:
    if depth > MAX_DEPTH:
        return f"it is nested more than {MAX_DEPTH} deep"
    if isinstance(node, ast.Call) and not said_key(node):
        return 'the only call is said("a key")'
    if isinstance(node, ast.Constant) and not isinstance(node.value, str | int | float | None):
        return "a literal is a text, a number, true, false or null"
    return None if isinstance(node, _ALLOWED) else f"{type(node).__name__} is not allowed"
