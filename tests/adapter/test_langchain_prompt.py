import pickle
import random

import pytest
from langchain_anthropic import ChatAnthropic
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.chat_history import InMemoryChatMessageHistory
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.runnables.history import RunnableWithMessageHistory
from langchain_core.stores import InMemoryByteStore
from langchain_openai import ChatOpenAI

from apps import TEMPLATE, THREAD
from fakes import LangChainModel
from helpers import EVERYWHERE, engine_of, entry
from wi_core import LorebookError, Scene
from wi_langchain import WorldInfoPrompt, store, stored

STICKY = engine_of(entry("a", "x", sticky=4))


def render(engine, messages, values=None, template_format="f-string", **options):
    template = ChatPromptTemplate(messages, template_format=template_format)
    value = WorldInfoPrompt(engine, template, **options).invoke({"input": "x", **(values or {})})
    return [(message.type, message.content) for message in value.to_messages()]


def test_all_eight_positions():
    messages = [
        ("system", "System {{outlet::o}}"),
        ("human", "example"),
        ("ai", "answer"),
        ("placeholder", "{history}"),
        ("human", "{input}"),
    ]
    values = {"history": [("human", "one"), ("ai", "two")], "scene": Scene(authors_note="note")}
    assert render(EVERYWHERE, messages, values) == [
        ("system", "before\nSystem outlet\nafter"),
        ("human", "em_top"),
        ("human", "example"),
        ("ai", "answer"),
        ("human", "em_bottom"),
        ("human", "an_top\nnote\nan_bottom"),
        ("human", "one"),
        ("ai", "two"),
        ("human", "at_depth"),
        ("human", "x"),
    ]


def test_a_system_message_is_made_only_if_there_is_lore_for_it():
    engine = engine_of(entry("a", "x"))
    assert render(engine, [("human", "{input}")]) == [("system", "<_a_>"), ("human", "x")]
    assert render(engine, [("human", "{input}")], {"input": "y"}) == [("human", "y")]


def test_a_named_slot_takes_its_lore_and_leaves_no_empty_message():
    messages = [("system", "S"), ("system", "{lore_after}"), ("human", "{lore_before} {input}")]
    assert render(engine_of(entry("a", "x")), messages) == [("system", "S"), ("human", "<_a_> x")]


@pytest.mark.parametrize(
    ("style", "system", "human"),
    [
        ("f-string", "{{outlet::o}}", "{input}"),
        ("f-string", "{{{{outlet::o}}}}", "{input}"),
        ("mustache", "{{outlet::o}}", "{{input}}"),
        ("jinja2", "{% raw %}{{ OUTLET::o }}{% endraw %}", "{{ input }}"),
    ],
)
def test_outlets_work_in_every_template_style_and_braces_stay_text(style, system, human):
    lore = '{input} {"a": 1} {{input}} {% x %} <b>'
    engine = engine_of(
        entry("o", "x", content=lore, position="outlet", outlet_name="o"),
        entry("b", "x", content=lore),
    )
    said = "x {{outlet::o}}"
    rendered = render(engine, [("system", system), ("human", human)], {"input": said}, style)
    assert rendered == [("system", f"{lore}\n{lore}"), ("human", said)]


def test_content_blocks_keep_their_settings_and_inputs_are_unchanged():
    block = {"type": "text", "text": "S", "cache_control": {"type": "ephemeral"}}
    system = SystemMessage([block])
    rendered = render(engine_of(entry("a", "x")), [system, ("human", "{input}")])
    assert rendered[0] == ("system", [{"type": "text", "text": "<_a_>"}, block])
    assert system.content == [block]


def test_scene_trigger_force_and_message_count_are_given_per_call():
    engine = engine_of(
        entry("name", "x", content="{{user}}"),
        entry("trigger", "x", triggers=["continue"]),
        entry("forced"),
        entry("late", "x", delay=50),
    )
    call = {"scene": Scene(user="Ada"), "trigger": "continue", "force": ["forced"]}
    messages, default = [("human", "{input}")], Scene(user="Bo")
    assert render(engine, messages, scene=default)[0][1] == "Bo"
    rendered = render(engine, messages, call | {"message_count": 51}, scene=default)
    assert rendered[0][1] == "Ada\n<_trigger_>\n<_forced_>\n<_late_>"


@pytest.mark.parametrize(
    ("messages", "named"),
    [
        ([("placeholder", "{chat_history}"), ("human", "{input}")], "history_key='chat_history'"),
        ([("human", "{question}")], "input_key="),
    ],
)
def test_a_template_whose_chat_would_go_unscanned_is_refused(messages, named):
    with pytest.raises(ValueError, match=named):
        WorldInfoPrompt(STICKY, ChatPromptTemplate(messages))


def has_lore(prompt, text, config=THREAD):
    return "<_a_>" in prompt.invoke({"input": text}, config).to_string()


@pytest.mark.parametrize("name", ["thread_id", "session_id"])
def test_each_chat_has_its_own_timers_in_a_store_that_prompts_can_share(name):
    shared = InMemoryByteStore()
    first, second = (WorldInfoPrompt(STICKY, TEMPLATE, store=shared) for _ in range(2))
    assert has_lore(first, "x", {"configurable": {name: "a/b"}})
    assert has_lore(second, "y", {"configurable": {name: "a/b"}})
    assert not has_lore(second, "y", {"configurable": {name: "other"}})
    first.forget("a/b")
    assert not has_lore(second, "y", {"configurable": {name: "a/b"}})


def test_the_default_store_forgets_the_idlest_chat(monkeypatch):
    monkeypatch.setattr(store, "MAX_CHATS", 2)
    prompt = WorldInfoPrompt(STICKY, TEMPLATE)
    for chat_id in "abac":
        has_lore(prompt, "x", {"configurable": {"thread_id": chat_id}})
    assert [bool(prompt.get_state(chat_id)) for chat_id in "abc"] == [True, False, True]


def test_a_damaged_store_says_how_to_go_on():
    damaged = InMemoryByteStore()
    damaged.mset([(stored.key_for("chat"), b"{")])
    with pytest.raises(LorebookError, match="forget"):
        has_lore(WorldInfoPrompt(STICKY, TEMPLATE, store=damaged), "x")


def test_a_prompt_pickles_with_its_chats():
    prompt = WorldInfoPrompt(STICKY, TEMPLATE)
    has_lore(prompt, "x")
    assert has_lore(pickle.loads(pickle.dumps(prompt)), "y")


@pytest.mark.filterwarnings("ignore:.*deprecated")
def test_inside_runnable_with_message_history():
    history, model = InMemoryChatMessageHistory(), LangChainModel()
    chain = RunnableWithMessageHistory(
        WorldInfoPrompt(STICKY, TEMPLATE) | model,
        lambda session_id: history,
        input_messages_key="input",
        history_messages_key="history",
    )
    for text in "xyzw":
        chain.invoke({"input": text}, {"configurable": {"session_id": "s"}})
    assert ["<_a_>" in prompt[0].content for prompt in model.log.prompts] == [1, 1, 1, 0]
    assert [message.content for message in history.messages[::2]] == list("xyzw")


async def test_what_fired_reaches_callbacks_and_astream_events():
    class Listener(BaseCallbackHandler):
        def on_custom_event(self, name, data, **details):
            heard.append((name, data))

    heard, chain = [], WorldInfoPrompt(STICKY, TEMPLATE) | LangChainModel()
    chain.invoke({"input": "x", "history": []}, {**THREAD, "callbacks": [Listener()]})
    events = chain.astream_events({"input": "x", "history": []}, THREAD)
    streamed = [(e["name"], e["data"]) async for e in events if e["event"] == "on_custom_event"]
    assert streamed == heard
    [(name, data)] = heard
    assert (name, data["activated"][0]["why"]) == ("world_info", "key 'x' matched in message 1")


def tool_round(number, calls):
    ids = [f"call{number}x{call}" for call in range(calls)]
    asked = AIMessage("", tool_calls=[{"name": "look", "args": {}, "id": i} for i in ids])
    return [asked, *(ToolMessage("seen", tool_call_id=i) for i in ids)]


def test_depth_lore_never_parts_a_tool_call_from_its_results():
    depths = (entry(f"d{d}", constant=True, position="at_depth", depth=d) for d in range(8))
    template = ChatPromptTemplate([("placeholder", "{history}")])
    prompt, rng = WorldInfoPrompt(engine_of(*depths), template), random.Random(1)
    for _ in range(300):
        history = []
        for turn in range(rng.randint(1, 4)):
            rounds = [tool_round(turn, rng.randint(1, 3)) for _ in range(rng.randint(0, 2))]
            history += [HumanMessage("u"), *(m for r in rounds for m in r), AIMessage("a")]
        history = history[: rng.choice([-1, None])]
        messages = prompt.invoke({"history": history}).to_messages()
        for index, message in enumerate(messages):
            if message.type == "tool":
                assert messages[index - 1].type == "tool" or messages[index - 1].tool_calls
            elif message.content.startswith("<_d"):
                after = sum(m.content in ("u", "a") for m in messages[index:])
                whole = sum(m.content in ("u", "a") for m in history)
                assert after == min(int(message.content[3]), whole)


@pytest.fixture
def agent_prompt():
    engine = engine_of(entry("a", "x"), entry("deep", "x", position="at_depth", depth=2))
    history = [HumanMessage("one"), *tool_round(1, 2), AIMessage("two")]
    return WorldInfoPrompt(engine, TEMPLATE).invoke({"input": "x", "history": history})


def test_the_openai_payload_keeps_lore_in_place(agent_prompt):
    payload = ChatOpenAI(model="any", api_key="none")._get_request_payload(agent_prompt)
    assert [(message["role"], message["content"]) for message in payload["messages"]] == [
        ("system", "<_a_>\nBe a guide."),
        ("user", "one"),
        ("user", "<_deep_>"),
        ("assistant", None),
        ("tool", "seen"),
        ("tool", "seen"),
        ("assistant", "two"),
        ("user", "x"),
    ]


def test_the_anthropic_payload_keeps_lore_in_place(agent_prompt):
    payload = ChatAnthropic(model="any", api_key="none")._get_request_payload(agent_prompt)
    asked, called, results, *rest = (message["content"] for message in payload["messages"])
    assert payload["system"] == "<_a_>\nBe a guide."
    assert [block["text"] for block in asked] == ["one", "<_deep_>"]
    assert [block["id"] for block in called] == [block["tool_use_id"] for block in results]
    assert rest == ["two", "x"]


def test_depth_lore_can_be_a_real_system_message():
    engine = engine_of(entry("a", "x", position="at_depth", depth=0))
    rendered = render(engine, [("human", "{input}")], system_at_depth="system")
    assert rendered == [("human", "x"), ("system", "<_a_>")]
