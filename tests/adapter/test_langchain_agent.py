from dataclasses import dataclass

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import SummarizationMiddleware, dynamic_prompt
from langchain_core.language_models import FakeListChatModel
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver

from apps import THREAD
from fakes import LangChainModel
from helpers import EVERYWHERE, engine_of, entry
from story import ENGINE, LORE, TURNS, lore_in
from wi_core import Scene
from wi_langchain import WorldInfoMiddleware


@tool
def look() -> str:
    """Looks around."""
    return "A bell and thunder."


def agent_with(*middleware, tool_calls=0, **options):
    model = LangChainModel(tool_calls=tool_calls)
    options = {"checkpointer": InMemorySaver(), **options}
    return create_agent(model, [look], middleware=middleware, **options), model.log


def say(agent, text, **options):
    return agent.invoke({"messages": [("user", text)]}, THREAD, **options)


def test_one_scan_serves_every_model_call_of_a_turn_and_no_lore_is_stored():
    scans = []
    agent, log = agent_with(WorldInfoMiddleware(ENGINE, on_scan=scans.append), tool_calls=2)
    for text, _ in TURNS:
        output = say(agent, text)
    assert len(scans) == 12
    assert [lore_in(str(prompt)) for prompt in log.prompts] == [x for x in LORE for _ in range(3)]
    assert list(output) == ["messages"]
    assert len(output["messages"]) == 12 * 6
    assert lore_in(str(output)) == set()


@pytest.mark.parametrize("summariser_first", [True, False])
@pytest.mark.parametrize("keep", [1, 2, 3])
def test_with_langchains_own_summariser(summariser_first, keep):
    summariser = SummarizationMiddleware(
        FakeListChatModel(responses=["They spoke of a bell and a dragon."]),
        trigger=("messages", 5),
        keep=("messages", keep),
    )
    middleware = [summariser, WorldInfoMiddleware(ENGINE)]
    agent, log = agent_with(*middleware[:: 1 if summariser_first else -1])
    for number, (text, _) in enumerate(TURNS):
        log.reply = f"Reply {number}."
        output = say(agent, text)
    assert len(output["messages"]) < 8
    assert [lore_in(str(prompt)) for prompt in log.prompts] == LORE


@pytest.mark.parametrize("retry", ["resend", "resume"])
def test_a_failed_turn_counts_once(retry):
    agent, log = agent_with(WorldInfoMiddleware(ENGINE))
    for text, lore in TURNS:
        log.failures = 1
        with pytest.raises(ConnectionError):
            say(agent, text)
        say(agent, text) if retry == "resend" else agent.invoke(None, THREAD)
        assert lore_in(log.text) == lore


def test_all_positions():
    middleware = WorldInfoMiddleware(EVERYWHERE, scene=Scene(authors_note="note"))
    agent, log = agent_with(middleware, system_prompt="System {{outlet::o}}")
    say(agent, "one")
    say(agent, "x")
    assert [(message.type, message.content) for message in log.prompts[-1]] == [
        ("system", "before\nSystem outlet\nafter\nem_top\nem_bottom"),
        ("human", "an_top\nnote\nan_bottom"),
        ("human", "one"),
        ("ai", "ok"),
        ("human", "at_depth"),
        ("human", "x"),
    ]


@dataclass
class Context:
    scene: Scene


@pytest.mark.parametrize("context", [Context, dict])
def test_the_scene_differs_per_call(context):
    agent, log = agent_with(WorldInfoMiddleware(engine_of(entry("a", "x", content="{{user}}"))))
    for name in ("Ada", "Bo"):
        say(agent, "x", context=context(scene=Scene(user=name)))
    assert [prompt[0].content for prompt in log.prompts] == ["Ada", "Bo"]


def test_two_in_one_agent_after_a_dynamic_prompt():
    first = WorldInfoMiddleware(engine_of(entry("a", "x", sticky=2)))
    second = WorldInfoMiddleware(engine_of(entry("b", "x", sticky=4)), name="second")
    agent, log = agent_with(dynamic_prompt(lambda request: "Dynamic"), first, second)
    for text in "xyz":
        say(agent, text)
    assert [prompt[0].content for prompt in log.prompts] == [
        *["<_b_>\n<_a_>\nDynamic"] * 2,
        "<_b_>\nDynamic",
    ]


async def test_what_fired_reaches_astream_events():
    agent, _ = agent_with(WorldInfoMiddleware(ENGINE))
    events = agent.astream_events({"messages": [("user", "bell")]}, THREAD)
    [data] = [event["data"] async for event in events if event["name"] == "world_info"]
    assert [item["lore_id"] for item in data["activated"]] == ["world.bell"]
