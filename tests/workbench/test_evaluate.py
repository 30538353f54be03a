"""Measuring a set-up on labelled chats, and comparing several."""

import dataclasses
import json
import re

import pandas
import pytest
from langchain_core.documents import Document
from langchain_core.runnables import RunnableLambda

from browsing import ATTACK
from fakes import Finds, node
from helpers import SALTMERE, chat, engine_of, entry, fired
from wi_core import Comparison, Engine, Lorebook, LorebookError, Scene, Settings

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
    assert (found.recall, found.tokens, bool(found), steps[-1]) == (0.5, 35 / 3, False, (3, 3))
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


def test_progress_counts_the_turns_of_one_long_chat():
    steps, case = [], {"chat": ["An inn?", "Yes."] * 3 + ["Where?"], "fires": "Inn"}
    engine_of(*ENTRIES).evaluate([case], progress=lambda *step: steps.append(step))
    assert steps == [(1, 4), (2, 4), (3, 4), (4, 4)]


@pytest.mark.parametrize(("layout", "lingers"), [("append", True), ("tail", False)])
def test_lore_that_lingers_counts_as_in_the_prompt(layout, lingers):
    engine, said = engine_of(*ENTRIES[1:], layout=layout), ["A ferry?", "Yes.", "How much?"]
    assert engine.evaluate([{"chat": said, "fires": "Ferry"}]).recall == lingers
    unwanted = engine.evaluate([{"chat": said, "does_not_fire": "Ferry"}]).unwanted
    assert [why.reason for why in unwanted] == ["lingering"] * lingers


def test_a_variable_keeps_its_type(file):
    engine = engine_of(entry("Zip", "x", when='zip == "1234"'))
    cases = [{"chat": "x", "scene": {"variables": {"zip": "1234"}}, "fires": "Zip"}]
    as_yaml = '- {chat: x, scene: {variables: {zip: "1234"}}, fires: Zip}'
    for given in (cases, file(json.dumps(cases), "cases.json"), file(as_yaml, "cases.yaml")):
        assert engine.evaluate(given).recall == 1


def test_only_the_user_and_the_assistant_count_on_the_clock():
    engine = engine_of(entry("Late", "x", delay=2))
    system = {"role": "system", "content": "Be kind."}
    [row] = engine.evaluate([{"chat": [system, "x"], "fires": "Late"}]).records()
    assert (row["message"], row["said"], row["recall"]) == (1, "x", 0)
    assert "Late" not in engine.scan([system, "x"])
    with pytest.raises(LorebookError, match="before the user or the assistant has spoken"):
        engine.evaluate([{"chat": [system | {"fires": "Late"}, "x"]}])


def test_a_case_may_have_tuples_sets_and_a_scene():
    engine = engine_of(*ENTRIES, entry("Both", "inn", when="a == 1 and b == 2"))
    case = {
        "chat": ("Hi.", "Yes?", "An inn?"),
        "fires": ("Inn", "Both"),
        "does_not_fire": {"Ferry"},
    }
    case["scene"] = Scene(variables={"b": 2})
    assert engine.evaluate([case], scene=Scene(variables={"a": 1}))
    assert engine.evaluate([case]).recall == 0.5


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


@pytest.mark.parametrize(("cutoff", "titles"), [(0.2, ["Ferry", "Inn"]), (0.35, ["Ferry"])])
def test_a_cutoff_drops_weak_hits(cutoff, titles):
    store = Finds([node("x", 0.35, lore_id="world.Ferry"), node("y", 0.3, lore_id="world.Inn")])
    engine, search = engine_of(*ENTRIES), {"semantic": store, "similarity_cutoff": cutoff}
    assert fired(engine.replay(["A boat?"], **search).results[0]) == titles
    assert fired(engine.explore("A boat?", **search).result) == titles
    found = engine.evaluate([{"chat": "A boat?", "fires": ["Ferry", "Inn"]}], **search)
    assert found.recall == len(titles) / 2
    with pytest.raises(ValueError, match="score_threshold"):
        engine.replay(["A boat?"], semantic=STORES[0], similarity_cutoff=cutoff)


@pytest.mark.parametrize(
    "other",
    [{"fires": "Ferry"}, {"does_not_fire": "Dragon"}, {"chat": ["Ho.", "An inn?"]}],
    ids=str,
)
def test_other_labels_or_earlier_messages_make_other_cases(other):
    engine, case = engine_of(*ENTRIES), {"chat": ["Hi.", "An inn?"], "fires": "Inn"}
    with pytest.raises(ValueError, match="different cases"):
        Comparison({"a": engine.evaluate([case]), "b": engine.evaluate([case | other])})


def test_versions_of_a_book_differ_only_where_they_do():
    books = [Lorebook(name=name, entries=ENTRIES) for name in ("v1", "v2")]
    books.append(Lorebook(name="v3", entries=ENTRIES).edit("Dragon", cooldown=0))
    found = [Engine(book).evaluate(CASES) for book in books]
    assert Comparison(dict(enumerate(found[:2]))).differences() == []
    assert [turn["message"] for turn in Comparison(dict(enumerate(found))).differences()] == [3]


def test_set_ups_may_be_named_by_numbers_and_none_hides_another_in_the_plot():
    found = {budget: engine_of(*ENTRIES, budget=budget).evaluate(CASES) for budget in (1, 500, 900)}
    html = Comparison(found)._repr_html_()
    assert "900: 1 wrong</code>" in html
    assert re.findall(r'nowrap">([\d, ]+)</b>', html) == ["1", "2, 3"]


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


@pytest.fixture
def notes(tmp_path):
    sections = {"Otters": "They swim.", "Herons": "They wade.", "Voles": "They burrow and wade."}
    (tmp_path / "animals").mkdir()
    text = "".join(f"## {name}\n{fact} {'la ' * 300}\n" for name, fact in sections.items())
    (tmp_path / "animals" / "river.md").write_text(text)
    (tmp_path / "C#.md").write_text("It is a language.")
    return Lorebook.load(tmp_path, name="wiki")


@pytest.mark.parametrize(
    ("settings", "reason"), [({"budget": 150}, "budget"), ({"score_floor": 9}, "below_floor")]
)
def test_a_split_note_is_explained_by_the_passage_that_came_nearest(notes, settings, reason):
    engine = Engine(notes, settings=Settings(**settings))
    [why] = engine.evaluate([{"chat": "Which burrow and wade?", "fires": "river"}]).misses
    assert (why.reason, why.origin) == (reason, "animals/river.md, passage 3 of 3")
    [why] = engine.evaluate([{"chat": "Hello.", "fires": "river"}]).misses
    assert (why.reason, why.title) == ("no_match", "river")


@pytest.mark.parametrize(
    ("label", "recall"),
    [
        *((path, 1) for path in ("animals/river.md", "animals/river", "#animals/river")),
        ("animals/river.md#Voles", 1),
        ("animals/river.md#Otters", 0),
        ("C#.md", 0),
    ],
)
def test_a_note_is_named_by_its_path_as_it_is_shown(notes, label, recall):
    assert Engine(notes).evaluate([{"chat": "Which burrow?", "fires": label}]).recall == recall


def test_a_path_that_names_no_one_note_is_an_error(notes):
    def evaluate(label, *books):
        Engine([notes, *books]).evaluate([{"chat": "Hi.", "fires": label}])

    with pytest.raises(LorebookError, match=r"did you mean 'animals/river\.md'"):
        evaluate("animal/river.md")
    with pytest.raises(LorebookError, match=r"several books have .* 'wiki\.animals/river'"):
        evaluate("animals/river.md", dataclasses.replace(notes, name="copy"))


def test_a_chats_own_books_are_evaluated_too(notes):
    cases = [{"chat": "An inn? Which burrow?", "fires": ["Inn", "animals/river.md", "Ferry"]}]
    found = engine_of(*ENTRIES, budget=2000).evaluate(cases, books=notes)
    assert [why.title for why in found.misses] == ["Ferry"]
    assert "wiki (4 entries)" in found._repr_html_()


def test_cases_that_want_nothing_have_no_recall():
    found = engine_of(*ENTRIES).evaluate([{"chat": "An inn?", "does_not_fire": "Inn"}])
    both = Comparison({"a": found, "b": found})
    assert (found.recall, both.records()[0]["recall"]) == (None, None)
    for shown in (repr(found), found._repr_html_(), both._repr_html_()):
        assert not re.search(r"1\.00|None", shown)


def test_a_comparison_shows_a_fault_that_all_share_and_says_in_words_which_is_right():
    cases = [
        {"chat": "A wyrm at the inn?", "fires": "Dragon", "does_not_fire": "Inn"},
        {"chat": "A boat?", "fires": "Ferry"},
    ]
    engine = engine_of(*ENTRIES)
    found = {"keys": engine.evaluate(cases), "both": engine.evaluate(cases, semantic=STORES[0])}
    differing, shared = Comparison(found)._repr_html_().split("a fault that every set-up has")
    assert "✕ keys: 1 wrong" in differing
    assert "✓ both" in differing
    assert set(re.findall(r">(missed|unwanted)<.*?<b>(\w+)", shared)) == {
        ("missed", "Dragon"),
        ("unwanted", "Inn"),
    }
    assert "47,158,95" not in shared  # green


def test_a_comparison_says_what_the_set_ups_differ_in():
    engine = engine_of(*ENTRIES)
    found = [
        engine.evaluate(CASES),
        engine.evaluate(CASES, semantic=STORES[1], similarity_cutoff=0.3),
        engine_of(*ENTRIES, recursive=False).evaluate(CASES, scene=Scene(variables={"won": True})),
    ]
    html = Comparison(dict(enumerate(found)))._repr_html_()
    assert re.findall(r"<small>([^<]*)</small></td>", html) == [
        "recursive on · no vector search",
        "recursive on · vector search by Finds, cutoff 0.3",
        "recursive off · no vector search · won is true",
    ]
