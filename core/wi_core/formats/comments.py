"""Where a Markdown text has comments, and where it has code.

Whichever starts first wins: `%%` in code opens no comment, and a backtick in a comment opens no
code. So both are found in one pass of markdown-it's parser, by a rule of ours that reads the prose.
"""

import re
from dataclasses import dataclass, field

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, heading, paragraph
from markdown_it.rules_inline import StateInline, backtick
from markdown_it.token import Token

_CLOSERS = {"%%": "%%", "<!--": "-->"}
# An escaped character, a backtick, or a comment. `[//]: # (text)` is a link that shows nothing.
_MARK = re.compile(r"\\[\\`<]|`|%%|<!--|^ *\[[^\]\n]{0,50}\]: *(?:#|<>)(?: .*)?$", re.MULTILINE)
_TOO_DEEP = 16  # The parser skips what is nested 20 deep, so before that we read it all as prose.


@dataclass(slots=True)
class Spans:
    """Each is a start and an end in the text."""

    code: list[tuple[int, int]] = field(default_factory=list)
    comments: list[tuple[int, int]] = field(default_factory=list)
    is_unclosed: bool = False  # Its last comment has no end, and so takes all the rest.


def spans_in(text: str) -> Spans:
    spans = Spans()
    tokens: list[Token] = []
    _PARSER.block.parse(text, _PARSER, {"spans": spans}, tokens)
    starts = [0, *(found.end() for found in re.finditer("\n", text)), len(text)]
    blocks = (token.map for token in tokens if token.type in ("fence", "code_block") and token.map)
    spans.code = sorted([*spans.code, *((starts[first], starts[end]) for first, end in blocks)])
    return spans


def without_comments(text: str) -> tuple[str, bool]:
    """The text that is left, and whether a comment was never closed."""
    if not any(mark in text for mark in (*_CLOSERS, "]:")):
        return text, False
    spans = spans_in(text)
    edges = [0, *(edge for span in spans.comments for edge in span), len(text)]
    kept = (text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
    return "".join(kept), spans.is_unclosed


def _prose(state: StateBlock, line: int, last: int, silent: bool) -> bool:
    """Reads a heading or a paragraph, and as many more lines as its comments take."""
    position = state.bMarks[line] + state.tShift[line]
    if silent:  # The parser asks whether this line ends the paragraph above it.
        return state.src.startswith(tuple(_CLOSERS), position)
    while True:
        if not heading(state, line, last, False):
            paragraph(state, line, last, False)
        end = state.eMarks[state.line - 1]
        position = _read(state, position, end)
        if position <= end:
            return True
        # A comment ended in a later line, so the paragraph goes on from there.
        while state.eMarks[line] < position and line + 1 < len(state.eMarks) - 1:
            line += 1
        if position >= state.eMarks[line]:
            state.line = line + 1
            return True


def _read(state: StateBlock, start: int, end: int) -> int:
    """Notes the code and comments that start in this range, and returns where the last one ends."""
    spans: Spans = state.env["spans"]
    inline = StateInline(state.src[start:end], state.md, {}, [])
    while found := _MARK.search(inline.src, inline.pos):
        opening, inline.pos = start + found.start(), found.end()
        if found[0] == "`":
            inline.pos = found.start()
            backtick(inline, True)  # It moves past the code, or past backticks that open none.
            spans.code.append((opening, start + inline.pos))
        elif not found[0].startswith("\\"):
            if closer := _CLOSERS.get(found[0]):
                closing = state.src.find(closer, start + found.end())
                spans.is_unclosed = closing < 0
                inline.pos = (len(state.src) if closing < 0 else closing + len(closer)) - start
            spans.comments.append((opening, start + inline.pos))
    return start + inline.pos


def _deep_prose(state: StateBlock, line: int, last: int, silent: bool) -> bool:
    return state.level >= _TOO_DEEP and _prose(state, line, last, silent)


_PARSER = MarkdownIt("commonmark", {"html": False})
_PARSER.block.ruler.before("blockquote", "deep prose", _deep_prose)
_PARSER.block.ruler.before("reference", "prose", _prose, {"alt": ["paragraph"]})
# The parser gathers its rules on first use, which is not safe from two threads at once.
_PARSER.block.ruler.getRules("")
