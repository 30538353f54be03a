"""Marking where keys and words stand in a message."""

from collections.abc import Iterable
from itertools import islice

from wi_core.text.allowance import Allowance
from wi_core.text.keys import MARK, LiteralKey, Matching, Passage, RegexKey
from wi_core.text.strings import span_in

MAX_MARKS = 20  # for one key in one message
STYLES = ("hit", "near", "word")  # Of two marks in one place, the earlier shows.
Span = tuple[int, int]


def highlighted(
    text: str, keys: Iterable[tuple[LiteralKey | RegexKey, str]], matching: Matching
) -> list[tuple[str, str]]:
    """The text in pieces, each with the style of the key that covers it, or ""."""
    allowance, passage = Allowance(), matching.passage(text)
    marks = [(span, style) for key, style in keys for span in _spans(key, passage, allowance)]
    marks.sort(key=lambda mark: (mark[0][0], -mark[0][1], STYLES.index(mark[1])))
    pieces, done = [], 0
    for (start, end), style in marks:
        if end > done:
            pieces += [(text[done : max(done, start)], ""), (text[max(done, start) : end], style)]
            done = end
    return [*pieces, (text[done:], "")]


def word_key(word: str, passage: Passage, matching: Matching) -> LiteralKey:
    """A word that the ranking counted may stand within another, as "user" does in getUser."""
    whole = matching.key(word, False, True)
    return whole if whole.is_in(passage) else matching.key(word, False, False)


def _spans(key: LiteralKey | RegexKey, passage: Passage, allowance: Allowance) -> Iterable[Span]:
    text = passage.text
    if isinstance(key, LiteralKey):
        return islice(key.spans(text), MAX_MARKS) if key.is_in(passage) else ()
    found = allowance.search(key, lambda: MARK + text)
    return [span_in(text, found.span(), lambda part: MARK + key.subject(part))] if found else ()
