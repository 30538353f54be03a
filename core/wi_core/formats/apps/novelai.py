"""NovelAI's `.lorebook` files."""

from collections.abc import Mapping
from typing import Any

from wi_core.errors import brief
from wi_core.formats.apps.patterns import escape, rewrite_keys, whole_word
from wi_core.formats.draft import Draft, Row, child, rows_of, without
from wi_core.model.note import UNREADABLE
from wi_core.model.spelling import as_flag
from wi_core.text.strings import REGEX_KEY

_NAMES = {"text": "content", "displayName": "comment", "forceActivation": "constant"}


def recognises(data: Mapping[str, Any]) -> bool:
    return "lorebookVersion" in data


def read(data: Mapping[str, Any]) -> Draft:
    rows = rows_of(data.get("entries"))
    disabled = _disabled_categories(data.get("categories"))
    for row in rows:
        row.rename(_NAMES)
        _read_priority(row)
        rewrite_keys(row, _all_parts)
        if row.values.get("advancedConditions"):
            row.note(
                "its advancedConditions are not applied, so it stays off in the standard dialect; "
                "write them as `when`, and remove them",
                UNREADABLE,
            )
        if (category := str(row.values.get("category"))) in disabled:
            row.values["enabled"] = False
            row.note(f"it is disabled, as its category {brief(disabled[category])} is")
    return Draft(rows, without(data, "entries", "lorebookVersion"))


def _disabled_categories(categories: object) -> dict[str, object]:
    return {
        str(category.get("id")): category.get("name")
        for category in (categories if isinstance(categories, list) else [])
        if isinstance(category, Mapping) and as_flag(category.get("enabled")) is False
    }


def _read_priority(row: Row) -> None:
    config = child(row.values, "contextConfig")
    if "budgetPriority" in config:
        row.put("priority", config["budgetPriority"], "contextConfig.budgetPriority")
        row.values["contextConfig"] = without(config, "budgetPriority")


def _all_parts(key: str) -> str:
    """`a & b` needs both parts, anywhere in the text."""
    parts = [part.strip() for part in key.split(" & ")]
    if len(parts) < 2 or not all(parts):
        return key
    return "/^" + "".join(f"(?=[^]*?(?:{_pattern(part)}))" for part in parts) + "/iu"


def _pattern(part: str) -> str:
    written = REGEX_KEY.fullmatch(part)
    return written[1] if written else whole_word(escape(part), part)
