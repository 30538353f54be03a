"""Cutting a long text into passages: at its headings, and then at its paragraphs."""

import copy
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from markdown_it import MarkdownIt
from semantic_text_splitter import MarkdownSplitter

from wi_core.formats.draft import Row
from wi_core.model.metadata import METADATA, PASSAGE_OF, PLACE
from wi_core.text.strings import encodable, to_bytes

# In UTF-8 bytes, of which about four make a token in any script. A passage ends at the first
# paragraph past the usual size. It grows to the largest only to keep a block whole.
LONGEST_WHOLE, USUAL, LARGEST = 1600, 700, 1800
SEPARATOR = " > "
_BLOCKS, _INLINE = MarkdownIt("commonmark").disable("inline"), MarkdownIt("commonmark")
_ANCHOR = re.compile(r"\s*\{[#:][^{}]*\}\s*$")
_LONGEST_HEADING = 300
# The splitter's time grows with the square of a line's length, so a huge one is first cut up.
_STRETCH = re.compile(r".{1,20000}(?:.{0,500}?(?:[.!?](?= )|。)|\S{0,100})")


class Section(NamedTuple):
    """`path` has its heading, after those above it. It is empty before the first heading."""

    path: tuple[str, ...]
    level: int
    text: str
    links: Sequence[tuple[str, str]] = ()  # each link's label, and the key that it triggers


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


def trimmed(text: str) -> str:
    """Without the blank lines around it. An indent of four or more is code's, and stays."""
    return re.sub(r"\A(?:\s*\n)?(?: {1,3}(?! ))?", "", text.rstrip())


def passages_of(whole: Row, sections: Iterable[Section]) -> Iterator[Row]:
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
        for number, text in enumerate(_split(section.text), 1):
            row = copy.copy(whole)
            row.lead, row.values = lead, whole.values | {"content": text, PASSAGE_OF: uid}
            linked = [key for label, key in section.links if label in text]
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


def _split(text: str) -> list[str]:
    if not is_long(text := encodable(trimmed(text))):
        return [text] if text else []
    bytes_each = len(to_bytes(text)) / len(text)  # The splitter counts characters.
    sizes = int(USUAL / bytes_each), int(LARGEST / bytes_each)
    lines = ("\n\n".join(_STRETCH.findall(line)) for line in text.split("\n"))
    return MarkdownSplitter(sizes).chunks("\n".join(lines))
