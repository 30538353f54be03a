"""A book's tests: chats, with the entries that must and must not fire."""

import dataclasses
import os
from collections import defaultdict
from collections.abc import Mapping, Sequence, Set
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ValidationError

from wi_core.errors import LorebookError, brief, errors_naming, likely
from wi_core.formats import PathLike
from wi_core.formats.files import read_data
from wi_core.formats.yaml_text import parse_yaml
from wi_core.model.message import CHAT_ROLES, Message, taking_turns
from wi_core.model.values import complaints
from wi_core.model.variables import as_typed
from wi_core.scene import Scene, overridden
from wi_core.workbench.evaluate.labels import Labels

FIELDS = ("name", "chat", "scene", "fires", "does_not_fire")
_MESSAGE_FIELDS = ("role", "content", "name", "fires", "does_not_fire")
Cases = PathLike | Sequence[Mapping[str, Any]]


class Case(NamedTuple):
    name: str
    chat: list[Message]
    scene: Scene
    # For each turn that has labels, by the number of its last message: whether an entry must
    # fire. Entries are named as the case names them.
    expected: dict[int, dict[str, bool]]


def read_cases(cases: Cases, labels: Labels, scene: Scene) -> list[Case]:
    path = Path(cases) if isinstance(cases, str | os.PathLike) else None
    is_yaml = path is not None and path.suffix.lower() != ".json"
    with errors_naming(path or "cases"):
        rows = read_data(path) if path else cases
        if not (rows and isinstance(rows, list | tuple)):
            raise LorebookError("expected a list of cases, each with `chat` and `fires`")
        numbered = enumerate(rows, 1)
        return [_case(row, f"case {n}", labels, scene, is_yaml=is_yaml) for n, row in numbered]


def _case(row: Any, place: str, labels: Labels, scene: Scene, *, is_yaml: bool) -> Case:
    try:
        _refuse_other_fields(row, FIELDS, "a case")
        if not row.get("chat"):
            raise LorebookError("it has no `chat`")
        items = _listed(row["chat"])
        chat, labelled = list[Message](), defaultdict[int, list[Any]](list)
        for item, message in zip(items, _chat(items), strict=True):
            if message.role in CHAT_ROLES:  # A scan counts no others.
                chat.append(message)
            if isinstance(item, Mapping):
                labelled[len(chat)].append(item)
        labelled[len(chat)].append(row)
        expected = {n: own for n, rows in labelled.items() if (own := _expected(rows, labels))}
        if not expected:
            raise LorebookError("it expects nothing; list entries under `fires` or `does_not_fire`")
        if 0 in expected:
            raise LorebookError("it expects entries before the user or the assistant has spoken")
        scene = _scene(row.get("scene") or {}, scene, is_yaml=is_yaml)
        return Case(str(row.get("name") or place), chat, scene, expected)
    except ValidationError as error:
        raise LorebookError(f"{place}: scene: {'; '.join(complaints(error))}") from None
    except (ValueError, TypeError) as error:
        raise LorebookError(f"{place}: {error}") from None


def _chat(items: list[Any]) -> list[Message]:
    """In `{role: user, content: Hi, Ada}`, YAML takes all after the comma for another field."""
    for item in items:
        if isinstance(item, Mapping):
            advice = "put a text with commas in quotes; a message"
            _refuse_other_fields(item, _MESSAGE_FIELDS, advice)
    return taking_turns(items)


def _refuse_other_fields(row: Any, fields: tuple[str, ...], owner: str) -> None:
    if not isinstance(row, Mapping):
        raise LorebookError(f"expected fields, not {brief(row)}")
    for name in (name for name in row if name not in fields):
        guess = likely(str(name), fields)
        hint = f"did you mean {guess!r}?" if guess else f"{owner} has {', '.join(fields)}"
        raise LorebookError(f"unknown field {brief(name)}; {hint}")


def _expected(rows: list[Mapping[str, Any]], labels: Labels) -> dict[str, bool]:
    fires, others = (
        {labels[name]: name for row in rows for name in _listed(row.get(field) or [])}
        for field in ("fires", "does_not_fire")
    )
    if both := fires.keys() & others.keys():
        name = min(str(fires[meant]) for meant in both)
        raise LorebookError(f"{brief(name)} is under both `fires` and `does_not_fire`")
    return dict.fromkeys(fires.values(), True) | dict.fromkeys(others.values(), False)


def _scene(fields: Any, base: Scene, *, is_yaml: bool) -> Scene:
    if isinstance(fields, Scene):
        return overridden(base, fields)
    if not (isinstance(fields, Mapping) and isinstance(fields.get("variables", {}), Mapping)):
        raise LorebookError(f"`scene` and its `variables` hold names and values: {brief(fields)}")
    own = fields.get("variables", {})
    variables = {**base.variables, **(_typed(own) if is_yaml else own)}
    return dataclasses.replace(base, **{**fields, "variables": variables})


def _typed(value: Any) -> Any:
    """Our YAML reads `False` and `3.50` as text, since in a book they may be keys."""
    if isinstance(value, Mapping):
        return {name: _typed(item) for name, item in value.items()}
    if isinstance(value, list):
        return list(map(_typed, value))
    if not isinstance(value, str) or isinstance(typed := as_typed(value), str):
        return value
    # It does read 1234 as a number, so if that is a text, it was in quotes.
    return typed if isinstance(parse_yaml(value), str) else value


def _listed(value: Any) -> list[Any]:
    if isinstance(value, Set):
        return sorted(value, key=str)
    return list(value) if isinstance(value, list | tuple) else [value]
