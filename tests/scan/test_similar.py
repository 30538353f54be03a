import pytest

from cases import FixedRoll
from helpers import engine_of, entry, fired

DRAGON, LAIR = entry("dragon", "dragon", content="its lair", cooldown=2), entry("lair", "lair")


def test_a_hit_stands_in_for_the_key_feeds_recursion_and_starts_timers():
    engine = engine_of(DRAGON, LAIR)
    result = engine.scan("a lizard", similar=["world.dragon"])
    assert [(a.entry.comment, a.reason) for a in result.activated] == [
        ("dragon", "similar"),
        ("lair", "key"),
    ]
    assert "ranked it number 1" in result.explain("dragon").detail
    again = engine.scan("a lizard", similar=["dragon"], state=result.state)
    assert again.explain("dragon").reason == "cooldown"


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"enabled": False}, "disabled"),
        ({"triggers": ["swipe"]}, "trigger"),
        ({"delay": 4}, "delay"),
        ({"delay_until_recursion": True}, "awaiting_recursion"),
        ({"decorators": ["@@dont_activate"]}, "dont_activate"),
        ({"secondary_keys": ["fire"]}, "secondary_keys"),
        ({"group": "g", "group_override": True}, "group"),
        ({"probability": 10}, "probability"),
        ({"content": "." * 95, "order": 999}, "budget"),
    ],
)
def test_every_other_rule_applies_and_no_match_is_displaced(fields, reason):
    engine = engine_of(
        entry("match", "x", group="g"), entry("guess", "other", **fields), budget=100
    )
    result = engine.scan("x", similar=["guess"], rng=FixedRoll(0.5))
    assert (fired(result), result.explain("guess").reason) == (["match"], reason)


def test_the_best_hits_fill_max_similar_whatever_the_step_cap():
    entries = [entry(name, enabled=name != "c") for name in "abcd"]
    result = engine_of(*entries, max_similar=2, max_recursion_steps=1).scan(
        "x", similar=["d", "c", "d", "b", "a"]
    )
    assert fired(result) == ["d", "b"]
    assert "max_similar=2" in result.explain("a").detail


def test_no_guess_is_tried_after_an_overflow():
    engine = engine_of(
        *(entry(n, "x", content="." * 30) for n in "ab"),
        entry("guess", ignore_budget=True),
        budget=50,
    )
    assert engine.scan("x", similar=["guess"]).explain("guess").reason == "budget"


def test_the_sillytavern_dialect_forces_the_first_hits():
    entries = entry("a", "x"), entry("b", "y", secondary_keys=["z"]), entry("c")
    assert fired(
        engine_of(*entries, dialect="sillytavern", max_similar=1).scan("x", similar=["b", "c"])
    ) == ["b", "a"]


def test_a_deleted_entry_is_ignored_with_a_warning():
    result = engine_of(LAIR).scan("x", similar=["world.gone", "lair"])
    assert fired(result) == ["lair"]
    assert "'world.gone'" in result.warnings[0]
