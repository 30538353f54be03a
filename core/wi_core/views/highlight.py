"""Marking where keys stand in a message."""

import bisect
from collections.abc import Callable, Iterable, Iterator

from wi_core.matching.allowance import Allowance
from wi_core.matching.folding import Folding
from wi_core.matching.keys import MARK, LiteralKey, RegexKey

MAX_MARKS = 20  # for one key in one message
Span = tuple[int, int]


def highlighted(
    text: str, keys: Iterable[tuple[LiteralKey | RegexKey, str]], folding: Folding
) -> list[tuple[str, str]]:
    """The text in pieces, each with the style of the key that covers it, or ""."""
    allowance = Allowance()
    marks = [(span, style) for key, style in keys for span in _spans(key, text, folding, allowance)]
    pieces, done = [], 0
    for (start, end), style in sorted(marks, key=lambda mark: (mark[0][0], -mark[0][1])):
        if end > done:
            pieces += [(text[done : max(done, start)], ""), (text[max(done, start) : end], style)]
            done = end
    return [*pieces, (text[done:], "")]


def _spans(
    key: LiteralKey | RegexKey, text: str, folding: Folding, allowance: Allowance
) -> Iterator[Span]:
    if isinstance(key, RegexKey):
        if found := allowance.search(key, lambda: MARK + text):
            yield _in_text(text, found.span(), lambda part: MARK + key.subject(part))
        return
    passage, start = folding.passage(text), 0
    for _ in range(MAX_MARKS):
        if not (span := key.find(passage, start)):
            return
        yield _in_text(text, span, lambda part: key.form_of(folding.passage(part)))
        start = span[1]


def _in_text(text: str, span: Span, transform: Callable[[str], str]) -> Span:
    """A span of the transformed text, in the text itself. Folding ß or … changes the length."""

    def length(end: int) -> int:
        return len(transform(text[:end]))

    ends = range(len(text) + 1)
    start, end = (max(0, bisect.bisect_right(ends, offset, key=length) - 1) for offset in span)
    return start, end
