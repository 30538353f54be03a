"""The roll and the budget, at their edges."""

import pytest

from cases import FixedRoll
from helpers import engine_of, entry, fired, talk

DIALECTS = ["standard", "sillytavern"]


@pytest.mark.parametrize(
    ("dialect", "budget", "fits"),
    [
        ("standard", 10, True),
        ("standard", 9, False),
        ("sillytavern", 11, True),
        ("sillytavern", 10, False),
    ],
)
def test_an_entry_of_10_tokens_at_the_exact_edge_of_the_budget(dialect, budget, fits):
    result = engine_of(entry("a", "x", content="123456789"), dialect=dialect, budget=budget).scan(
        "x"
    )
    assert result.explain("a").reason == ("key" if fits else "budget")


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_sticky_entry_skips_its_roll(dialect):
    engine = engine_of(entry("a", "x", sticky=4, probability=50), dialect=dialect)
    state = engine.scan("x", rng=FixedRoll(0)).state
    assert fired(engine.scan("x", state=state, rng=FixedRoll(0.9))) == ["a"]
    assert fired(engine.scan("x", rng=FixedRoll(0.9))) == []


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_sticky_entry_meets_the_budget_first(dialect):
    entries = entry("high", "y", order=200), entry("held", "x", order=1, sticky=4)
    assert fired(talk(engine_of(*entries, dialect=dialect, budget=12), "x", "y")[1]) == ["held"]
