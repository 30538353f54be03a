"""The providers' real clients, against a local server that keeps the providers' rules."""

import json

import anthropic
import openai
import pytest
from langchain.agents import create_agent
from langchain_anthropic import ChatAnthropic
from langchain_anthropic.middleware import AnthropicPromptCachingMiddleware
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.runnables import RunnablePassthrough
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver

import provider
from apps import TEMPLATE, THREAD
from helpers import engine_of, entry
from story import lore_in
from wi_langchain import WorldInfoMiddleware, WorldInfoPrompt

ENTRIES = [
    entry("world", constant=True),
    entry("dragon", "dragon"),
    entry("ferry", "ferry", position="at_depth", depth=1),
    entry("last", "bell", position="at_depth", depth=0, role="assistant"),
    entry("first", "bell", position="at_depth", depth=99, role="assistant"),
]
SAID = ["Hello.", "A dragon!", "A bell.", "Onwards."]


@pytest.fixture
def server():
    with provider.serving() as running:
        yield running


@pytest.fixture(params=["positions", "tail", "append"])
def engine(request):
    return engine_of(*ENTRIES, layout=request.param)


def play(engine, step, **options):
    """`step` calls the model, and gives what its SDK's users add to their history."""
    history, state = [], None
    for text in SAID:
        history.append({"role": "user", "content": text})
        for _ in ("the tool call", "the reply"):
            result = engine.scan(history, state=state)
            history += step(result.compose(history, system="Be a guide.", **options))
            state = result.state


def check_lore(server):
    """The ferry is named only in the replies."""
    sent = [lore_in(json.dumps(request)) for request in server.requests]
    assert len(sent) == 8
    assert sent[0] == sent[1] == {"world"}
    assert sent[2] == sent[3] == {"world", "dragon", "ferry"}
    assert sent[4] >= {"world", "ferry", "first", "last"}


def anthropic_step(server):
    client = anthropic.Anthropic(base_url=server.url, api_key="none", max_retries=0)

    def step(prompt):
        response = client.messages.create(model="any", max_tokens=9, **prompt)
        calls = [block.id for block in response.content if block.type == "tool_use"]
        results = [{"type": "tool_result", "tool_use_id": i, "content": "Fog."} for i in calls]
        reply = {"role": "assistant", "content": response.content}
        return [reply, {"role": "user", "content": results}] if calls else [reply]

    return step


def test_anthropics_client(server, engine):
    play(engine, anthropic_step(server), format="anthropic", alternate=True, cache_mark=True)
    check_lore(server)
    thoughts = json.dumps(server.requests[-1]).count("Hmm.")
    assert thoughts == (7 if engine.settings.layout == "append" else 1)


def test_the_server_refuses_lore_that_does_not_alternate(server):
    with pytest.raises(anthropic.BadRequestError, match="roles do not alternate"):
        play(engine_of(*ENTRIES), anthropic_step(server), format="anthropic")


def test_the_server_refuses_stale_thinking(server, monkeypatch):
    monkeypatch.setattr("wi_core.prompt.requests.is_thinking", lambda block: False)
    with pytest.raises(anthropic.BadRequestError, match="stale thinking"):
        play(engine_of(*ENTRIES), anthropic_step(server), format="anthropic", alternate=True)


@pytest.mark.parametrize("layout", ["positions", "tail", "append"])
@pytest.mark.parametrize("cap", [0, None])
def test_thinking_is_accepted_while_lore_comes_stays_and_goes(server, layout, cap):
    engine = engine_of(entry("dragon", "dragon", sticky=2), layout=layout, linger_cap=cap)
    step, history, state = anthropic_step(server), [], None
    for text in ["a", "b", "dragon", "c", "d", "e", "f"]:
        history.append({"role": "user", "content": text})
        result = engine.scan(history, state=state)
        for _ in range(2):
            history += step(result.compose(history, format="anthropic"))
        state = result.state
    thoughts = [json.dumps(request).count("Hmm.") for request in server.requests[::2]]
    assert thoughts[1] == 2  # Nothing has changed yet.
    assert thoughts[-1] >= 2  # Nor lately.


def test_openais_chat_client(server, engine):
    client = openai.OpenAI(base_url=server.url, api_key="none", max_retries=0)

    def step(prompt):
        message = client.chat.completions.create(model="any", messages=prompt).choices[0].message
        calls = message.tool_calls or ()
        return [
            message,
            *({"role": "tool", "tool_call_id": c.id, "content": "Fog."} for c in calls),
        ]

    play(engine, step, alternate=True)
    check_lore(server)


def test_openais_responses_client(server, engine):
    client = openai.OpenAI(base_url=server.url, api_key="none", max_retries=0)

    def step(prompt):
        items = client.responses.create(model="any", input=prompt).output
        calls = [item.call_id for item in items if item.type == "function_call"]
        return items + [{"type": "function_call_output", "call_id": i, "output": ""} for i in calls]

    play(engine, step, alternate=True)
    check_lore(server)


def look():
    """Looks around."""
    return "Fog."


def play_agent(model, *middleware):
    agent = create_agent(
        model, [look], system_prompt="Hi.", middleware=middleware, checkpointer=InMemorySaver()
    )
    for text in SAID:
        stored = agent.invoke({"messages": [("user", text)]}, THREAD)["messages"]
    assert lore_in(str(stored)) == set()


@pytest.mark.parametrize("blocks", ["v0", "v1"])
def test_langchain_anthropic(server, engine, blocks):
    model = ChatAnthropic(model="any", base_url=server.url, api_key="none", output_version=blocks)
    lore = WorldInfoMiddleware(engine, alternate=True, cache_mark=True)
    play_agent(model, lore, AnthropicPromptCachingMiddleware())
    check_lore(server)


def test_langchain_openai(server, engine):
    model = ChatOpenAI(model="any", base_url=server.url, api_key="none")
    play_agent(model, WorldInfoMiddleware(engine, alternate=True))
    check_lore(server)


def chained(server):
    return ChatOpenAI(
        model="any", base_url=server.url, api_key="none", use_previous_response_id=True
    )


@pytest.mark.parametrize("layout", ["positions", "tail", "append"])
def test_every_layout_reaches_a_model_that_is_sent_only_the_newest_messages(server, layout):
    play_agent(chained(server), WorldInfoMiddleware(engine_of(*ENTRIES, layout=layout)))
    assert "previous_response_id" in server.requests[2]
    assert lore_in(json.dumps(server.requests[2])) == {"dragon", "ferry"}


@pytest.mark.parametrize("shape", ["alone", "after another step", "with fallbacks"])
def test_a_prompt_piped_into_such_a_model_reaches_it_with_its_outlets_too(server, shape):
    engine = engine_of(entry("a", "x"), entry("b", "x", position="outlet", outlet_name="o"))
    template = ChatPromptTemplate([("system", "{{outlet::o}}."), *TEMPLATE.messages[1:]])
    first, model = WorldInfoPrompt(engine, template), chained(server)
    if shape == "after another step":
        first = RunnablePassthrough() | WorldInfoPrompt(engine, template, model=model)
    chain = first | (model.with_fallbacks([model]) if shape == "with fallbacks" else model)
    reply = chain.invoke({"input": "Hello."})
    chain.invoke({"input": "x", "history": [("user", "Hello."), reply]})
    assert "previous_response_id" in server.requests[-1]
    assert lore_in(json.dumps(server.requests[-1])) == {"a", "b"}
