"""A book's tests: chats, with the entries that must and must not fire."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ValidationError

from wi_core.engine import Engine
from wi_core.errors import LorebookError, brief, errors_naming, likely
from wi_core.formats.files import read_data
from wi_core.model.message import Message, taking_turns
from wi_core.model.values import complaints
from wi_core.model.variables import as_typed
from wi_core.scene import Scene
from wi_core.tools.explain import Explanation
from wi_core.tools.replay import last_turn

FIELDS = ("name", "chat", "scene", "fires", "does_not_fire")
_MESSAGE_FIELDS = ("role", "content", "name")


class Case(NamedTuple):
    name: str
    chat: list[Message]
    scene: Scene
    expected: dict[str, bool]  # by id, whether it must fire


class Verdict(NamedTuple):
    name: str
    failures: list[Explanation]
    warnings: list[str]


def read_cases(path: Path, engine: Engine, scene: Scene) -> list[Case]:
    with errors_naming(path):
        rows = read_data(path)
        if not (rows and isinstance(rows, list)):
            raise LorebookError("expected a list of cases, each with `chat` and `fires`")
        return [_case(row, f"case {n}", engine, scene) for n, row in enumerate(rows, 1)]


def judge(case: Case, engine: Engine) -> Verdict:
    result = last_turn(engine.scan, case.chat, case.scene)
    explained = map(result.explain, case.expected)
    failures = [why for why in explained if why.activated != case.expected[why.id]]
    return Verdict(case.name, failures, result.warnings)


def _case(row: Any, place: str, engine: Engine, scene: Scene) -> Case:
    try:
        _refuse_other_fields(row, FIELDS, "a case")
        if not row.get("chat"):
            raise LorebookError("it has no `chat`")
        chat = _chat(_listed(row["chat"]))
        name = str(row.get("name") or place)
        return Case(name, chat, _scene(row.get("scene") or {}, scene), _expected(row, engine))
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


def _expected(row: Mapping[str, Any], engine: Engine) -> dict[str, bool]:
    fires, others = (
        [engine._catalog[name].id for name in _listed(row.get(field) or [])]
        for field in ("fires", "does_not_fire")
    )
    if not (fires or others):
        raise LorebookError("it expects nothing; list entries under `fires` or `does_not_fire`")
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
