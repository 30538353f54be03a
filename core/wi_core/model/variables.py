"""The values of variables. Macros read them as text, and conditions as what they are."""

import json
import re
from collections.abc import Mapping
from typing import Any

from wi_core.errors import LorebookError, brief

_NUMBER = re.compile(r"-?[0-9]{1,18}(\.[0-9]{1,18})?")


def as_variables(given: object) -> dict[str, Any]:
    if not isinstance(given, Mapping):
        raise ValueError("expected a mapping of names to values")
    return {as_text(name): _as_variable(value) for name, value in given.items()}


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


def as_typed(text: str) -> Any:
    """What a person means by `False` or `3.50`. A number such as `007` is a name."""
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    return from_text(text) if "." not in text or (number := as_number(text)) is None else number


def assignment(typed: str) -> tuple[str, Any]:
    """From `name=value`, where the value is JSON or else text."""
    name, is_given, value = map(str.strip, typed.partition("="))
    if not (is_given and name):
        raise LorebookError(f"a variable is given as name=value, not {brief(typed)}")
    try:
        return name, json.loads(value)
    except (ValueError, RecursionError):
        if value.startswith(("[", "{")):
            advice = 'write a list as ["key", "map"], or put a text in double quotes'
            raise LorebookError(f"{brief(value)} is not JSON; {advice}") from None
        return name, as_typed(value)


def _as_variable(value: object) -> Any:
    if type(value) in (str, int, bool):
        return value
    try:  # A copy that is nothing but data, whatever the caller does with its own.
        return json.loads(json.dumps(value))
    except (TypeError, ValueError, RecursionError):
        raise ValueError(f"expected a JSON value, not {brief(value)}") from None
