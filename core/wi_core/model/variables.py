"""The values of variables. Macros read them as text, and conditions as what they are."""

import json
import re
from collections.abc import Mapping
from typing import Any, Self

from wi_core.errors import brief

_NUMBER = re.compile(r"-?[0-9]{1,18}(\.[0-9]{1,18})?")


class Scalar(str):
    """A number, a flag or null. Programs read these as text from a scene, so it is that too."""

    value: Any

    def __new__(cls, value: Any) -> Self:
        scalar = super().__new__(cls, as_text(value))
        scalar.value = value
        return scalar

    def __reduce__(self) -> tuple[Any, ...]:
        return Scalar, (self.value,)


def as_variables(given: object) -> dict[str, Any]:
    if not isinstance(given, Mapping):
        raise ValueError("expected a mapping of names to values")
    return {as_text(name): _as_variable(value) for name, value in given.items()}


def plain(variables: Mapping[str, Any]) -> dict[str, Any]:
    return {name: v.value if isinstance(v, Scalar) else v for name, v in variables.items()}


def as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, float) or type(value) is int:
        return str(value)
    return "" if value is None else json.dumps(value, ensure_ascii=False)


def as_number(text: str) -> float | None:
    found = _NUMBER.fullmatch(text.strip())
    return found and (float if found[1] else int)(found[0])


def from_text(text: str) -> Any:
    """The number or the flag that would be written just so, or else the text."""
    value = {"true": True, "false": False}.get(text, as_number(text))
    return value if value is not None and as_text(value) == text else text


def _as_variable(value: object) -> Any:
    if isinstance(value, str):
        return value
    if value is None or isinstance(value, int | float):
        return Scalar(value)
    try:  # A copy that is nothing but data, whatever the caller does with its own.
        return json.loads(json.dumps(value))
    except (TypeError, ValueError, RecursionError):
        raise ValueError(f"expected a JSON value, not {brief(value)}") from None
