import copy
import json
import pickle
import warnings

import pytest
from llama_index.core.agent.workflow import AgentWorkflow, FunctionAgent
from llama_index.core.llms import ChatMessage
from llama_index.core.memory import ChatMemoryBuffer, Memory
from llama_index.core.retrievers import QueryFusionRetriever
from llama_index.core.workflow import Context
from pydantic import BaseModel

from fakes import Finds, LlamaIndexModel, ToolUser, node
from helpers import SALTMERE, engine_of, entry
from story import ENGINE, LORE, TURNS, lore_in
from wi_core import Engine, Lorebook, Scene, Settings
from wi_llamaindex import (
    WorldInfoFunctionAgent,
    WorldInfoReActAgent,
    WorldInfoRetriever,
    lore_tool,
)

AGENTS = [WorldInfoFunctionAgent, WorldInfoReActAgent]


def look():
    """Looks around."""
    return "A bell and thunder."


def agent_of(kind, engine=ENGINE, call="look", **options):
    llm = ToolUser(call=call, in_words=kind is WorldInfoReActAgent)
    return kind(engine=engine, llm=llm, tools=[look], system_prompt="Be a guide.", **options)


@pytest.mark.parametrize("streaming", [True, False])
@pytest.mark.parametrize("kind", AGENTS)
async def test_one_scan_a_turn_lore_in_every_call_and_none_in_the_memory(kind, streaming):
    scans, memory = [], Memory.from_defaults()
    agent = agent_of(kind, on_scan=scans.append, streaming=streaming)
    ctx = Context(agent)
    for text, _ in TURNS:
        await agent.run(text, ctx=ctx, memory=memory)
    assert len(scans) == len(TURNS)
    assert [lore_in(str(p)) for p in agent.llm.log.prompts] == [x for x in LORE for _ in range(2)]
    assert all(str(p).count("Be a guide.") <= 1 for p in agent.llm.log.prompts)
    assert lore_in(str(await memory.aget_all())) == set()


@pytest.mark.parametrize("kind", AGENTS)
async def test_timers_travel_in_the_context_and_so_do_a_calls_options(kind):
    engine = engine_of(entry("a", "x", sticky=2, content="<_a_>{{user}}"), layout="append")
    agent = agent_of(kind, engine)
    await agent.run("x", ctx=(ctx := Context(agent)))
    ctx = Context.from_dict(agent, json.loads(json.dumps(ctx.to_dict())))
    await ctx.store.set("world_info_options", {"scene": {"user": "Ada"}})
    await agent.run("y", ctx=ctx)
    assert "<_a_>Ada" in agent.llm.log.text


@pytest.mark.parametrize("kind", AGENTS)
async def test_after_a_hand_off_from_a_plain_agent(kind):
    scans, door = [], FunctionAgent(name="door", description="d", llm=ToolUser(call="handoff"))
    guide = agent_of(kind, name="guide", description="g", on_scan=scans.append)
    workflow = AgentWorkflow([door, guide], root_agent="door")
    ctx = Context(workflow)
    for text in ("dragon", "nothing"):
        await workflow.run(text, ctx=ctx)
    assert [result.state["n"] for result in scans] == [1, 3]
    assert all("dragon" in lore_in(str(prompt)) for prompt in guide.llm.log.prompts)
    assert lore_in(door.llm.log.text) == set()


@pytest.mark.parametrize("twin", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
@pytest.mark.parametrize("kind", AGENTS)
async def test_agents_and_the_retriever_are_copied(kind, twin):
    agent = twin(kind(engine=ENGINE, llm=ToolUser(call=None, in_words=kind is WorldInfoReActAgent)))
    await agent.run("dragon")
    assert "dragon" in lore_in(agent.llm.log.text)
    memory = Memory.from_defaults(chat_history=[ChatMessage("dragon")])
    assert await twin(WorldInfoRetriever(ENGINE, memory=memory)).aretrieve("Go on.")


@pytest.mark.parametrize("selection", ["order", "relevance"])
@pytest.mark.parametrize("mode", ["simple", "reciprocal_rerank", "relative_score"])
async def test_fusion_keeps_what_was_asked_about(mode, selection):
    lore = WorldInfoRetriever(
        Engine(Lorebook.load(SALTMERE), settings=Settings(selection=selection, seed=1))
    )
    pages = Finds([node("A page.", 0.6), node("Another.", 0.5)])
    options = {
        "llm": LlamaIndexModel(),
        "num_queries": 1,
        "similarity_top_k": 2,
        "use_async": False,
    }
    fusion = QueryFusionRetriever([lore, pages], mode=mode, **options)
    assert "Hodd" in [found.metadata.get("title") for found in fusion.retrieve("Who is Hodd?")]
    assert lore.retrieve("Who is Hodd?") == await lore.aretrieve("Who is Hodd?")


async def test_the_tool_keeps_secrets_and_bounds_its_answer():
    secret = entry("secret", "gold", character_filter={"names": ["Mira"]})
    engine = engine_of(secret, entry("long", "saga", content="la " * 999))
    mira, hodd = (lore_tool(engine, scene=Scene(char=n), max_tokens=50) for n in ("Mira", "Hodd"))
    assert mira.call("gold").content == (await mira.acall(query="gold")).content == "<_secret_>"
    assert "Nothing is known" in hodd.call("gold").content
    assert 40 < len(hodd.call("saga").content) <= 50


class Seen(BaseModel):
    thing: str


@pytest.mark.parametrize("in_workflow", [False, True])
@pytest.mark.parametrize("kind", [WorldInfoFunctionAgent, WorldInfoReActAgent])
@pytest.mark.parametrize("closing", ["early stopping", "output_cls"])
async def test_a_closing_call_gets_the_lore(closing, kind, in_workflow):
    llm, is_early = ToolUser(in_words=kind is WorldInfoReActAgent), closing == "early stopping"
    if is_early and "early_stopping_method" not in FunctionAgent.model_fields:
        pytest.skip("this version of LlamaIndex has no early stopping")
    options = {} if is_early else {"output_cls": Seen}
    engine, memory = engine_of(entry("a", "x")), ChatMemoryBuffer(token_limit=9999)
    agent = kind(engine=engine, llm=llm, tools=[look], system_prompt="Guide.", **options)
    stop = {"max_iterations": 1, "early_stopping_method": "generate"} if is_early else {}
    runner = AgentWorkflow([agent], **options) if in_workflow else agent
    with warnings.catch_warnings(action="ignore"):  # This model cannot fill in a schema.
        await runner.run("x", memory=memory, **stop)
    assert ("iterations" if is_early else "<current_conversation>") in llm.log.text
    assert (lore_in(llm.log.text), agent.system_prompt) == ({"a"}, "Guide.")
    said = memory.get_all()
    assert (lore_in(str(said)), said[-1].role) == (set(), "assistant")
    assert not is_early or len(said) == 2
