"""The two parts of a note: its properties, and its body, as Markdown without comments."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from wi_core.errors import LorebookError
from wi_core.formats.documents.comments import without_comments
from wi_core.formats.documents.markup import from_mdx
from wi_core.formats.documents.rst import from_rst, from_text
from wi_core.formats.doubts import is_rule, rule_in
from wi_core.formats.files import PLAIN
from wi_core.formats.yaml_text import parse_yaml

_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*$", re.DOTALL | re.MULTILINE)
_TOML = re.compile(r"\s*\+{3}[ \t]*\n(.*?)^\+{3}", re.DOTALL | re.MULTILINE)
_UNCLOSED = re.compile(r"\s*(?:-{3,}|\+{3})[ \t]*\n+((?:.+\n?)*)")
# The name may be indented, quoted or in a list, and the value may stand on the next line.
_PROPERTY = re.compile(
    r"""^[ \t]*+(?:-[ \t]++)?["']?([\w ?-]{1,50})["']?[ \t]*+[:=：](?=[ \t]*+(?:\n[ \t]+)?(.*))""",
    re.MULTILINE,
)


class Parts(NamedTuple):
    properties: Mapping[str, Any]
    body: str
    notes: list[str]
    doubts: tuple[str, ...] = ()  # about the rules in front matter that could not be read
    is_cut_short: bool = False  # by a comment that is never closed


def parts_of(text: str, suffix: str) -> Parts:
    parts = _split(re.sub(r"\r\n?", "\n", text).replace("\xa0", " "))
    if suffix in PLAIN:
        return parts._replace(body=(from_rst if suffix == ".rst" else from_text)(parts.body))
    body, is_unclosed = without_comments(parts.body, is_mdx=suffix == ".mdx")
    # If there seemed to be no front matter, a comment may have stood above it.
    parts = parts._replace(body=body) if parts.properties or parts.notes else _split(body)
    body = from_mdx(parts.body) if suffix == ".mdx" else parts.body
    return parts._replace(body=body, is_cut_short=is_unclosed)


def _split(text: str) -> Parts:
    found = _FRONT_MATTER.match(text)
    try:
        fields = (parse_yaml("\n" + found[1]) or {}) if found else None
    except LorebookError as error:
        if found and _properties_in(found[1]):
            note = f"its front matter was not read: {error}"
            return _with_rules_of(found[1], text[found.end() :], [note])
        fields = None
    if found and isinstance(fields, Mapping):
        properties = {str(name): value for name, value in fields.items()}
        return Parts(properties, text[found.end() :], [])
    # Two lines of dashes may only hold prose, so the text stays whole.
    block = found or _TOML.match(text) or _UNCLOSED.match(text)
    return _with_rules_of(block[1] if block else "", text, [])


def _with_rules_of(unread: str, body: str, notes: list[str]) -> Parts:
    doubts = [
        f"the rule {name!r} is in front matter that cannot be read. Correct that"
        for name, value in _properties_in(unread)
        if is_rule(name) and rule_in(name, value)
    ]
    return Parts({}, body, notes, tuple(doubts))


def _properties_in(unread: str) -> list[tuple[str, str]]:
    if unread.lstrip().startswith("{"):  # JSON may have them all on one line.
        unread = re.sub(r"[{},]", "\n", unread)
    return [(name.strip(), value.strip(" \t\"'")) for name, value in _PROPERTY.findall(unread)]
