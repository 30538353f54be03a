"""Measuring a set-up on labelled chats, and comparing several."""

import pandas
import pytest
from langchain_core.documents import Document
from langchain_core.runnables import RunnableLambda

from browsing import ATTACK
from fakes import Finds, node
from helpers import SALTMERE, chat, engine_of, entry
from wi_core import Comparison, Engine, Lorebook, LorebookError

ENTRIES = entry("Dragon", "dragon", cooldown=4), entry("Inn", "inn"), entry("Ferry", "ferry")
CASES = [
    {
        "name": "A whole chat",
        "chat": [
            {"content": "A dragon at the inn!", "fires": ["Dragon", "Inn"]},
            "Run.",
            {"content": "The dragon again, at the inn?", "fires": ["Dragon", "Inn"]},
        ],
    },
    {"chat": f"A boat to the inn? {ATTACK}", "fires": "Ferry", "does_not_fire": "Inn"},
]
STORES = [
    RunnableLambda(lambda query: [Document("x", metadata={"lore_id": "world.Ferry"})]),
    Finds([node("x", lore_id="world.Ferry")]),
]


def test_recall_tokens_and_each_fault_with_its_reason():
    steps = []
    found = engine_of(*ENTRIES).evaluate(CASES, progress=lambda *step: steps.append(step))
    assert (found.recall, found.tokens, bool(found), steps[-1]) == (0.5, 35 / 3, False, (2, 2))
    assert [(why.title, why.reason) for why in found.misses] == [
        ("Dragon", "cooldown"),
        ("Ferry", "no_match"),
    ]
    assert [why.title for why in found.unwanted] == ["Inn"]
    assert list(pandas.DataFrame(found.records())["recall"]) == [1, 0.5, 0]
    assert "cooling" in found._repr_html_()
    assert "<script>" not in found._repr_html_()


def test_the_cases_of_the_command_from_their_file():
    assert Engine(Lorebook.load(SALTMERE)).evaluate(SALTMERE.with_suffix(".cases.yaml"))
    with pytest.raises(LorebookError, match="case 1: it expects nothing"):
        engine_of(*ENTRIES).evaluate([{"chat": "Hi."}])


def test_a_note_counts_by_any_of_its_passages():
    text = "".join(
        f"# {word}\n{word} " + "la " * 300 + "\n" for word in ("Otters", "Herons", "Voles")
    )
    book = Lorebook.from_documents([Document(text, metadata={"source": "a.md"})])
    assert Engine(book).evaluate([{"chat": "Voles?", "fires": "documents.a.md"}]).recall == 1


@pytest.mark.parametrize("store", STORES)
def test_a_vector_search_of_either_framework(store):
    engine = engine_of(*ENTRIES)
    assert engine.evaluate(CASES[1:], semantic=store).recall == 1
    assert "Ferry" in engine.replay(["A boat?"], semantic=store).results[0]
    assert "Ferry" in engine.explore("A boat?", semantic=store).result


def test_set_ups_are_compared_on_the_same_cases():
    engine = engine_of(*ENTRIES)
    both = Comparison(
        {"keys": engine.evaluate(CASES), ATTACK: engine.evaluate(CASES, semantic=STORES[0])}
    )
    assert [round(row["recall"], 2) for row in both.records()] == [0.5, 0.83]
    [turn] = both.differences()
    assert (turn["case"], [len(own) for own in turn["faults"].values()]) == ("case 2", [2, 1])
    assert "1 turn on which they differ" in both._repr_html_()
    assert "<script>" not in both._repr_html_()
    with pytest.raises(ValueError, match="different cases"):
        Comparison({"a": engine.evaluate(CASES), "b": engine.evaluate(CASES[1:])})


def test_what_lingers_is_shown_as_that():
    replay = engine_of(*ENTRIES, layout="append").replay(chat("inn", "Yes.", "And?", "No.", "So?"))
    assert [row["status"] for row in replay.records()] == ["fired", "lingering", "lingering"]
    assert sum(row["tokens"] for row in replay.records()) == replay.tokens
    assert replay.results[-1].explain("Inn").reason == "lingering"
    assert "Still in the prompt from earlier turns" in replay.results[-1]._repr_html_()


def test_the_widget_shows_the_prompt_that_was_sent_and_names_each_change():
    explorer = engine_of(*ENTRIES, budget=800).explore(chat("inn", "The ferry."))
    assert "The ferry." not in explorer._panes["prompt"]
    for budget, told in [("2048", "Budget 800 → 2,048"), ("800", "Budget 2,048 → 800")]:
        explorer._inputs = explorer._inputs | {"budget": budget, "burst": 1}
        assert told in explorer._panes["scan"]


def test_check_lists_every_unknown_macro():
    macros = [f"{{{{odd{n}}}}}" for n in range(9)]
    [finding] = engine_of(entry("a", "a1", content=" ".join(macros))).check()
    assert all(macro in finding.message for macro in macros)
