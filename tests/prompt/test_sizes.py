"""Only `max_context` refuses a turn, and what is counted is what is sent."""

import asyncio
from types import SimpleNamespace

import pytest
from langchain.agents import create_agent
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.tools import tool
from llama_index.core.base.llms.types import ImageBlock, LLMMetadata
from pydantic import BaseModel, Field

import provider
from apps import TEMPLATE, THREAD
from cases import SHARED
from fakes import LangChainModel, ToolUser
from helpers import entry, needs_shared
from story import lore_in
from test_long_chats import BOOK, engine_for, long_chat
from wi_core import Engine, Lorebook, PromptTooLongError, Settings
from wi_core.adapter import model_of
from wi_core.prompt.cutting import SHORTENED
from wi_langchain import WorldInfoMiddleware, WorldInfoPrompt
from wi_llamaindex import WorldInfoFunctionAgent, WorldInfoReActAgent

WORDS = "word " * 1000
CROWDED = Lorebook(
    entries=[
        entry("constant", constant=True, order=1, content=f"<_constant_> {WORDS}"),
        entry("reward", "x", order=900, cooldown=99, content=f"<_reward_> {WORDS}"),
        entry("small", "x"),
    ]
)


def sized(tokens, **fields):
    return LangChainModel(profile={"max_input_tokens": tokens}, **fields)


@pytest.mark.parametrize("layout", ["positions", "tail", "append"])
def test_lore_gives_way_to_a_small_model_with_the_constants_last(layout):
    scans, made, model = [], [], sized(4096)
    template = ChatPromptTemplate([("system", "{rules} {lore_before}"), *TEMPLATE.messages[1:]])
    engine = Engine(CROWDED, settings=Settings(layout=layout))
    chain = WorldInfoPrompt(engine, template, on_scan=scans.append, on_prompt=made.append) | model
    chain.invoke({"rules": WORDS, "input": "x"}, THREAD)
    assert (lore_in(model.log.text), made[0].gave_way) == ({"constant", "small"}, ["world.reward"])
    assert (scans[0].explain("reward").reason, "reward" in scans[0]) == ("budget", False)
    assert "the model's context had room for only" in scans[0].explain("reward").detail
    chain.invoke({"rules": "Be brief.", "input": "x"}, THREAD)
    assert "reward" in lore_in(model.log.text)  # It was not spent.


def test_a_budget_that_the_caller_set_is_kept_and_only_max_context_refuses():
    model = sized(2000)
    (WorldInfoPrompt(Engine(CROWDED, settings=Settings(budget=3000)), TEMPLATE) | model).invoke("x")
    assert len(lore_in(model.log.text)) == 3
    with pytest.raises(PromptTooLongError):
        engine_for(2000, CROWDED, budget=3000).scan("x").compose("x")
    result = engine_for(4400, CROWDED).scan("x")
    prompt = result.prompt("x", system=WORDS * 4)
    assert (prompt.gave_way, "constant" in result) == (["world.constant"], True)


def test_a_real_book_with_more_constants_than_the_model_has_room_for():
    needs_shared()
    engine, made = Engine(Lorebook.load(SHARED / "lorebooks/st-zh-group-director.json")), []
    chain = WorldInfoPrompt(engine, TEMPLATE, on_prompt=made.append) | sized(8192)
    chain.invoke({"history": long_chat("a", "b", 300)[:-1], "input": "hi"})
    assert 3000 < made[0].tokens["lore"] < sum(made[0].tokens.values()) < 5734
    assert made[0].tokens["history"] > 200


def test_a_message_that_only_our_margin_would_refuse_is_sent():
    (WorldInfoPrompt(Engine(BOOK), TEMPLATE) | (model := sized(8192))).invoke(f"key1 {WORDS * 6}")
    assert model.log.text.endswith(WORDS * 6)
    assert "Lore1" in model.log.text


def client(window=None, **fields):
    return SimpleNamespace(
        **fields, **({"metadata": LLMMetadata(context_window=window)} if window else {})
    )


@pytest.mark.parametrize(
    ("model", "context"),
    [
        (client(3900), None),
        (client(4256), 3200),
        (client(3900, additional_kwargs={"num_ctx": 2100, "num_predict": 100}), 1600),
        (LangChainModel().bind(options={"num_ctx": 4096}), 2867),
        (client(model="claude-sonnet-4-20250514", num_ctx=1100, max_tokens=100), 800),
        (client(model="claude-opus-4-7", num_ctx=1100, max_tokens=100), 550),
        (client(model="anthropic/claude-sonnet-5", num_ctx=1100, max_tokens=100), 550),
    ],
)
def test_a_models_size(model, context):
    assert model_of(model).context == context


def test_the_oldest_results_of_a_long_turn_are_shortened_and_stay_paired():
    def look():
        """Looks around."""
        return WORDS

    model, lore = sized(8192, tool_calls=30), WorldInfoMiddleware(Engine(BOOK))
    stored = create_agent(model, [look], middleware=[lore]).invoke({"messages": ["key1"]})
    results = [message.text for message in model.log.prompts[-1] if message.type == "tool"]
    assert (len(results), results[0], results[-1]) == (30, SHORTENED, WORDS)
    assert "Lore1" in model.log.text
    assert Engine(BOOK).count_tokens(model.log.text) < 5734
    assert SHORTENED not in str(stored)


@pytest.mark.parametrize("shape", ["anthropic", "responses"])
def test_results_in_a_providers_own_shape(shape):
    steps = {
        "anthropic": [
            {"role": "assistant", "content": [{"type": "tool_use", "id": "1", "input": {}}]},
            {
                "role": "user",
                "content": [{"type": "tool_result", "tool_use_id": "1", "content": WORDS}],
            },
        ],
        "responses": [
            {"type": "function_call", "call_id": "1", **provider.LOOK},
            {"type": "function_call_output", "call_id": "1", "output": WORDS},
        ],
    }[shape]
    history = [{"role": "user", "content": "Look."}, *steps]
    sent = engine_for(300).scan(history).compose(history)
    assert (sent[:2], sent[2].keys(), SHORTENED in str(sent[2])) == (
        history[:2],
        steps[1].keys(),
        True,
    )


@pytest.mark.parametrize("kind", [WorldInfoFunctionAgent, WorldInfoReActAgent])
@pytest.mark.parametrize(
    "found",
    [WORDS * 3, ImageBlock(image=b"\x89PNG" + bytes(range(256)) * 900, image_mimetype="image/png")],
    ids=["text", "picture"],
)
def test_a_llamaindex_tools_long_result_or_picture(kind, found):
    def look():
        """Looks around."""
        return found

    async def ask():
        await kind(engine=engine_for(2000), llm=llm, tools=[look], streaming=False).run("key1")

    llm = ToolUser(in_words=kind is WorldInfoReActAgent)
    asyncio.run(ask())
    assert ("Lore1" in llm.log.text, SHORTENED in llm.log.text) == (True, isinstance(found, str))


def test_a_reminder_after_the_input_is_not_the_question():
    template, made = TEMPLATE + [("human", "Stay in character.")], []  # noqa: RUF005
    history = long_chat("My sister is called Ysolt.", "")[:-1]
    prompt = WorldInfoPrompt(engine_for(1000), template, on_prompt=made.append)
    sent = prompt.invoke({"history": history, "input": "Who is my sister?"}).messages
    assert (sent[-1].text, made[0].recalled[0].place) == ("Stay in character.", 0)
    assert sent[-2].text.endswith("</recalled>\n\nWho is my sister?")
    with pytest.raises(PromptTooLongError):
        prompt.invoke({"history": history, "input": WORDS})


class Place(BaseModel):
    name: str = Field(description=WORDS)


@tool
def visit(place: Place) -> str:
    """Goes there."""
    return place.name


@pytest.mark.parametrize("given", [{"tools": [visit]}, {"response_format": Place}])
def test_whole_schemas_are_counted(given):
    made = []
    lore = WorldInfoMiddleware(Engine(BOOK), on_prompt=made.append)
    create_agent(LangChainModel(), middleware=[lore], **given).invoke({"messages": ["Hi."]})
    model = LangChainModel().bind(**given)
    (WorldInfoPrompt(Engine(BOOK), TEMPLATE, on_prompt=made.append) | model).invoke("Hi.")
    assert [1000 < each.tokens["tools"] < 1200 for each in made] == [True, True]


def test_reasoning_that_is_sent_back_is_counted():
    made, history = (
        [],
        [HumanMessage("Hi."), AIMessage("Hello.", additional_kwargs={"reasoning_content": WORDS})],
    )
    WorldInfoPrompt(Engine(BOOK), TEMPLATE, on_prompt=made.append).invoke(
        {"history": history, "input": "So?"}
    )
    assert made[0].tokens["history"] > 1000
