"""How a table or a note that was not written for us is read: its names, and its other fields."""

import re
from collections.abc import Iterable

from pydantic import ValidationError

from wi_core.formats.draft import Row
from wi_core.model.entry import Entry, field_for
from wi_core.model.metadata import METADATA

# Fields whose names any file may use in a sense of its own, as in "role: buyer".
_PLACING = ("role", "position", "depth", "order", "priority")
_EVERYDAY_FIELDS = {*_PLACING, "uid", "comment", "content", "group", "when", "enabled", "extra"}
_WITH_GLOSS = re.compile(r"(.+?) ?[(（]([^()（）]{1,40})[)）]")


def uses_our_fields(names: Iterable[str]) -> bool:
    """Whether one of them can only have been meant for a lorebook, as `sticky` or `keys` is."""
    return any((field_for(name)[0] or "uid") not in _EVERYDAY_FIELDS for name in names)


def is_ordinary(field: str, value: object) -> bool:
    """Whether the value shows that its field only happens to have the name of one of ours."""
    return field in _PLACING and not is_readable(field, value)


def is_readable(field: str, value: object) -> bool:
    try:
        Entry(**{field: value})  # type: ignore[arg-type]
    except ValidationError:
        return False
    return True


def keep_as_metadata(row: Row, name: str, value: object) -> None:
    row.values[METADATA] = {**row.values.get(METADATA, {}), name: value}


def keys_in(name: str) -> list[str]:
    """A name such as "Service Level Agreement (SLA)" is also said as either of its parts."""
    if len(name) > 200 or not (parts := _WITH_GLOSS.fullmatch(name)):
        return [name]
    is_acronym = any(" " not in p and sum(map(str.isupper, p)) > 1 for p in parts.groups())
    return [name, *parts.groups()] if is_acronym else [name, parts[1]]


def led_by(lead: str, text: str) -> str:
    """The text after what it is about, unless it starts with that."""
    opening = text[: len(lead) + 20].lstrip("#*_`[ ").casefold()
    if opening.startswith(name := lead.casefold()) and not opening[len(name) :][:1].isalnum():
        return text
    if "\n" in text or text.startswith(" "):
        return f"{lead}\n{text}"
    return f"{lead} {text}" if lead[-1] in "?？:" else f"{lead}: {text}"
