"""With no option but the layout, each real client sends its provider's marks and is accepted."""

import asyncio
import json
from functools import partial

import boto3
import openai
import pytest
from langchain.agents.middleware import wrap_model_call
from langchain_anthropic import ChatAnthropic
from langchain_anthropic.middleware import AnthropicPromptCachingMiddleware
from langchain_aws import ChatBedrockConverse
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.runnables import ConfigurableField, RunnablePassthrough
from langchain_openai import ChatOpenAI
from llama_index.core.base.llms.types import ChatMessage
from llama_index.core.memory import ChatMemoryBuffer
from llama_index.core.workflow import Context
from llama_index.llms.anthropic import Anthropic
from llama_index.llms.bedrock_converse import BedrockConverse
from llama_index.llms.openai import OpenAI, OpenAIResponses

import caching
from apps import TEMPLATE
from fakes import LangChainModel, LlamaIndexModel
from helpers import engine_of, entry, needs_shared
from test_providers import (  # noqa: F401
    ENTRIES,
    SAID,
    anthropic_step,
    check_lore,
    engine,
    look,
    play,
    play_agent,
    server,
)
from wi_core import Lorebook
from wi_core.workbench.replay.bills import bill
from wi_langchain import WorldInfoMiddleware, WorldInfoPrompt
from wi_llamaindex import WorldInfoChatEngine, WorldInfoFunctionAgent, WorldInfoReActAgent

CLAUDE, AT_BEDROCK = "claude-sonnet-4-5", "us.anthropic.claude-sonnet-4-5-20250929-v1:0"
AWS = {"region_name": "us-east-1", "aws_access_key_id": "none", "aws_secret_access_key": "none"}
ANTHROPIC, BEDROCK, OPENAI = "cache_control", "cachePoint", "prompt_cache_breakpoint"


def check_marks(server, engine, mark):
    """The first turn is not checked, since nothing may stand ahead of its lore."""
    marked = [mark in json.dumps(request) for request in server.requests[2:]]
    assert marked == [engine.settings.layout != "positions"] * len(marked)
    assert marked


def bedrock(server):
    return boto3.client("bedrock-runtime", endpoint_url=server.url, **AWS)


def langchain_models(server):
    local = {"base_url": server.url, "api_key": "none", "max_retries": 0}
    return {
        "anthropic": lambda: (ChatAnthropic(model=CLAUDE, **local), ANTHROPIC),
        "anthropic v1": lambda: (
            ChatAnthropic(model=CLAUDE, output_version="v1", **local),
            ANTHROPIC,
        ),
        "openai": lambda: (ChatOpenAI(model="gpt-5.6", use_responses_api=False, **local), OPENAI),
        "responses": lambda: (ChatOpenAI(model="gpt-5.6", use_responses_api=True, **local), OPENAI),
        "bedrock": lambda: (
            ChatBedrockConverse(model=AT_BEDROCK, endpoint_url=server.url, **AWS),
            BEDROCK,
        ),
    }


@pytest.mark.parametrize("client", langchain_models(type("Unused", (), {"url": ""})))
def test_the_middleware_and_a_piped_prompt(server, engine, client):
    model, mark = langchain_models(server)[client]()
    play_agent(model, WorldInfoMiddleware(engine, alternate=True))
    check_lore(server)
    check_marks(server, engine, mark)
    prompt = partial(WorldInfoPrompt, engine, TEMPLATE, alternate=True)
    for first in (prompt(), RunnablePassthrough() | prompt(model=model)):
        chain = first | model.bind_tools([look])
        chain.invoke({"history": [("user", "Hello."), ("ai", "Hi.")], "input": "A dragon!"})
        check_marks(server, engine, mark)
    assert server.requests[-1] == server.requests[-2]


@pytest.mark.parametrize("client", ["anthropic", "bedrock", "openai", "responses"])
def test_llamaindexs_agent_and_chat_engine(server, engine, client, monkeypatch):
    # LlamaIndex's class lags behind Anthropic's SDK: it calls a union, and sends a temperature.
    monkeypatch.setattr(Anthropic, "_model_kwargs", {"model": CLAUDE, "max_tokens": 9})
    monkeypatch.setattr("llama_index.llms.anthropic.utils.MessageParam", dict)
    llm, mark = {
        "anthropic": lambda: (Anthropic(CLAUDE, base_url=server.url, api_key="none"), ANTHROPIC),
        "bedrock": lambda: (
            BedrockConverse(AT_BEDROCK, endpoint_url=server.url, max_retries=1, **AWS),
            BEDROCK,
        ),
        "openai": lambda: (OpenAI("gpt-5", api_base=server.url, api_key="none"), None),
        "responses": lambda: (OpenAIResponses("gpt-5", api_base=server.url, api_key="none"), None),
    }[client]()
    options = {
        "llm": llm,
        "alternate": True,
        "system_prompt": "Hi.",
        "cache_mark": not mark or "auto",
    }

    async def talk():
        agent = WorldInfoFunctionAgent(engine=engine, tools=[look], streaming=False, **options)
        context, memory = Context(agent), ChatMemoryBuffer.from_defaults(token_limit=9999)
        for text in SAID:
            await agent.run(text, ctx=context, memory=memory)

    asyncio.run(talk())
    check_lore(server)
    history = [ChatMessage("Hello."), ChatMessage("Hi.", role="assistant")]
    WorldInfoChatEngine(engine, **options).chat("A dragon!", history)
    if mark:
        check_marks(server, engine, mark)


def test_anthropics_client_and_the_steps_of_a_tool_loop(server, engine):
    play(engine, anthropic_step(server), format="anthropic", alternate=True)
    check_marks(server, engine, ANTHROPIC)
    assert (ANTHROPIC in server.requests[3]["messages"][-1]["content"][-1]) == (
        engine.settings.layout != "positions"
    )


def test_bedrocks_client(server, engine):
    client, history, state = bedrock(server), [], None
    for text in SAID:
        history.append({"role": "user", "content": [{"text": text}]})
        state = (result := engine.scan(history, state=state)).state
        for _ in range(2):
            prompt = result.compose(
                history, system="Hi.", format="anthropic", alternate=True, cache_mark="bedrock"
            )
            history.append(
                reply := client.converse(modelId=AT_BEDROCK, **prompt)["output"]["message"]
            )
            if call := reply["content"][-1].get("toolUse"):
                answer = {"toolUseId": call["toolUseId"], "content": [{"text": "Fog."}]}
                history.append({"role": "user", "content": [{"toolResult": answer}]})
    check_lore(server)
    check_marks(server, engine, BEDROCK)


@pytest.mark.parametrize("api", ["openai", "openai-responses"])
def test_openais_clients(server, engine, api):
    client = openai.OpenAI(base_url=server.url, api_key="none", max_retries=0)

    def chat(prompt):
        message = (
            client.chat.completions.create(model="gpt-5.6", messages=prompt).choices[0].message
        )
        calls = message.tool_calls or ()
        return [
            message,
            *({"role": "tool", "tool_call_id": c.id, "content": "Fog."} for c in calls),
        ]

    def respond(prompt):
        items = client.responses.create(model="gpt-5.6", input=prompt).output
        calls = [item.call_id for item in items if item.type == "function_call"]
        return items + [{"type": "function_call_output", "call_id": i, "output": ""} for i in calls]

    play(engine, chat if api == "openai" else respond, alternate=True, cache_mark=api)
    check_lore(server)
    check_marks(server, engine, OPENAI)


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("ttl", ["5m", "1h"])
def test_beside_anthropics_own_middleware(server, engine, ttl, order):
    both = [WorldInfoMiddleware(engine, alternate=True), AnthropicPromptCachingMiddleware(ttl=ttl)]
    play_agent(langchain_models(server)["anthropic"]()[0], *both[::order])
    check_lore(server)
    assert (ANTHROPIC in json.dumps(server.requests[2]["messages"])) == (
        engine.settings.layout == "tail"
    )


def test_the_marks_follow_a_model_that_a_later_middleware_chooses(server):
    first, second = (langchain_models(server)[name]()[0] for name in ("anthropic", "openai"))
    switch = wrap_model_call(lambda request, handler: handler(request.override(model=second)))
    engine = engine_of(*ENTRIES, layout="tail")
    play_agent(first, WorldInfoMiddleware(engine), switch)
    check_marks(server, engine, OPENAI)


def test_a_model_that_we_do_not_know_or_that_is_too_old_gets_no_mark(server):
    engine, model = engine_of(*ENTRIES, layout="append"), LangChainModel()
    (WorldInfoPrompt(engine, TEMPLATE) | model).invoke("dragon")
    assert all(isinstance(message.content, str) for message in model.log.prompts[0])
    play_agent(
        ChatOpenAI(model="gpt-4o", base_url=server.url, api_key="none"), WorldInfoMiddleware(engine)
    )
    assert OPENAI not in json.dumps(server.requests)


def test_lore_goes_behind_the_users_own_breakpoint():
    own = {"type": "text", "text": "A long file.", OPENAI: {"mode": "explicit"}}
    said = HumanMessage([own, {"type": "text", "text": "dragon"}])
    prompt = WorldInfoPrompt(engine_of(*ENTRIES, layout="tail"), TEMPLATE)
    assert prompt.invoke({"history": [said], "input": ""}).messages[1].content[0] == own


@pytest.mark.parametrize("change", ["no state", "a constant is edited", "the history is trimmed"])
@pytest.mark.parametrize("layout", ["positions", "append"])
def test_thinking_is_left_out_unless_we_are_sure(server, change, layout):
    step, history, state = anthropic_step(server), [], None
    for turn, text in enumerate(["a", "dragon", "c", "d", "e", "f"]):
        world = entry("world", constant=True, content=f"World {turn > 2 and 'edited' in change}")
        lore = [entry("dragon", "dragon")] * (change == "no state")
        history = history[4 * (turn == 3 and "trimmed" in change) :]
        history.append({"role": "user", "content": text})
        result = engine_of(world, *lore, layout=layout).scan(history, state=state)
        for _ in range(2):
            history += step(result.compose(history, format="anthropic"))
        state = None if change == "no state" else result.state
    assert ("Hmm." in json.dumps(server.requests[-2])) == (change != "no state")


def test_an_item_that_we_do_not_know_is_passed_on():
    history = [{"role": "user", "content": "dragon"}, {"type": "compaction_trigger"}]
    assert engine_of(*ENTRIES).scan(history).compose(history)[-1] == history[-1]


def test_system_lore_at_a_depth_in_anthropics_format():
    history = [{"role": "user", "content": "ferry"}]
    result = engine_of(entry("a", "ferry", position="at_depth", depth=0)).scan(history)
    assert (
        result.compose(history, format="anthropic", system_at_depth="system")["messages"][-1][
            "role"
        ]
        == "system"
    )


def test_a_react_retry_leaves_the_lore_with_the_question():
    llm = LlamaIndexModel()
    replies = iter(["Thought: hm\nAction: ???", "Thought: done\nAnswer: Fire."])
    llm.log.answer = lambda prompt: llm.log.prompts.append(prompt) or next(replies)

    async def run():
        engine = engine_of(*ENTRIES, layout="tail")
        await WorldInfoReActAgent(engine=engine, llm=llm, streaming=False).run("A dragon!")

    asyncio.run(run())
    [with_lore] = [message for message in llm.log.prompts[1] if "<lore>" in message.content]
    assert with_lore.content.endswith("A dragon!")


@pytest.mark.parametrize("provider", ["anthropic", "openai"])
def test_our_bill_is_the_peers_and_append_is_the_cheaper(provider):
    needs_shared()
    book = Lorebook.load(caching.SHARED / "lorebooks" / caching.BOOKS["Sengoku"])
    totals = []
    for layout in ("positions", "tail", "append"):
        sent = list(caching.prompts(book, 0, 20, provider, layout=layout))
        totals.append(bill(sent, len, provider))
        assert totals[-1] == pytest.approx(
            sum(caching.long_chat()["bill_at_marks"](sent, len, provider))
        )
    assert totals == sorted(totals, reverse=True)


def test_the_chosen_alternative_gets_its_own_marks(server):
    first, second = (langchain_models(server)[name]()[0] for name in ("anthropic", "openai"))
    model = first.configurable_alternatives(ConfigurableField(id="llm"), gpt=second)
    prompt = WorldInfoPrompt(engine_of(*ENTRIES, layout="tail"), TEMPLATE)
    said, chosen = (
        {"history": [("user", "Hello."), ("ai", "Hi.")], "input": "A dragon!"},
        {"llm": "gpt"},
    )
    (prompt | model).invoke(said)
    (prompt | model).invoke(said, {"configurable": chosen})
    (prompt | model.with_config(configurable=chosen)).invoke(said)
    marks = [[m for m in (ANTHROPIC, OPENAI) if m in json.dumps(r)] for r in server.requests]
    assert marks == [[ANTHROPIC], [OPENAI], [OPENAI]]


class ChatOpenRouter(LangChainModel):
    model_name: str


@pytest.mark.parametrize(
    ("model", "asked", "is_marked"),
    [
        (ChatOpenRouter(model_name="anthropic/claude-sonnet-4.5"), "auto", True),
        (ChatOpenRouter(model_name="qwen/qwen3"), "auto", False),
        (ChatOpenAI(model="my-proxy", api_key="none"), True, True),
        (ChatOpenAI(model="my-proxy", api_key="none"), "auto", False),
        (ChatOpenAI(model="gpt-4o", api_key="none"), True, False),
    ],
)
def test_claude_behind_another_client(model, asked, is_marked):
    prompt = WorldInfoPrompt(engine_of(layout="append"), TEMPLATE, model=model, cache_mark=asked)
    assert (ANTHROPIC in repr(prompt.invoke("Hi."))) == is_marked


PICTURE = {"type": "image", "base64": "AAAA", "mime_type": "image/png"}
CALL = AIMessage("", tool_calls=[{"name": "look", "args": {}, "id": "1"}])


@pytest.mark.parametrize(
    ("name", "ending", "marked"),
    [
        ("us.amazon.nova-pro-v1:0", [CALL, ToolMessage("Fog.", tool_call_id="1")], 1),
        (AT_BEDROCK, [CALL, ToolMessage("Fog.", tool_call_id="1")], 3),
        ("us.amazon.nova-pro-v1:0", [AIMessage("Show me."), HumanMessage(["This.", PICTURE])], 2),
        (AT_BEDROCK, [AIMessage("Show me."), HumanMessage([PICTURE | {"type": "file"}])], 2),
    ],
)
def test_no_mark_stands_where_bedrock_refuses_one(name, ending, marked):
    model = ChatBedrockConverse(model=name, **AWS).bind(cache_control=None)
    prompt = WorldInfoPrompt(engine_of(layout="append"), TEMPLATE[:2], model=model)
    sent = prompt.invoke({"history": [HumanMessage("Look."), *ending]}).messages
    assert [n for n, message in enumerate(sent) if BEDROCK in repr(message)] == [marked]
