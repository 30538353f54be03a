"""The two parts of a Markdown file: its properties, and its body without the comments."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from wi_core.errors import LorebookError
from wi_core.formats.comments import without_comments
from wi_core.formats.doubts import rule_in
from wi_core.formats.yaml_text import parse_yaml

_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*$", re.DOTALL | re.MULTILINE)
_UNREAD_FRONT_MATTER = re.compile(r"\s*(?:-{3,}|\+{3})[ \t]*\n+((?:.+\n?)*)")  # unclosed, or TOML
_PROPERTY = re.compile(r"^([\w -]{1,50})[:=](.*)", re.MULTILINE)


class Parts(NamedTuple):
    properties: Mapping[str, Any]
    body: str
    notes: list[str]


def parts_of(text: str) -> Parts:
    parts = _split(re.sub(r"\r\n?", "\n", text).replace("\xa0", " "))
    body, is_unclosed = without_comments(parts.body)
    # If there seemed to be no front matter, a comment may have stood above it.
    parts = parts._replace(body=body) if parts.properties or parts.notes else _split(body)
    if is_unclosed:
        parts.notes.append(
            "a comment is never closed, so the text after it is left out; end it with %% or -->"
        )
    return parts


def _split(text: str) -> Parts:
    found = _FRONT_MATTER.match(text)
    try:
        fields = (parse_yaml("\n" + found[1]) or {}) if found else None
    except LorebookError as error:
        if found and _PROPERTY.search(found[1]):
            note = f"its front matter was not read: {error}"
            return Parts(_rules_in(found[1]), text[found.end() :], [note])
        fields = None
    if found and isinstance(fields, Mapping):
        return Parts({str(name): value for name, value in fields.items()}, text[found.end() :], [])
    block = found or _UNREAD_FRONT_MATTER.match(text)  # Two lines of dashes may only hold prose.
    return Parts(_rules_in(block[1]) if block else {}, text, [])


def _rules_in(unread: str) -> dict[str, Any]:
    """Each line that is a rule becomes a field that switches the entry off."""
    lines = [f"{name}:{value}" for name, value in _PROPERTY.findall(unread)]
    return {line: True for line in lines if rule_in(line, True)}
