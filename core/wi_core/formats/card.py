"""Character cards V2 and V3, and their books on their own."""

from collections.abc import Mapping
from typing import Any

from wi_core.errors import LorebookError, brief
from wi_core.formats.draft import Draft, Row, any_entry_has, child, rows_of, without
from wi_core.model.entry import live_names
from wi_core.model.enums import Position

_ONLY_IN_CARDS = ("insertion_order", "insertionOrder", "extensions", "use_regex")
_POSITIONS = {
    "before_char": Position.BEFORE,
    "before_char_defs": Position.BEFORE,
    "after_char": Position.AFTER,
    "after_char_defs": Position.AFTER,
}
_NOT_FROM_EXTENSIONS = (None, "uid", "comment", "content", "keys", "enabled", "extra")
_SCENE_FIELDS = ("description", "personality", "scenario", "creator_notes", "tags")


def is_card(data: Mapping[str, Any]) -> bool:
    return str(data.get("spec")).startswith("chara_card") or bool(
        _character(data).keys() & {"first_mes", "personality", "character_book"}
    )


def recognises(data: Mapping[str, Any]) -> bool:
    if "entries" not in data:
        return bool(_book(data))
    entries = data["entries"]
    return any_entry_has(entries, *_ONLY_IN_CARDS) or (
        isinstance(entries, list)
        and any(str(e.get("position")) in _POSITIONS for e in entries if isinstance(e, Mapping))
    )


def read(data: Mapping[str, Any]) -> Draft:
    book = data if "entries" in data else _book(data)
    entries = book.get("entries", [])
    rows = rows_of(list(entries.values()) if isinstance(entries, Mapping) else entries)
    for row in rows:
        _apply_card_defaults(row)
        _apply_extensions(row)
    return Draft(rows, without(book, "entries"), container="a character card" * is_card(data))


def scene_fields(data: object) -> dict[str, Any]:
    if not isinstance(data, Mapping) or not is_card(data):
        raise LorebookError("it is not a character card")
    character = _character(data)
    fields = {name: character.get(name) for name in _SCENE_FIELDS}
    fields["char"] = character.get("name")
    fields["depth_prompt"] = child(child(character, "extensions"), "depth_prompt").get("prompt")
    return {name: value for name, value in fields.items() if value is not None}


def _character(data: Mapping[str, Any]) -> Mapping[str, Any]:
    return child(data, "data") or data


def _book(data: Mapping[str, Any]) -> Mapping[str, Any]:
    if data.get("spec") == "lorebook_v3":
        return child(data, "data")
    return child(_character(data), "character_book")


def _apply_card_defaults(row: Row) -> None:
    if row.values.get("selective") is None:
        row.values["selective"] = False
    position = row.values.get("position")
    try:
        row.values["position"] = _POSITIONS.get(str(position).strip()) or Position(str(position))
    except ValueError:
        row.values["position"] = Position.AFTER
        if position not in (None, ""):
            row.note(f"position {brief(position)} is unknown, and is read as 'after'")


def _apply_extensions(row: Row) -> None:
    extensions = without(child(row.values, "extensions"))
    own_names = live_names(row.values)
    for field, name in live_names(extensions).items():
        if field not in _NOT_FROM_EXTENSIONS and (value := extensions.pop(name)) is not None:
            row.values.pop(own_names.get(field, field), None)
            row.put(field, value, f"extensions.{name}")
    if child(row.values, "extensions"):
        row.values["extensions"] = extensions
