"""The budget, the books' own wishes and the frameworks, for someone who sets no options."""

import dataclasses
import pickle

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import dynamic_prompt, wrap_model_call
from langchain_core.messages import filter_messages, merge_message_runs, trim_messages
from langchain_core.prompt_values import ChatPromptValue
from langchain_core.runnables import RunnablePassthrough
from langgraph.checkpoint.memory import InMemorySaver

from apps import TEMPLATE, THREAD
from cases import SHARED
from fakes import LangChainModel
from helpers import EVERYWHERE, chat, engine_of, entry, fired, needs_shared
from story import lore_in
from wi_core import Engine, Lorebook, Position, Scene, Settings
from wi_langchain import WorldInfoMiddleware, WorldInfoPrompt

LARGE = entry("large", constant=True, content="." * 2999)


@pytest.mark.parametrize("selection", ["order", "relevance"])
def test_constants_go_first(selection):
    entries = entry("keyed", "x", order=900), entry("constant", constant=True, order=1)
    assert fired(engine_of(*entries, budget=15, selection=selection).scan("x")) == ["constant"]


def test_a_real_book_never_drops_its_constant():
    needs_shared()
    engine = Engine(book := Lorebook.load(SHARED / "lorebooks" / "st-zenless-338.json"))
    [constant] = [f"{book.name}.{each.uid}" for each in book if each.constant and each.enabled]
    assert all(constant in engine.scan(each.keys[0]) for each in book if each.keys)


def test_an_entry_larger_than_the_budget_costs_only_itself():
    result = engine_of(
        entry("huge", "x", content="." * 99, order=900), entry("a", "x"), budget=50
    ).scan("x")
    assert (fired(result), result.overflowed) == (["a"], False)
    assert result.warnings == [
        "entry 'world.huge' was left out: it needs 100 tokens, and the whole budget is 50"
    ]


def test_constants_come_on_top_of_the_default_budget():
    rivals = [
        entry(n, constant=True, group="g", content="." * size) for n, size in (("a", 9), ("b", 99))
    ]
    idle = (
        entry("off", constant=True, enabled=False),
        entry("free", constant=True, ignore_budget=True),
    )
    engine = engine_of(LARGE, *rivals, *idle, entry("keyed", "x"))
    assert engine.settings.budget == engine.scan("x").budget == 2048 + 3000 + 100
    assert {"large", "keyed"} < set(fired(engine.scan("x")))
    card = engine_of(entry("card", constant=True, content="{{description}}"))
    assert "card" in card.scan("x", scene=Scene(description="." * 5000))


@pytest.mark.parametrize(
    "given",
    [
        {"budget": 2048},
        {"max_context": 8192},
        {"budget_percent": 25},
        {"budget_cap": 0},
        {"dialect": "sillytavern"},
    ],
)
def test_what_the_caller_set_wins_even_if_it_is_the_default(given):
    assert engine_of(LARGE, **given).scan("x").budget == 2048


def test_settings_in_force_are_decided_anew_for_other_books():
    decided = engine_of(LARGE).settings
    assert Engine([], settings=decided).scan("x").budget == 2048
    assert (
        Engine(
            engine_of(LARGE).books, settings=dataclasses.replace(decided, seed=1), count_tokens=len
        )
        .scan("x")
        .budget
        == 5048
    )
    assert (
        Engine([], settings=dataclasses.replace(decided, max_context=400)).scan("x").budget == 100
    )


def test_a_book_that_forbids_recursion_is_obeyed_unless_the_caller_says_otherwise():
    closed = Lorebook(name="closed", entries=[entry("b", "b")], extra={"recursive_scanning": False})
    books = [Lorebook(entries=[entry("a", "a", content="b c"), entry("c", "c")]), closed]
    result = Engine(books).scan("a")
    assert (fired(result), Engine(closed).settings.recursive) == (["a", "c"], False)
    assert "recursive_scanning: false" in result.explain("b").detail
    assert "b" in Engine(books, settings=Settings(recursive=True)).scan("a")


@pytest.mark.parametrize("stemming", [(), "english"])
@pytest.mark.parametrize(
    ("text", "matches"),
    [("the _vault_.", True), ("__vault__", True), ("old_vault", False), ("vault__2", False)],
)
def test_underscores_are_italics_unless_they_join_words(text, matches, stemming):
    assert ("a" in engine_of(entry("a", "vault"), stemming=stemming).scan(text)) == matches


@dynamic_prompt
def replacing(request):
    return "Be brief. {{outlet::o}}"


@wrap_model_call
def trimming(request, handler):
    return handler(request.override(messages=request.messages[-1:]))


@wrap_model_call
def assigning(request, handler):
    with pytest.warns(DeprecationWarning, match="Direct attribute"):
        request.system_prompt = "Be brief. {{outlet::o}}"
    return handler(request)


@pytest.mark.parametrize("layout", ["positions", "tail", "append"])
@pytest.mark.parametrize("later", [replacing, trimming, assigning], ids=lambda m: m.name)
def test_a_later_middleware_loses_no_lore(later, layout):
    engine = Engine(EVERYWHERE.books, settings=Settings(layout=layout))
    other = WorldInfoMiddleware(engine_of(entry("second", constant=True)), name="other")
    model, middleware = LangChainModel(), [WorldInfoMiddleware(engine), other, later]
    agent = create_agent(
        model, middleware=middleware, system_prompt="{{outlet::o}}", checkpointer=InMemorySaver()
    )
    for text in ("x", "x again"):
        agent.invoke({"messages": [("user", text)]}, THREAD)
        words = model.log.text.split()
        assert [words.count(word) for word in (*Position, "<_second_>")] == [1] * 9


@pytest.mark.parametrize("layout", ["positions", "append"])
def test_trimming_after_the_prompt_loses_no_active_lore(layout):
    engine = engine_of(entry("dragon", "dragon", sticky=20, position="at_depth"), layout=layout)
    trimmer = trim_messages(max_tokens=4, token_counter=len, include_system=True, start_on="human")
    model, history = LangChainModel(), []
    chain = WorldInfoPrompt(engine, TEMPLATE) | trimmer | model
    for text in ("dragon", "a", "b", "c"):
        history += [("user", text), chain.invoke({"input": text, "history": history}, THREAD)]
        assert (model.log.text.count("<_dragon_>"), len(model.log.prompts[-1]) <= 4) == (1, True)
    assert lore_in(str(history)) == set()


def test_trimming_that_leaves_no_room_for_the_lore_says_so():
    def characters(messages):
        return sum(len(message.text) for message in messages)

    prompt = WorldInfoPrompt(engine_of(entry("a", "x", content="." * 99)), TEMPLATE)
    with pytest.raises(ValueError, match="raise its max_tokens"):
        (prompt | trim_messages(max_tokens=50, token_counter=characters)).invoke("x")


PASS, MERGE = RunnablePassthrough.assign(more=lambda _: 1), merge_message_runs()
CHAINS = {
    "after another step": lambda prompt, trim, model: PASS | prompt | trim | model,
    "grouped": lambda prompt, trim, model: prompt | (trim | model),
    "configured": lambda prompt, trim, model: prompt.with_config(tags=["a"]) | trim | model,
    "merged": lambda prompt, trim, model: prompt | MERGE | trim | model,
    "filtered": lambda prompt, trim, model: prompt | filter_messages() | trim | model,
}


@pytest.mark.parametrize("shape", CHAINS)
async def test_no_shape_of_chain_lets_a_trimmer_cut_active_lore(shape):
    prompt = WorldInfoPrompt(engine_of(entry("a", "x", sticky=20), layout="append"), TEMPLATE)
    trim = trim_messages(max_tokens=2, token_counter=len, include_system=True, start_on="human")
    chain = CHAINS[shape](prompt, trim, model := LangChainModel())
    await chain.ainvoke({"history": chat_of("x", "ok", "y", "ok"), "input": "z"})
    assert model.log.text.count("<_a_>") == 1


def chat_of(*texts):
    return [(message.role, message.text) for message in chat(*texts)]


def test_a_step_that_edits_the_prompts_messages_is_not_undone():
    def redact(value):
        value.messages[-1].content = "[redacted]"
        return value

    model = LangChainModel(profile={"max_input_tokens": 2000})
    (WorldInfoPrompt(engine_of(entry("a", "x")), TEMPLATE) | redact | model).invoke("x 1234")
    assert "1234" not in model.log.text
    value = (PASS | WorldInfoPrompt(engine_of(entry("a", "x")), TEMPLATE)).invoke({"input": "x"})
    assert pickle.loads(pickle.dumps(value)) == ChatPromptValue(messages=value.messages)
