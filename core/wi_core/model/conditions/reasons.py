"""Why a condition is false, and whether it plainly always is."""

import ast
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from wi_core.errors import brief
from wi_core.model.conditions.evaluate import UNSET, Evaluation, kind_of
from wi_core.model.conditions.syntax import LITERALS, ConditionError
from wi_core.text.strings import listed


def why_false(tree: ast.expr, evaluation: Evaluation) -> str:
    """The first part to fail, with the values that it read."""
    part = next((part for part in _conjuncts(tree) if not evaluation.of(part)), tree)
    paths = {ast.unparse(path): path for path in _paths(part)}
    values = ", ".join(f"{text} is {_shown(path, evaluation)}" for text, path in paths.items())
    return f"{ast.unparse(part)} is false" + (f": {values}" if values else "")


def never_holds(tree: ast.expr) -> bool:
    if isinstance(tree, ast.BoolOp) and isinstance(tree.op, ast.Or):
        return all(map(never_holds, tree.values))
    parts = list(_conjuncts(tree))
    texts = set(map(ast.unparse, parts))
    if any(ast.unparse(ast.UnaryOp(ast.Not(), part)) in texts for part in parts):
        return True
    by_variable = defaultdict(list)
    for part in parts:
        if (name := _compared_with_literals(part)) is not None:
            by_variable[name].append(part)
    return any(not _can_all_hold(name, own) for name, own in by_variable.items())


def _conjuncts(node: ast.expr) -> Iterator[ast.expr]:
    if isinstance(node, ast.BoolOp) and isinstance(node.op, ast.And):
        for operand in node.values:
            yield from _conjuncts(operand)
    else:
        yield node


def _paths(node: ast.AST) -> Iterator[ast.expr]:
    if isinstance(node, ast.Name | ast.Attribute | ast.Subscript):
        if not (isinstance(node, ast.Name) and node.id in LITERALS):
            yield node
    elif not isinstance(node, ast.Call):
        for child in ast.iter_child_nodes(node):
            yield from _paths(child)


def _shown(path: ast.expr, evaluation: Evaluation) -> str:
    try:
        value = evaluation.of(path)
    except ConditionError:  # It was never reached.
        value = UNSET
    return "not set" if value is UNSET else in_words(value)


def in_words(value: object) -> str:
    """A variable's value, for an author who need not know Python."""
    if value is None or isinstance(value, bool):
        return next(name for name, literal in LITERALS.items() if literal is value)
    if isinstance(value, dict):
        return (
            f"a mapping with {listed(list(map(brief, value)), 5)}" if value else "an empty mapping"
        )
    if isinstance(value, list | tuple):
        items = [kind_of(x) if isinstance(x, list | tuple | dict) else in_words(x) for x in value]
        return f"a list of {listed(items, 5)}" if items else "an empty list"
    return brief(value)


def _compared_with_literals(part: ast.expr) -> str | None:
    """The one variable that it compares with literals, or "" if it reads nothing at all."""
    paths = set(map(ast.unparse, _paths(part)))
    if any(isinstance(node, ast.Call) for node in ast.walk(part)) or len(paths) > 1:
        return None
    match part:
        case ast.Compare(ast.Name() | ast.Attribute(), [sign], [ast.Constant(value)]):
            is_ordered = isinstance(value, int | float) and abs(value) < 1e15
            is_plain = is_ordered or isinstance(sign, ast.Eq | ast.NotEq)
            return next(iter(paths), "") if is_plain else None
    return None if paths else ""


def _can_all_hold(path: str, parts: list[ast.expr]) -> bool:
    """If any value will do, then one of the literals will, or one between or beyond them."""
    literals = [n.value for part in parts for n in ast.walk(part) if isinstance(n, ast.Constant)]
    numbers = sorted(x for x in literals if isinstance(x, int | float) and abs(x) < 1e15)
    between = [(a + b) / 2 for a, b in zip([-1e16, *numbers], [*numbers, 1e16], strict=True)]
    for value in [*literals, *between]:
        variables: Any = value
        for name in reversed(path.split(".")):
            variables = {name: variables}
        with suppress(ConditionError):
            if "[" in path or all(map(Evaluation.over(variables).of, parts)):
                return True
    return False
