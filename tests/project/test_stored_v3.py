"""What format version 3 stores. Once it is released, tests/data/v3 must never be edited."""

import json

from langchain.agents import create_agent
from langchain_core.stores import InMemoryStore
from langgraph.checkpoint.memory import InMemorySaver
from llama_index.core.llms import ChatMessage
from llama_index.core.workflow import Context

from apps import TEMPLATE, THREAD
from fakes import LangChainModel, ToolUser
from helpers import ROOT, chat
from test_stored_v2 import BOOK, EARLIER, assert_it_went_on
from wi_core import Engine, Entry, Scene, Settings
from wi_langchain import WorldInfoMiddleware, WorldInfoPrompt
from wi_llamaindex import WorldInfoFunctionAgent

STORED = json.loads((ROOT / "tests" / "data" / "v3" / "stored.json").read_bytes())
GULLS = Entry(comment="Gulls", keys=["well"], content="Gulls cry.")
ENGINE = Engine(BOOK.add(GULLS), settings=Settings(layout="append"))


async def test_a_state_a_store_a_checkpoint_and_a_context_go_on():
    scans = [ENGINE.scan(chat(*(text for _, text in EARLIER), "Go on."), state=STORED["state"])]
    options = {"on_scan": scans.append}

    (store := InMemoryStore()).mset([(key, text.encode()) for key, text in STORED["store"].items()])
    prompt = WorldInfoPrompt(ENGINE, TEMPLATE, store=store, scene=Scene(char="Mira"), **options)
    config = {"configurable": {"thread_id": "chat", "user_id": "ada"}}
    prompt.invoke({"history": EARLIER, "input": "Go on."}, config)

    lore = WorldInfoMiddleware(ENGINE, **options)
    agent = create_agent(LangChainModel(), middleware=[lore], checkpointer=InMemorySaver())
    agent.update_state(THREAD, {"messages": EARLIER, **STORED["checkpoint"]}, as_node="model")
    agent.invoke({"messages": [("user", "Go on.")]}, THREAD)

    agent = WorldInfoFunctionAgent(engine=ENGINE, llm=ToolUser(call=None), **options)
    await (ctx := Context(agent)).store.set(
        "world_info_Agent", STORED["context"]["world_info_Agent"]
    )
    await agent.run("Go on.", [ChatMessage(text, role=role) for role, text in EARLIER], ctx=ctx)

    assert len(scans) == 4
    for result in scans:
        assert_it_went_on(result)
        assert [kept.id for kept in result.lingering] == ["harbour.Gulls"]
