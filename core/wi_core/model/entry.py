"""One piece of lore, with the rules for when and where it appears."""

import copy
import dataclasses
from collections.abc import Mapping
from dataclasses import field
from functools import cache
from typing import Annotated, Any, Final

from pydantic import AfterValidator, BeforeValidator, model_validator
from pydantic.dataclasses import dataclass
from pydantic_core import ArgsKwargs, PydanticCustomError

from wi_core.errors import brief
from wi_core.model.decorators import split_decorators
from wi_core.model.enums import Position, Role, SelectiveLogic
from wi_core.model.spelling import SILLYTAVERN_NAMES, Spelling, as_flag, read_fields
from wi_core.model.values import (
    STRICT_NAMES,
    Condition,
    Count,
    Group,
    Label,
    Labels,
    Level,
    Number,
    Percent,
    Text,
    Texts,
    Uid,
    Weight,
)
from wi_core.text.strings import squash

MAX_CONTENT = 4_000_000
TOO_LONG: Final = "content_too_long"  # the type of the error for content past that limit
_Logic = Annotated[SelectiveLogic, BeforeValidator(SelectiveLogic.by_number)]
_Position = Annotated[Position, BeforeValidator(Position.by_number)]
_Role = Annotated[Role, BeforeValidator(Role.by_number)]
_Copied = Annotated[dict[str, Any], AfterValidator(copy.deepcopy)]
_FILTER_NAMES = {"names": "names", "tags": "tags", "isexclude": "is_exclude"}


@dataclass(frozen=True, slots=True, kw_only=True, config=STRICT_NAMES)
class CharacterFilter:
    """Limits an entry to some characters or tags or, with `is_exclude`, to all others."""

    names: Labels = ()
    tags: Labels = ()
    is_exclude: bool = False

    @model_validator(mode="before")
    @classmethod
    def _respell(cls, given: Any) -> Any:
        if isinstance(given, ArgsKwargs):
            return ArgsKwargs(given.args, _filter_fields(given.kwargs or {}))
        return _filter_fields(given) if isinstance(given, Mapping) else given


FLAT_FILTER = {
    "characterFilterNames": "names",
    "characterFilterTags": "tags",
    "characterFilterExclude": "is_exclude",
}


def _filter_fields(row: Mapping[str, Any]) -> dict[str, Any]:
    return {_FILTER_NAMES.get(squash(str(k)), k): v for k, v in row.items() if v is not None}


def _within_limit(content: str) -> str:
    if len(content) > MAX_CONTENT:
        limit = {"limit": f"{MAX_CONTENT:,}"}
        raise PydanticCustomError(TOO_LONG, "an entry is limited to {limit} characters", limit)
    return content


def _as_decorator_lines(texts: tuple[str, ...]) -> tuple[str, ...]:
    lines = [line.strip() for text in texts for line in text.replace("\r", "\n").split("\n")]
    return tuple(line if line.startswith("@@") else f"@@{line}" for line in lines if line)


@dataclass(frozen=True, slots=True, kw_only=True, repr=False, config=STRICT_NAMES)
class Entry:
    """One piece of lore. docs/reference/fields.md describes every field.

    SillyTavern's spellings (`key`, `selectiveLogic`, `disable`) are accepted too. `extra` holds
    whatever else a file had, so that saving loses nothing.
    """

    uid: Uid | None = None
    comment: Label = ""
    content: Annotated[Text, AfterValidator(_within_limit)] = ""
    enabled: bool = True
    constant: bool = False
    vectorized: bool = False
    exact: bool = False
    literal: bool = False

    keys: Labels = ()
    secondary_keys: Labels = ()
    selective: bool = True
    selective_logic: _Logic = SelectiveLogic.AND_ANY
    case_sensitive: bool | None = None
    match_whole_words: bool | None = None
    scan_depth: Count | None = None
    match_persona_description: bool = False
    match_character_description: bool = False
    match_character_personality: bool = False
    match_character_depth_prompt: bool = False
    match_scenario: bool = False
    match_creator_notes: bool = False

    position: _Position = Position.BEFORE
    depth: Count = 4
    role: _Role = Role.SYSTEM
    outlet_name: Label = ""
    order: Number = 100
    priority: Number | None = None
    ignore_budget: bool = False

    probability: Percent = 100
    use_probability: bool = True
    group: Group = ""
    group_weight: Weight = 100
    group_override: bool = False
    use_group_scoring: bool | None = None
    until_replaced: bool = False

    sticky: Count = 0
    cooldown: Count = 0
    delay: Count = 0
    exclude_recursion: bool = False
    prevent_recursion: bool = False
    delay_until_recursion: Level = 0
    hidden_keys: Labels = ()

    when: Condition = ""
    triggers: Labels = ()
    character_filter: CharacterFilter | None = None
    decorators: Annotated[Texts, AfterValidator(_as_decorator_lines)] = ()

    automation_id: Label = ""
    display_index: Number | None = None
    add_memo: bool = False
    extra: _Copied = field(default_factory=dict, hash=False)

    @model_validator(mode="before")
    @classmethod
    def _respell(cls, given: Any) -> Any:
        if not isinstance(given, ArgsKwargs):
            return given
        row = given.kwargs or {}
        names = live_names(row)
        unknown = {n: row[n] for n in row.keys() - names.values()} if len(row) > len(names) else {}
        if twins := [name for name in unknown if field_for(name)[0]]:
            raise ValueError(f"{twins[0]!r} is given twice, under two spellings")
        return ArgsKwargs(given.args, _with_decorators(read_fields(row, names)) | unknown)

    def __repr__(self) -> str:
        shown = ", ".join(f"{name}={brief(value)}" for name, value in set_fields(self).items())
        return f"Entry({shown})"

    def _repr_html_(self) -> str:
        from wi_core.workbench.book import entry_html

        return entry_html(self)


def _place_in_file(name: str) -> float:
    """A field that SillyTavern lacks goes just before the decorators and the content."""
    order = [*SILLYTAVERN_NAMES, "extra"]
    return order.index(name) if name in order else order.index("decorators") - 0.5


FIELDS = sorted((field.name for field in dataclasses.fields(Entry)), key=_place_in_file)
_SPELLING = Spelling(FIELDS)
field_for, live_names = _SPELLING.field_for, _SPELLING.live_names


def _with_decorators(fields: dict[str, Any]) -> dict[str, Any]:
    content = fields.get("content")
    if isinstance(content, str) and "@@" in content and not as_flag(fields.get("literal")):
        lines, fields["content"] = split_decorators(content)
        listed = fields.get("decorators", [])
        fields["decorators"] = [*(listed if isinstance(listed, list | tuple) else [listed]), *lines]
    return fields


@cache
def _blank() -> Entry:
    return Entry()


def set_fields(entry: Entry) -> dict[str, Any]:
    """The fields that differ from their defaults."""
    values = {name: getattr(entry, name) for name in FIELDS}
    return {name: value for name, value in values.items() if value != getattr(_blank(), name)}


def edited(entry: Entry, /, **changes: Any) -> Entry:
    """A copy with some fields changed, under any of their spellings."""
    changed = live_names(changes)
    kept = {name: value for name, value in set_fields(entry).items() if name not in changed}
    return Entry(**kept, **changes)
