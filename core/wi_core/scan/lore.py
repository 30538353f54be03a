"""An entry made ready for scanning: its keys parsed, its decorators applied."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import compress
from operator import attrgetter
from typing import Any, NamedTuple

from wi_core.macros.syntax import has_macros
from wi_core.matching.index import Reading
from wi_core.matching.keys import Key
from wi_core.model.decorators import Decorator, in_effect
from wi_core.model.entry import Entry, edited
from wi_core.model.enums import Position, Role
from wi_core.model.text import encodable, split_commas
from wi_core.scan.dialect import Dialect
from wi_core.settings import Settings

ENDLESS = 10**15
# In the order in which they join the scan text.
SCENE_FIELDS = {
    "persona": "match_persona_description",
    "description": "match_character_description",
    "personality": "match_character_personality",
    "depth_prompt": "match_character_depth_prompt",
    "scenario": "match_scenario",
    "creator_notes": "match_creator_notes",
}
_scene_flags = attrgetter(*SCENE_FIELDS.values())
KeyMaker = Callable[[str, bool, bool], Key]


class Conditions(NamedTuple):
    """What decorators ask for that no field of an entry can say."""

    activate: bool = False
    dont_activate: bool = False
    additional_keys: tuple[tuple[Key, ...], ...] = ()
    exclude_keys: tuple[Key, ...] = ()
    after_replies: int = 0
    every_replies: int = 0
    reverse_depth: int | None = None


NO_CONDITIONS = Conditions()


@dataclass(slots=True, eq=False)
class Lore:
    rank: int  # its place in the scan order
    id: str
    written: Entry
    entry: Entry  # with the fields that its decorators set
    content: str
    keys: tuple[Key, ...]
    secondary_keys: tuple[Key, ...]
    conditions: Conditions
    groups: tuple[str, ...]
    scene_fields: tuple[str, ...]
    has_macros: bool
    reading: Reading | None = None  # of its content, if the catalog has read ahead

    @property
    def label(self) -> str:
        return self.entry.comment or self.id

    @property
    def is_always_on(self) -> bool:
        return self.entry.constant or self.conditions.activate

    @property
    def all_keys(self) -> tuple[Key, ...]:
        additional = (key for keys in self.conditions.additional_keys for key in keys)
        return (*self.keys, *self.secondary_keys, *additional, *self.conditions.exclude_keys)


def prepare(
    rank: int, entry_id: str, entry: Entry, settings: Settings, dialect: Dialect, make_key: KeyMaker
) -> Lore:
    case = settings.case_sensitive if entry.case_sensitive is None else entry.case_sensitive
    whole = wants_whole_words(entry, settings)

    def keys(texts: Iterable[str]) -> tuple[Key, ...]:
        return tuple([make_key(text, case, whole) for text in texts])

    decorators = list(in_effect(entry.decorators, dialect.decorators)) if entry.decorators else []
    groups = (name.strip() for name in entry.group.split(","))
    return Lore(
        rank=rank,
        id=entry_id,
        written=entry,
        entry=edited(entry, **_field_changes(entry, decorators)) if decorators else entry,
        content=encodable(entry.content),
        keys=keys(entry.keys),
        secondary_keys=keys(entry.secondary_keys),
        conditions=_conditions(decorators, keys) if decorators else NO_CONDITIONS,
        groups=tuple(dict.fromkeys(filter(None, groups))) if entry.group else (),
        scene_fields=tuple(compress(SCENE_FIELDS, _scene_flags(entry))),
        has_macros=has_macros(entry.content),
    )


def wants_whole_words(entry: Entry, settings: Settings) -> bool:
    own = entry.match_whole_words
    return settings.match_whole_words if own is None else own


def _first_values(decorators: Sequence[Decorator]) -> dict[str, str]:
    return {name: value.lower() for name, value in reversed(decorators)}


def _field_changes(entry: Entry, decorators: Sequence[Decorator]) -> dict[str, Any]:
    values = _first_values(decorators)
    changes: dict[str, Any] = {n: values[n] for n in ("depth", "scan_depth") if n in values}
    changes["role"] = Role(values.get("role", entry.role))
    if "position" in values:
        is_before = values["position"] == "before_desc"
        changes["position"] = Position.BEFORE if is_before else Position.AFTER
    elif values.keys() & {"depth", "reverse_depth"}:
        changes["position"] = Position.AT_DEPTH
    if "keep_activate_after_match" in values:
        changes["sticky"] = ENDLESS
    if "dont_activate_after_match" in values:
        changes["cooldown"] = ENDLESS
    return changes


def _conditions(
    decorators: Sequence[Decorator], keys: Callable[[Iterable[str]], tuple[Key, ...]]
) -> Conditions:
    def key_lists(wanted: str) -> tuple[tuple[Key, ...], ...]:
        return tuple(keys(split_commas(value)) for name, value in decorators if name == wanted)

    values = _first_values(decorators)
    reverse_depth = None if "depth" in values else values.get("reverse_depth")
    return Conditions(
        activate="activate" in values,
        dont_activate="dont_activate" in values and "activate" not in values,
        additional_keys=key_lists("additional_keys"),
        exclude_keys=tuple(key for listed in key_lists("exclude_keys") for key in listed),
        after_replies=int(values.get("activate_only_after", 0)),
        every_replies=int(values.get("activate_only_every", 0)),
        reverse_depth=None if reverse_depth is None else int(reverse_depth),
    )
