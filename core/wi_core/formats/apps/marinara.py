"""Marinara Engine's lorebook export."""

import re
from collections import defaultdict
from collections.abc import Mapping
from fractions import Fraction
from math import lcm
from typing import Any

from wi_core.errors import brief
from wi_core.formats.apps.patterns import as_regex, rewrite_keys
from wi_core.formats.draft import Draft, Row, child, rows_of
from wi_core.model.spelling import as_flag

_BOOK = {
    "scanDepth": "scan_depth",
    "tokenBudget": "token_budget",
    "recursiveScanning": "recursive_scanning",
}
_LOGICS = {"and": "and_any", "or": "and_any", "not": "not_any"}
_POSITIONS = {0: "before", 1: "after", 2: "at_depth"}
_RANDOM = re.compile(r"\{\{random::((?:[^{}]|\{\{\w+\}\}){1,5000}+)\}\}", re.IGNORECASE)
_WEIGHT = re.compile(r"(.*)@\s*([0-9]{0,9}\.?[0-9]{1,9})\s*", re.DOTALL)
_MOST_CHOICES = 100
_KEPT = "marinara"  # where an entry keeps, in its extra fields, those that only Marinara can test
_CONDITIONS = ("activationConditions", "schedule", "ephemeral")


def recognises(data: Mapping[str, Any]) -> bool:
    return data.get("type") == "marinara_lorebook"


def read(data: Mapping[str, Any]) -> Draft:
    export = child(data, "data")
    closed = _closed_folders(export.get("folders"))
    rows = rows_of(export.get("entries"))
    for row in rows:
        _translate(row)
        _set_aside_conditions(row)
        if str(row.values.get("folderId")) in closed:
            row.values["enabled"] = False
    book = child(export, "lorebook")
    names = (name for name in ("name", "description", *_BOOK) if name in book)
    return Draft(rows, {_BOOK.get(name, name): book[name] for name in names})


def _closed_folders(folders: object) -> set[str]:
    """Those that are switched off, and all that are inside one."""
    closed, inside = [], defaultdict(list)
    for folder in folders if isinstance(folders, list) else ():
        if isinstance(folder, Mapping) and folder.get("id") is not None:
            inside[str(folder.get("parentFolderId"))].append(str(folder["id"]))
            closed += [str(folder["id"])] * (as_flag(folder.get("enabled")) is False)
    for name in closed:
        closed += inside.pop(name, ())
    return set(closed)


def _without_weights(macro: re.Match[str]) -> str:
    """Our {{random}} has no weights, so each choice is listed as often as its weight calls for."""
    choices = [_WEIGHT.fullmatch(each) or ("", each, "1") for each in macro[1].split("::")]
    weights = [Fraction(choice[2]) for choice in choices]
    if not (total := sum(weights)):
        return ""
    places = min(_MOST_CHOICES, lcm(*((weight / total).denominator for weight in weights)))
    times = [weight and max(1, round(places * weight / total)) for weight in weights]
    listed = (f"::{choice[1]}" * int(n) for choice, n in zip(choices, times, strict=True))
    return "{{random" + "".join(listed) + "}}"


def _translate(row: Row) -> None:
    values = row.values
    if isinstance(order := values.get("order"), int | float):
        values.setdefault("priority", -order)  # There the lower order survives the budget.
    if isinstance(content := values.get("content"), str) and "@" in content:
        values["content"] = _RANDOM.sub(_without_weights, content)
    if isinstance(logic := values.get("selectiveLogic"), str):
        values["selectiveLogic"] = _LOGICS.get(logic, logic)
    if isinstance(position := values.get("position"), int):
        other = "outlet" if values.get("outletName") else position
        values["position"] = _POSITIONS.get(position, other)
    if values.pop("useRegex", False) is True:
        flags = "" if values.get("caseSensitive") else "i"
        for name in ("keys", "secondaryKeys"):
            rewrite_keys(row, lambda key: key and as_regex(key, flags), name)


def _set_aside_conditions(row: Row) -> None:
    """They rest on Marinara's own game state and ids, so an entry that has one stays off."""
    kept = {n: row.values.pop(n) for n in list(row.values) if n in _CONDITIONS or "Filter" in n}
    for name, value in kept.items():
        is_filtering = name.endswith("Mode") and value not in ("any", None)
        if is_filtering or (name in _CONDITIONS and value):
            doubt = f"its {name} is {brief(value)}, which only Marinara can test"
            row.doubts += (f"{doubt}. Write it as a rule",)
    if row.doubts:
        row.values[_KEPT] = kept
