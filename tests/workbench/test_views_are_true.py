"""On random books and chats, what a view says of an entry is held against the result."""

import re
from collections import Counter
from html import unescape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers import chat
from random_books import PROSE, ROWS
from wi_core import Comparison, Engine, Lorebook, Settings
from wi_core.model.metadata import PASSAGE_OF

SETTINGS = st.fixed_dictionaries(
    {
        "budget": st.sampled_from([12, 30, 999]),
        "scan_depth": st.integers(1, 2),
        "score_floor": st.sampled_from([0.1, 0.25, 0.6]),
        "layout": st.sampled_from(["positions", "append"]),
    }
)
ROW = re.compile(
    r"""data-id='"(.*?)"'.*?</span> <code[^>]*>(\w+)</code> ([^<]*)"""
    r'(?:<small class="cost">([^<]*))?'
)
RARE = {
    "order": {"secondary_keys", "group", "cooldown", "sticky", "budget", "lingering", "similar"},
    "relevance": {"related", "recalled", "below_floor", "budget", "lingering", "similar"},
}


def rows_in(html, start="", *ends):
    """The id, the reason, the detail and the note of each row under one heading."""
    part = html.partition(start)[2] if start else html
    for end in ends:
        part = part.partition(end)[0]
    return [(*row[:2], unescape(row[2]).strip(), row[3]) for row in ROW.findall(part)]


def book_of(rows):
    """Every other entry has no rules, so that it can be guessed. Some of those are one note."""
    for n in range(1, len(rows), 2):
        own = {"keys": rows[1]["keys"], PASSAGE_OF: 1} if n < 6 else {"keys": []}
        rows[n] = {"content": rows[n]["content"], **own}
    return Lorebook.from_dict({"entries": rows})


def confirm_scan(result, book, texts):
    html = result._repr_html_()
    active = {each.id: each for each in result.activated}
    fired = rows_in(html, "What triggered", "Still in the prompt", "Near misses", "Find any")
    assert sorted(row[:2] for row in fired) == sorted((i, a.reason) for i, a in active.items())
    lingering = rows_in(html, "Still in the prompt from", "Near misses", "Find any")
    assert {row[0] for row in lingering} == {each.id for each in result.lingering}
    assert not {row[0] for row in rows_in(html, "Near misses", "Find any")} & active.keys()
    assert len(rows_in(html, "Find any")) == len(book)
    marked = set(re.findall(r'<mark class="\w+">(\w+)<', html))
    for entry_id, reason, detail, note in rows_in(html):
        why = result.explain(entry_id)
        assert (reason, detail) == (why.reason, why.detail)
        confirm_score(note, why, active.get(entry_id))
        for words in re.findall(r"the words? ((?:'\w+'(?:, )?)+)", detail):
            named = set(re.findall(r"\w+", words))
            assert named <= set(book[entry_id].content.split()) & set(" ".join(texts).split())
            assert named <= marked or not why.activated
        yield reason


def confirm_score(note, why, activation):
    if not (shown := re.match(r"score ([\d.]+)(?:, floor ([\d.]+))?", note)):
        assert why.reason not in ("related", "recalled", "below_floor")
        return
    score, floor = float(shown[1]), float(shown[2] or 0)
    assert why.reason == "lingering" or (score < floor) == (why.reason == "below_floor"), note
    if activation:
        assert score == pytest.approx(activation.score, abs=0.0051)
    if why.reason == "below_floor":
        assert f"score of {shown[1]} is under the floor of {shown[2]} " in why.detail


@pytest.mark.parametrize("selection", ["order", "relevance"])
def test_the_reason_that_a_view_gives_is_the_one_in_the_result(selection):
    reasons = Counter()

    @settings(max_examples=200)
    @given(ROWS, SETTINGS, st.lists(PROSE, min_size=2, max_size=4), st.sets(st.integers(0, 20)))
    def check(rows, options, texts, picks):
        book, state = book_of(list(rows)), None
        options = Settings(seed=1, selection=selection, **options)
        engine = Engine(book, settings=options, count_tokens=len)
        similar = [f"world.{pick}" for pick in picks if pick < len(rows)]
        for n in (len(texts) - 1, len(texts)):
            result = engine.scan(chat(*texts[:n]), state=state, similar=similar)
            reasons.update(confirm_scan(result, book, texts[:n]))
            state = result.state

        ids = [f"world.{entry.uid}" for entry in book]
        found = engine.evaluate([{"chat": texts, "fires": ids[::2], "does_not_fire": ids[1::2]}])
        faults = {(why.id, why.reason, why.detail) for why in found.misses + found.unwanted}
        for view in (found, Comparison({"a": found, "b": found})):
            assert {row[:3] for row in rows_in(view._repr_html_())} == faults

    check()
    assert reasons.keys() >= RARE[selection]
