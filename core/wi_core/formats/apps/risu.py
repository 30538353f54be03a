"""RisuAI's lorebooks."""

import re
from collections.abc import Mapping
from typing import Any

from wi_core.errors import brief
from wi_core.formats.apps.patterns import as_regex, rewrite_keys
from wi_core.formats.draft import Draft, Row, any_entry_has, child, rows_of, without
from wi_core.model.spelling import as_flag
from wi_core.text.strings import REGEX_KEY

SETTINGS = {"include_names": False}  # RisuAI does not scan the speakers' names.
_NAMES = {
    "key": "keys",
    "secondkey": "secondary_keys",
    "insertorder": "order",
    "alwaysActive": "constant",
    "activationPercent": "probability",
}


def recognises(data: Mapping[str, Any]) -> bool:
    marks = ("insertorder", "alwaysActive", "secondkey")
    return data.get("type") == "risu" or any_entry_has(data.get("entries"), *marks)


def read(data: Mapping[str, Any]) -> Draft:
    rows = rows_of(data.get("entries", data.get("data")))
    folders = [row.values for row in rows if row.values.get("mode") == "folder"]
    entries = [_entry(row) for row in rows if row.values.get("mode") != "folder"]
    extra = without(data, "entries", "data", "type", "ver") | SETTINGS
    notes = [f"{brief(folder.get('comment'))} is a folder, not an entry" for folder in folders]
    return Draft(entries, extra | ({"folders": folders} if folders else {}), notes)


def _entry(row: Row) -> Row:
    row.rename(_NAMES).values.setdefault("selective", False)
    if row.values.get("mode") == "constant":
        row.values["constant"] = True
    if row.values.get("mode") in ("normal", "constant"):
        del row.values["mode"]
    if as_flag(row.values.pop("useRegex", False)):
        _read_patterns(row)
    options = child(row.values, "extentions")  # sic
    if "risu_case_sensitive" in options:
        row.put("case_sensitive", options["risu_case_sensitive"], "extentions.risu_case_sensitive")
        row.values["extentions"] = without(options, "risu_case_sensitive")
    return row


def _read_patterns(row: Row) -> None:
    keys = row.values.get("keys")
    if isinstance(keys, str) and not REGEX_KEY.search(keys):
        # Without slashes to guard it, the comma in `a{1,3}` would split the key.
        row.values["keys"] = re.split(r",(?!\d{0,9}\})", keys)
    rewrite_keys(row, lambda key: key and as_regex(key))
