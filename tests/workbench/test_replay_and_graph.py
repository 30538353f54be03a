import re

import pandas
import pytest

from helpers import chat, engine_of, entry
from wi_core import Message, PromptTooLongError
from wi_core.workbench.replay import view

ENGINE = engine_of(
    entry("Inn", "inn", content="A dragon."),
    entry("Dragon", "dragon", content="Her lair.", sticky=2, cooldown=2),
    entry("Lair", "lair", content="An inn.", prevent_recursion=True),
    entry("Saga", "saga", content="x" * 99),
    entry("Ferry", "ferry", content="A lair."),
    entry("Bridge", "inn", enabled=False),
    budget=50,
)
CHAT = chat("inn", "Yes.", "Go on.", "Yes.", "dragon saga", "Yes.")


def test_a_replay_has_a_record_for_each_entry_and_turn():
    table = pandas.DataFrame(ENGINE.replay(CHAT).records())
    assert table[["turn", "message", "title", "status"]].values.tolist() == [
        [1, 1, "Inn", "fired"],
        [1, 1, "Dragon", "fired"],
        [1, 1, "Lair", "fired"],
        [2, 3, "Dragon", "sticky"],
        [2, 3, "Lair", "fired"],
        [3, 5, "Dragon", "cooling"],
        [3, 5, "Saga", "cut"],
    ]


def test_a_replay_counts_what_was_saved_and_what_never_fired():
    steps = []
    replay = ENGINE.replay(CHAT, progress=lambda done, total: steps.append((done, total)))
    assert replay.never_fired == {"world.Saga": "Saga", "world.Ferry": "Ferry"}
    assert (replay.tokens, replay.book_tokens, replay.tokens_saved) == (46, 136, 3 * 136 - 46)
    assert steps == [(1, 3), (2, 3), (3, 3)]


def test_plain_strings_alternate_between_the_speakers():
    results = ENGINE.replay(["hi", "a ferry", "ok"]).results
    assert [result.to_dict()["message_count"] for result in results] == [1, 3]


def test_a_replay_names_its_seed_once():
    assert engine_of(seed=7).replay(["hi"])._repr_html_().count("seed 7") == 1
    assert ENGINE.replay(["hi"])._repr_html_().count("· seed ") == 1


def test_a_sillytavern_chat_gives_its_names_and_hides_its_system_lines(file):
    lines = [
        '{"user_name": "Ada", "character_name": "Mira"}',
        '{"name": "Mira", "is_user": false, "is_system": true, "mes": "ferry"}',
        '{"name": "Ada", "is_user": true, "mes": "hello"}',
    ]
    engine = engine_of(entry("Hello", "hello", content="{{user}}, {{char}}"), entry("F", "ferry"))
    for line_end in ("\n", "\r\n", "\r"):
        replay = engine.replay(file("\ufeff" + line_end.join(lines)))
        [result] = replay.results
        assert "system" not in replay._repr_html_().partition("A prompt of")[2]
        assert result.text("before") == "Ada, Mira"


@pytest.mark.parametrize("budget", [None, 200])
def test_every_turn_that_would_raise_is_a_failure(budget, monkeypatch):
    monkeypatch.setattr(view, "MAX_PROMPTS", 2)
    engine = engine_of(entry("Saga", "saga", content="x" * 50), max_context=240, budget=budget)
    said = chat("a", "b" * 999, "c" * 150, "d", "saga " * 20, "e", "f", "g", "h")
    history = [Message("s" * 100, "system"), *said]
    replay, raised = engine.replay(history), {}
    for turn, result in enumerate(replay.results, 1):
        try:
            result.prompt(history[: 2 * turn])
        except PromptTooLongError as error:
            raised[turn] = error.limit
    assert {turn: error.limit for turn, error in replay.failures.items()} == raised
    assert list(raised) == ([2, 3] if budget else [2])
    html = replay._repr_html_()
    assert f"{'Turns 2, 3' if budget else 'Turn 2'} would raise PromptTooLongError" in html
    assert "size is given from turn 4 on" in html
    assert html.count("A prompt of") == html.count(">system 100<") == 2


def test_a_replay_with_no_trouble_reports_none():
    assert not ENGINE.replay(CHAT).failures
    assert not re.search(
        "fails|linger_cap|given from|not counted", ENGINE.replay(CHAT)._repr_html_()
    )


def test_a_replay_says_when_the_linger_cap_was_passed_and_what_went():
    entries = [entry(key, key, content=key * 5) for key in ("inn", "oak", "elm")]
    said = chat("inn", "Yes.", "oak", "Yes.", "elm", "Yes.", "So.")
    html = engine_of(*entries, layout="append", linger_cap=40).replay(said)._repr_html_()
    assert "Turn 3 passed it" in html
    assert re.findall("this lore was dropped: (.*?)<", html) == ["inn, oak."]
    assert "passed it" not in engine_of(*entries, layout="append").replay(said)._repr_html_()


def test_the_graph_has_the_triggers_that_recursion_can_follow():
    assert ENGINE.graph().edges == [
        ("world.Inn", "world.Dragon", "dragon"),
        ("world.Dragon", "world.Lair", "lair"),
        ("world.Ferry", "world.Lair", "lair"),
    ]
    assert list(ENGINE.graph("Dragon").titles.values()) == ["Inn", "Dragon", "Lair"]


def test_a_cascade_counts_each_entry_once_even_round_a_loop():
    a, b = entry("A", "a", content="b c"), entry("B", "b", content="a c..")
    graph = engine_of(a, b, entry("C", "c", content=".")).graph()
    assert list(graph.cascades.values()) == [4 + 6 + 2, 4 + 6 + 2, 2]


def test_titles_stay_text_in_mermaid():
    graph = engine_of(entry('"]-->x', "a", content="b"), entry("B", "b")).graph()
    assert 'n0["#34;#93;#45;#45;#62;x"]' in graph.to_mermaid()
    assert 'n0 -->|"b"| n1' in graph.to_mermaid()


def test_every_cut_has_a_record_and_so_on_request_has_every_blocked_entry():
    engine = engine_of(
        entry("Inn", "inn", content="A dragon.", order=3),
        entry("Saga", "inn", content="x" * 45, order=2),
        entry("Dragon", "dragon"),  # The scan ends before recursion reaches it.
        entry("Late", "inn", delay=9),
        budget=50,
    )

    def statuses(**options):
        return {row["title"]: row["status"] for row in engine.replay(["inn"]).records(**options)}

    assert statuses() == {"Inn": "fired", "Saga": "cut", "Dragon": "cut"}
    assert statuses(blocked=True) == statuses() | {"Late": "blocked"}
