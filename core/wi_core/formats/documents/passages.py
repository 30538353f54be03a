"""Cutting a long text into passages: at its headings, and then at its paragraphs."""

import copy
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from markdown_it import MarkdownIt
from semantic_text_splitter import MarkdownSplitter

from wi_core.formats.documents.headers import Headers
from wi_core.formats.documents.markup import Markup, edited, without_shortcodes
from wi_core.formats.draft import Row, without
from wi_core.model.entry import field_for
from wi_core.model.metadata import METADATA, PASSAGE_OF, PLACE
from wi_core.text.strings import encodable, to_bytes

# In UTF-8 bytes, of which about four make a token in any script. A passage ends at the first
# paragraph past the usual size. It grows to the largest only to keep a block whole.
LONGEST_WHOLE, USUAL, LARGEST = 1600, 700, 1800
SEPARATOR = " > "
_BLOCKS, _INLINE = MarkdownIt("commonmark").disable("inline"), MarkdownIt("commonmark")
_ANCHOR = re.compile(r"\s*\{[#:][^{}]*\}\s*$")
_LONGEST_HEADING = 300
_LABEL = re.compile(r"(?:.{1,200}:)?")
# The splitter's time grows with the square of a line's length, so a huge one is first cut up.
_STRETCH = re.compile(r".{1,20000}(?:.{0,500}?(?:[.!?](?= )|。)|\S{0,100})")


class Link(NamedTuple):
    place: int  # the `ink` of the text before it, which trimming and cutting do not change
    key: str  # that it triggers


class Section(NamedTuple):
    """`path` has its heading, after those above it. It is empty before the first heading."""

    path: tuple[str, ...]
    level: int
    text: str
    links: Sequence[Link] = ()


def sections_of(text: str) -> list[Section]:
    """The first is what stands before any heading, even if that is nothing."""
    lines = text.split("\n")
    headings = [
        (opening.map, int(opening.tag[1]), title.content)
        for opening, title in pairwise(_BLOCKS.parse(text))
        if opening.type == "heading_open" and opening.map and not opening.level
        # A paragraph with a line of dashes under it is a heading only by accident.
        if len(title.content) <= _LONGEST_HEADING
    ]
    sections, above = [], dict[int, str]()
    marks = [([0, 0], 0, ""), *headings, ([len(lines)], 0, "")]
    for (span, level, title), (following, *_) in pairwise(marks):
        if level:
            above = {n: name for n, name in above.items() if n < level} | {level: _words_of(title)}
        body = "\n".join(lines[span[-1] : following[0]])
        sections.append(Section(tuple(filter(None, above.values())), level, body))
    return sections


def passage_sections(text: str) -> list[Section]:
    """A heading with nothing under it is still something that was said, so it joins the text above.

    Often it is only a last line with a rule of dashes below it.
    """
    opening, *sections = sections_of(text)
    kept = [opening]
    for section, following in pairwise([*sections, opening]):
        if section.path and not section.text.strip() and following.level <= section.level:
            kept[-1] = kept[-1]._replace(text=f"{kept[-1].text.rstrip()}\n\n{section.path[-1]}")
        else:
            kept.append(section)
    return kept


def _words_of(heading: str) -> str:
    """A heading without its markup and anchors."""
    tokens = _INLINE.parseInline(_ANCHOR.sub("", heading))[0].children or []
    shown = {"text": None, "code_inline": None, "softbreak": " "}
    words = (shown[token.type] or token.content for token in tokens if token.type in shown)
    return "".join(words).strip(" ¶\u200b")


def is_long(text: str) -> bool:
    return len(to_bytes(text)) > LONGEST_WHOLE


def ink(text: str) -> int:
    """How many characters it has besides white space."""
    return sum(map(len, text.split()))


def trimmed(text: str) -> str:
    """Without the blank lines around it. An indent of four or more is code's, and stays."""
    return re.sub(r"\A(?:\s*\n)?(?: {1,3}(?! ))?", "", text.rstrip())


def passages_of(
    whole: Row, sections: Iterable[Section], markup: Markup | None = None, *, is_mdx: bool = False
) -> Iterator[Row]:
    """A row for each passage, with the whole's keys and rules. The first keeps its uid and title.

    The others' uids come from their own headings, so that an edit elsewhere leaves them alone.
    """
    uid, seen, is_first = whole.values["uid"], Counter[str](), True
    for section in sections:
        path = SEPARATOR.join(section.path)
        seen[path] += 1
        place = path if seen[path] == 1 else f"{path} ({seen[path]})"
        is_under_name = section.path[:1] == (whole.lead,) or not whole.lead
        lead = path if is_under_name else SEPARATOR.join([whole.lead, *section.path])
        lead = without_shortcodes(lead) if markup else lead
        for number, (text, linked) in enumerate(_passages_in(section, markup, is_mdx), 1):
            row = copy.copy(whole)
            row.lead, row.values = lead, whole.values | {"content": text or lead, PASSAGE_OF: uid}
            if not text and (number > 1 or not lead):  # It was all markup, but it keeps its id.
                switches = (name for name in row.values if field_for(name)[0] == "enabled")
                row.values = without(row.values, *switches) | {"enabled": False}
            row.values["hidden_keys"] = list(dict.fromkeys(linked)) or row.values.get("hidden_keys")
            metadata = whole.values[METADATA]
            if section.path and "#" not in metadata.get(PLACE, "#"):
                row.values[METADATA] = metadata | {PLACE: f"{metadata[PLACE]}#{section.path[-1]}"}
            if not is_first:
                suffix = f"~{number}" if number > 1 else ""
                row.values["uid"] = f"{uid}#{place}{suffix}"
                row.values["comment"] = lead + suffix * bool(lead)
                row.notes = ()
            is_first = False
            yield row


def _passages_in(
    section: Section, markup: Markup | None, is_mdx: bool
) -> Iterator[tuple[str, list[str]]]:
    """Each one's text, and the keys that its links trigger."""
    text, pieces = _split(section.text)
    pieces = _with_labels(text, pieces) if is_mdx else pieces
    edits = markup.edits(text) if markup else []
    headers = Headers(text if pieces[1:] else "")
    place = 0
    for start, piece in pieces:
        first = bisect_left(section.links, (place,))
        place += ink(piece)
        links = section.links[first : bisect_left(section.links, (place,))]
        header = edited(text, edits, *headers.above(start))
        shown = trimmed(header + edited(text, edits, start, start + len(piece)))
        yield shown, [link.key for link in links]


def _with_labels(text: str, pieces: list[tuple[int, str]]) -> list[tuple[int, str]]:
    """A component's label, such as `Windows:`, begins the next piece and never ends one."""
    cuts = [start for start, _ in pieces[:1]]
    for (start, piece), (following, _) in pairwise(pieces):
        lines = piece.split("\n")
        while lines and _LABEL.fullmatch(lines[-1]):
            lines.pop()
        labels = piece[len("\n".join(lines)) :].lstrip("\n")
        if not labels or len(labels) > USUAL:
            cuts.append(following)
        elif lines:
            cuts.append(start + len(piece) - len(labels))
    return [(start, text[start:end].rstrip()) for start, end in pairwise([*cuts, len(text)])]


def _split(text: str) -> tuple[str, list[tuple[int, str]]]:
    """The text as it was cut, and each piece with its start in that."""
    if not is_long(text := encodable(trimmed(text))):
        return text, [(0, text)] if text else []
    bytes_each = len(to_bytes(text)) / len(text)  # The splitter counts characters.
    sizes = int(USUAL / bytes_each), int(LARGEST / bytes_each)
    lines = ("\n\n".join(_STRETCH.findall(line)) for line in text.split("\n"))
    text = "\n".join(lines)
    return text, MarkdownSplitter(sizes).chunk_indices(text)
