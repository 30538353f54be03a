"""The names that files give to an entry's fields."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from wi_core.model.text import squash

SILLYTAVERN_NAMES = {
    "uid": "uid",
    "comment": "comment",
    "keys": "key",
    "secondary_keys": "keysecondary",
    "selective": "selective",
    "selective_logic": "selectiveLogic",
    "constant": "constant",
    "enabled": "disable",
    "vectorized": "vectorized",
    "position": "position",
    "depth": "depth",
    "role": "role",
    "outlet_name": "outletName",
    "order": "order",
    "priority": "priority",
    "ignore_budget": "ignoreBudget",
    "probability": "probability",
    "use_probability": "useProbability",
    "group": "group",
    "group_weight": "groupWeight",
    "group_override": "groupOverride",
    "use_group_scoring": "useGroupScoring",
    "sticky": "sticky",
    "cooldown": "cooldown",
    "delay": "delay",
    "exclude_recursion": "excludeRecursion",
    "prevent_recursion": "preventRecursion",
    "delay_until_recursion": "delayUntilRecursion",
    "scan_depth": "scanDepth",
    "case_sensitive": "caseSensitive",
    "match_whole_words": "matchWholeWords",
    "match_persona_description": "matchPersonaDescription",
    "match_character_description": "matchCharacterDescription",
    "match_character_personality": "matchCharacterPersonality",
    "match_character_depth_prompt": "matchCharacterDepthPrompt",
    "match_scenario": "matchScenario",
    "match_creator_notes": "matchCreatorNotes",
    "triggers": "triggers",
    "character_filter": "characterFilter",
    "automation_id": "automationId",
    "display_index": "displayIndex",
    "add_memo": "addMemo",
    "decorators": "decorators",
    "content": "content",
}
_CARD_NAMES = {"id": "uid", "insertion_order": "order", "name": "comment", "title": "comment"}

# A file may spell one field twice, as Chub's do. The lowest rank is the live one.
_SPELLINGS = {
    **{squash(name): (field, 3) for name, field in _CARD_NAMES.items()},
    **{squash(field): (field, 2) for field in SILLYTAVERN_NAMES},
    **{squash(name): (field, 1) for field, name in SILLYTAVERN_NAMES.items()},
    "disabled": ("enabled", 3),
    "extra": ("extra", 2),
}
_FLAGS = dict.fromkeys(["true", "yes", "on", "1", "t", "y"], True) | dict.fromkeys(
    ["false", "no", "off", "0", "f", "n"], False
)


@lru_cache(maxsize=1024)
def field_for(name: str) -> tuple[str | None, int]:
    """The field that a name spells, if any, and the rank of that spelling."""
    return _SPELLINGS.get(squash(name), (None, 0))


def live_names(row: Mapping[str, Any]) -> Mapping[str, str]:
    """For each field that the row has, the name under which its value stands."""
    return _live_names(tuple(row))


@lru_cache(maxsize=256)  # The rows of one file have few shapes between them.
def _live_names(given: tuple[str, ...]) -> Mapping[str, str]:
    names: dict[str, str] = {}
    for name in given:
        field, rank = field_for(name)
        if field and (field not in names or rank < field_for(names[field])[1]):
            names[field] = name
    return names


def read_fields(row: Mapping[str, Any], names: Mapping[str, str]) -> dict[str, Any]:
    """The row's values by field. A null or blank one is left out, so that it takes the default."""
    fields = {}
    for field, name in names.items():
        value = row[name]
        if isinstance(value, str) and field != "content":
            value = value.strip() or None
        if value is not None:
            fields[field] = value
    if "enabled" in fields and squash(names["enabled"]) != "enabled":
        fields["enabled"] = _negated(fields["enabled"])
    if isinstance(level := fields.get("delay_until_recursion"), str):
        fields["delay_until_recursion"] = _FLAGS.get(level.lower(), level)
    return fields


def as_flag(value: object) -> bool | None:
    return _FLAGS.get(str(value).strip().lower())


def _negated(value: object) -> object:
    """Anything but a flag stays as it is, for validation to refuse."""
    flag = as_flag(value)
    return value if flag is None else not flag
