from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st

from helpers import chat
from random_books import PROSE, ROWS
from wi_core import Engine, Lorebook, Settings

OPTIONS = st.fixed_dictionaries(
    {"budget": st.integers(0, 90), "recursive": st.booleans(), "max_similar": st.integers(0, 2)}
)
EXTRAS = st.lists(
    st.sampled_from([{}, {"exact": True}, {"enabled": False}, {"prevent_recursion": True}]),
    min_size=12,
    max_size=12,
)


def is_scripted(entry):
    has_timer = entry.sticky or entry.cooldown or entry.delay or entry.delay_until_recursion
    return has_timer or entry.group or entry.exact or entry.probability < 100


def check_entry(activation, result, texts, last_fired):
    entry, why, n = activation.entry, result.explain(activation.id), len(texts)
    assert entry.enabled
    assert entry.probability > 0
    assert n > entry.delay
    if activation.id in last_fired:
        assert not 0 < n - last_fired[activation.id]["activated"] - entry.sticky <= entry.cooldown
    if is_scripted(entry):
        assert activation.reason not in ("recalled", "related")
        assert why.message is None or n - why.message < 2
    if why.via:
        [source] = [a for a in result.activated if a.id == why.via]
        assert not source.entry.prevent_recursion
        assert not entry.exclude_recursion
        assert source.reason != "related"
    if entry.secondary_keys and activation.reason not in ("constant", "sticky"):
        check_secondary_keys(entry, result, texts)


def check_secondary_keys(entry, result, texts):
    surely = {word for text in texts[-2:] for word in text.split()}
    at_most = set(" ".join([*texts, *(a.content for a in result.activated)]).split())
    keys = set(entry.secondary_keys)
    assert {
        "and_any": keys & at_most,
        "and_all": keys <= at_most,
        "not_any": not keys & surely,
        "not_all": not keys <= surely,
    }[entry.selective_logic]


def check_order(result, asked):
    """What the user has just named comes first. The rest goes by score, above a floor."""
    plain = [a for a in result.activated if not (is_scripted(a.entry) or a.entry.secondary_keys)]
    is_ahead = [a.reason == "constant" or result.explain(a.id).message == asked for a in plain]
    assert is_ahead == sorted(is_ahead, reverse=True)
    rest = plain[sum(is_ahead) :]
    scores = [a.score for a in rest if not result.explain(a.id).via]
    assert scores == sorted(scores, reverse=True)
    assert all(a.score >= 0.25 for a in rest if a.reason == "related")


def test_no_rule_is_broken():
    reasons = Counter()

    @settings(max_examples=800)
    @given(
        ROWS, EXTRAS, OPTIONS, st.lists(PROSE, min_size=1, max_size=7), st.sets(st.integers(0, 11))
    )
    def check(rows, extras, options, texts, picks):
        book = Lorebook.from_dict({"entries": [a | b for a, b in zip(rows, extras, strict=False)]})
        settings = Settings(selection="relevance", seed=1, **options)
        engine, state = Engine(book, settings=settings, count_tokens=len), None
        similar = [f"world.{pick}" for pick in picks if pick < len(rows)]
        for n in range(1, len(texts) + 1):
            result = engine.scan(chat(*texts[:n]), state=state, similar=similar)
            active = result.activated
            assert sum(a.tokens for a in active if not a.entry.ignore_budget) <= result.budget
            groups = Counter(g.strip() for a in active for g in a.entry.group.split(",") if g)
            assert set(groups.values()) <= {1}
            assert sum(a.reason == "similar" for a in active) <= options["max_similar"]
            for activation in active:
                check_entry(activation, result, texts[:n], state["timers"] if state else {})
            check_order(result, n - 1 + n % 2)
            reasons.update(result.explain(f"world.{entry.uid}").reason for entry in book)
            state = result.state

    check()
    assert {"recalled", "related", "similar", "below_floor", "cooldown", "group"} <= reasons.keys()
