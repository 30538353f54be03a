"""More of what each release stored. The files in tests/data/v* must never be edited."""

import json

import pytest
from langchain_core.documents import Document
from langchain_core.runnables import RunnableLambda
from langchain_core.stores import InMemoryStore

from apps import TEMPLATE, THREAD
from helpers import ROOT, never_warns
from story import lore_in
from wi_core import Engine, Entry, Lorebook, Scene, Settings
from wi_langchain import WorldInfoPrompt, WorldInfoRetriever, to_documents

DATA = ROOT / "tests" / "data"
STORED = {v: json.loads((DATA / v / "more.json").read_bytes()) for v in ("v1", "v2", "v3")}


def lamp(name):
    lit = Entry(comment="Lamp", keys=[name], content=f"<_{name}_>", sticky=9)
    return Engine(Lorebook(name=name, entries=[lit]))


def store_of(values):
    store = InMemoryStore()
    store.mset([(key, value.encode()) for key, value in values.items()])
    return store


@pytest.mark.parametrize(
    "path", sorted(DATA.glob("v*/extra.*")), ids=lambda p: f"{p.parent.name}{p.suffix}"
)
@never_warns
def test_extra_fields_that_look_like_rules_are_data(path):
    [sword] = Lorebook.load(path)
    assert sword.enabled
    assert sword.extra == {"requires": "level 5", "character": "Mira", "condition": "mint"}


@pytest.mark.parametrize("version", STORED)
def test_each_character_that_shared_a_key_keeps_its_timers(version):
    store = store_of(STORED[version]["one key for two characters"])
    prompt = WorldInfoPrompt(lamp("inn"), TEMPLATE, store=store)
    for char in ("Mira", "Hodd"):
        value = prompt.invoke({"input": "Go on.", "scene": Scene(char=char)}, THREAD)
        assert lore_in(value.to_string()) == {"inn"}
    prompt.forget("chat")
    assert list(store.yield_keys()) == []


def test_two_prompts_that_shared_a_key_in_version_1_each_keep_their_timers():
    store = store_of(STORED["v1"]["one key for two characters"])
    for char in ("Mira", "Hodd"):
        prompt = WorldInfoPrompt(lamp("inn"), TEMPLATE, store=store, scene=Scene(char=char))
        assert lore_in(prompt.invoke("Go on.", THREAD).to_string()) == {"inn"}


def test_prompts_that_version_3_told_apart_by_their_books_go_on_once_they_are_named():
    store = store_of(STORED["v3"]["two prompts with no name"])
    for name in ("mill", "inn"):
        prompt = WorldInfoPrompt(lamp(name), TEMPLATE, store=store, name=name)
        assert lore_in(prompt.invoke("Go on.", THREAD).to_string()) == {name}


def test_a_scene_of_version_3_with_no_tags_clears_none():
    assert Scene.from_dict(STORED["v3"]["scene"]) == Scene(variables={"a": 1})


@pytest.mark.parametrize(
    ("question", "stored_id", "meant"),
    [
        ("What about level 13?", "big-note.Ranger", "big-note.Ranger#Level 13"),
        ("What holds up a sail?", "g.Glossary", "g.Mast"),
    ],
)
def test_a_vector_of_a_whole_note_brings_its_most_fitting_passage(question, stored_id, meant, file):
    terms = "**Keel:** The spine.\n\n**Mast:** It carries the sail.\n\n**Oar:** A blade."
    books = map(Lorebook.load, [file(f"# Glossary\n\n{terms}", "g.md"), DATA / "sources/big-note"])
    engine = Engine(books, settings=Settings(selection="order"))
    hit = Document(STORED["v2"]["vectors"][stored_id], metadata={"lore_id": stored_id})
    found = WorldInfoRetriever(engine=engine, semantic=RunnableLambda(lambda _: [hit]))
    for result in (found.scan(question), engine.scan(question, similar=[stored_id])):
        assert ([each.id for each in result.activated], result.warnings) == ([meant], [])


def test_a_vector_of_a_first_passage_still_brings_that_one():
    engine = Engine(Lorebook.load(DATA / "sources/big-note"), settings=Settings(selection="order"))
    first = RunnableLambda(lambda _: to_documents(engine)[:1])
    found = WorldInfoRetriever(engine=engine, semantic=first).invoke("What about level 13?")
    assert [document.id for document in found] == ["big-note.Ranger"]
