"""What the second release stores. The files in tests/data/v2 must never be edited."""

import base64
import json

import pytest
from langchain.agents import create_agent
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.stores import InMemoryStore
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.memory import InMemoryStore as GraphStore
from llama_index.core.llms import ChatMessage
from llama_index.core.workflow import Context
from typer.testing import CliRunner

from fakes import LangChainModel, ToolUser
from helpers import ROOT, chat
from wi_core import Engine, Lorebook, Settings
from wi_core.cli import app
from wi_langchain import WorldInfoMiddleware, WorldInfoPrompt
from wi_llamaindex import WorldInfoFunctionAgent

DATA = ROOT / "tests" / "data" / "v2"
STORED = json.loads((DATA / "stored.json").read_bytes())
BOOK = Lorebook.load(DATA / "book.json")
ENGINE = Engine(BOOK, settings=Settings(layout="append", keep_variables=True))
EARLIER = [("user", "The well at the docks."), ("assistant", "Yes.")]
CONFIG = {"configurable": {"thread_id": "chat"}}


def assert_it_went_on(result):
    assert (result.variables, result.state["seed"]) == ({"wishes": 1}, 1)
    assert [result.explain(title).reason for title in ("Docks", "Dragon")] == ["sticky"] * 2
    assert [block["n"] for block in result.state["lingering"]["blocks"]] == [1]
    first = result.compose(chat(*(text for _, text in EARLIER), "Go on."))[0]["content"]
    assert "The party is at the docks.\nShe breathes fire." in first.replace("Gulls cry.\n", "")


@pytest.mark.parametrize("suffix", ["yaml", "csv"])
def test_saved_books_open_whole(suffix):
    assert Lorebook.load(DATA / f"book.{suffix}") == BOOK
    assert (BOOK["Tunnel"].when, BOOK["Tunnel"].exact) == (
        'stage >= 3 and "key" in inventory',
        True,
    )
    assert (BOOK["Sum"].literal, BOOK["Well"].hidden_keys) == (True, ("dragon",))


def test_a_books_cases_still_pass():
    arguments = ["test", str(DATA / "book.yaml"), str(DATA / "cases.yaml")]
    assert CliRunner().invoke(app, arguments).exit_code == 0


def test_a_state_keeps_its_variables_its_place_and_what_lingers():
    said = chat(*(text for _, text in EARLIER), "Go on.")
    assert_it_went_on(ENGINE.scan(said, state=STORED["state"]))


def test_stores_are_found_by_name_and_chat():
    named, of_graph, scans = InMemoryStore(), GraphStore(), []
    named.mset([(key, value.encode()) for key, value in STORED["store"].items()])
    for space, key, value in STORED["graph_store"]:
        of_graph.put(tuple(space), key, value)
    template = ChatPromptTemplate([("placeholder", "{history}"), ("human", "{input}")])
    for options in ({"store": named, "name": "Mira"}, {"store": of_graph}):
        prompt = WorldInfoPrompt(ENGINE, template, on_scan=scans.append, **options)
        prompt.invoke({"history": EARLIER, "input": "Go on."}, CONFIG)
        assert_it_went_on(scans.pop())


def test_an_agent_goes_on_from_its_checkpoint():
    saver, scans, (kind, data) = InMemorySaver(), [], STORED["checkpoint"]
    middleware = WorldInfoMiddleware(ENGINE, on_scan=scans.append)
    agent = create_agent(LangChainModel(), middleware=[middleware], checkpointer=saver)
    values = saver.serde.loads_typed((kind, base64.b64decode(data)))
    agent.update_state(CONFIG, values, as_node="model")
    agent.invoke({"messages": [("user", "Go on.")]}, CONFIG)
    assert_it_went_on(scans[-1])


async def test_a_llamaindex_agent_goes_on_from_its_context():
    scans = []
    agent = WorldInfoFunctionAgent(engine=ENGINE, llm=ToolUser(), on_scan=scans.append)
    context = Context(agent)
    for key, value in STORED["context"].items():
        await context.store.set(key, value)
    history = [ChatMessage(role=role, content=text) for role, text in EARLIER]
    await agent.run("Go on.", chat_history=history, ctx=context)
    assert_it_went_on(scans[-1])
