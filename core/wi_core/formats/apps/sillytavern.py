"""SillyTavern's world files, and Chub's, which add card fields beside the live ones."""

import dataclasses
import itertools
from collections.abc import Mapping, Sequence
from typing import Any

from wi_core.formats.draft import Draft, Origin, Row, check_count, without
from wi_core.model.conditions.syntax import Malformed
from wi_core.model.entry import FIELDS, CharacterFilter, Entry, live_names, set_fields
from wi_core.model.enums import Numbered
from wi_core.model.spelling import SILLYTAVERN_NAMES

# SillyTavern's editor needs each uid to be its entry's number, so any other uid travels here.
OWN_UID = "worldinfoUid"
# SillyTavern keeps the fields that it does not know. They are saved under our names, when set.
_OWN_FIELDS = [field for field in FIELDS if field not in (*SILLYTAVERN_NAMES, "extra")]


def recognises(data: Mapping[str, Any]) -> bool:
    return isinstance(data.get("entries"), Mapping)


def read(data: Mapping[str, Any]) -> Draft:
    check_count(len(data["entries"]))
    rows = [Row.of(entry, str(slot).strip()) for slot, entry in data["entries"].items()]
    rows.sort(key=lambda row: _slot_order(row.slot or ""))
    for row in rows:
        row.rename({OWN_UID: "uid"})
    return Draft(rows, without(data, "entries"))


def _slot_order(slot: str) -> tuple[bool, int]:
    """As in JavaScript: integer keys ascending, then the others as written."""
    return (False, int(slot)) if slot.isdecimal() and len(slot) < 19 else (True, 0)


def write(entries: Sequence[Entry], origins: Mapping[object, Origin]) -> dict[str, Any]:
    """The `entries` object. `origins` has, by uid, the rows that came from such a file."""
    kept = {uid: origin for uid, origin in origins.items() if _is_native(origin.row)}
    slots = [str(kept[e.uid].row.slot if e.uid in kept else e.uid) for e in entries]
    has_named = any(isinstance(entry.uid, str) and entry.uid not in kept for entry in entries)
    renumber = has_named or not _keep_their_order(slots)
    written = {}
    for index, (slot, entry) in enumerate(zip(slots, entries, strict=True)):
        row = _as_before(entry, kept[entry.uid]) if entry.uid in kept else _row(entry)
        if renumber:
            row |= {"uid": index} | ({OWN_UID: entry.uid} if entry.uid != index else {})
        unknown = without(_own_fields(entry) | entry.extra, *row)
        written[str(index) if renumber else slot] = row | unknown
    return written


def _own_fields(entry: Entry) -> dict[str, Any]:
    return {name: _plain(value) for name, value in set_fields(entry).items() if name in _OWN_FIELDS}


def _is_native(row: Row) -> bool:
    return isinstance(row.values.get("key"), list) and "uid" not in row.file_names


def _keep_their_order(slots: list[str]) -> bool:
    in_order = all(a <= b for a, b in itertools.pairwise(map(_slot_order, slots)))
    return in_order and len(set(slots)) == len(slots)


def _row(entry: Entry) -> dict[str, Any]:
    row = {name: _plain(getattr(entry, field)) for field, name in SILLYTAVERN_NAMES.items()}
    row["disable"] = not entry.enabled
    if not (entry.literal and entry.decorators):  # In literal content, they would read as text.
        row["content"] = "\n".join([*entry.decorators, entry.content])
        del row["decorators"]
    if entry.delay_until_recursion < 2:
        row["delayUntilRecursion"] = bool(entry.delay_until_recursion)
    optional = ("priority", "displayIndex", "characterFilter")
    return without(row, *(name for name in optional if row[name] is None))


def _as_before(entry: Entry, origin: Origin) -> dict[str, Any]:
    """What was not edited is written as it was read, nulls and omissions included."""
    row, unedited, before = _row(entry), _row(origin.entry), origin.row.values
    fields = set_fields(entry).keys() | live_names(before).keys()
    needed = {SILLYTAVERN_NAMES.get(field) for field in fields}
    written = {name: row[name] for name in row if name in needed or name == "content"}
    for name in before.keys() & SILLYTAVERN_NAMES.values():
        if row.get(name) == unedited.get(name) and _same_kind(before[name], row.get(name)):
            written[name] = before[name]
    is_flat = "character_filter" in (origin.row.in_sillytavern or ())
    if is_flat and entry.character_filter == origin.entry.character_filter:
        nested = {name: before[name] for name in before.keys() & {"characterFilter"}}
        written = without(written, "characterFilter") | nested
    for usual, name in _card_only_names(before).items():
        if row.get(usual) == unedited.get(usual):
            written = without(written, usual) | {name: before[name]}
    if "decorators" in before:  # A file that lists them in a field of their own keeps it.
        is_edited = any(row.get(name) != unedited.get(name) for name in ("content", "decorators"))
        written["decorators"] = list(entry.decorators) if is_edited else before["decorators"]
        written["content"] = entry.content if is_edited else before.get("content", "")
    return written


def _card_only_names(row: Mapping[str, Any]) -> dict[str, str]:
    """By SillyTavern's name, the fields that a row from Chub has under a card's name alone."""
    names = {SILLYTAVERN_NAMES.get(field, name): name for field, name in live_names(row).items()}
    return {usual: name for usual, name in names.items() if usual != name and "keys" in row}


def _same_kind(typed: object, proper: object) -> bool:
    """False for what only we would understand, such as a number in quotes."""
    numbers = isinstance(typed, int | float) and isinstance(proper, int | float)
    return typed is None or numbers or type(typed) is type(proper)


def _plain(value: object) -> object:
    if isinstance(value, Malformed):
        return value.written
    if isinstance(value, Numbered):
        return value.number
    if isinstance(value, CharacterFilter):
        names, tags, is_exclude = dataclasses.astuple(value)
        return {"isExclude": is_exclude, "names": list(names), "tags": list(tags)}
    return list(value) if isinstance(value, tuple) else value
