"""A prompt is made once, for a model that we were told of. A later step has the last word."""

import dataclasses
import pickle
import random
from operator import itemgetter

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import ModelFallbackMiddleware, dynamic_prompt, wrap_model_call
from langchain_core.messages import SystemMessage, filter_messages, trim_messages
from langchain_core.prompt_values import ChatPromptValue
from langchain_core.runnables import RunnableLambda, RunnablePassthrough
from langgraph.checkpoint.memory import InMemorySaver

from apps import RUNS, TEMPLATE, THREAD, run
from fakes import LangChainModel
from helpers import EVERYWHERE, engine_of, entry
from story import lore_in
from test_long_chats import BOOK, long_chat, random_chat
from wi_core import Engine, Settings
from wi_langchain import WorldInfoMiddleware, WorldInfoPrompt

SHAPES = {
    "piped": lambda prompt, model: prompt | model,
    "a step before": lambda prompt, model: RunnablePassthrough() | prompt | model,
    "retry": lambda prompt, model: prompt.with_retry() | model.with_retry(),
    "fallbacks": lambda prompt, model: (
        prompt.with_fallbacks([prompt]) | model.with_fallbacks([model])
    ),
    "a lambda after": lambda prompt, model: prompt | RunnableLambda(lambda value: value) | model,
    "separate calls": lambda prompt, model: RunnableLambda(
        lambda v: model.invoke(prompt.invoke(v))
    ),
}


def small(size=2000):
    return LangChainModel(profile={"max_input_tokens": size})


@pytest.mark.parametrize("layout", ["positions", "tail", "append"])
def test_every_shape_of_chain_gives_one_prompt(layout):
    rng, history = random.Random(layout), []
    while len(history) < 60:
        history, question = random_chat(rng)
    engine, model, made = Engine(BOOK, settings=Settings(layout=layout, seed=1)), small(), []
    for shape in SHAPES.values():
        for how in RUNS:
            prompt = WorldInfoPrompt(engine, TEMPLATE, model=model, on_prompt=made.append)
            run(shape(prompt, model), how, {"history": history, "input": question})
    (WorldInfoPrompt(engine, TEMPLATE, on_prompt=made.append) | model).invoke(
        {"history": history, "input": question}
    )
    assert len(made) == len(model.log.prompts) == len(SHAPES) * len(RUNS) + 1
    assert all(sent == made[0].messages for sent in model.log.prompts)
    assert made[0].left_out


def test_with_no_model_nothing_is_cut_and_a_cached_layout_warns_once():
    prompt = WorldInfoPrompt(Engine(BOOK, settings=Settings(layout="append")), TEMPLATE)
    said = {"history": long_chat("a", "b", 300)[:-1], "input": "b"}
    with pytest.warns(UserWarning, match="Pass model=") as heard:
        values = [prompt.invoke(said) for _ in range(2)]
    assert (len(heard), type(values[0]), len(values[0].messages)) == (1, ChatPromptValue, 602)
    assert pickle.loads(pickle.dumps(values[0])) == values[1]


@pytest.mark.parametrize(
    ("step", "refused", "allowed"),
    [
        (trim_messages(max_tokens=2, token_counter=len), {"layout": "append"}, {}),
        (
            filter_messages(exclude_names=["a"]),
            {"max_context": 900},
            {"max_context": 900, "recall_budget": 0},
        ),
    ],
)
def test_a_step_that_would_undo_our_work_has_to_go_first(step, refused, allowed):
    engine, model = engine_of(entry("a", "x"), **refused), LangChainModel()
    for prompt in (WorldInfoPrompt(engine, TEMPLATE), WorldInfoPrompt(lambda: engine, TEMPLATE)):
        for later in (step, step | model):
            with pytest.raises(ValueError, match="Put that step first"):
                (prompt | later).invoke("x")
    assert (WorldInfoPrompt(engine_of(**allowed), TEMPLATE) | step | model).invoke("x")
    first = RunnablePassthrough.assign(history=itemgetter("history") | step)
    (first | (WorldInfoPrompt(engine, TEMPLATE) | model)).invoke({"history": [], "input": "x"})
    assert lore_in(model.log.text) == {"a"}


def test_a_step_that_edits_the_prompts_messages_is_not_undone():
    def redact(value):
        value.messages[-1].content = "[redacted]"
        return value

    model = small()
    (WorldInfoPrompt(engine_of(entry("a", "x")), TEMPLATE, model=model) | redact | model).invoke(
        "x 1234"
    )
    assert "1234" not in model.log.text


def later(change):
    return wrap_model_call(
        lambda request, handler: handler(change(request) or request), name="later"
    )


def assigning(request):
    with pytest.warns(DeprecationWarning, match="Direct attribute"):
        request.messages = request.messages[-1:]


def in_place(request):
    del request.messages[:-1]


DROPPING = {
    "dynamic_prompt": dynamic_prompt(lambda request: "Be brief."),
    "override": later(lambda request: request.override(messages=request.messages[-1:])),
    "replace": later(lambda request: dataclasses.replace(request, messages=request.messages[-1:])),
    "assignment": later(assigning),
    "in place": later(in_place),
}


@pytest.mark.parametrize("layout", ["positions", "append"])
@pytest.mark.parametrize("name", DROPPING)
def test_a_later_middleware_that_drops_active_lore_is_an_error(name, layout):
    def talk(*middleware):
        model = LangChainModel()
        agent = create_agent(model, middleware=middleware, checkpointer=InMemorySaver())
        for text in ("x", "Go on."):
            agent.invoke({"messages": [("user", text)]}, THREAD)
        return lore_in(model.log.text)

    entries = entry("top", constant=True), entry("deep", "x", sticky=9, position="at_depth")
    ours = WorldInfoMiddleware(engine_of(*entries, layout=layout))
    with pytest.raises(ValueError, match="List WorldInfoMiddleware after it"):
        talk(ours, WorldInfoMiddleware(engine_of(), name="second"), DROPPING[name])
    if name in ("dynamic_prompt", "override"):
        assert talk(DROPPING[name], ours) == {"top", "deep"}


@pytest.mark.parametrize(
    ("lore", "edit"),
    [
        ("The vault code is 4417.", lambda text: text.replace("4417", "[gone]")),
        ("Ada: ada@example.com", lambda text: text.replace("ada@example.com", "[gone]")),
        ("The vault is shut.", lambda text: f"Today is Monday.\n{text.upper()}"),
    ],
)
def test_one_that_edits_the_lore_or_adds_to_it_is_left_alone(lore, edit):
    step = later(lambda r: r.override(system_message=SystemMessage(edit(r.system_message.text))))
    model, ours = LangChainModel(), WorldInfoMiddleware(engine_of(entry("a", "x", content=lore)))
    agent = create_agent(model, middleware=[ours, step], system_prompt="Be a guide.")
    agent.invoke({"messages": ["x"]})
    assert model.log.text == edit(f"{lore}\nBe a guide.") + "\nx"


def test_one_that_replaces_a_system_text_with_no_lore_in_it_is_left_alone():
    model, ours = LangChainModel(), WorldInfoMiddleware(EVERYWHERE)
    create_agent(model, middleware=[ours, DROPPING["dynamic_prompt"]]).invoke({"messages": ["y"]})
    assert model.log.text == "Be brief.\ny"


@pytest.mark.parametrize("sizes", [(100_000, 2000), (2000, 100_000)])
def test_a_fallback_model_gets_the_prompt_that_it_would_have_got_first(sizes):
    (first, second), alone, ours = (
        map(small, sizes),
        small(sizes[1]),
        WorldInfoMiddleware(Engine(BOOK)),
    )
    first.log.failures, said = 1, {"messages": long_chat("a", "key1", 300)}
    create_agent(first, middleware=[ours, ModelFallbackMiddleware(second)]).invoke(said)
    create_agent(alone, middleware=[ours]).invoke(said)
    assert second.log.text == alone.log.text


def test_a_prompt_that_a_later_step_edited_is_not_made_again_for_another_model():
    first, second = small(100_000), small(2000)
    first.log.failures, mask = 1, later(lambda r: r.override(messages=r.messages[-1:]))
    middleware = [WorldInfoMiddleware(Engine(BOOK)), mask, ModelFallbackMiddleware(second)]
    create_agent(first, middleware=middleware).invoke({"messages": long_chat("4417", "b", 3)})
    assert second.log.text == "b"


def test_a_fallback_model_gets_a_fitted_prompt_with_what_a_later_step_added_to_the_system_text():
    first, second = small(100_000), small(2000)
    first.log.failures = 1
    todo = later(lambda r: r.override(system_message=SystemMessage(f"{r.system_prompt} Plan.")))
    middleware = [WorldInfoMiddleware(Engine(BOOK)), todo, ModelFallbackMiddleware(second)]
    agent = create_agent(first, system_prompt="Guide.", middleware=middleware)
    agent.invoke({"messages": long_chat("a", "key1", 300)})
    system, *chat = second.log.prompts[-1]
    assert system.text.endswith("Guide. Plan.")
    assert len(chat) < 200
