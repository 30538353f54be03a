"""Books typed by hand, in JSON or YAML: a list of entries, in `Entry`'s names or SillyTavern's."""

import dataclasses
from collections.abc import Mapping, Sequence
from enum import Enum
from typing import Any

from wi_core.formats.draft import Draft, rows_of, without
from wi_core.model.conditions.syntax import Malformed
from wi_core.model.directory import assign_uids
from wi_core.model.entry import CharacterFilter, Entry, live_names, set_fields


def recognises(data: Mapping[str, Any]) -> bool:
    return "entries" in data


def read(data: Mapping[str, Any]) -> Draft:
    rows = rows_of(data["entries"])
    for row in rows:
        if "keywords" in row.values and "keys" not in live_names(row.values):
            row.rename({"keywords": "keys"})
    return Draft(rows, without(data, "entries"))


def write(entries: Sequence[Entry]) -> list[dict[str, Any]]:
    """Only what differs from the defaults, so that the file is fit to edit."""
    implied = assign_uids([None] * len(entries), [entry.comment for entry in entries])
    needless = ["uid"] if implied == [entry.uid for entry in entries] else []
    rows = [without(set_fields(entry), *needless) for entry in entries]
    return [{name: _plain(value) for name, value in row.items()} for row in rows]


def _plain(value: object) -> object:
    if isinstance(value, Malformed):
        return value.written
    if isinstance(value, CharacterFilter):
        return dataclasses.asdict(value)
    return value.value if isinstance(value, Enum) else value
