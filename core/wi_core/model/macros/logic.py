"""Truth, comparison and arithmetic, as SillyTavern's and RisuAI's macros have them."""

import operator
import re
from collections.abc import Callable
from typing import Any

from wi_core.model.conditions.evaluate import Evaluation
from wi_core.model.conditions.syntax import ConditionError, parse
from wi_core.model.variables import as_number

Read = Callable[[str], str]  # a variable's text, by its name
_ORDERS = {"<": operator.lt, ">": operator.gt, "<=": operator.le, ">=": operator.ge}
_IN_PYTHON = {"=": "==", "^": "**", "!": " not "}
_IN_PYTHON |= {"&&": " and ", "&": " and ", "||": " or ", "|": " or "}
_RISU_SIGN = re.compile(r"[=!<>]=|&&?|\|\|?|[=^!]|\$\w+")


def is_truthy(text: str) -> bool:
    return text.strip().lower() not in ("", "false", "0", "0.0", "off", "no", "[]", "{}")


def is_true_in_risu(text: str) -> bool:
    return text.strip().lower() in ("1", "true")


def compared(left: str, sign: str, right: str) -> bool:
    a, b = as_number(left), as_number(right)
    if sign in _ORDERS:
        return a is not None and b is not None and _ORDERS[sign](a, b)
    return (left == right or (a is not None and a == b)) == (sign in ("==", "is", "vis"))


def risu_compared(left: str, sign: str, right: str) -> bool:
    """Where numbers are compared, an unset variable is 0."""
    unset = "0" if sign in _ORDERS else ""
    return compared(left or unset, sign, right or unset)


def risu_when(words: list[str], read: Read) -> bool:
    """RisuAI works from the right, with no precedence."""
    *words, value = words
    while words:
        sign = words.pop()
        if sign in ("not", "var", "toggle"):
            value = str(not is_true_in_risu(value)) if sign == "not" else read(value)
        elif sign not in ("keep", "legacy"):  # Those two only say how to trim.
            value = str(bool(words) and _risu_pair(words.pop(), sign, value, read))
    return is_true_in_risu(value)


def _risu_pair(left: str, sign: str, right: str, read: Read) -> bool:
    if sign in ("and", "or"):
        return (all if sign == "and" else any)(map(is_true_in_risu, (left, right)))
    if sign in ("vis", "visnot"):
        return compared(read(left), sign, right)
    return sign in ("is", "isnot", *_ORDERS) and risu_compared(left, sign, right)


def calculated(formula: str, read: Read) -> str | None:
    """A comparison gives 1 or 0, and a bad formula None."""

    def in_python(found: re.Match[str]) -> str:
        if found[0][0] == "$":
            return f"({as_number(read(found[0][1:])) or 0})"
        return _IN_PYTHON.get(found[0], found[0])

    try:
        tree = parse.__wrapped__(_RISU_SIGN.sub(in_python, formula).strip())
        value = Evaluation.over({}, lambda key: False).of(tree)
    except ConditionError:
        return None
    return number_text(value) if isinstance(value, int | float) and abs(value) < 1e18 else None


def added(old: str, step: str, sign: int) -> str:
    """Adding to a text, or adding a text, joins the two."""
    a, b = as_number(old or "0"), as_number(step)
    if a is None or b is None:
        return old + step if sign > 0 else old
    return number_text(a + sign * b)


def number_text(number: Any) -> str:
    return str(int(number)) if number == int(number) else f"{number:.10f}".rstrip("0").rstrip(".")
