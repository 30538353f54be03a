"""The names that files give to an entry's fields."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

from wi_core.text.strings import squash

# A book's own fields that are settings
BOOK_SETTINGS = {
    "scan_depth": "scan_depth",
    "token_budget": "budget",
    "recursive_scanning": "recursive",
    "dialect": "dialect",
    "include_names": "include_names",
}
# In the order in which fields are saved.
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
_FLAGS = dict.fromkeys(["true", "yes", "on", "1", "t", "y"], True)
_FLAGS |= dict.fromkeys(["false", "no", "off", "0", "f", "n"], False)


class Spelling:
    """Reads any spelling of some fields. Case and separators make no difference."""

    def __init__(self, fields: Iterable[str]) -> None:
        # A file may spell one field twice, as Chub's do. The lowest rank is the live one.
        self._ranked = {
            **{squash(name): (field, 3) for name, field in _CARD_NAMES.items()},
            **{squash(field): (field, 2) for field in fields},
            **{squash(name): (field, 1) for field, name in SILLYTAVERN_NAMES.items()},
            "disabled": ("enabled", 3),
        }
        self.field_for = lru_cache(1024)(self._field_for)
        self._live = lru_cache(256)(self._live_names)  # The rows of one file have few shapes.

    def live_names(self, row: Mapping[str, Any]) -> Mapping[str, str]:
        """For each field that the row has, the name under which its value stands."""
        return self._live(tuple(row))

    def _field_for(self, name: str) -> tuple[str | None, int]:
        """The field that a name spells, if any, and the rank of that spelling."""
        return self._ranked.get(squash(name), (None, 0))

    def _live_names(self, given: tuple[str, ...]) -> Mapping[str, str]:
        names: dict[str, str] = {}
        for name in given:
            field, rank = self.field_for(name)
            if field and (field not in names or rank < self.field_for(names[field])[1]):
                names[field] = name
        return names


def read_fields(row: Mapping[str, Any], names: Mapping[str, str]) -> dict[str, Any]:
    """The row's values by field. A null or blank one is left out, so that it takes the default."""
    fields = {}
    for field, name in names.items():
        value = row[name]
        if isinstance(value, str) and field not in ("content", "when"):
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
