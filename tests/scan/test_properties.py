"""Seeded properties of the scan, on random books."""

import copy
import pickle
import unicodedata
from collections import Counter

import regex
from hypothesis import given, settings
from hypothesis import strategies as st

from random_books import DIALECTS, PROSE, ROWS
from wi_core import Engine, Entry, Lorebook, Message, Scene, Settings

LETTERS = "abAB _'’-ßſsΣσςİiıé\u0301ﬁｆf龍ー용к🐉\ud800\n"
UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}]")


def naive_match(key, text, dialect, case_sensitive, whole_words):
    """The rule for plain keys, said as plainly as possible."""

    def fold(text):
        if dialect == "sillytavern":
            return text if case_sensitive else text.lower()
        text = unicodedata.normalize("NFKC", text).replace("’", "'")
        return text if case_sensitive else text.casefold()

    def in_word(c):
        return unicodedata.category(c)[0] in "LMN" and not UNSPACED.match(c)

    def runs_on(edge, beyond):
        if dialect == "standard":
            return in_word(edge) and in_word(beyond.lstrip("_")[0])
        return (
            len(key.split()) == 1
            and beyond[0].isascii()
            and (beyond[0] == "_" or in_word(beyond[0]))
        )

    key, text = fold(key), f"\x01{fold(text)}\x01"
    return any(
        not whole_words
        or not (runs_on(key[0], text[:i][::-1]) or runs_on(key[-1], text[i + len(key) :]))
        for i in range(len(text))
        if text.startswith(key, i)
    )


@settings(max_examples=600)
@given(
    st.lists(
        st.tuples(st.text(LETTERS, min_size=1, max_size=3), st.booleans(), st.booleans()),
        max_size=25,
    ),
    st.text(LETTERS, max_size=40),
    DIALECTS,
)
def test_the_indexed_matcher_equals_a_naive_one(keys, text, dialect):
    entries = [
        Entry(uid=i, keys=[key], case_sensitive=case, match_whole_words=whole)
        for i, (key, case, whole) in enumerate(keys)
    ]
    engine = Engine(Lorebook(entries=entries), settings=Settings(dialect=dialect), count_tokens=len)
    expected = [
        i
        for i, (key, case, whole) in enumerate(keys)
        if key.strip() and naive_match(key.strip(), text.strip(), dialect, case, whole)
    ]
    assert [activation.entry.uid for activation in engine.scan(text).activated] == expected


def test_a_key_is_found_wherever_it_stands_in_a_long_text():
    key = "dragon" * 30
    engine = Engine(Lorebook(entries=[Entry(keys=[key])]), count_tokens=len)
    assert all(engine.scan("." * n + key + ".").activated for n in range(2**14 - 200, 2**14 + 5))
    assert not engine.scan(key[:-1]).activated


OPTIONS = st.fixed_dictionaries(
    {
        "budget": st.integers(0, 60),
        "min_activations": st.integers(0, 4),
        "max_recursion_steps": st.integers(0, 3),
    }
)


def scans(rows, options, texts, picks):
    book = Lorebook.from_dict({"entries": rows})
    engine = Engine(book, settings=Settings(seed=1, **options), count_tokens=len)
    similar, state = [f"world.{pick % len(rows)}" for pick in picks], None
    for n in range(1, len(texts) + 1):
        hybrid = engine.scan(texts[:n], state=state, similar=similar)
        yield hybrid, engine.scan(texts[:n], state=state)
        state = hybrid.state


@settings(max_examples=300)
@given(ROWS, OPTIONS, st.lists(PROSE, min_size=1, max_size=6), st.lists(st.integers(0, 11)))
def test_standard_keeps_to_the_budget_and_to_one_of_a_group(rows, options, texts, picks):
    for hybrid, by_keys in scans(rows, options, texts, picks):
        assert sum(a.tokens for a in hybrid.activated if not a.entry.ignore_budget) <= hybrid.budget
        groups = Counter(g.strip() for a in hybrid.activated for g in a.entry.group.split(",") if g)
        assert set(groups.values()) <= {1}
        assert hybrid.activated[: len(by_keys.activated)] == by_keys.activated


@settings(max_examples=100)
@given(ROWS, st.lists(PROSE, min_size=2, max_size=4), DIALECTS)
def test_inputs_are_never_changed_and_a_scan_repeats(rows, texts, dialect):
    data = {"entries": rows}
    data_before = copy.deepcopy(data)
    engine = Engine(Lorebook.from_dict(data), settings=Settings(dialect=dialect), count_tokens=len)
    messages = [{"role": "user", "content": text} for text in texts] + [Message("ant")]
    scene = Scene(variables={"a": "b"}, authors_note="{{setvar::a::c}}")
    inputs = (messages, engine.scan(messages[:1]).state, scene, ["world.0"], engine.books)
    before = copy.deepcopy(inputs)

    result = engine.scan(messages, state=inputs[1], scene=scene, force=inputs[3])
    result.compose(messages, system="system")
    again = pickle.loads(pickle.dumps(engine)).scan(
        messages, state=inputs[1], scene=scene, force=inputs[3]
    )

    assert (inputs, data) == (before, data_before)
    assert (again.activated, again.state) == (result.activated, result.state)
