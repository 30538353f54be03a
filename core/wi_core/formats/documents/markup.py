"""The markup of a documentation site that says nothing to a model, and what to put in its place.

It is given as edits, since a Markdown note is cut into passages first, and tidied afterwards. That
way a passage's id, which a vector store may hold, does not depend on what is known here.

Only what is known to say nothing goes. Any other name, attribute or address stays.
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
    r"|(?<![\\!\]A-Za-z0-9])\[(?P<label>(?:[^\[\]]|\[[^\[\]]{0,50}\]){0,300}+)\]"
    r"(?:\((?P<url>(?:[^()\n]|\([^()\n]{0,50}\)){1,500}+)\)|\[(?P<reference>[^\[\]\n]{0,100})\]"
    r"|(?P<defines>: *\S+(?: +[\"(].*)?$))?",
    re.MULTILINE,
)
_DEFINITION = re.compile(r"^ {0,3}\[([^\[\]\n^]{1,100})\]: *(\S+)(?: +[\"(].*)?$", re.MULTILINE)
_SHORTCODE = re.compile(r"\{\{[<%]\s*+(/?)\s*+([A-Za-z][\w/-]*+)")
# A path, an anchor or a page. A dot before the first slash may be a host's, as in example.com/a.
_LOCAL = re.compile(
    r"\s*+<?(?:\{\{|#|/(?!/)|\.\.?/"
    r"|(?:[\w%-]++/)*+(?:(?<=/)|[\w%.-]+\.(?:mdx?|markdown|rst|txt|html?)|[\w-]++(?=#))(?![^\s#?>]))"
)
# In MDX these HTML tags go as components do. The tags of tables and lists do say something.
_HTML = {"", "div", "span", "p", "a", "img", "section", "figure", "figcaption", "center"}
_HTML |= {"details", "summary", "video", "source", "iframe", "picture"}
# These names only say how something is laid out, as Warning and Dont do not.
_LAYOUT = re.compile(
    r"tab(?:s|item|pane)?|steps?|cards?|accordion|(?:tab|card|code|accordion)-?group|col(?:umn)?s?"
    r"|row|grid|frame|box|flex|stack|container|link|icon|image|figure|kbd|code(?:block)?|highlight"
    r"|.*tooltip|.*field",
    re.IGNORECASE,
)
_LOOKS = re.compile(r"className|icon(?:Type)?|on[A-Z].*|aria-.*")
# On any other tag, these may be facts, such as a character's class or height.
_LOOKS_OF_LAYOUT = re.compile(
    r"class|style|width|height|cols|align|horizontal|alt|rel|target|groupId|queryString|defaultOpen"
    r"|img"
)
_ADDRESSES = {"href", "to", "url", "link", "src"}
_TITLES = {"title", "label", "caption", "text", "heading", "summary", "term", "name"}
_IDS = re.compile(r"value|key|(?:.*_)?id")  # They stand in for a title that is missing.
_OPENS = "\0"  # For a moment, it marks the line that an opening tag has left.
_ABOVE_A_HEADING = re.compile(rf"^((?:{_OPENS}.*\n+)++)(#{{1,6}} .*\n+)?", re.MULTILINE)
_REST_OF_LINE = re.compile(r"[ \t]*+(?:\n(?:[ \t]*+\n)*+|\Z)")


class Edit(NamedTuple):
    start: int
    end: int
    text: str


class Markup:
    """It has read a whole note, since a closing tag or a link's address may be in another part."""

    def __init__(self, note: str, *, is_mdx: bool = False) -> None:
        self._is_mdx = is_mdx
        self._closed = set(re.findall(r"</([A-Z][\w.]*)>", note)) if is_mdx else set()
        self._closed |= {name for ends, name in _SHORTCODE.findall(note) if ends}
        found = _DEFINITION.findall(note)
        self._references = {name.casefold() for name, url in found if is_local(url)}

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
                    mark = _OPENS * (self._is_mdx and shown.endswith(": "))
                    end, shown = rest.end(), f"{mark}{shown.rstrip()}\n\n"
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
            if found["shortcode"] == "highlight" or "codelang=" in (found["arguments"] or ""):
                closing = None if found["ends"] else _SHORTCODE.search(text, position)
                position = closing.start() if closing and closing[1] else position
            if not (self._is_mdx and found["shortcode"]):  # It goes later, with the links.
                yield found, shown

    def _shown(self, found: re.Match[str]) -> str | None:
        """None if it is no markup after all."""
        if found["unseen"]:
            return None if found["element"] and _is_in_a_sentence(found) else ""
        if name := found["shortcode"]:
            if name == "highlight":
                return "```"
            said = "" if found["ends"] else _said_by(name, found["arguments"])
            return f"{said}: " if said and name in self._closed else said
        if found["quote"]:
            return found["string"] if self._is_mdx else None
        return self._link(found) if found["tag"] is None else self._tag(found)

    def _tag(self, found: re.Match[str]) -> str | None:
        # Only MDX has components. Even there, `List<String>` is text, since it is never closed.
        name = found["tag"]
        is_component = name[:1].isupper() and (name in self._closed or found["empty"])
        if not (self._is_mdx and (is_component or name in _HTML)):
            href = dict(_ATTRIBUTE.findall(found["attributes"])).get("href", "") * (name == "a")
            return "<a>" if is_local(href.strip("\"'")) else None
        if found["closes"]:
            return " " if found.string.startswith("<", found.end()) else ""
        said = _said_by(name, found["attributes"]) if name != "img" else ""
        return f"{said}: " if said and not found["empty"] else said

    def _link(self, found: re.Match[str]) -> str | None:
        if self._is_mdx:  # Its tags go before its links are followed.
            return None
        label = found["label"]
        if found["url"]:
            return self.removed_from(label) if is_local(found["url"]) else None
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
    text = Markup(text, is_mdx=True).removed_from(text.replace(_OPENS, ""))
    lines = text.split("\n")
    for first, end in blocks_in_mdx(text):
        margin = len(lines[first]) - len(lines[first].lstrip(" \t"))
        lines[first:end] = [
            line[:margin].lstrip(" \t") + line[margin:] for line in lines[first:end]
        ]
    # What a tag says goes below a heading that it encloses, or it would end the section above.
    return _ABOVE_A_HEADING.sub(r"\2\1", "\n".join(lines)).replace(_OPENS, "")


def without_shortcodes(heading: str) -> str:
    """A heading has already lost its tags, so one that is left was code, and stays."""

    def shown(found: re.Match[str]) -> str:
        if not found["shortcode"]:
            return found[0]
        return "" if found["ends"] else _said_by(found["shortcode"], found["arguments"])

    return _MARKUP.sub(shown, heading).strip()


def is_local(url: str) -> bool:
    return _LOCAL.match(url) is not None


def _is_in_a_sentence(found: re.Match[str]) -> bool:
    """A real <style> has only other tags beside it."""
    before = found.string[max(0, found.start() - 200) : found.start()].rstrip(" \t")
    after = found.string[found.end() : found.end() + 200].lstrip(" \t")
    return before[-1:] not in "\n>" or after[:1] not in "\n<"


def _said_by(tag: str, attributes: str) -> str:
    """Such as `Update (v2, date: 1 May)`."""
    pairs = _ATTRIBUTE.findall(attributes)
    has_title = any(name in _TITLES for name, _ in pairs)
    is_layout = tag in _HTML or _LAYOUT.fullmatch(tag)
    said, code = [], ""
    for name, typed in pairs:
        value = " ".join((typed[1:-1] if typed[0] in "\"'{" else typed).split())
        value = re.sub(r"\A([\"'`])([^\"'`]*)\1\Z", r"\2", value)
        is_id = _IDS.fullmatch(name)
        is_look = _LOOKS.fullmatch(name) or (
            is_layout and _LOOKS_OF_LAYOUT.fullmatch(name or typed)
        )
        if not value or is_look or typed.startswith("{...") or (name, typed[0]) == ("style", "{"):
            continue
        if name in _ADDRESSES:
            said += [] if is_local(value) or typed[0] == "{" else [value]
        elif tag in _HTML:
            said += [value] if name in _TITLES else []
        elif typed.startswith("{`") and "\n" in typed:
            code += "\n```\n" + typed[2:-2].strip("\n") + "\n```\n"
        elif not (is_id and has_title and is_layout):
            said.append(value if is_id or name in _TITLES or not name else f"{name}: {value}")
    words = ", ".join(said)
    return (words if is_layout else f"{tag} ({words})" if words else tag) + code
