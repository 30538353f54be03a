"""The World Info description, behaviour by behaviour, under default settings."""

from collections import Counter

import pytest

from cases import FixedRoll
from helpers import chat, engine_of, entry, fired
from wi_core import AuthorsNote, Engine, Entry, Lorebook, Message, Scene, Settings

WEATHER = [entry(name, "天氣", group="weather") for name in ("晴天", "雨天", "雪天")]


def default_engine(*entries):
    return Engine(Lorebook(entries=entries))


# The worked examples.


def test_the_sleeping_dragon_tavern_brings_in_the_dragon():
    tavern = Entry(comment="A", keys=["睡龍酒館"], content="睡龍酒館養了一條寵物龍……")
    dragon = Entry(comment="B", keys=["龍"], content="龍會噴火。")
    engine = default_engine(tavern, dragon)
    assert fired(engine.scan("我想去睡龍酒館")) == ["A", "B"]

    # 龍 is in the tavern's very name, so only another name shows that it is the content's doing.
    result = Engine(engine.books[0].edit("A", keys=["酒館"])).scan("我想去酒館")
    assert fired(result) == ["A", "B"]
    assert result.explain("B").via == "world.A"


def test_the_king_but_not_in_a_game_of_chess():
    engine = default_engine(
        entry("king", "國王", secondary_keys=["棋局"], selective_logic="NOT_ANY")
    )
    assert fired(engine.scan("國王駕到")) == ["king"]
    assert fired(engine.scan("這盤棋局的國王很危險")) == []


def test_there_is_one_weather_at_a_time():
    engine = default_engine(*WEATHER)
    days = [fired(engine.scan("今天天氣如何？")) for _ in range(200)]
    assert {tuple(day) for day in days} == {("晴天",), ("雨天",), ("雪天",)}


def test_the_timeline_of_messages_1_to_11():
    engine = default_engine(entry("event", "dragon", delay=3, sticky=3, cooldown=2, scan_depth=1))
    said = ["dragon"] * 3 + ["hm", "dragon", "hm", "hm", "hm"] + ["dragon"] * 3
    state, reasons = None, []
    for n in range(1, 12):
        result = engine.scan(chat(*said[:n]), state=state)
        state = result.state
        reasons.append(result.explain("event").reason)
    assert reasons == [*["delay"] * 3, "no_match", "key", *["sticky"] * 3, *["cooldown"] * 2, "key"]


def test_keys_are_literal_so_a_lizard_is_no_dragon():
    assert fired(default_engine(entry("dragon", "龍")).scan("那條會噴火的大蜥蜴")) == []


# Keys, and where they are sought.


def test_any_primary_key_is_enough():
    assert fired(default_engine(entry("a", "dragon", "wyrm")).scan("a wyrm")) == ["a"]


@pytest.mark.parametrize(
    ("fields", "text", "fires"),
    [
        ({}, "the KING", True),
        ({"case_sensitive": True}, "the KING", False),
        ({}, "the kingdom", False),
        ({"match_whole_words": False}, "the kingdom", True),
        ({"keys": ["/k[io]ng$/"]}, "the kong", True),
    ],
)
def test_case_whole_words_and_regexes(fields, text, fires):
    assert bool(default_engine(entry("a", "king", **fields)).scan(text).activated) is fires


def test_only_the_last_messages_are_scanned_unless_an_entry_looks_deeper():
    engine = default_engine(entry("near", "dragon"), entry("far", "dragon", scan_depth=3))
    assert fired(engine.scan(chat("dragon", "b"))) == ["near", "far"]
    assert fired(engine.scan(chat("dragon", "b", "c"))) == ["far"]


@pytest.mark.parametrize(
    ("flag", "field"),
    [
        ("matchCharacterDescription", "description"),
        ("matchCharacterPersonality", "personality"),
        ("matchPersonaDescription", "persona"),
        ("matchScenario", "scenario"),
        ("matchCharacterDepthPrompt", "depth_prompt"),
        ("matchCreatorNotes", "creator_notes"),
    ],
)
def test_scene_fields_are_scanned_by_entries_that_ask(flag, field):
    engine = default_engine(entry("asks", "elf", **{flag: True}), entry("does not", "elf"))
    assert fired(engine.scan("hi", scene=Scene(**{field: "an elf"}))) == ["asks"]


@pytest.mark.parametrize("scan", [True, False])
def test_the_authors_note_is_scanned_if_it_allows(scan):
    scene = Scene(authors_note=AuthorsNote("an elf", scan=scan))
    assert bool(default_engine(entry("a", "elf")).scan("hi", scene=scene).activated) is scan


@pytest.mark.parametrize(
    ("logic", "none", "one", "both"),
    [
        ("AND_ANY", False, True, True),
        ("AND_ALL", False, False, True),
        ("NOT_ANY", True, False, False),
        ("NOT_ALL", True, True, False),
    ],
)
def test_the_four_logics(logic, none, one, both):
    engine = default_engine(entry("a", "龍", secondary_keys=["火", "巢穴"], selective_logic=logic))
    results = [bool(engine.scan(text).activated) for text in ("龍", "龍火", "龍火巢穴", "火巢穴")]
    assert results == [none, one, both, False]


# The filter layers.


def test_a_disabled_entry_never_fires():
    result = default_engine(entry("a", "x", constant=True, disable=True)).scan("x", force=["a"])
    assert result.explain("a").reason == "disabled"


def test_triggers_limit_an_entry_to_kinds_of_generation():
    engine = default_engine(entry("a", "x", triggers=["continue", "impersonate"]))
    assert fired(engine.scan("x", trigger="continue")) == ["a"]
    assert engine.scan("x").explain("a").reason == "trigger"


@pytest.mark.parametrize("rule", [{"names": ["Mira"]}, {"tags": ["elf"]}])
@pytest.mark.parametrize("exclude", [True, False])
def test_the_character_filter_includes_or_excludes(rule, exclude):
    engine = default_engine(entry("a", "x", characterFilter={**rule, "isExclude": exclude}))
    assert bool(engine.scan("x", scene=Scene(char="Mira", tags=["elf"])).activated) is not exclude
    assert bool(engine.scan("x", scene=Scene(char="Bo", tags=["orc"])).activated) is exclude


def test_decorators_force_and_constant_need_no_key():
    engine = default_engine(
        entry("decorated", content="@@activate\ntext"),
        entry("barred", "x", constant=True, content="@@dont_activate\ntext"),
        entry("forced", "y", secondary_keys=["z"]),
        entry("constant", constant=True),
    )
    result = engine.scan("x", force=["forced", "barred"])
    assert [a.reason for a in result.activated] == ["constant", "decorator", "forced"]
    assert result.activated[1].content == "text"


def test_timers_come_before_decorators():
    assert fired(default_engine(entry("a", decorators=["@@activate"], delay=3)).scan("x")) == []


def test_an_entry_that_failed_its_roll_does_not_roll_again_in_the_same_scan():
    class FailsOnce:
        draws = iter([0.9, 0.0])

        def random(self):
            return next(self.draws)

    engine = default_engine(entry("lucky", "x", probability=50), entry("other", "x"))
    assert fired(engine.scan("x", rng=FailsOnce())) == ["other"]


# Recursion and minimum activations.


def test_recursion_goes_on_until_nothing_is_new_and_fires_each_entry_once():
    loop = [
        entry("a", "a", content="b"),
        entry("b", "b", content="c"),
        entry("c", "c", content="a"),
    ]
    assert fired(default_engine(*loop).scan("a")) == ["a", "b", "c"]
    assert fired(engine_of(*loop, recursive=False).scan("a")) == ["a"]


def test_the_three_recursion_flags():
    def after(source, target, text="a"):
        pair = entry("a", "a", content="b", **source), entry("b", "b", **target)
        return fired(default_engine(*pair).scan(text))

    assert after({"preventRecursion": True}, {}) == ["a"]
    assert after({}, {"excludeRecursion": True}) == ["a"]
    assert after({}, {"excludeRecursion": True}, "b") == ["b"]
    assert after({}, {"delayUntilRecursion": True}) == ["a", "b"]
    assert after({}, {"delayUntilRecursion": True}, "b") == []


def test_min_activations_digs_deeper_then_recurses_and_stops_at_its_limits():
    entries = entry("a", "a", content="b"), entry("b", "b"), entry("older", "older")
    history = chat("older", "a", "x", "x", "x")
    assert fired(engine_of(*entries).scan(history)) == []
    assert fired(engine_of(*entries, min_activations=1).scan(history)) == ["a", "b"]
    assert fired(engine_of(*entries, min_activations=9).scan(history)) == ["a", "b", "older"]
    assert (
        fired(engine_of(*entries, min_activations=9, min_activations_max_depth=3).scan(history))
        == []
    )


def test_after_digging_deeper_recursion_resumes_even_if_nothing_new_was_found():
    engine = engine_of(
        entry("inn", "inn", content="It has a cellar."),
        entry("cellar", "cellar", secondary_keys=["rats"]),
        scan_depth=1,
        min_activations=2,
    )
    assert fired(engine.scan(["rats", "inn"])) == ["inn", "cellar"]


# Groups.


def test_a_sticky_member_keeps_its_group():
    engine = default_engine(
        entry("rain", "rain", group="g", sticky=4),
        entry("sun", "sun", group="g", group_override=True),
    )
    assert fired(engine.scan("sun", state=engine.scan("rain").state)) == ["rain"]


def test_scoring_counts_primary_and_secondary_keys_and_beats_an_override():
    engine = default_engine(
        entry("one", "a", group="g", use_group_scoring=True, group_override=True),
        entry("two", "a", secondary_keys=["b"], group="g", use_group_scoring=True),
    )
    assert fired(engine.scan("a b")) == ["two"]


def test_of_the_overrides_the_lowest_order_wins():
    members = [
        entry(f"n{order}", "a", group="g", order=order, group_override=order > 1)
        for order in (1, 2, 3)
    ]
    assert fired(default_engine(*members).scan("a")) == ["n2"]


def test_otherwise_the_draw_follows_the_weights():
    engine = default_engine(
        entry("a", "x", group="g", group_weight=75), entry("b", "x", group="g", group_weight=25)
    )
    winners = Counter(
        fired(engine.scan("x", rng=FixedRoll((i + 0.5) / 100)))[0] for i in range(100)
    )
    assert winners == {"a": 75, "b": 25}


# Probability and budget.


@pytest.mark.parametrize(("roll", "fires"), [(0.25, True), (0.26, False)])
def test_an_entry_fires_if_the_roll_is_at_most_its_probability(roll, fires):
    result = default_engine(entry("a", "x", probability=25)).scan("x", rng=FixedRoll(roll))
    assert bool(result.activated) is fires


def test_randomness_can_be_turned_off_for_debugging():
    entries = (
        entry("rare", "x", probability=1),
        entry("light", "x", group="g"),
        entry("heavy", "x", group="g", group_weight=101),
    )
    engine = engine_of(*entries, randomness=False)
    assert {tuple(fired(engine.scan("x"))) for _ in range(30)} == {("rare", "heavy")}


def test_the_budget_is_a_quarter_of_the_context():
    assert default_engine().scan("x").budget == 2048
    assert Engine([], settings=Settings(max_context=1000)).scan("x").budget == 250


def test_an_overflow_ends_activation_and_recursion_except_for_ignore_budget():
    engine = engine_of(
        entry("fits", "x", content="next"),
        entry("too big", "x", content="y" * 18),
        entry("small", "x", content="z"),
        entry("exempt", "x", content="y" * 50, ignore_budget=True),
        entry("next", "next", content="z", ignore_budget=True),
        budget=20,
    )
    result = engine.scan("x")
    assert (fired(result), result.overflowed) == (["fits", "exempt"], True)


# Placement.


def test_the_smaller_order_comes_first_within_a_position():
    engine = default_engine(*(entry(f"n{o}", "x", order=o, content=str(o)) for o in (2, 3, 1)))
    assert engine.scan("x").text("before") == "1\n2\n3"


def test_all_eight_positions_make_one_prompt():
    names = ["before", "after", "an_top", "an_bottom", "at_depth", "em_top", "em_bottom", "outlet"]
    entries = [
        entry(name, "x", content=name, position=number, depth=1, role=2, outlet_name="key")
        for number, name in enumerate(names)
    ]
    history = chat("1", "2", "x")
    result = default_engine(*entries).scan(
        history, scene=Scene(authors_note=AuthorsNote("note", depth=2))
    )
    prompt = result.compose(
        history,
        system="card [{{outlet::key}}]",
        examples=[Message("example")],
        system_at_depth="system",
    )
    assert [(message["role"], message["content"]) for message in prompt] == [
        ("system", "before\ncard [outlet]\nafter"),
        ("system", "em_top"),
        ("user", "example"),
        ("system", "em_bottom"),
        ("user", "1"),
        ("system", "an_top\nnote\nan_bottom"),
        ("assistant", "2"),
        ("assistant", "at_depth"),
        ("user", "x"),
    ]


def test_macros_in_content_are_expanded_after_activation():
    engine = default_engine(entry("a", "x", content="{{user}} meets {{char}}"))
    assert engine.scan("x", scene=Scene(user="Ada")).text("before") == "Ada meets Assistant"
