"""Marinara Engine's lorebook export."""

import re
from collections.abc import Mapping
from typing import Any

from wi_core.errors import brief
from wi_core.formats.draft import Draft, Row, child, rows_of
from wi_core.formats.patterns import rewrite_keys

_BOOK = {
    "scanDepth": "scan_depth",
    "tokenBudget": "token_budget",
    "recursiveScanning": "recursive_scanning",
}
_LOGICS = {"and": "and_any", "or": "and_any", "not": "not_any"}
_POSITIONS = {0: "before", 1: "after", 2: "at_depth"}
_KEPT = "marinara"  # where an entry keeps, in its extra fields, those that only Marinara can test
_CONDITIONS = ("activationConditions", "schedule", "ephemeral")


def recognises(data: Mapping[str, Any]) -> bool:
    return data.get("type") == "marinara_lorebook"


def read(data: Mapping[str, Any]) -> Draft:
    export = child(data, "data")
    folders = export.get("folders")
    closed = (
        [f.get("id") for f in folders if isinstance(f, Mapping) and f.get("enabled") is False]
        if isinstance(folders, list)
        else []
    )
    rows = rows_of(export.get("entries"))
    for row in rows:
        _translate(row)
        _set_aside_conditions(row)
        if row.values.get("folderId", "none") in closed:
            row.values["enabled"] = False
    book = child(export, "lorebook")
    return Draft(
        rows,
        {
            _BOOK.get(name, name): book[name]
            for name in ("name", "description", *_BOOK)
            if name in book
        },
    )


def _translate(row: Row) -> None:
    values = row.values
    if isinstance(logic := values.get("selectiveLogic"), str):
        values["selectiveLogic"] = _LOGICS.get(logic, logic)
    if isinstance(position := values.get("position"), int):
        values["position"] = _POSITIONS.get(
            position, "outlet" if values.get("outletName") else position
        )
    if values.pop("useRegex", False) is True:
        flags = "" if values.get("caseSensitive") else "i"
        for name in ("keys", "secondaryKeys"):
            rewrite_keys(row, lambda key: "/" + re.sub(r"(?<!\\)/", r"\/", key) + "/" + flags, name)


def _set_aside_conditions(row: Row) -> None:
    """They rest on Marinara's own game state and ids, so an entry that has one stays off."""
    kept = {n: row.values.pop(n) for n in list(row.values) if n in _CONDITIONS or "Filter" in n}
    for name, value in kept.items():
        if (name in _CONDITIONS and value) or (
            name.endswith("Mode") and value not in ("any", None)
        ):
            row.doubts += (
                f"its {name} is {brief(value)}, which only Marinara can test. Write it as a rule",
            )
    if row.doubts:
        row.values[_KEPT] = kept
