"""The markup of a documentation site that says nothing to a model, and what to put in its place.

It is given as edits, since a Markdown note is cut into passages first, and tidied afterwards. That
way a passage's id, which a vector store may hold, does not depend on what is known here.
"""

import re
from bisect import bisect
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from wi_core.formats.documents.comments import blocks_in_mdx, spans_in

_BRACES = r"\{[^{}]*+\}"
for _ in range(6):
    _BRACES = rf"\{{(?:[^{{}}]++|{_BRACES})*+\}}"
_VALUE = rf""""[^"]*+"|'[^']*+'|{_BRACES}"""
_ATTRIBUTE = re.compile(rf"(?:([\w:@#.-]++)\s*+=\s*+)?({_VALUE}|[^\s\"'<>{{}}=/]++)")
_MARKUP = re.compile(
    r"(?P<unseen><(?P<element>style|script|svg)(?=[\s>])(?s:(?!</?(?P=element)\b).)*+</(?P=element)>"
    r"|\{\{[<%] *comment *[>%]\}\}(?s:(?!\{\{[<%] */?comment).)*+\{\{[<%] */comment *[>%]\}\})"
    rf"|<(?P<closes>/?)(?P<tag>[A-Za-z][\w.-]*+|(?=>))"
    rf"(?P<attributes>(?:\s++(?:[\w:@#.-]++\s*+=\s*+)?(?:{_VALUE}|[\w:@#.-]++)){{0,50}}+)\s*+(?P<empty>/?)>"
    r"|\{\{[<%]\s*+(?P<ends>/?)\s*+(?P<shortcode>[A-Za-z][\w/-]*+)"
    r"(?P<arguments>(?s:(?!\{\{|[>%]\}\}).)*+)[>%]\}\}"
    r"|\{(?P<quote>[\"'])(?P<string>[^\"'{}\n]*+)(?P=quote)\}"
    r"|(?<![\\!])\[(?P<label>(?:[^\[\]]|\[[^\[\]]{0,50}\]){0,300}+)\]"
    r"(?:\((?P<url>(?:[^()\n]|\([^()\n]{0,50}\)){1,500}+)\)|\[(?P<reference>[^\[\]\n]{0,100})\]"
    r"|(?P<defines>: *\S+(?: +[\"(].*)?$))?",
    re.MULTILINE,
)
_DEFINITION = re.compile(r"^ {0,3}\[([^\[\]\n^]{1,100})\]: *(\S+)(?: +[\"(].*)?$", re.MULTILINE)
_OTHER_SITE = re.compile(r"\s*<?(?:[a-z][a-z0-9+.-]*:|//|www\.)", re.IGNORECASE)
# It has a slash, an anchor or a file's ending, which the brackets of `f[i](x)` have not.
_ADDRESS = re.compile(r"\s*(?:\{\{|<?[^\s/#.]*(?:[/#]|\.[./a-zA-Z])\S*>?(?:\s+[\"'].*|\s*)$)")
# In MDX these are components like any other. The tags of tables and lists do say something.
_LAYOUT = {"", "div", "span", "p", "a", "img", "section", "figure", "figcaption", "center"}
_LAYOUT |= {"details", "summary", "video", "source", "iframe", "picture"}
_FIELD_NAMES = {"name", "path", "body", "query", "param", "header"}
_TITLES = {"title", "label", "caption", "text", "heading", "summary", "term", *_FIELD_NAMES}
_FLAGS = {"required", "deprecated"}
_DETAILS = {"default", "version", "since", *_FLAGS}
_LOOKS = re.compile(r".*(?:class|style|icon).*|alt|allow|rel|sizes|srcset|d|on[a-z]+|aria-.*")
_WORDS = re.compile(r"[^\W\d] +[^\W\d]|[^\W\x00-\x7f]")
_REST_OF_LINE = re.compile(r"[ \t]*+(?:\n(?:[ \t]*+\n)*+|\Z)")


class Edit(NamedTuple):
    start: int
    end: int
    text: str


class Markup:
    """It has read a whole note, since a closing tag or a link's address may be in another part."""

    def __init__(self, note: str, *, is_mdx: bool = False) -> None:
        self._is_mdx = is_mdx
        self._closed = set(re.findall(r"</([A-Z][\w.]*)>", note))
        found = _DEFINITION.findall(note)
        self._references = {name.casefold() for name, url in found if _is_local(url)}

    def removed_from(self, text: str) -> str:
        return edited(text, self.edits(text), 0, len(text))

    def edits(self, text: str) -> list[Edit]:
        edits: list[Edit] = []
        for found, shown in self._found_in(text):
            start, end = found.span()
            line = max(text.rfind("\n", max(0, start - 200), start) + 1, start - 200)
            if not text[line:start].strip() and (rest := _REST_OF_LINE.match(text, end)):
                # It has its lines to itself. They go too, and leave one blank line at most.
                is_parted = text.endswith("\n\n", 0, line) or (edits and edits[-1].end == line)
                if shown.startswith("```"):
                    start = line
                elif shown:
                    end, shown = rest.end(), shown.removesuffix(": ") + "\n\n"
                else:
                    start, end, shown = line, rest.end(), "" if is_parted or not line else "\n"
            edits.append(Edit(start, end, shown))
        return edits

    def _found_in(self, text: str) -> Iterator[tuple[re.Match[str], str]]:
        edges: list[int] | None = None
        position = 0
        while found := _MARKUP.search(text, position):
            position = found.start() + 1
            if (shown := self._shown(found)) is None:
                continue
            if edges is None:
                edges = [edge for span in spans_in(text, is_mdx=self._is_mdx).code for edge in span]
            if (passed := bisect(edges, found.start())) % 2:  # It is in code.
                position = edges[passed]
                continue
            position = found.end()
            if found["shortcode"] == "highlight" and not found["ends"]:
                closing = text.find("highlight", position)
                position = max(position, text.rfind("{{", position, closing))
            yield found, shown

    def _shown(self, found: re.Match[str]) -> str | None:
        """None if it is no markup after all."""
        if found["unseen"]:
            begins_line = found.string[max(0, found.start() - 200) : found.start()].rstrip(" \t")
            is_block = not begins_line or begins_line.endswith("\n")
            return "" if is_block or "\n\n" not in found[0] else None
        if found["shortcode"]:
            return "```" if found["shortcode"] == "highlight" else _said_by(found["arguments"])
        if found["quote"]:
            return found["string"] if self._is_mdx else None
        return self._link(found) if found["tag"] is None else self._tag(found)

    def _tag(self, found: re.Match[str]) -> str | None:
        # In Markdown, `List<String>` and `<YOUR_KEY>` are text. They are never closed.
        name = found["tag"]
        is_component = name in self._closed or (name[:1].isupper() and found["empty"])
        if not (is_component or (self._is_mdx and name in _LAYOUT)):
            href = dict(_ATTRIBUTE.findall(found["attributes"])).get("href", "") * (name == "a")
            return "<a>" if _is_local(href.strip("\"'")) else None
        said = _said_by(found["attributes"]) if name != "img" else ""
        if found["closes"] or found["empty"] or not said:
            is_between_two = found["closes"] and found.string.startswith("<", found.end())
            return said or (" " if is_between_two else "")
        return f"{said}: "

    def _link(self, found: re.Match[str]) -> str | None:
        if self._is_mdx:  # Its tags go before its links are followed.
            return None
        label = found["label"]
        if found["url"]:
            return self.removed_from(label) if _is_local(found["url"]) else None
        if (found["reference"] or label).casefold() not in self._references:
            return None
        return "" if found["defines"] else label


def edited(text: str, edits: Sequence[Edit], start: int, end: int) -> str:
    """This stretch of the text. An edit that begins before it only takes text away."""
    kept = []
    for index in range(bisect(edits, start, key=lambda edit: edit.end), len(edits)):
        if (edit := edits[index]).start >= end:
            break
        kept += [text[start : edit.start], edit.text] if edit.start >= start else []
        start = edit.end
    return "".join([*kept, text[start:end]])


def from_mdx(text: str) -> str:
    """As Markdown, where the text inside a component would be code if it stayed indented."""
    text = Markup(text, is_mdx=True).removed_from(text)
    lines = text.split("\n")
    for first, end in blocks_in_mdx(text):
        margin = len(lines[first]) - len(lines[first].lstrip(" \t"))
        lines[first:end] = [
            line[:margin].lstrip(" \t") + line[margin:] for line in lines[first:end]
        ]
    return "\n".join(lines)


def without_shortcodes(heading: str) -> str:
    """A heading has already lost its tags, so one that is left was code, and stays."""
    shown = _MARKUP.sub(lambda m: _said_by(m["arguments"]) if m["shortcode"] else m[0], heading)
    return shown.strip()


def _is_local(url: str) -> bool:
    return bool(_ADDRESS.match(url)) and not _OTHER_SITE.match(url)


def _said_by(attributes: str) -> str:
    """The attributes that a reader is shown: a title, a field's type, any prose, another site."""
    pairs = [(name.lower(), value) for name, value in _ATTRIBUTE.findall(attributes)]
    is_field = any(name in _FIELD_NAMES for name, _ in pairs)
    said = []
    for name, typed in pairs:
        is_string = typed[0] in "\"'"
        value = " ".join((typed[1:-1] if typed[0] in "\"'{" else typed).split()).strip("\"'`")
        strings = [value] if is_string else re.findall(r'"[^"]*"|\'[^\']*\'|`[^`]*`', typed)
        is_prose = any(map(_WORDS.search, strings)) and not _LOOKS.fullmatch(name)
        is_site = name in ("href", "to", "url", "link") and _OTHER_SITE.match(value)
        if name in _DETAILS or (name == "type" and is_field):
            said.append(f"{name}: {value}")
        elif name in _TITLES or (not name and (is_string or value in _FLAGS)) or is_site:
            said.append(value)
        elif is_prose:
            is_code = typed.startswith("{`") and "\n" in typed
            said.append("\n```\n" + typed[2:-2].strip("\n") + "\n```\n" if is_code else value)
    return ", ".join(filter(None, said))
