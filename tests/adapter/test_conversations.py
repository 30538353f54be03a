"""One chat gets the same lore through the core and every adapter, whatever befalls its history."""

import asyncio
import itertools
import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from apps import APPS, TEMPLATE
from helpers import engine_of, entry
from story import ENGINE, ENTRIES, LORE, TURNS, lore_in
from wi_langchain import WorldInfoPrompt

CALL = {"id": "1", "type": "function", "function": {"name": "look", "arguments": "{}"}}
TOOLS = [
    {"role": "assistant", "content": "A dragon?", "tool_calls": [CALL]},
    {"role": "tool", "content": "A bell and thunder.", "tool_call_id": "1"},
]
SUMMARY = {"role": "system", "content": "So far: a dragon, a bell and thunder."}

HISTORIES = {
    "whole": lambda history: history,
    "trimmed": lambda history: history[-4:],
    "summarised": lambda history: [SUMMARY, *history[-2:]] if history else [],
    "only a summary": lambda history: (
        [{**SUMMARY, "content": f"{len(history)} messages about a bell."}] if history else []
    ),
    "tool calls": lambda history: [
        part for m in history for part in ([m, *TOOLS] if m["role"] == "user" else [m])
    ],
}


def histories():
    history = []
    for number, (text, _) in enumerate(TURNS):
        yield history, text
        reply = {"role": "assistant", "content": f"Reply {number}."}
        history = [*history, {"role": "user", "content": text}, reply]


@pytest.fixture
def app(name):
    return APPS[name](ENGINE)


def with_histories(*kinds):
    """Each adapter meets each kind of history, and each way to call it meets at least one."""
    cases = []
    for _, group in itertools.groupby(APPS, lambda name: name.partition(".")[0]):
        ways = list(group)
        rounds = range(max(len(ways), len(kinds)))
        cases += [(ways[n % len(ways)], kinds[n % len(kinds)]) for n in rounds]
    return pytest.mark.parametrize(("name", "kept"), cases)


@with_histories(*HISTORIES)
def test_the_lore_of_each_turn(app, kept):
    assert [lore_in(app.say(HISTORIES[kept](past), text)) for past, text in histories()] == LORE


@with_histories("trimmed", "whole")
def test_regenerating_neither_advances_nor_restarts_a_timer(app, kept):
    for (past, text), lore in zip(histories(), LORE, strict=True):
        for trigger in ("normal", "regenerate", "swipe"):
            assert lore_in(app.say(HISTORIES[kept](past), text, trigger)) == lore


@pytest.mark.parametrize("name", APPS)
def test_a_side_call_leaves_the_state_alone(app):
    for (past, text), lore in zip(histories(), LORE, strict=True):
        app.say(past, "Sum up the bell, the weather and the dragon.", "quiet")
        assert lore_in(app.say(past, text)) == lore


@with_histories("whole", "trimmed")
@pytest.mark.filterwarnings("ignore:Exception in thread")  # LlamaIndex streams in one.
def test_a_failed_call_and_its_retry_count_once(app, kept):
    for (past, text), lore in zip(histories(), LORE, strict=True):
        app.log.failures = 1
        with pytest.raises(ConnectionError):
            app.say(HISTORIES[kept](past), text)
        assert lore_in(app.say(HISTORIES[kept](past), text)) == lore


CHATS = range(200)
WORDS = ["inn", "dragon", "plague", "bell", "weather", "thunder", "coin", "nothing"]


def crowd():
    """Each chat has its own words, name and draws."""
    coin = entry("coin", "coin", "{{user}}'s", probability=50, content="{{user}} {{roll:20}}")
    return WorldInfoPrompt(engine_of(*ENTRIES, coin, seed=1), TEMPLATE)


def call(chat_id, turn):
    words = random.Random(f"{chat_id}/{turn}").sample(WORDS, 2)
    values = {"input": f"U{chat_id}'s {' '.join(words)}", "scene": {"user": f"U{chat_id}"}}
    return values, {"configurable": {"thread_id": chat_id}}


@pytest.fixture(scope="module")
def solo_runs():
    runs = []
    for chat_id in CHATS:
        prompt = crowd()
        runs.append([prompt.invoke(*call(chat_id, turn)).to_string() for turn in range(6)])
    assert len({frozenset(lore_in(text)) for text in itertools.chain(*runs)}) > 20
    return runs


def test_200_chats_over_8_threads_equal_their_solo_runs(solo_runs):
    prompt = crowd()
    with ThreadPoolExecutor(8) as pool:
        turns = [
            list(pool.map(lambda pair: prompt.invoke(*pair), [call(c, turn) for c in CHATS]))
            for turn in range(6)
        ]
    assert [[value.to_string() for value in run] for run in zip(*turns, strict=True)] == solo_runs


async def test_200_chats_over_asyncio_equal_their_solo_runs(solo_runs):
    async def talk(chat_id):
        return [(await prompt.ainvoke(*call(chat_id, turn))).to_string() for turn in range(6)]

    prompt = crowd()
    assert await asyncio.gather(*map(talk, CHATS)) == solo_runs
