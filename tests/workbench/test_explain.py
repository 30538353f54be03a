import pytest

from cases import FixedRoll
from helpers import chat, engine_of, entry, talk
from wi_core import LorebookError, Scene


def why(*entries, said="dragon", settings=None, **options):
    return engine_of(*entries, **settings or {}).scan(said, **options).explain("it")


def test_a_match_names_its_key_and_message():
    found = why(entry("it", "wyrm", "dragon"), said=chat("a", "b", "a dragon", "d"))
    assert (found.activated, found.reason, found.key, found.message) == (True, "key", "dragon", 3)
    assert str(found) == "it fired: key 'dragon' matched in message 3."


@pytest.mark.parametrize("key", ["lair", "/la+ir/", "/(?<=a )lair/"])
def test_a_recursive_match_names_the_entry(key):
    found = why(entry("source", "dragon", content="a lair"), entry("it", key))
    assert found.via == "world.source"
    assert "the content of 'source'" in found.detail


SOURCE = entry("source", "dragon", content="lair")
MISSES = [
    ([entry("it", "dragon", enabled=False)], {}, "disabled", "disabled"),
    ([entry("it", "dragon", triggers=["swipe"])], {}, "trigger", "only for swipe"),
    (
        [entry("it", "dragon", character_filter={"names": ["Bo"]})],
        {"scene": Scene(char="Al")},
        "character_filter",
        "'Al'",
    ),
    ([entry("it", "dragon", delay=5)], {}, "delay", "through message 5 (5 messages left"),
    (
        [entry("it", "dragon", decorators="activate_only_after 2")],
        {},
        "delay",
        "at least 2 assistant",
    ),
    ([entry("it", "dragon", delay_until_recursion=True)], {}, "awaiting_recursion", "level 1"),
    (
        [SOURCE, entry("it", "lair", exclude_recursion=True)],
        {},
        "excluded_from_recursion",
        "'source'",
    ),
    ([entry("it", "dragon", decorators="dont_activate")], {}, "dont_activate", "@@dont_activate"),
    ([entry("it", "elf")], {}, "no_match", "none of its keys ('elf')"),
    ([entry("it")], {}, "no_match", "no keys"),
    ([entry("it", "drag")], {}, "no_match", "only inside a longer word"),
    ([entry("it", "Dragon", case_sensitive=True)], {}, "no_match", "only in another case"),
    (
        [entry("it", "elf")],
        {"said": chat("elf", "b", "c")},
        "no_match",
        "message 1, beyond the scan depth",
    ),
    (
        [SOURCE, entry("it", "lair")],
        {"settings": {"recursive": False}},
        "no_match",
        "recursion is off",
    ),
    (
        [SOURCE, entry("it", "lair")],
        {"settings": {"max_recursion_steps": 1}},
        "no_match",
        "after 1 pass",
    ),
    ([entry("it", "dragon", secondary_keys=["fire"])], {}, "secondary_keys", "needs one of 'fire'"),
    (
        [entry("it", "dragon", decorators="exclude_keys dragon")],
        {},
        "secondary_keys",
        "@@exclude_keys",
    ),
    (
        [
            entry("rival", "dragon", group="g", group_override=True),
            entry("it", "dragon", group="g"),
        ],
        {},
        "group",
        "'rival' has group_override",
    ),
    (
        [entry("rival", "dragon", group="g"), entry("it", "dragon", group="g")],
        {"rng": FixedRoll(0)},
        "group",
        "'rival' won the draw, with weight 100 of 200",
    ),
    ([entry("it", "dragon", probability=30)], {"rng": FixedRoll(0.9)}, "probability", "30% roll"),
    (
        [SOURCE, entry("it", "dragon", content="x" * 9)],
        {"settings": {"budget": 12}},
        "budget",
        "needs 10 tokens, with 7 of 12 left",
    ),
    (
        [SOURCE, entry("big", "dragon", content="x" * 9), entry("it", "dragon", content="x")],
        {"settings": {"budget": 12}},
        "budget",
        "an earlier entry had overflowed",
    ),
]


@pytest.mark.parametrize(("entries", "options", "reason", "detail"), MISSES)
def test_a_miss_names_the_step_that_stopped_it(entries, options, reason, detail):
    found = why(*entries, **options)
    assert (found.activated, found.reason) == (False, reason)
    assert detail in str(found)


def test_timers_say_how_long_is_left():
    _, sticky, cooling = talk(engine_of(entry("it", "x", sticky=3, cooldown=4)), "x", "x", "x")
    assert "sticky through message 4 (2 messages left" in sticky.explain("it").detail
    assert "cooling down through message 8 (4 messages left" in cooling.explain("it").detail


def test_an_explanation_is_of_the_chat_as_it_was():
    history = chat("nothing")
    result = engine_of(entry("it", "dragon")).scan(history)
    history[:] = chat("dragon")
    assert result.explain("it").key is None


def test_an_unknown_or_ambiguous_name_is_an_error():
    result = engine_of(entry("dragon"), entry("twin"), entry("twin")).scan("x")
    with pytest.raises(LorebookError, match="did you mean 'dragon'"):
        result.explain("dragn")
    with pytest.raises(KeyError, match=r"several entries are titled 'twin'.*world\.1"):
        result.explain("twin")


def test_a_key_in_content_that_prevents_recursion_is_pointed_out():
    inn = entry("Inn", "inn", content="A dragon.", prevent_recursion=True)
    why = engine_of(inn, entry("Dragon", "dragon")).scan("inn").explain("Dragon")
    assert why.detail.endswith("'dragon' is in the content of 'Inn', which prevents recursion")


def test_a_secondary_key_that_the_entry_was_never_shown_is_not_called_found():
    heroes = entry("heroes", constant=True, content="Heroes fight monsters.")
    found = why(
        heroes, entry("it", "dragon", secondary_keys=["fight"]), settings={"recursive": False}
    )
    assert found.detail.endswith(
        "needs one of 'fight' (found: none); "
        "'fight' is in the content of 'heroes', which it was not shown"
    )
