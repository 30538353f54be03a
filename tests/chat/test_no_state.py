"""Timers need no bookkeeping: with the history and no state, every turn gets the same lore."""

import random

import pytest
from langchain.agents import create_agent
from llama_index.core.workflow import Context

from apps import APPS, TEMPLATE
from cases import FixedRoll
from fakes import LangChainModel, LlamaIndexModel, ToolUser
from helpers import ROOT, chat, engine_of, entry, fired
from story import lore_in
from test_applications import ONE_OF_EACH
from wi_core import Engine, Lorebook, Scene, turns
from wi_langchain import WorldInfoMiddleware, WorldInfoPrompt
from wi_llamaindex import WorldInfoChatEngine, WorldInfoFunctionAgent

WORDS = ["ant", "bee", "cat", "dog", "elk"]
ONCE = {"decorators": "dont_activate_after_match"}
RULES = [
    {},
    {"sticky": 3},
    {"cooldown": 4},
    {"sticky": 2, "cooldown": 3, "delay": 2},
    ONCE,
    {"group": "place", "until_replaced": True},
    {"group": "sky", "sticky": 4},
    {"probability": 50, "sticky": 2},
    {"when": "count > 1"},
    {"constant": True, "cooldown": 3},
]


def random_engine(rng, **settings):
    entries = []
    for number in range(8):
        more = rng.choice(["", "", "{{.count += 1}}", rng.choice(WORDS)])
        content = f"<_e{number}_> {more}"
        entries.append(entry(f"e{number}", rng.choice(WORDS), content=content, **rng.choice(RULES)))
    return engine_of(*entries, layout=rng.choice(["positions", "tail", "append"]), **settings)


def random_turns(rng, length):
    """The history and the user's words, with a rewind now and then."""
    history = []
    for number in range(length):
        if len(history) > 2 and rng.random() < 0.15:
            history = history[: 2 * rng.randrange(1, len(history) // 2)]
        said, reply = (f"{rng.choice(WORDS)} {number}" for _ in range(2))
        yield history, said
        history = [
            *history,
            {"role": "user", "content": said},
            {"role": "assistant", "content": reply},
        ]


@pytest.mark.parametrize("selection", ["order", "relevance"])
def test_in_the_core(selection):
    for seed in range(40):
        rng, state = random.Random(seed), None
        engine, roll = random_engine(rng, selection=selection), FixedRoll(rng.random())
        for history, said in random_turns(rng, 12):
            kept = engine.scan([*history, said], state=state, rng=roll)
            rebuilt, state = engine.scan([*history, said], rng=roll), kept.state
            assert (fired(rebuilt), rebuilt.variables) == (fired(kept), kept.variables)
            if not (kept.lingering or rebuilt.lingering):
                assert rebuilt.text("before") == kept.text("before")


@pytest.mark.parametrize("name", ONE_OF_EACH[1:])
def test_in_every_adapter(name):
    for seed in range(2):
        rng = random.Random(f"{name}{seed}")
        engine = random_engine(rng, randomness=False)
        keeper, history = APPS[name](engine), []
        for number in range(6):
            said = f"{rng.choice(WORDS)} {number}"
            kept = lore_in(keeper.say(history, said))
            assert lore_in(APPS[name](engine).say(history, said)) == kept
            history += [{"role": "user", "content": said}, {"role": "assistant", "content": "ok"}]


def test_with_no_thread_and_no_checkpointer():
    engine, history = engine_of(entry("a", "x", sticky=4)), [("user", "x"), ("ai", "ok")]
    assert (
        "<_a_>"
        in WorldInfoPrompt(engine, TEMPLATE).invoke({"history": history, "input": "y"}).to_string()
    )
    model = LangChainModel()
    create_agent(model, middleware=[WorldInfoMiddleware(engine)]).invoke(
        {"messages": [*history, "y"]}
    )
    assert "<_a_>" in model.log.text


def test_two_rebuilds_draw_alike_and_an_empty_state_rebuilds_nothing():
    engine = engine_of(*(entry(f"n{i}", "x", probability=50, sticky=4) for i in range(40)))
    history = chat("x", "ok", "y")
    assert 5 < len(fired(engine.scan(history))) < 35
    assert fired(engine.scan(history)) == fired(engine.scan(history))
    assert fired(engine.scan(history)) != fired(engine.scan(chat("x", "Another reply.", "y")))
    assert fired(engine.scan(history, state={})) == []


@pytest.fixture
def scans(monkeypatch):
    played, run_scan = [], turns.run_scan
    monkeypatch.setattr(turns, "run_scan", lambda *given: played.append(1) or run_scan(*given))
    return played


def test_a_book_with_nothing_that_lasts_plays_no_earlier_turn(scans):
    engine_of(entry("a", "x", delay=2, probability=50)).scan(chat(*"xxxxx"))
    assert len(scans) == 1


def test_a_very_long_chat_is_played_in_part_and_still_pays_a_reward_once(scans):
    engine = engine_of(
        entry("chest", "chest", content="A reward."),
        entry("reward", "reward", **ONCE),
        entry("docks", "docks", group="place", until_replaced=True),
        entry("well", "well", content="{{.wishes += 1}}"),
    )
    history = chat("chest", "ok", "docks", "ok", "well", *["ok", "hm"] * 3000, "ok", "reward")
    result = engine.scan(history)
    assert (fired(result), result.variables) == (["docks"], {"wishes": 1})
    assert len(scans) < 160
    scans.clear()
    engine.scan(chat(*["well", "ok"] * 3000, "well"))
    assert len(scans) <= 551


@pytest.mark.parametrize("length", [7, 81])
def test_a_rewind_brings_back_a_timer_that_had_run_out(length):
    engine, history, state = (
        engine_of(entry("a", "x", cooldown=4)),
        chat("x", *map(str, range(80))),
        {},
    )
    for end in range(1, length + 1, 2):
        state = engine.scan(history[:end], state=state).state
    assert engine.scan([*history[:4], "x"], state=state).explain("a").reason == "cooldown"


def test_the_example_games_counter_moves():
    engine = Engine(Lorebook.load(ROOT / "examples" / "game.yaml"))
    assert "had enough" in engine.scan(chat("Liar!", "Hm.", "Liar!")).text("before")


async def test_an_agents_force_and_trigger_are_for_one_turn():
    engine = engine_of(entry("forced"), entry("acting", constant=True, triggers=["impersonate"]))
    agent, seen = WorldInfoFunctionAgent(engine=engine, llm=ToolUser(call=None)), []
    await (ctx := Context(agent)).store.set(
        "world_info_options", {"force": ["forced"], "trigger": "impersonate"}
    )
    for text in "ab":
        await agent.run(text, ctx=ctx)
        seen.append(lore_in(agent.llm.log.text))
    assert seen == [{"forced", "acting"}, set()]


def test_workers_with_stores_of_their_own_pay_a_reward_once():
    engine, history, paid = engine_of(entry("reward", "chest", **ONCE)), [], []
    workers = [WorldInfoPrompt(engine, TEMPLATE) for _ in range(2)]
    for number, said in enumerate(["hi", "chest", "x", "y", "chest"]):
        inputs, config = {"history": history, "input": said}, {"configurable": {"thread_id": "a"}}
        paid.append(bool(lore_in(workers[number % 2].invoke(inputs, config).to_string())))
        history = [*history, ("user", said), ("ai", f"reply {number}")]
    assert paid == [False, True, False, False, False]


def test_a_failed_edit_leaves_the_chat_engines_timers_as_they_were():
    model = LlamaIndexModel()
    talk = WorldInfoChatEngine(engine_of(entry("reward", "chest", **ONCE)), llm=model)
    for said in ["hi", "chest", "x"]:
        talk.chat(said)
    before, model.log.failures = talk.state, 1
    with pytest.raises(ConnectionError):
        talk.chat("edited", chat_history=talk.chat_history[:2])
    assert talk.state == before
    talk.chat("edited", chat_history=talk.chat_history[:2])
    assert talk.state["n"] == 3


def test_a_counter_on_every_turn_does_not_hide_a_reward_and_is_said_to_be_low():
    counter = entry("counter", "inn", content="{{incvar::visits}}")
    engine = engine_of(entry("reward", "chest", **ONCE), counter)
    turns = [("inn chest" if number == 250 else "inn", "ok") for number in range(600)]
    result = engine.scan(chat(*(text for turn in turns for text in turn), "inn chest"))
    assert fired(result) == ["counter"]
    assert "100 old turns were not played again" in result.warnings[0]


@pytest.mark.parametrize(
    "entries",
    [
        [entry("reward", "chest", when="has_key", **ONCE)],
        [entry("reward", "chest", when="has_key and not paid", content="{{.paid = true}}")],
        [entry("lid", "chest", when="has_key", content="gold"), entry("reward", "gold", **ONCE)],
    ],
)
def test_a_turn_whose_scene_we_do_not_know_spends_nothing(entries):
    scene = Scene(variables={"has_key": True})
    assert "reward" in engine_of(*entries).scan(chat("chest", "Locked.", "chest"), scene=scene)


def test_nor_does_one_that_another_character_may_have_taken():
    engine = engine_of(entry("secret", "chest", character_filter={"names": ["Hodd"]}, **ONCE))
    said, hodd = (
        {"history": [("user", "chest"), ("ai", "Ask Hodd.")], "input": "chest"},
        Scene(char="Hodd"),
    )
    assert lore_in(str(WorldInfoPrompt(engine, TEMPLATE).invoke(said | {"scene": hodd})))
    assert not lore_in(str(WorldInfoPrompt(engine, TEMPLATE, scene=hodd).invoke(said)))


@pytest.mark.parametrize("rule", [{"constant": True, "cooldown": 5}, {"sticky": 3, "cooldown": 9}])
def test_a_replay_does_not_start_in_the_middle_of_a_cooldown(rule):
    engine = engine_of(entry("inn", "inn", content="bell"), entry("a", "bell", **rule))
    history, state = chat(*(text for n in range(212) for text in (f"inn {n}", "ok"))), {}
    for end in range(1, len(history), 2):
        state = (kept := engine.scan(history[:end], state=state)).state
        assert end < 400 or fired(engine.scan(history[:end])) == fired(kept)
