"""What version 1 of a journal stores. Once it is released, the sample must never be edited."""

import json

from langchain.agents import create_agent
from langchain_core.stores import InMemoryByteStore
from langgraph.checkpoint.memory import InMemorySaver

from apps import TEMPLATE, THREAD
from fakes import LangChainModel, LlamaIndexModel
from helpers import ROOT
from learners import Learner
from wi_core import Engine, Journal
from wi_langchain import WorldInfoMiddleware, WorldInfoPrompt
from wi_llamaindex import WorldInfoChatEngine

STORED = json.loads((ROOT / "tests" / "data" / "journal-1.json").read_bytes())


def test_a_journal_opens_from_a_dict_a_store_a_checkpoint_and_a_state():
    journal = Journal.from_dict(STORED["journal"])
    assert [(fact.text, fact.messages) for fact in journal.facts] == [
        ("The door is open.", (1, 10)),
        ("The gate is shut.", None),
    ]
    engine, store = Engine([]), InMemoryByteStore()
    store.mset([(key, text.encode()) for key, text in STORED["store"].items()])
    prompt = WorldInfoPrompt(engine, TEMPLATE, store=store, learn=Learner())
    assert prompt.get_journal("chat") == journal

    lore = WorldInfoMiddleware(engine, learn=Learner())
    agent = create_agent(LangChainModel(), middleware=[lore], checkpointer=InMemorySaver())
    agent.update_state(THREAD, STORED["checkpoint"], "world_info.before_agent")
    assert lore.get_journal(agent, THREAD) == journal

    chat = WorldInfoChatEngine(
        engine, llm=LlamaIndexModel(), learn=Learner(), state=STORED["state"]
    )
    assert chat.get_journal() == journal
