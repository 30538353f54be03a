"""Where a Markdown text has comments, and where it has code.

Whichever starts first wins: `%%` in code opens no comment, and a backtick in a comment opens no
code. So both are found in one pass of markdown-it's parser, by a rule of ours that reads the prose.

MDX has no indented code. Its comments are also `{/* … */}`, and its imports and exports.
"""

import re
from dataclasses import dataclass, field

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, code, heading, paragraph
from markdown_it.rules_inline import StateInline, backtick
from markdown_it.token import Token

UNCLOSED = "a comment is never closed, so the text after it is left out; end it with %%, --> or */}"
_CLOSERS = {"%%": "%%", "<!--": "-->"}
# An escaped character, a backtick, a comment, or code in HTML. `[//]: # (text)` is a link that
# shows nothing.
_MARK = re.compile(
    r"\\[\\`<]|`|%%|<!--|^ *\[[^\]\n]{0,50}\]: *(?:#|<>)(?: .*)?$"
    r"|(?P<code><(code|pre|kbd)\b[^<>]*+>(?s:(?!</?\2\b).)*+</\2>)",
    re.MULTILINE,
)
_MDX_MARK = re.compile(
    _MARK.pattern + r"|\\\{|(?P<comment>\{\s*+/\*)|(?<![\w,]\n)^(?P<module>"
    r"""import\s+(?:["'{*]|(?:type )?[\w$]+\s*(?:,\s*[{*]|from\s*["'])|type \{)"""
    r"|export\s+(?:[{*]|(?:const|let|var|function|class|default|async)\b))",
    re.MULTILINE,
)
_MDX_CLOSER = re.compile(r"\*/(?:\s*+\})?")
# In JavaScript: a string, a comment, a bracket, or the end of a line that can end a statement
_SCRIPT = re.compile(
    r""""[^"\n]*"|(?<!\w)'[^'\n]*'|`[^`]*`|(?<!\S)//.*|[][(){}]|(?<![=,?:&|+])(?<!=>)\n|\Z"""
)
_LINE_START = re.compile(r"(?:[ \t>]|[-*+] |\d+[.)] )*+")  # with the marks of quotes and lists
_WHOLE_LINES = re.compile(r"%%(?!%)(?:(?!%%).)*+%%[ \t]*$", re.DOTALL | re.MULTILINE)
_CONTAINERS = "article|aside|blockquote|center|details|div|dl|figure|ol|section|span|table|ul"
_ELEMENT = re.compile(rf"^[ \t>]*+<({_CONTAINERS})(?=[\s>])", re.IGNORECASE | re.MULTILINE)
_OPENS = re.compile(
    r"(?<=[ \t`>])%%\w|(?<!\w)%%(?:(?!%%)[^\n`])++%%(?!.*%%)|(?<=\n\n)%%\n(?=(?s:.)*?\n%%)"
)
_TOO_DEEP = 16  # The parser skips what is nested 20 deep, so before that we read it all as prose.


@dataclass(slots=True)
class Spans:
    """Each is a start and an end in the text."""

    code: list[tuple[int, int]] = field(default_factory=list)
    comments: list[tuple[int, int]] = field(default_factory=list)
    is_unclosed: bool = False  # A comment begins a line and has no end, so it takes all the rest.


@dataclass(slots=True)
class _Reading:
    spans: Spans
    is_mdx: bool
    html_end: int = 0  # where the latest HTML element, such as a <div>, ends
    missing: set[str] = field(default_factory=set)  # the closers that the rest of the text lacks


def spans_in(text: str, *, is_mdx: bool = False) -> Spans:
    spans = Spans()
    tokens = _tokens(text, _Reading(spans, is_mdx))
    starts = [0, *(found.end() for found in re.finditer("\n", text)), len(text)]
    blocks = (token.map for token in tokens if token.type in ("fence", "code_block") and token.map)
    spans.code = sorted([*spans.code, *((starts[first], starts[end]) for first, end in blocks)])
    return spans


def blocks_in_mdx(text: str) -> list[list[int]]:
    """The first line and the end of each block that is inside no other."""
    tokens = _tokens(text, _Reading(Spans(), is_mdx=True))
    return [token.map for token in tokens if token.map and not token.level]


def without_comments(text: str, *, is_mdx: bool = False) -> tuple[str, bool]:
    """The text that is left, and whether a comment was never closed."""
    if not (is_mdx or any(mark in text for mark in (*_CLOSERS, "]:"))):
        return text, False
    spans = spans_in(text, is_mdx=is_mdx)
    edges = [0, *(edge for span in spans.comments for edge in span), len(text)]
    kept = (text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
    return "".join(kept), spans.is_unclosed


def _tokens(text: str, reading: _Reading) -> list[Token]:
    parser = _MDX_PARSER if reading.is_mdx else _PARSER
    tokens: list[Token] = []
    parser.block.parse(text, parser, {"reading": reading}, tokens)
    return tokens


def _mdx_paragraph(state: StateBlock, line: int, last: int, silent: bool) -> None:
    """Unlike Markdown's, it ends at a fence or a heading however far that is indented."""
    rules = state.md.block.ruler.getRules("paragraph")
    parent, state.parentType = state.parentType, "paragraph"
    end = line + 1
    while end < last and not (state.isEmpty(end) or any(r(state, end, last, True) for r in rules)):
        end += 1
    state.push("paragraph", "", 0).map = [line, end]
    state.line = end
    state.parentType = parent


def _prose(state: StateBlock, line: int, last: int, silent: bool) -> bool:
    """Reads a heading or a paragraph, and as many more lines as its comments take."""
    position = state.bMarks[line] + state.tShift[line]
    if silent:  # The parser asks whether this line ends the paragraph above it.
        return state.src.startswith((*_CLOSERS, "{/*"), position)
    while True:
        if not heading(state, line, last, False):
            (_mdx_paragraph if state.env["reading"].is_mdx else paragraph)(state, line, last, False)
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
    reading: _Reading = state.env["reading"]
    spans = reading.spans
    inline = StateInline(state.src[start:end], state.md, {}, [])
    while element := _ELEMENT.search(inline.src, max(0, reading.html_end - start)):
        reading.html_end = _end_of_element(state.src, start + element.end(), element[1])
    while found := (_MDX_MARK if reading.is_mdx else _MARK).search(inline.src, inline.pos):
        opening, inline.pos = start + found.start(), found.end()
        if found[0] == "`":
            inline.pos = found.start()
            backtick(inline, True)  # It moves past the code, or past backticks that open none.
            spans.code.append((opening, start + inline.pos))
        elif found["code"]:
            spans.code.append((opening, start + inline.pos))
        elif found[0] in _CLOSERS or found.lastgroup:
            if closing := _end_of(found, state.src, opening, reading):
                inline.pos = closing - start
                spans.comments.append((opening, closing))
        elif not found[0].startswith("\\"):
            spans.comments.append((opening, start + inline.pos))
    return start + inline.pos


def _end_of(found: re.Match[str], text: str, start: int, reading: _Reading) -> int | None:
    """None if this opener is ordinary text."""
    if found.lastgroup == "module":
        is_statement = text[start - 1 : start] in "\n" and "module" not in reading.missing
        return _end_of_statement(text, start, reading) if is_statement else None
    if found.lastgroup != "comment":
        return _end_of_comment(text, start, found[0], reading)
    if "*/" not in reading.missing and (closer := _MDX_CLOSER.search(text, start + len(found[0]))):
        return closer.end()
    return _never_closed(text, start, "*/", reading)


def _end_of_statement(text: str, start: int, reading: _Reading) -> int | None:
    depth = 0
    for part in _SCRIPT.finditer(text, start):
        depth += (part[0] in ("(", "[", "{")) - (part[0] in (")", "]", "}"))
        if depth <= 0 and not part[0].strip():
            return part.start()
    reading.missing.add("module")
    return None


def _end_of_comment(text: str, start: int, opener: str, reading: _Reading) -> int | None:
    closer, line = _CLOSERS[opener], text.rfind("\n", 0, start) + 1
    begins_line = _LINE_START.fullmatch(text, line, start) is not None
    closing = -1 if closer in reading.missing else text.find(closer, start + len(opener))
    if closing < 0:
        return _never_closed(text, start, closer, reading)
    inside = text[start + len(opener) : closing]
    runs_on = "\n\n" in inside or ("|" in inside and text.startswith("|", line))
    is_in_doubt = runs_on or inside.endswith(("`", "<code>"))
    if is_in_doubt and not begins_line and _belongs_to_another(text, opener, inside, closing):
        return None
    return closing + len(closer)


def _never_closed(text: str, start: int, closer: str, reading: _Reading) -> int | None:
    reading.missing.add(closer)
    begins_line = _LINE_START.fullmatch(text, text.rfind("\n", 0, start) + 1, start) is not None
    reading.spans.is_unclosed |= begins_line
    return len(text) if begins_line else None


def _belongs_to_another(text: str, opener: str, inside: str, closing: int) -> bool:
    """Whether a closer in code, or in a later paragraph or cell, is no end of this comment.

    It may be a second `%%time`, or be part of a whole comment of its own.
    """
    if inside.count("\n```") % 2:
        return True
    if opener != "%%":
        return opener in inside
    return inside[:1].isalpha() and _OPENS.match(text, closing) is not None


def _end_of_element(text: str, start: int, name: str) -> int:
    depth, tags = 1, re.compile(rf"<(/?){name}(?=[\s>])", re.IGNORECASE)
    for tag in tags.finditer(text, start):
        if not (depth := depth + (-1 if tag[1] else 1)):
            return tag.end()
    return len(text)


def _indented(state: StateBlock, line: int, last: int, silent: bool) -> bool:
    """Reads indented code, as far as the first line that is only an indented comment.

    Markdown takes every such line for code, but people also indent their notes and their HTML.
    """
    if not state.is_code_block(line):
        return False
    if _has_html_comment(state, line):
        return _prose(state, line, last, silent)
    if comment := _comment_on_its_own(state, line, is_first=True):
        state.env["reading"].spans.comments.append(comment.span())
        state.line = line + comment[0].count("\n") + 1
        return True
    end = line + 1
    while end < last and (state.isEmpty(end) or state.is_code_block(end)):
        if _has_html_comment(state, end) or _comment_on_its_own(state, end, is_first=False):
            break
        end += 1
    return code(state, line, end, silent)


def _has_html_comment(state: StateBlock, line: int) -> bool:
    """Outside any HTML element, an indented one is an example in a manual."""
    start, end = state.bMarks[line], state.eMarks[line]
    return start < state.env["reading"].html_end and "<!--" in state.src[start:end]


def _comment_on_its_own(state: StateBlock, line: int, *, is_first: bool) -> re.Match[str] | None:
    """Code has `%%` too, as in `%%time`, so only a comment that fills its lines counts."""
    start = state.bMarks[line] + state.tShift[line]
    found = _WHOLE_LINES.match(state.src, start, len(state.src) if is_first else state.eMarks[line])
    if found is None:
        return None
    # If it runs on into unindented paragraphs, its closer may well open a comment of theirs.
    is_doubtful = re.search(r"\n[ \t]*\n[^\s]", found[0]) and not re.match(r"%%[ \t]*\n", found[0])
    return None if is_doubtful else found


def _deep_prose(state: StateBlock, line: int, last: int, silent: bool) -> bool:
    return state.level >= _TOO_DEEP and _prose(state, line, last, silent)


def _parser(*disabled: str) -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"html": False})
    parser.block.ruler.at("code", _indented)
    parser.block.ruler.before("blockquote", "deep prose", _deep_prose)
    parser.block.ruler.before("reference", "prose", _prose, {"alt": ["paragraph"]})
    # The parser gathers its rules on first use, which is not safe from two threads at once.
    parser.disable(disabled).block.ruler.getRules("")
    return parser


_PARSER, _MDX_PARSER = _parser(), _parser("code")
