"""The two promises of docs/contributing.md. The files in tests/data/v1 must never be edited."""

import inspect
import json

import pytest
from langchain.agents import create_agent
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.stores import InMemoryStore
from langgraph.checkpoint.memory import InMemorySaver

import public_api
from fakes import LangChainModel
from helpers import ROOT, chat
from wi_core import Engine, Lorebook, Settings
from wi_langchain import WorldInfoMiddleware, WorldInfoPrompt, to_documents

DATA = ROOT / "tests" / "data"
STORED = json.loads((DATA / "v1" / "stored.json").read_bytes())
BOOK = Lorebook.load(DATA / "v1" / "book.json")
ENGINE = Engine(BOOK)


EXPORTED = {
    "wi_core": """Activation AuthorsNote CharacterFilter DepthLore Diff Edge Engine Entry
    Explanation Finding Graph Lorebook LorebookError Message Note Position Prompt Reason Replay
    Character Comparison Evaluation Fact Journal PromptTooLongError
    Report Role ScanResult Scene SearchHit SelectiveLogic Settings save_page""",
    "wi_core.adapter": """OUTLET Call Lookup MessageFormat Options Placement PromptOptions
    Recent Record Scanned Turn embeddable Model model_of
    InState Keeper KeepsJournals Pages
    Host Parts Steps UnderWay Wait arun calling retrieved run unwrapped""",
    "wi_langchain": "WorldInfoMiddleware WorldInfoPrompt WorldInfoRetriever lore_tool to_documents",
    "wi_llamaindex": """WorldInfoChatEngine WorldInfoFunctionAgent WorldInfoPostprocessor
    WorldInfoReActAgent WorldInfoRetriever WorldInfoScanEvent lore_tool to_nodes""",
}


def test_the_exported_names():
    names = {f"{package}.{name}" for package, own in EXPORTED.items() for name in own.split()}
    assert set(public_api.EXPORTS) == names


@pytest.mark.parametrize("name", public_api.EXPORTS)
def test_every_export_and_method_has_a_docstring(name):
    value = public_api.EXPORTS[name]
    if name.endswith(".Steps"):  # An alias of a type cannot have one.
        return
    assert value.__doc__
    assert not value.__doc__.startswith(f"{name.rpartition('.')[2]}(")  # as a dataclass makes up
    if inspect.isclass(value):
        assert [name for name, member in public_api.own_members(value) if not member.__doc__] == []


def test_books_saved_by_version_1_open_whole():
    assert Lorebook.load(DATA / "v1" / "book.yaml") == BOOK
    assert (BOOK.name, len(BOOK), BOOK.notes) == ("saltmere", 45, ())
    assert (BOOK["saltmere.Dragon"].sticky, BOOK["Festival"].decorators[0]) == (2, "@@depth 2")


def test_a_state_of_version_1_keeps_its_timers_its_seed_and_its_place_in_a_trimmed_chat():
    window = chat("A dragon in the sky!", "Run.", "I run.", "Faster.", "I hide.")
    result = ENGINE.scan(window, state=STORED["state"], message_count="auto")
    assert (result.state["n"], result.state["seed"]) == (7, STORED["state"]["seed"])
    assert result.explain("Dragon").reason == "cooldown"
    started = {entry_id: timer["activated"] for entry_id, timer in result.state["timers"].items()}
    assert started == {"saltmere.Dragon": 3, "saltmere.Snow": 3}


def test_a_state_of_version_1_keeps_its_timers_in_the_sillytavern_dialect():
    engine = Engine(BOOK, settings=Settings(dialect="sillytavern"))
    result = engine.scan("A dragon!", state=STORED["sillytavern"])
    assert "cooling down through message 6" in result.explain("Dragon").detail


def test_a_store_of_version_1_is_found_by_its_chat_id():
    store = InMemoryStore()
    store.mset([(key, value.encode()) for key, value in STORED["store"].items()])
    prompt = WorldInfoPrompt(ENGINE, ChatPromptTemplate([("human", "{input}")]), store=store)
    text = prompt.invoke({"input": "Go on."}, {"configurable": {"thread_id": "chat"}}).to_string()
    assert BOOK["Dragon"].content in text


def test_an_agent_resumes_a_turn_that_version_1_began():
    model, config = LangChainModel(), {"configurable": {"thread_id": "chat"}}
    middleware = WorldInfoMiddleware(ENGINE)
    agent = create_agent(model, middleware=[middleware], checkpointer=InMemorySaver())
    values = {"messages": [("user", "Hello.")], **STORED["checkpoint"]}
    agent.update_state(config, values, as_node="world_info.before_agent")
    agent.invoke(None, config)
    assert "starsteel" in model.log.text
    assert "Be brief." in model.log.text


def test_vectors_stored_by_version_1_keep_their_ids():
    ids = {document.metadata["lore_id"]: document.id for document in to_documents(ENGINE)}
    assert STORED["vector_ids"].items() < ids.items()
