import json
from collections.abc import Sequence

import pytest

from helpers import chat, engine_of, entry, fired
from wi_core import LorebookError, Message

ENGINE = engine_of()
LONG = chat(*(f"message {i}" for i in range(1, 42)))
SUMMARY = Message("So far…", "system")
TOOLS = [
    {"role": "assistant", "content": "dragon", "tool_calls": [{"id": "1"}]},
    {"role": "tool", "content": "dragon"},
]


def clock(*lists, trigger="normal"):
    readings, state = [], None
    for messages in lists:
        state = ENGINE.scan(messages, state=state, message_count="auto", trigger=trigger).state
        readings.append(state["n"])
    return readings


@pytest.mark.parametrize(
    ("after", "n"),
    [
        (LONG[:23], 23),
        (LONG[:21], 21),
        (LONG[19:23], 23),
        (LONG[17:21], 21),
        (LONG[20:31], 31),
        (LONG[:19], 19),
        (LONG[15:19], 19),
        (LONG[:3], 3),
        ([*LONG[:20], Message("edited")], 21),
        ([*LONG[17:20], Message("edited")], 21),
        ([*LONG[:21], *TOOLS, *LONG[21:23]], 23),
        ([SUMMARY, *LONG[21:23]], 23),
        ([SUMMARY, LONG[22]], 23),
        (LONG[21:23], 23),
        ([LONG[20]], 23),
        (chat("another", "chat", "entirely"), 3),
        ([], 0),
    ],
)
def test_after_21_messages(after, n):
    assert clock(LONG[:21], after) == [21, n]


@pytest.mark.parametrize("window", [3, 4, 5, 100])
@pytest.mark.parametrize("said", ["abcdefgh", "abababab", "abbcaabc"])
def test_a_trimmed_chat_with_one_stock_reply_keeps_time(window, said):
    whole = chat(*(text for word in said for text in (word, "ok")))
    lists = [whole[:n][-window:] for n in range(1, 16, 2)]
    assert clock(*lists) == list(range(1, 16, 2))


def test_a_whole_chat_of_identical_messages_keeps_time():
    whole = chat(*["go", "ok"] * 10)
    assert clock(*(whole[:n] for n in (1, 3, 5, 5, 13, 15, 13))) == [1, 3, 5, 5, 13, 15, 13]


def test_a_lone_message_is_one_exchange_unless_it_is_the_same_turn():
    assert clock("a", "a", "b") == [1, 3, 5]
    for trigger in ("regenerate", "swipe", "continue"):
        assert clock("a", "a", trigger=trigger) == [1, 1]


def test_system_and_tool_messages_are_neither_scanned_nor_counted():
    messages = [{"role": "system", "content": "dragon"}, "elf", *TOOLS, *TOOLS]
    result = engine_of(entry("dragon", "dragon"), entry("elf", "elf")).scan(messages)
    assert (fired(result), result.state["n"]) == (["elf"], 1)


def test_message_count_overrides_the_clock():
    assert fired(engine_of(entry("a", "x", delay=10)).scan("x", message_count=11)) == ["a"]
    with pytest.raises(ValueError, match="message_count"):
        ENGINE.scan("x", message_count="many")


def test_only_the_tail_of_a_known_chat_is_read():
    class Watched(Sequence):
        reads = 0

        def __len__(self):
            return 10_001

        def __getitem__(self, index):
            self.reads += 1
            return f"message {index}"

    state = ENGINE.scan([f"message {i}" for i in range(9_999)]).state
    for message_count in (10_001, "auto"):
        history = Watched()
        assert ENGINE.scan(history, state=state, message_count=message_count).state["n"] == 10_001
        assert history.reads < 12


def test_a_retry_draws_the_same_and_chats_differ():
    engine = engine_of(*(entry(f"n{i}", "x", probability=50) for i in range(40)))
    first = engine.scan(chat("x"))
    assert fired(engine.scan(chat("x"), state=first.state, trigger="regenerate")) == fired(first)
    assert fired(engine.scan(chat("x"))) != fired(first)


def test_timers_outlast_an_edit_of_the_entry_and_the_absence_of_its_book():
    state = engine_of(entry("a", "x", sticky=6)).scan("x").state
    state = ENGINE.scan("y", state=state).state
    assert fired(engine_of(entry("a", "z", sticky=6, content="new")).scan("y", state=state)) == [
        "a"
    ]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 4}, "newer worldinfo"),
        ({"version": None}, "damaged: field 'version'"),
        ({"timers": {"a": {"activated": "soon"}}}, "damaged: field 'timers.a.activated' is 'soon'"),
        ({"n": -1}, "damaged: field 'n'"),
        ({"seen": {}}, "damaged: field 'seen.items' is missing"),
    ],
)
def test_a_bad_state_is_a_clear_error(change, message):
    with pytest.raises(LorebookError, match=message):
        ENGINE.scan("x", state=ENGINE.scan("x").state | change)


def test_the_state_is_plain_json_and_must_be_parsed():
    state = engine_of(entry("a\ud800", "x", sticky=2)).scan("x\udc00").state
    assert json.loads(json.dumps(state, ensure_ascii=False).encode()) == state
    with pytest.raises(LorebookError, match=r"previous result\.state"):
        ENGINE.scan("x", state=json.dumps(state))


def test_half_of_the_messages_that_were_trimmed_away_count_as_replies():
    engine = engine_of(entry("late", "x", decorators="activate_only_after 10"))
    assert fired(engine.scan(chat("x"), message_count=21)) == ["late"]
    assert fired(engine.scan(chat("x"), message_count=19)) == []


def test_one_stock_reply_beside_a_message_that_differs_does_not_make_it_the_same_chat():
    state = ENGINE.scan(chat("a", "ok", "b", "c", "d"), message_count=21).state
    assert ENGINE.scan(chat("other", "ok"), state=state, message_count="auto").state["n"] == 2


def test_a_tool_loop_in_the_first_turn_is_still_that_turn():
    assert clock(["a"], ["a", *TOOLS], ["a", *TOOLS, *TOOLS]) == [1, 1, 1]


def test_editing_the_first_message_after_a_greeting_stops_the_clock():
    greeting = Message("Welcome.", "assistant")
    assert clock(*([greeting, text] for text in "abc")) == [2, 2, 2]
    assert clock([greeting, *LONG[:15]], [greeting, "another"]) == [16, 2]
