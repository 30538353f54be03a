"""An entry as the widget's editor has it, and what is doubtful in what was typed there."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from wi_core.errors import brief
from wi_core.index.catalog import Catalog
from wi_core.lorebook import Lorebook
from wi_core.model.entry import Entry, edited
from wi_core.model.enums import SelectiveLogic
from wi_core.scene import Scene
from wi_core.text.keys import LiteralKey
from wi_core.workbench.check import keys
from wi_core.workbench.check.survey import Survey

_KEYS = ("keys", "secondary_keys")
_CHECKS = (keys.invalid_regex, keys.slow_regex, keys.joined_keys, keys.star_key)
_COMMA = re.compile(r"(?<!\d),|,(?!\d)")  # but not that of 1,000
_SECONDARY = {
    SelectiveLogic.AND_ANY: "it also needs one of them",
    SelectiveLogic.AND_ALL: "it also needs all of them",
    SelectiveLogic.NOT_ANY: "any one of them blocks it",
    SelectiveLogic.NOT_ALL: "all of them together block it",
}


def fields_of(entry: Entry) -> dict[str, str]:
    """Keys go one to a line."""
    return {name: "\n".join(getattr(entry, name)) for name in _KEYS} | {"content": entry.content}


def secondary_rule(entry: Entry) -> str:
    if entry.secondary_keys and not entry.selective:
        return "they are not used, since selective is off"
    return _SECONDARY[entry.selective_logic]


def changes_to(entry: Entry, fields: Mapping[str, str]) -> dict[str, Any]:
    """Only the fields that were touched, since a form cannot hold every text as it is."""
    changes: dict[str, Any] = {
        name: _lines(fields[name]) if name in _KEYS else fields[name]
        for name, old in fields_of(entry).items()
        if fields[name] != old.replace("\r\n", "\n").replace("\r", "\n")
    }
    if changes.get("secondary_keys") and not entry.secondary_keys:
        changes["selective"] = True  # Many books have it off wherever there are none.
    return changes


def _lines(typed: str) -> Sequence[str]:
    return [key for line in typed.splitlines() if (key := line.strip())]


def warnings_for(
    entry: Entry, changes: Mapping[str, Any], catalog: Catalog, scene: Scene
) -> Iterator[str]:
    """Of its keys, as they would be after these changes."""
    book = Lorebook(entries=[edited(entry, **changes, enabled=True)])
    survey = Survey(Catalog([book], catalog.settings, catalog.count_tokens), scene)
    for key in (key for each in survey.entries for key in each.all_keys):
        if isinstance(key, LiteralKey) and _COMMA.search(key.text) and key.text[0] != "/":
            yield (
                f"{brief(key.text)} is one key, which matches only as a whole. "
                "Fix: if you meant several, give each a line of its own."
            )
    for check in _CHECKS:
        yield from (f"{found.message}. Fix: {found.fix}." for found in check(survey))
