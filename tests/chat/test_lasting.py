"""What lasts from turn to turn: the member of a group, and variables."""

import json

import pytest

from helpers import chat, engine_of, entry, fired, talk
from wi_core import Lorebook, Scene

PLACES = [entry(name, name, group="place", until_replaced=True) for name in ("docks", "inn")]


@pytest.fixture(params=[{}, {"dialect": "sillytavern"}, {"selection": "relevance"}], ids=str)
def settings(request):
    return request.param


def results(engine, *said, **options):
    """The whole chat is given each time."""
    texts, state = [], None
    for text in said:
        texts.append(text)
        result = engine.scan(chat(*texts), state=state, **options)
        state = json.loads(json.dumps(result.state))
        texts.append("ok")
        yield result


@pytest.mark.parametrize(
    ("said", "places"),
    [
        (["the docks", "silence", "the inn", "silence"], ["docks", "docks", "inn", "inn"]),
        (["from the docks to the inn", "the inn? no, the docks"], ["inn", "docks"]),
        (["docks", "map", "silence"], ["docks", "docks", "docks"]),
        (["map", "silence"], [None, None]),
    ],
)
def test_a_place_stays_until_another_is_named(settings, said, places):
    engine = engine_of(*PLACES, entry("map", "map", content="inn"), scan_depth=6, **settings)
    found = [next((p for p in ("docks", "inn") if p in r), None) for r in results(engine, *said)]
    assert found == places


def test_it_says_why():
    _, held, replaced = results(engine_of(*PLACES), "docks", "silence", "inn")
    assert "until another member of its group replaces it" in held.explain("docks").detail
    assert replaced.explain("docks").detail.endswith("'inn' was named last")


def test_it_survives_an_edit_and_a_rewind(settings):
    engine = engine_of(*PLACES, **settings)
    *_, last = results(engine, "docks", "a", "inn", "b")
    for texts in (["docks", "ok", "a", "ok", "edited"], ["docks", "ok", "a"]):
        assert fired(engine.scan(chat(*texts), state=last.state)) == ["docks"]
    assert fired(engine.scan(chat("nowhere"), state=last.state, message_count=1)) == []


def test_force_moves_the_party_for_good_and_a_constant_is_where_it_starts():
    home = entry("home", group="place", until_replaced=True, constant=True)
    engine = engine_of(home, *PLACES, scan_depth=9)
    start, moved = results(engine, "a", "docks")
    forced = engine.scan(chat("a", "ok", "docks", "ok", "b"), state=moved.state, force="inn")
    later = engine.scan(chat("a", "ok", "docks", "ok", "b", "ok", "c"), state=forced.state)
    assert list(map(fired, (start, moved, forced, later))) == [
        ["home"],
        ["docks"],
        ["inn"],
        ["inn"],
    ]


def test_the_party_moves_even_if_the_budget_cuts_the_new_place():
    engine = engine_of(*PLACES, entry("big", "big", order=200), budget=10)
    assert [fired(r) for r in results(engine, "docks", "big inn", "a")] == [
        ["docks"],
        ["big"],
        ["inn"],
    ]


COUNTER = entry("counter", "coin", content="{{incvar::gold}}")


def test_variables_are_kept_only_on_request(settings):
    kept, not_kept = (engine_of(COUNTER, keep_variables=on, **settings) for on in (True, False))
    assert [r.variables for r in talk(kept, "coin", "a", "coin")] == [
        {"gold": n} for n in (1, 1, 2)
    ]
    last = talk(not_kept, "coin", "coin")[-1]
    assert (last.text("before"), last.variables, "variables" in last.state) == ("1", {}, False)


def test_a_retry_a_continuation_or_a_rewind_applies_no_change_twice():
    engine = engine_of(COUNTER, keep_variables=True)
    *_, last = results(engine, "coin", "coin", "coin")
    whole = chat("coin", "ok", "coin", "ok", "coin", "half a")
    for end, trigger, gold in [(5, "regenerate", 3), (6, "continue", 3), (3, "normal", 2)]:
        again = engine.scan(whole[:end], state=last.state, trigger=trigger)
        assert again.variables == {"gold": gold}


def test_conditions_read_kept_variables_and_the_scenes_own_win():
    engine = engine_of(COUNTER, entry("rich", constant=True, when="gold >= 1"), keep_variables=True)
    first, second = talk(engine, "coin", "a")
    assert ("rich" in first, "rich" in second) == (False, True)
    assert "rich" not in engine.scan("a", state=first.state, scene=Scene(variables={"gold": 0}))


def test_their_size_is_bounded():
    engine = engine_of(
        entry("a", "x", content="{{.log += " + "a" * 9000 + "}}"), keep_variables=True
    )
    last = talk(engine, *"x" * 9)[-1]
    assert len(last.variables["log"]) == 18_000
    assert "will not last" in last.warnings[0]
    assert len(json.dumps(last.state)) < 45_000


def test_a_continuation_keeps_what_its_turn_set_even_if_that_entry_does_not_fire_again():
    engine = engine_of(
        entry("chest", "chest", content="{{.gold += 10}}", cooldown=4), keep_variables=True
    )
    state = engine.scan(chat("chest")).state
    assert engine.scan(chat("chest", "You"), state=state, trigger="continue").variables == {
        "gold": 10
    }


def test_a_window_of_the_chat_keeps_the_clock_going():
    engine, whole = (
        engine_of(entry("a", "a", sticky=4), entry("late", constant=True, delay=4)),
        chat(*"abcde"),
    )
    state = engine.scan(whole[:3]).state
    assert fired(engine.scan(whole[2:], state=state)) == ["a", "late"]


def test_a_call_without_a_groups_book_leaves_the_group_as_it_stood():
    engine, places = engine_of(), [Lorebook(name="places", entries=PLACES)]
    state = engine.scan("docks", books=places).state
    state = engine.scan("a side remark", state=state).state
    assert fired(engine.scan("b", state=state, books=places)) == ["docks"]
