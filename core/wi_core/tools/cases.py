"""A book's tests: chats, with the entries that must and must not fire."""

import dataclasses
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ValidationError

from wi_core.errors import LorebookError, brief, errors_naming, likely
from wi_core.formats import PathLike
from wi_core.formats.files import read_data
from wi_core.index.catalog import Catalog
from wi_core.model.message import Message, taking_turns
from wi_core.model.values import complaints
from wi_core.model.variables import as_typed
from wi_core.scene import Scene

FIELDS = ("name", "chat", "scene", "fires", "does_not_fire")
_MESSAGE_FIELDS = ("role", "content", "name", "fires", "does_not_fire")
Cases = PathLike | Sequence[Mapping[str, Any]]


class Case(NamedTuple):
    name: str
    chat: list[Message]
    scene: Scene
    # For each turn that has labels, by the number of its last message: whether an id must fire.
    expected: dict[int, dict[str, bool]]


def read_cases(cases: Cases, catalog: Catalog, scene: Scene) -> list[Case]:
    is_path = isinstance(cases, str | os.PathLike)
    with errors_naming(cases if isinstance(cases, str | os.PathLike) else "cases"):
        rows = read_data(Path(str(cases))) if is_path else cases
        if not (rows and isinstance(rows, list | tuple)):
            raise LorebookError("expected a list of cases, each with `chat` and `fires`")
        return [_case(row, f"case {n}", catalog, scene) for n, row in enumerate(rows, 1)]


def _case(row: Any, place: str, catalog: Catalog, scene: Scene) -> Case:
    try:
        _refuse_other_fields(row, FIELDS, "a case")
        if not row.get("chat"):
            raise LorebookError("it has no `chat`")
        items = _listed(row["chat"])
        chat, expected = _chat(items), dict[int, dict[str, bool]]()
        for number, labels in [*enumerate(items, 1), (len(items), row)]:
            if isinstance(labels, Mapping) and (own := _expected(labels, catalog)):
                expected[number] = expected.get(number, {}) | own
        if not expected:
            raise LorebookError("it expects nothing; list entries under `fires` or `does_not_fire`")
        return Case(
            str(row.get("name") or place), chat, _scene(row.get("scene") or {}, scene), expected
        )
    except ValidationError as error:
        raise LorebookError(f"{place}: scene: {'; '.join(complaints(error))}") from None
    except (ValueError, TypeError) as error:
        raise LorebookError(f"{place}: {error}") from None


def _chat(items: list[Any]) -> list[Message]:
    """In `{role: user, content: Hi, Ada}`, YAML takes all after the comma for another field."""
    for item in items:
        if isinstance(item, Mapping):
            _refuse_other_fields(
                item, _MESSAGE_FIELDS, "put a text with commas in quotes; a message"
            )
    return taking_turns(items)


def _refuse_other_fields(row: Any, fields: tuple[str, ...], owner: str) -> None:
    if not isinstance(row, Mapping):
        raise LorebookError(f"expected fields, not {brief(row)}")
    for name in (name for name in row if name not in fields):
        guess = likely(str(name), fields)
        hint = f"did you mean {guess!r}?" if guess else f"{owner} has {', '.join(fields)}"
        raise LorebookError(f"unknown field {brief(name)}; {hint}")


def _expected(row: Mapping[str, Any], catalog: Catalog) -> dict[str, bool]:
    fires, others = (
        [catalog[name].id for name in _listed(row.get(field) or [])]
        for field in ("fires", "does_not_fire")
    )
    if both := set(fires).intersection(others):
        raise LorebookError(f"{brief(min(both))} is under both `fires` and `does_not_fire`")
    return dict.fromkeys(fires, True) | dict.fromkeys(others, False)


def _scene(fields: Any, base: Scene) -> Scene:
    if not (isinstance(fields, Mapping) and isinstance(fields.get("variables", {}), Mapping)):
        raise LorebookError(f"`scene` and its `variables` hold names and values: {brief(fields)}")
    variables = {**base.variables, **_typed(fields.get("variables", {}))}
    return dataclasses.replace(base, **{**fields, "variables": variables})


def _typed(value: Any) -> Any:
    """Our YAML reads `False` and `3.50` as text, since in a book they may be keys."""
    if isinstance(value, Mapping):
        return {name: _typed(item) for name, item in value.items()}
    if isinstance(value, list):
        return list(map(_typed, value))
    return as_typed(value) if isinstance(value, str) else value


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
