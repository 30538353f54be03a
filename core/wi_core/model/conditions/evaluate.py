"""Working a condition out. There are no loops, and no value may grow, so the work is bounded."""

import ast
import operator
from collections.abc import Callable, Mapping
from typing import Any, Self

from wi_core.model.conditions.syntax import LITERALS, ConditionError, said_key

LARGEST, LONGEST = 1e100, 10_000
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Mod: operator.mod,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Pow: operator.pow,
    ast.In: lambda item, within: item in within,
    ast.NotIn: lambda item, within: item not in within,
}
_IN_OUR_WORDS: dict[type, str] = {
    ZeroDivisionError: "it divides by zero",
    OverflowError: "the number is too large",
}
_KINDS = {bool: "true or false", str: "a text", list: "a list", tuple: "a tuple", dict: "a mapping"}


def kind_of(value: object) -> str:
    """Its type, in an author's words. An error reaches the logs, so it does not show the value."""
    kinds = (name for kind, name in _KINDS.items() if isinstance(value, kind))
    return "null" if value is None else next(kinds, "a number")


class _Unset:
    """False, and no comparison with it holds."""

    def __bool__(self) -> bool:
        return False


UNSET = _Unset()


class Evaluation:
    """`variable` gives a name's value, or `UNSET`. `said` tells whether a key matches."""

    def __init__(self, variable: Callable[[str], Any], said: Callable[[str], bool]) -> None:
        self._variable, self._said = variable, said

    @classmethod
    def over(cls, variables: Mapping[str, Any], said: Callable[[str], bool] = bool) -> Self:
        return cls(lambda name: variables.get(name, UNSET), said)

    def of(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(value):
                return value
            case ast.Name(name):
                return LITERALS[name] if name in LITERALS else self._variable(name)
            case ast.BoolOp():
                return self._first_decisive(node)
            case ast.Compare():
                return self._compared(node)
            case ast.Call():
                return self._said(said_key(node))
            case ast.UnaryOp(ast.Not(), operand):
                return not self.of(operand)
            case ast.List(items) | ast.Tuple(items):
                values = list(map(self.of, items))
                return values if isinstance(node, ast.List) else tuple(values)
        try:
            return self._derived(node)
        except (TypeError, ArithmeticError) as error:
            problem = _IN_OUR_WORDS.get(type(error), error)
            raise ConditionError(f"{ast.unparse(node)}: {problem}") from None

    def _derived(self, node: ast.expr) -> Any:
        match node:
            case ast.Attribute(within, name):
                return _item(self.of(within), name)
            case ast.Subscript(within, index):
                return _item(self.of(within), self.of(index))
            case ast.BinOp(left, sign, right):
                return _arithmetic(sign, self.of(left), self.of(right))
        assert isinstance(node, ast.UnaryOp)
        return _arithmetic(node.op, self.of(node.operand))

    def _first_decisive(self, node: ast.BoolOp) -> Any:
        for operand in node.values:
            if bool(value := self.of(operand)) == isinstance(node.op, ast.Or):
                break
        return value

    def _compared(self, node: ast.Compare) -> bool:
        left = self.of(node.left)
        for sign, right in zip(node.ops, map(self.of, node.comparators), strict=True):
            try:
                if left is UNSET or right is UNSET or not _OPERATORS[type(sign)](left, right):
                    return False
            except TypeError:
                verb = "sought in" if isinstance(sign, ast.In | ast.NotIn) else "compared with"
                problem = f"{kind_of(left)} cannot be {verb} {kind_of(right)}"
                raise ConditionError(f"{ast.unparse(node)}: {problem}") from None
            left = right
        return True


def _item(within: Any, index: Any) -> Any:
    """Only the items of plain data, never an attribute of an object."""
    if within is UNSET or within is None or index is UNSET:
        return UNSET
    if not isinstance(within, dict | list | tuple | str):
        raise TypeError("only a mapping, a list or a text has items")
    try:
        return within[index]
    except LookupError:
        return UNSET
    except TypeError:
        raise TypeError(f"{kind_of(index)} cannot pick an item of {kind_of(within)}") from None


def _arithmetic(sign: ast.AST, *operands: Any) -> Any:
    if any(operand is UNSET for operand in operands):
        return UNSET
    if isinstance(sign, ast.Add) and all(isinstance(x, str | list | tuple) for x in operands):
        if sum(map(len, operands)) > LONGEST:
            raise ArithmeticError("the result is too long")
        if kind_of(operands[0]) != kind_of(operands[1]):
            raise TypeError(f"{kind_of(operands[1])} cannot be added to {kind_of(operands[0])}")
    elif not all(isinstance(operand, int | float) for operand in operands):
        raise TypeError("arithmetic needs numbers")
    elif any(abs(x) > LARGEST for x in operands) or (type(sign) is ast.Pow and operands[1] > 400):
        raise OverflowError
    if isinstance(value := _OPERATORS[type(sign)](*operands), complex):
        raise ArithmeticError("the result is no real number")
    return value
