"""Field types that take values as people type them, and refuse what they cannot mean."""

from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any

from pydantic import (
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    ValidationError,
    WrapValidator,
)

from wi_core.errors import brief
from wi_core.model.conditions.syntax import Malformed, parse
from wi_core.model.variables import as_variables
from wi_core.text.strings import encodable, split_commas

STRICT_NAMES = ConfigDict(extra="forbid", defer_build=True)
LARGEST = 10**18


def as_text(value: object) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        return str(value)
    raise ValueError("expected text")


def _as_label(value: object) -> str:
    return (value if type(value) is str else as_text(value)).strip()


def _as_labels(value: object) -> tuple[str, ...]:
    if isinstance(value, str):
        return tuple(split_commas(value))
    items = value if isinstance(value, list | tuple) else [value]
    try:
        return tuple([text for item in items if item is not None and (text := _as_label(item))])
    except ValueError:
        raise ValueError("expected a list of texts") from None


def _as_texts(value: object) -> tuple[str, ...]:
    return tuple(map(as_text, value if isinstance(value, list | tuple) else [value]))


def _as_group(value: object) -> str:
    return ", ".join(_as_labels(value)) if isinstance(value, list | tuple) else _as_label(value)


def _as_number(value: Any) -> float:
    try:
        number = value if type(value) is int else float(as_text(value))
    except ValueError:
        raise ValueError("expected a number") from None
    if not abs(number) <= LARGEST:
        raise ValueError("expected a finite number, at most 10^18")
    return int(number) if number == int(number) else number


def _number_in_range(value: object, check_range: Callable[[float], object]) -> float:
    check_range(number := _as_number(value))
    return number


def _not_a_flag(value: object) -> object:
    if value is True:
        raise ValueError("expected a number")
    return value


def as_uid(value: object) -> int | str:
    """`7` and `"7"` give the same id, so they are the same uid."""
    if type(value) is int:
        return value
    text = encodable(_as_label(value))
    return int(text) if text.isdecimal() and len(text) < 19 and str(int(text)) == text else text


def as_condition(value: object) -> str:
    if isinstance(value, Malformed):
        return value
    if text := _as_label(value):
        parse(text)
    return text


Text = Annotated[str, PlainValidator(as_text)]
Label = Annotated[str, PlainValidator(_as_label)]
Texts = Annotated[Sequence[str], PlainValidator(_as_texts)]
Labels = Annotated[Sequence[str], PlainValidator(_as_labels)]
Group = Annotated[str, PlainValidator(_as_group)]
Number = Annotated[float, PlainValidator(_as_number)]
Weight = Annotated[float, Field(ge=0), WrapValidator(_number_in_range)]
Percent = Annotated[float, Field(ge=0, le=100), WrapValidator(_number_in_range)]
Level = Annotated[int, Field(ge=0, le=LARGEST)]
Count = Annotated[Level, BeforeValidator(_not_a_flag)]
Uid = Annotated[int | str, PlainValidator(as_uid)]
Variables = Annotated[Mapping[str, Any], PlainValidator(as_variables)]
Condition = Annotated[str, PlainValidator(as_condition)]


def complaints(error: ValidationError, names: Mapping[str, str] | None = None) -> list[str]:
    """One line for each wrong value. `names` gives a field the spelling that its file used."""
    lines = []
    for problem in error.errors():
        why = problem["msg"].removeprefix("Value error, ").replace("Input should be", "expected")
        path = ".".join((names or {}).get(str(step), str(step)) for step in problem["loc"])
        if problem["type"] == "missing":
            lines.append(f"field {path!r} is missing")
        else:
            lines.append(f"field {path!r} is {brief(problem['input'])}: {why}" if path else why)
    return lines
