"""Values that last from turn to turn, with enough of their past to undo a retry or a rewind."""

import json
from collections.abc import Mapping
from typing import Any

from wi_core.chat.state import Change, Journal

MAX_UNDO, MAX_CHARACTERS = 16, 20_000


def rewound(journal: Journal | None, n: int) -> Journal:
    """As it was before the scan at message `n`, or as near to that as it can tell."""
    now, undo = (dict(journal["now"]), list(journal["undo"])) if journal else ({}, [])
    while undo and undo[-1]["n"] >= n:
        now |= undo.pop()["was"]
    return {"now": {name: value for name, value in now.items() if value is not None}, "undo": undo}


def changed(journal: Journal, n: int, values: Mapping[str, Any]) -> Journal:
    """None removes a value. The newest change can always be undone."""
    was = {
        name: old for name, new in values.items() if _differs(old := journal["now"].get(name), new)
    }
    if not was:
        return journal
    now = {name: value for name, value in {**journal["now"], **values}.items() if value is not None}
    undo: list[Change] = [*journal["undo"][1 - MAX_UNDO :], {"n": n, "was": was}]
    while undo[1:] and size_of(undo) > MAX_CHARACTERS:
        del undo[0]
    return {"now": now, "undo": undo}


def within_limit(journal: Journal, values: Mapping[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """The values that there is room to keep, and the names of the rest."""
    now, kept, refused = journal["now"], {}, []
    size = size_of(now) if values else 0
    for name, value in values.items():
        growth = size_of({name: value}) - (size_of({name: now[name]}) if name in now else 0)
        if size + growth <= MAX_CHARACTERS:
            size, kept[name] = size + growth, value
        else:
            refused.append(name)
    return kept, refused


def size_of(data: object) -> int:
    return len(json.dumps(data, ensure_ascii=False))


def _differs(old: object, new: object) -> bool:
    return old != new or type(old) is not type(new)
