"""A note's text as a reader sees it: links as their labels, embeds filled in, plugins' code gone.

The Markdown parser says where the code is, and code stays as it was typed.
"""

import posixpath
import re
import unicodedata
from bisect import bisect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import takewhile
from typing import Any
from urllib.parse import unquote

from wi_core.formats.documents.comments import spans_in
from wi_core.formats.documents.passages import Link, ink, sections_of
from wi_core.formats.files import MARKDOWN, NOTES, PLAIN

_WIKILINK = r"\[\[(?P<wiki>[^\[\]\n]{1,300})\]\]"
_EMBED = re.compile("!" + _WIKILINK)
_MARKUP = re.compile(
    rf"(?P<bang>!?)(?:{_WIKILINK}|\[(?P<label>[^\[\]]{{0,300}})\]\((?P<url>[^()\n]{{1,500}})\))"
    r"|(?:^| )\^[A-Za-z0-9-]{4,40}$",  # a block's id
    re.MULTILINE,
)
_ATTACHMENT = re.compile(
    r"\.(a?png|jpe?g|gif|svg|web[pm]|avif|bmp|pdf|mp[34]|m4a|wav|og[gv]|flac|3gp|mkv|mov|canvas"
    r"|base|excalidraw)$",
    re.IGNORECASE,
)
_PLUGIN_CODE = re.compile(
    r"(?<![`~])(?:`{3,}+|~{3,}+) *+(?:dataview(?:js)?|tasks|query|base|button|meta-bind[\w-]*)\n"
    r"|`(?:(?:INPUT|VIEW|BUTTON)\[|\$= |= (?=\S{0,50}\bthis\.|\w+\(|\[\[))"
)
_OWN_PROPERTY = re.compile(r"`= *this\.([\w-]+) *`")
MAX_NESTING, MAX_EMBEDDED = 8, 200_000  # The second is in characters, for one note.
_ENDING = re.compile(f"(?:{'|'.join(map(re.escape, NOTES))})$")


@dataclass(slots=True, eq=False)
class Page:
    """A note that others may link to. `path` is in its folder, without the ending."""

    path: str
    body: str
    key: str
    has_rules: bool  # An embed would show its text whatever they say.
    suffix: str


class Vault:
    def __init__(self, pages: Iterable[Page]) -> None:
        pages = sorted(pages, key=lambda page: page.suffix not in MARKDOWN)
        self._by_file = {_folded(page.path + page.suffix): page for page in pages}
        # Of two namesakes, the first is meant.
        self._by_path = {_folded(page.path): page for page in reversed(pages)}
        self._by_name = {_folded(posixpath.basename(page.path)): page for page in reversed(pages)}
        self._room = 0

    def find(self, target: str, beside: Page) -> Page | None:
        """By its path from the linking note or from the top, or else by its name alone."""
        path = _folded(target.strip().strip("/"))
        if not path:
            return beside
        near = posixpath.normpath(posixpath.join(posixpath.dirname(_folded(beside.path)), path))
        if file := self._by_file.get(near) or self._by_file.get(path):
            return file
        path, near = _ENDING.sub("", path), _ENDING.sub("", near)
        by_name = None if ".." in path else self._by_name.get(posixpath.basename(path))
        pages = ("", "/index", "/_index", "/readme")
        paths = (start + page for start in (near, path) for page in pages)
        return next(filter(None, map(self._by_path.get, paths)), by_name)

    def with_embeds(self, page: Page) -> str:
        self._room = MAX_EMBEDDED
        return self._embedding(page.body, page, ((page, ""),))

    def _embedding(self, text: str, page: Page, above: tuple[tuple[Page, str], ...]) -> str:
        """An embed that cannot be filled in stays, and is then read as a link."""

        def filled(found: re.Match[str]) -> str:
            target, _, section = found["wiki"].partition("|")[0].partition("#")
            other = self.find(target, page)
            if not other or (other.has_rules and other is not page) or (other, section) in above:
                return found[0]
            if len(above) > MAX_NESTING or self._room <= 0:
                return found[0]
            self._room -= len(other.body) // 10 + len(part := _part_of(other.body, section)) + 1
            return self._embedding(part, other, (*above, (other, section))) if part else found[0]

        return (
            _outside_code(_EMBED, filled, text)
            if "![[" in text and page.suffix not in PLAIN
            else text
        )

    def readable(self, text: str, page: Page) -> tuple[str, list[Link]]:
        links: list[Link] = []
        place = position = 0

        def counted(found: re.Match[str]) -> str:
            nonlocal place, position
            place += ink(text[position : found.start()])
            position = found.end()
            place += ink(label := shown(found))
            return label

        def shown(found: re.Match[str]) -> str:
            if found["wiki"]:
                target, _, label = found["wiki"].replace("\\|", "|").partition("|")
            elif found["url"] and not found["bang"]:
                target = unquote(found["url"].partition(' "')[0].strip("<> "))
                label = found["label"]
            else:  # a picture, or a block's id
                return ""
            path, _, section = target.partition("#")
            name = path.strip().rpartition("/")[2].removesuffix(".md")
            if found["bang"] and _ATTACHMENT.search(name):
                return ""
            other = self.find(path, page)
            if found["url"] and (":" in path or not other):
                return found[0]
            label = label.strip() or name or section
            if other is not page and (key := other.key if other else name * (".." not in path)):
                links.append(Link(place, key))
            # `Markup` drops this address once the note is cut, so its passages keep their ids.
            is_later = found["url"] and other and other.suffix not in MARKDOWN
            return found[0] if is_later and page.suffix in MARKDOWN else label

        return text if page.suffix in PLAIN else _outside_code(_MARKUP, counted, text), links


def without_plugins(text: str, properties: Mapping[str, Any]) -> str:
    """Obsidian's plugins draw their code as something else. A note's own property is filled in."""
    if not _PLUGIN_CODE.search(text):
        return text
    kept, position = [], 0
    for start, end in spans_in(text).code:
        if _PLUGIN_CODE.match(code := text[start:end].lstrip()):
            asked = _OWN_PROPERTY.fullmatch(code)
            kept += [text[position:start], as_words(properties.get(asked[1], "")) if asked else ""]
            position = end
    return "".join([*kept, text[position:]])


def _folded(name: str) -> str:
    """macOS may store an accent apart from its letter."""
    return unicodedata.normalize("NFC", name).casefold()


def as_words(value: object) -> str:
    return ", ".join(map(as_words, value)) if isinstance(value, list) else str(value)


def _part_of(body: str, section: str) -> str:
    """The block with this id, or the section under this heading with all that is below it."""
    if not (wanted := section.rpartition("#")[2].strip()):
        return body.strip()
    if wanted.startswith("^"):
        return next((block for block in body.split("\n\n") if block.rstrip().endswith(wanted)), "")
    sections = sections_of(body)
    for place, found in enumerate(sections):
        if found.path and _folded(found.path[-1]) == _folded(wanted):
            below = takewhile(lambda s: s.level > found.level, sections[place + 1 :])  # noqa: B023
            return "\n".join([found.text, *(f"{s.path[-1]}\n{s.text}" for s in below)]).strip()
    return ""


def _outside_code(pattern: re.Pattern[str], new: Callable[[re.Match[str]], str], text: str) -> str:
    if not pattern.search(text):
        return text
    edges = [edge for span in spans_in(text).code for edge in span]
    # An odd number of edges before it means that it is past a start of code, and before that end.
    return pattern.sub(lambda m: m[0] if bisect(edges, m.start()) % 2 else new(m), text)
