"""`scene=` as a function of the application's own state, which a tool may change within a turn."""

import json

import pytest
from langchain.agents import AgentState, create_agent
from langchain.tools import ToolRuntime
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from llama_index.core.workflow import Context

import wi_llamaindex
from apps import TEMPLATE, THREAD
from fakes import LangChainModel, LlamaIndexModel, ToolUser
from helpers import entry
from wi_core import Engine, Lorebook, Scene, Settings
from wi_langchain import WorldInfoMiddleware, WorldInfoPrompt, WorldInfoRetriever, lore_tool

ENTRIES = [
    entry("Open", "door", when="has_key"),
    entry("Shut", "door", when="not has_key"),
    entry("Vault", "vault", when="has_key"),
    entry("Toll", "door", content="{{addvar::tolls::1}}<_Toll_>", cooldown=2),
    *(entry(f"Luck{n}", "door", probability=50) for n in range(12)),
]


def engine(layout="positions"):
    return Engine(Lorebook(entries=ENTRIES), settings=Settings(layout=layout))


def texts(log):
    return ["\n".join(str(message.content) for message in prompt) for prompt in log.prompts]


def luck(text):
    return [n for n in range(12) if f"<_Luck{n}_>" in text]


class Game(AgentState):
    has_key: bool


class GameMaster(LangChainModel):
    """Takes the key, looks the vault up, and then answers."""

    def _generate(self, messages, **options):
        reply, step = AIMessage(self.log.answer(messages)), len(self.log.prompts)
        calls = {1: ("take_key", {}), 2: ("look_up_lore", {"query": "vault"})}
        if step in calls:
            call = {"name": calls[step][0], "args": calls[step][1], "id": str(step)}
            reply = AIMessage("", tool_calls=[call])
        return ChatResult(generations=[ChatGeneration(message=reply)])


@tool
def take_key(runtime: ToolRuntime) -> Command:
    """Takes the key."""
    taken = ToolMessage("Taken.", tool_call_id=runtime.tool_call_id)
    return Command(update={"has_key": True, "messages": [taken]})


@pytest.mark.parametrize("layout", ["positions", "tail", "append"])
@pytest.mark.parametrize("changes_worker", [False, True])
def test_an_agents_lore_follows_its_state_and_the_turn_counts_once(layout, changes_worker):
    model, saver, scans = GameMaster(), InMemorySaver(), []

    def agent():
        def scene(state):
            return Scene(variables={"has_key": state.get("has_key", False)})

        lore = WorldInfoMiddleware(book := engine(layout), scene=scene, on_scan=scans.append)
        options = {"state_schema": Game, "checkpointer": saver, "middleware": [lore]}
        pauses = ["tools"] * changes_worker
        return create_agent(model, [take_key, lore_tool(book)], interrupt_before=pauses, **options)

    agent().invoke({"messages": "The door!"}, THREAD)
    for _ in range(2 * changes_worker):
        agent().invoke(None, THREAD)
    first, second, third = texts(model.log)
    assert ("<_Shut_>" in first, "<_Open_>" in first) == (True, False)
    assert ("<_Shut_>" in second, "<_Open_>" in second) == (False, True)
    assert "<_Vault_>" in third
    assert all("<_Toll_>" in text for text in (first, second, third))
    assert luck(first) == luck(second) == luck(third)
    assert [scan.variables for scan in scans] == [{"tolls": 1}] * 2
    agent().invoke({"messages": "The door again!"}, THREAD)
    assert (scans[-1].state["n"], scans[-1].variables) == (3, {"tolls": 1})
    assert "Toll" not in scans[-1]


@pytest.mark.parametrize("kind", ["WorldInfoFunctionAgent", "WorldInfoReActAgent"])
async def test_a_llamaindex_agents_lore_follows_its_context(kind):
    async def look(ctx: Context) -> str:
        await ctx.store.set("has_key", True)
        return "Taken."

    async def scene(ctx):
        return Scene(variables={"has_key": await ctx.store.get("has_key", default=False)})

    llm, scans = ToolUser(in_words="ReAct" in kind), []
    options = {"engine": engine(), "scene": scene, "on_scan": scans.append}
    agent = getattr(wi_llamaindex, kind)(llm=llm, tools=[look], **options)
    await agent.run("The door!", ctx=(ctx := Context(agent)))
    first, second = texts(llm.log)
    assert ("<_Open_>" in first, "<_Open_>" in second, "<_Shut_>" in second) == (False, True, False)
    assert luck(first) == luck(second)
    assert [scan.variables for scan in scans] == [{"tolls": 1}] * 2
    assert "<_Open_>" in await wi_llamaindex.lore_tool(engine()).async_fn("door", ctx)
    assert "<_" not in json.dumps(await ctx.store.get("world_info_Agent"))


def test_a_prompt_and_a_retriever_show_the_function_their_input():
    def scene(values):
        return Scene(char=values.get("who"), variables={"has_key": "key" in values["bag"]})

    prompt = WorldInfoPrompt(engine(), TEMPLATE, scene=scene)
    given = {"input": "The door", "bag": ["key"], "who": "Mira"}
    assert "<_Open_>" in prompt.invoke(given, THREAD).to_string()
    assert prompt.get_state("chat", char="Mira")
    assert not prompt.get_state("chat")
    assert "Open" in WorldInfoRetriever(engine=engine(), scene=scene).scan(given)
    own = {"scene": Scene(variables={"has_key": False})}
    assert "<_Shut_>" in prompt.invoke(given | own).to_string()


def test_a_function_that_cannot_be_used_is_refused():
    with pytest.raises(TypeError, match="function to give a Scene"):
        WorldInfoPrompt(engine(), TEMPLATE, scene=lambda values: values).invoke("Hi")
    with pytest.raises(TypeError, match="pass scene= to each call"):
        wi_llamaindex.WorldInfoChatEngine(engine(), llm=LlamaIndexModel(), scene=lambda _: Scene())
