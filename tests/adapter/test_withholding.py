"""Scenes, timers and the lookup tool each keep lore to those it is meant for."""

import asyncio
import json

import pytest
from langchain.agents import create_agent
from langgraph.checkpoint.memory import InMemorySaver
from llama_index.core.agent.workflow import FunctionAgent
from llama_index.core.ingestion import IngestionPipeline
from llama_index.core.memory import ChatMemoryBuffer
from llama_index.core.node_parser import SentenceSplitter
from llama_index.core.workflow import Context

import wi_llamaindex
from apps import THREAD
from fakes import Finds, LangChainModel, ToolUser
from helpers import chat, engine_of, entry, fired
from story import lore_in
from wi_core import Engine, Entry, Lorebook, Scene
from wi_core.scene import overridden
from wi_langchain import WorldInfoMiddleware, lore_tool, to_documents

HODD = Scene(
    user="Ada", char="Hodd", tags=["smith"], description="D", persona="P", authors_note="N",
    variables={"a": 1, "b": 1},
)  # fmt: skip


def test_a_calls_scene_overrides_only_what_it_sets():
    merged = overridden(HODD, Scene(variables={"b": 2}))
    assert merged.to_dict() == HODD.to_dict() | {"variables": {"a": 1, "b": 2}}
    assert overridden(HODD, Scene(char="Hodd", authors_note="")).authors_note == ""
    assert overridden(HODD, Scene(user="Bo")).persona == ""


def test_another_character_inherits_none_of_the_first_ones_tags_or_texts():
    expected = Scene(user="Ada", char="Mira", persona="P", variables=HODD.variables)
    assert overridden(HODD, Scene(char="Mira")) == expected


def test_a_call_can_clear_the_tags_and_another_user_gets_no_variables():
    for scene in (Scene(tags=[]), Scene.from_dict(Scene(tags=[]).to_dict())):
        assert overridden(HODD, scene).tags == ()
    assert overridden(HODD, Scene.from_dict(Scene().to_dict())).tags == ("smith",)
    assert overridden(HODD, Scene(user="Bo", variables={"c": 1})).variables == {"c": 1}
    assert overridden(HODD, Scene(user="Ada")).variables == HODD.variables


@pytest.mark.parametrize("dialect", ["standard", "sillytavern"])
def test_a_vector_hit_does_not_reveal_an_exact_entry(dialect):
    result = engine_of(entry("a", "x", exact=True), dialect=dialect).scan("y", similar=["a"])
    assert (fired(result), "exact" in result.explain("a").detail) == ([], True)


CAST = engine_of(
    *(entry(name, "x", character_filter={"names": [name]}) for name in ("Mira", "Hodd"))
)


@pytest.mark.parametrize("has_lore", [(True, True), (False, True), (True, False), (False, False)])
@pytest.mark.filterwarnings("ignore:a tool invoked")
async def test_an_agent_that_a_tool_invokes_keeps_its_own_character(has_lore):
    mira, model = Scene(char="Mira"), LangChainModel(tool_calls=1, arguments={"query": "x"})
    lore = [WorldInfoMiddleware(CAST)], [WorldInfoMiddleware(CAST, scene=mira)]
    tools = [lore_tool(CAST, name="look", scene=mira)]
    inner = create_agent(model, tools, middleware=lore[1] * has_lore[1])

    async def look():
        """Asks Mira."""
        await inner.ainvoke({"messages": [("user", "x")]})

    outer = create_agent(LangChainModel(tool_calls=1), [look], middleware=lore[0] * has_lore[0])
    await outer.ainvoke({"messages": [("user", "x")]}, context={"scene": Scene(char="Hodd")})
    assert lore_in(repr(model.log.prompts)) == {"Mira"}


def test_what_the_tool_told_one_character_is_not_sent_for_another():
    model, tools = (
        LangChainModel(tool_calls=1, arguments={"query": "x"}),
        [lore_tool(CAST, name="look")],
    )
    lore, seen = [WorldInfoMiddleware(CAST)], []
    agent = create_agent(model, tools, middleware=lore, checkpointer=InMemorySaver())
    for char in ("Mira", "Hodd", None, "Mira"):
        agent.invoke({"messages": [("user", "Hi.")]}, THREAD, context={"scene": Scene(char=char)})
        seen.append(lore_in(repr(model.log.prompts[-2])))
    assert seen == [set(), set(), set(), {"Mira"}]


@pytest.mark.parametrize("kind", ["WorldInfoFunctionAgent", "WorldInfoReActAgent"])
async def test_nor_is_it_in_a_llamaindex_agent(kind):
    llm = ToolUser(arguments={"query": "x"}, in_words="ReAct" in kind)
    tools, memory = [wi_llamaindex.lore_tool(CAST, name="look")], ChatMemoryBuffer(token_limit=9999)
    for char in ("Mira", "Hodd"):
        agent = getattr(wi_llamaindex, kind)(
            engine=CAST, llm=llm, tools=tools, scene=Scene(char=char)
        )
        await agent.run("Hi.", memory=memory)
        assert lore_in(llm.log.text) == {char}


def test_a_scene_stored_by_version_2_gets_its_types_back():
    stored = {
        "variables": {"a": "false", "b": "3", "c": "3", "d": ""},
        "typed_variables": ["a", "b", "d"],
    }
    assert Scene(**stored).variables == {"a": False, "b": 3, "c": "3", "d": None}


def untitled(*rows, **fields):
    entries = [Entry(keys=[key], content=f"<_{text}_>", **fields) for key, text in rows]
    return Engine(Lorebook(entries=entries))


@pytest.mark.parametrize("fields", [{"sticky": 9}, {"group": "place", "until_replaced": True}])
@pytest.mark.parametrize(
    ("later", "kept"),
    [
        ([("new", "new"), ("x", "mine")], {"mine"}),
        ([("x", "edited")], {"edited"}),
        ([("new", "new"), ("x", "edited")], {"edited"}),
        ([("rekeyed", "mine")], {"mine"}),
        ([("x", "namesake"), ("x", "mine")], {"mine"}),
        ([("other", "of_another_book")], set()),
    ],
)
def test_a_timer_stays_with_the_entry_that_started_it(later, kept, fields):
    first = untitled(("x", "mine"), **fields)
    result = untitled(*later, **fields).scan("Go on.", state=first.scan("x").state)
    assert lore_in(result.text("before")) == kept
    assert lore_in(first.scan("And on.", state=result.state).text("before")) == {"mine"}


def test_a_deleted_entrys_timer_does_not_pass_to_its_namesake():
    state = untitled(("x", "a"), ("x", "b"), sticky=9).scan("y", force=["world.0"]).state
    assert untitled(("x", "b"), sticky=9).scan("y", state=state).activated == []


@pytest.mark.parametrize(
    ("reply", "heard"),
    [
        ("<think>A dragon?</think>An inn.", ["inn"]),
        ("\n<THINKING>A dragon?</THINKING>\nAn inn.", ["inn"]),
        ("<think>A dragon, cut short", []),
        ("I <think>dragon</think>", ["dragon"]),
        ("A dragon?</think>An inn.", ["inn"]),
        ("A dragon?\n</THINKING>\n<think>A dragon!</think>An inn.", ["inn"]),
        ("A dragon types `</think>`.", ["dragon"]),
    ],
)
def test_a_replys_leading_thinking_triggers_nothing(reply, heard):
    engine = engine_of(entry("dragon", "dragon"), entry("inn", "inn"))
    assert fired(engine.scan(chat("Hi.", reply, "And?"))) == heard
    assert "dragon" in engine.scan(reply)  # The user's own words count, whatever their tags.


RULED = engine_of(
    entry("bump", "bump", content="{{.bumped = true}}", exact=True),
    entry("kept", "topic", when="bumped"),
    entry("not_kept", "topic", when="not bumped"),
    entry("late", "topic", delay=2),
    entry("once", "topic", "reward", cooldown=99),
    entry("paired", "topic", secondary_keys=["password"]),
    entry("blocked", "topic", secondary_keys=["password"], selective_logic="not_any"),
    keep_variables=True,
)


def test_the_tool_answers_as_of_the_current_turn():
    model = LangChainModel(tool_calls=1, arguments={"query": "topic"})
    tools, lore = [lore_tool(RULED, name="look", k=9)], WorldInfoMiddleware(RULED)
    agent = create_agent(model, tools, middleware=[lore], checkpointer=InMemorySaver())
    answers = [
        lore_in(agent.invoke({"messages": [("user", text)]}, THREAD)["messages"][-2].text)
        for text in ("bump reward", "password")
    ]
    assert answers == [{"not_kept", "once", "blocked"}, {"kept", "late", "paired"}]


def test_with_no_chat_the_tool_withholds_what_depends_on_one():
    assert lore_in(lore_tool(RULED, k=9).invoke("topic")) == {"once"}
    known = lore_tool(RULED, k=9, scene=Scene(variables={"bumped": False}))
    assert lore_in(known.invoke("topic password")) == {"once", "not_kept", "paired"}


async def test_in_a_plain_agent_the_tool_knows_the_calls_scene():
    engine = engine_of(*(entry(n, "x", character_filter={"names": [n]}) for n in ("Mira", "Hodd")))
    options, asked = {"scene": Scene(char="Hodd")}, {"arguments": {"query": "x"}}
    tool = lore_tool(engine, name="look", scene=Scene(char="Mira"))
    agent = create_agent(LangChainModel(tool_calls=1, **asked), [tool])
    answer = await agent.ainvoke({"messages": [("user", "Hi.")]}, context=options)
    assert lore_in(answer["messages"][-2].text) == {"Hodd"}
    agent = FunctionAgent(
        llm=ToolUser(**asked), tools=[wi_llamaindex.lore_tool(engine, name="look")]
    )
    await (ctx := Context(agent)).store.set("world_info_options", options)
    await agent.run("Hi.", ctx=ctx)
    assert lore_in(agent.llm.log.text) == {"Hodd"}


def test_empty_hits_do_not_use_up_k():
    engine = engine_of(entry("x", "x", content="{{if .no}}a{{/if}}"), entry("full", "x"))
    assert lore_tool(engine, k=1, scene=Scene(variables={"no": 0})).invoke("x") == "<_full_>"


def test_a_long_secret_is_exported_under_its_id_and_passes_a_splitter():
    fields = {
        "uid": 1,
        "keys": ["vault"],
        "comment": "The butler did it",
        "content": "Yes. " * 3000,
    }
    plain, hidden = (engine_of(Entry(**fields, exact=exact)) for exact in (False, True))
    [document] = to_documents(hidden)
    assert (document.id, document.page_content) == (to_documents(plain)[0].id, "vault")
    pipeline = IngestionPipeline(transformations=[SentenceSplitter()])
    assert [n.text for n in pipeline.run(nodes=wi_llamaindex.to_nodes(hidden))] == ["vault"]


async def test_two_queries_at_once_each_get_their_own_options():
    class Slow(Finds):
        async def _aretrieve(self, query_bundle):
            await asyncio.sleep(0)
            return []

    lore = wi_llamaindex.WorldInfoPostprocessor(engine=engine_of(), semantic=Slow([]))

    async def ask(user):
        with lore.using(books=[Lorebook(name="own", entries=[entry(user, "address")])]):
            await asyncio.sleep(0)
            return [n.text for n in await lore.apostprocess_nodes([], query_str="My address?")]

    assert await asyncio.gather(ask("ada"), ask("bo")) == [["<_ada_>"], ["<_bo_>"]]
    assert lore.postprocess_nodes([], query_str="My address?") == []


@pytest.mark.parametrize("name", ["scene", "books", "force", "trigger"])
@pytest.mark.parametrize(
    "kind", [wi_llamaindex.WorldInfoPostprocessor, wi_llamaindex.WorldInfoRetriever]
)
def test_a_shared_adapter_refuses_to_be_changed_for_everyone(kind, name):
    with pytest.raises(AttributeError, match=rf"using\({name}="):
        setattr(kind(engine=engine_of()), name, None)


async def test_a_scene_and_books_survive_in_an_agents_context():
    agent = wi_llamaindex.WorldInfoFunctionAgent(engine=engine_of(), llm=ToolUser(call=None))
    book = Lorebook(name="own", scope="chat", entries=[entry("a", "x", when="stage == 3")])
    options = {"scene": Scene(variables={"stage": 3}), "books": [book]}
    await (ctx := Context(agent)).store.set("world_info_options", options)
    await agent.run("x", ctx=ctx)
    later = Context.from_dict(agent, json.loads(json.dumps(ctx.to_dict())))
    assert await later.store.get("world_info_options") == options
    assert lore_in(agent.llm.log.text) == {"a"}


def test_a_timer_does_not_pass_to_an_entry_that_needs_a_password():
    state = engine_of(Entry(keys=["vault"], content="Locked.", sticky=9)).scan("vault").state
    secret = Entry(keys=["vault"], secondary_keys=["swordfish"], content="4417", sticky=9)
    assert engine_of(secret).scan("Go on.", state=state).activated == []


def test_a_tool_with_a_scene_of_its_own_is_heard_by_the_agent_that_asked():
    model, tool = (
        LangChainModel(tool_calls=1, arguments={"query": "x"}),
        lore_tool(CAST, name="look", scene=HODD),
    )
    create_agent(model, [tool], middleware=[WorldInfoMiddleware(CAST)]).invoke(
        {"messages": ["Hi."]}
    )
    assert lore_in(model.log.text) == {"Hodd"}
