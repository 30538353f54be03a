"""What a game's back end or a support bot does to the adapters."""

import dataclasses
import json
import random
import warnings

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import PIIMiddleware
from langchain.agents.structured_output import ToolStrategy
from langchain_core.load import dumps
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.runnables import RunnableLambda
from langchain_core.stores import InMemoryStore
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.store.memory import InMemoryStore as GraphStore
from llama_index.core.base.llms.types import ChatMessage, ChatResponse, TextBlock, ThinkingBlock
from llama_index.core.memory import BaseMemoryBlock, ChatMemoryBuffer, Memory
from pydantic import BaseModel, Field

from apps import ADAPTERS, APPS, CHATS, TEMPLATE, THREAD, chat, for_llamaindex
from fakes import LangChainModel, LlamaIndexModel
from helpers import engine_of, entry, never_warns
from story import ENGINE, lore_in
from wi_core import AuthorsNote, Engine, Entry, Lorebook, LorebookError, Scene, Settings
from wi_langchain import WorldInfoMiddleware, WorldInfoPrompt, WorldInfoRetriever, lore_tool
from wi_llamaindex import WorldInfoChatEngine

GREETING = {"role": "assistant", "content": "Welcome."}
CALL = {"id": "1", "type": "function", "function": {"name": "look", "arguments": "{}"}}
TOOLS = [
    {"role": "assistant", "content": "", "tool_calls": [CALL]},
    {"role": "tool", "content": "A dragon.", "tool_call_id": "1"},
]
TIMED = engine_of(entry("dragon", "dragon", sticky=4), entry("late", constant=True, delay=10))
ONE_OF_EACH = [name for name in APPS if name.endswith(("Core", ".invoke", ".chat", ".run"))]


def random_turns(rng, window):
    """The history in hand, the user's words and the true clock, turn by turn."""
    turns = []
    for number in range(14):
        roll, said = rng.random(), rng.choice(["roll", "roll", "dragon", "kitten"])
        if turns and roll < 0.15:  # a retry
            said = turns.pop()[0]["content"]
        elif turns and roll < 0.3:  # an edit
            turns.pop()
        elif turns and roll < 0.4:  # a rewind, which a window can follow only a little way
            del turns[max(0, len(turns) - 2) if window else rng.randrange(len(turns)) :]
        history = [GREETING, *(m for turn in turns[-window if window else 0 :] for m in turn)]
        yield history[1:] if window and len(turns) > window else history, said, 2 * len(turns) + 2
        reply = {"role": "assistant", "content": f"Reply {number}."}
        turns.append([{"role": "user", "content": said}, *TOOLS * (rng.random() < 0.3), reply])


@pytest.mark.parametrize("window", [0, 3])
@pytest.mark.parametrize("name", ONE_OF_EACH)
def test_the_clock_is_a_plain_count_of_the_true_history(name, window):
    for seed in range(150 if name == "Core" else 3):
        app, said_at = APPS[name](TIMED), {}
        for history, said, n in random_turns(random.Random(seed), window):
            said_at[n], last_sticky = said, 0
            for then in range(2, n + 1, 2):
                if said_at[then] == "dragon" and then > last_sticky:
                    last_sticky = then + 4
            due = {"dragon"} if n <= last_sticky else set()
            assert lore_in(app.say(history, said)) == due | ({"late"} if n > 10 else set())


@pytest.mark.parametrize("name", ONE_OF_EACH[1:])
def test_a_rewind_to_the_first_message_of_a_whole_history(name):
    app = APPS[name](TIMED)
    app.say([{"role": "user", "content": "Hi."}, GREETING], "dragon")
    assert lore_in(app.say([], "kitten")) == set()


@pytest.mark.parametrize("name", ADAPTERS)
def test_a_function_gives_the_current_engine_and_chats_keep_their_timers(name):
    engines = [engine_of(entry("a", "x", sticky=4))]
    app = ADAPTERS[name](lambda: engines[-1])
    app.say([], "x")
    engines.append(engine_of(entry("a", "x", sticky=4, content="<_edited_>")))
    with warnings.catch_warnings(action="error", category=UserWarning):
        assert lore_in(app.say([{"role": "user", "content": "x"}, GREETING], "y")) == {"edited"}


@pytest.mark.parametrize("store", [InMemoryStore, GraphStore])
@pytest.mark.parametrize("differ_in", ["name", "character", "user"])
async def test_prompts_that_share_a_store_and_a_thread_each_keep_their_state(store, differ_in):
    def speaker(who):
        book = Lorebook(entries=[Entry(keys=["x"], content="{{.said += 1}}")])
        options = {"name": {"name": who}, "character": {"scene": Scene(char=who)}}.get(
            differ_in, {}
        )
        engine = Engine(book, settings=Settings(keep_variables=True))
        ids = {"user_id": who} if differ_in == "user" else {}
        prompt = WorldInfoPrompt(engine, TEMPLATE, store=shared, **options)
        return prompt, {"configurable": {"thread_id": "chat", **ids}}, ids

    shared = store()
    for who in ["mira", "hodd", "mira", "mira", "hodd"]:
        prompt, config, _ = speaker(who)
        await prompt.ainvoke("x mira hodd", config)
    (mira, _, hers), (hodd, _, his) = speaker("mira"), speaker("hodd")
    assert mira.get_state("chat", **hers)["variables"]["now"] == {"said": 3}
    mira.forget("chat", **hers)
    assert mira.get_state("chat", **hers) is None
    assert hodd.get_state("chat", **his)["variables"]["now"] == {"said": 2}


def test_prompts_that_cannot_be_told_apart_are_asked_for_a_name():
    engines, store = [Engine(Lorebook(name=name)) for name in ("inn", "mill")], InMemoryStore()
    WorldInfoPrompt(engines[0], TEMPLATE, store=store).invoke("x", THREAD)
    with pytest.raises(LorebookError, match="a name= of its own"):
        WorldInfoPrompt(engines[1], TEMPLATE, store=store).invoke("x", THREAD)
    assert WorldInfoPrompt(engines[1], TEMPLATE, store=store, name="mill").invoke("x", THREAD)


def test_a_chat_keeps_its_state_when_every_entry_is_rewritten():
    store = InMemoryStore()
    for key, text in [("x", "<_old_>"), ("y", "<_new_>")]:
        engine = engine_of(entry("a", key, content=text, sticky=4))
        value = WorldInfoPrompt(engine, TEMPLATE, store=store).invoke("x", THREAD)
    assert lore_in(value.to_string()) == {"new"}


@pytest.mark.parametrize("store", [InMemoryStore, GraphStore])
def test_forget_clears_every_character_and_asks_for_a_missing_user(store):
    prompt = WorldInfoPrompt(TIMED, TEMPLATE, store=store())
    config = {"configurable": {"thread_id": "t", "user_id": "ada"}}
    for char in ("Mira", "Hodd", None):
        prompt.invoke({"input": "dragon", "scene": Scene(char=char)}, config)
    with pytest.raises(LorebookError, match="user_id="):
        prompt.forget("t")
    assert prompt.get_state("t", user_id="ada", char="Hodd")["timers"]
    prompt.forget("t", user_id="ada")
    assert not any(prompt.get_state("t", user_id="ada", char=c) for c in ("Mira", "Hodd", None))


@pytest.mark.parametrize(
    "own",
    [
        {"books": ["Dune"], "force": True},
        {"books": 3, "force": "gale"},
        {"books": {"a": 1}, "force": 9.8, "scene": "a tavern", "trigger": 1, "message_count": "3"},
    ],
)
def test_an_applications_own_fields_are_not_our_options(own):
    value = WorldInfoPrompt(TIMED, TEMPLATE).invoke({"input": "dragon", **own})
    found = WorldInfoRetriever(engine=TIMED).invoke({"input": "dragon", **own})
    agent, log = agent_of(WorldInfoMiddleware(TIMED))
    agent.invoke({"messages": [("user", "dragon")]}, THREAD, context=own)
    assert [lore_in(str(each)) for each in (value, found, log.text)] == [{"dragon"}] * 3
    assert lore_in(str(WorldInfoPrompt(TIMED, TEMPLATE).invoke({"input": "a", "force": "dragon"})))


def test_two_chats_opened_from_one_list_share_nothing():
    opening = for_llamaindex([GREETING])
    first, second = (
        WorldInfoChatEngine(
            TIMED,
            llm=LlamaIndexModel(),
            chat_history=opening,
            memory=ChatMemoryBuffer(token_limit=999),
        )
        for _ in range(2)
    )
    first.chat("Mine.")
    second.chat("Yours.", opening)
    assert [len(each) for each in (opening, first.chat_history, second.chat_history)] == [1, 3, 3]


@pytest.mark.parametrize("trigger", ["normal", "regenerate"])
def test_a_reply_that_ends_after_a_reset_is_not_recorded(trigger):
    engine = WorldInfoChatEngine(TIMED, llm=LlamaIndexModel())
    for text in ("Hello.", "dragon"):
        engine.chat(text)
    next(stream := engine.stream_chat("dragon", trigger=trigger).response_gen)
    engine.reset()
    list(stream)
    assert (engine.chat_history, engine.state) == ([], None)


def test_a_prompt_never_reads_the_variables_of_a_book_that_it_lacks():
    brief, reads = entry("brief", constant=True), entry("reads", "y", content="[{{getvar::v}}]")
    sets, store = entry("sets", "x", content="{{setvar::v::brandy}}"), InMemoryStore()
    world = Lorebook(entries=[brief, reads])
    own = [world, Lorebook(name="hodd", entries=[sets])]
    hodd = Engine(own)
    WorldInfoPrompt(hodd, TEMPLATE, store=store).invoke("x", THREAD)
    other = WorldInfoPrompt(Engine(world), TEMPLATE, store=store)
    assert "[]" in other.invoke("y", THREAD).to_string()


@pytest.mark.parametrize("step", [1, -1], ids=["added", "removed"])
def test_a_chat_keeps_its_state_when_a_book_comes_or_goes(step):
    before, after = [TIMED, Engine([*TIMED.books, Lorebook(name="more")])][::step]
    engines = [before]
    prompt = WorldInfoPrompt(lambda: engines[-1], TEMPLATE, store=InMemoryStore())
    prompt.invoke("dragon", THREAD)
    engines.append(after)
    said = [lore_in(prompt.invoke(text, THREAD).to_string()) for text in "abc"]
    assert said == [{"dragon"}, {"dragon"}, set()]


def agent_of(*middleware, tools=(), tool_calls=0, checkpointer=True, **options):
    model = LangChainModel(tool_calls=tool_calls)
    saver = InMemorySaver() if checkpointer is True else checkpointer
    return create_agent(
        model, tools, middleware=middleware, checkpointer=saver, **options
    ), model.log


def say(agent, text):
    return agent.invoke({"messages": [("user", text)]}, THREAD)


def inside_a_graph(checkpointer):
    model, lore = LangChainModel(), WorldInfoMiddleware(ENGINE)
    agent = create_agent(model, middleware=[lore], checkpointer=checkpointer)
    graph = StateGraph(MessagesState).add_node("agent", agent).add_edge(START, "agent")
    return graph.compile(checkpointer=InMemorySaver()), model.log


@never_warns
@pytest.mark.parametrize("checkpointer", [None, True])
def test_an_agent_inside_a_graph_keeps_its_timers(checkpointer):
    graph, log = inside_a_graph(checkpointer)
    say(graph, "dragon")
    say(graph, "Go on.")
    assert "dragon" in lore_in(log.text)


@tool("look", return_direct=True)
def direct():
    """Looks around."""
    return "A bell."


class look(BaseModel):
    seen: str = "A bell."


@pytest.mark.parametrize("ending", [{"tools": [direct]}, {"response_format": ToolStrategy(look)}])
def test_a_turn_that_ends_on_a_tools_result_is_scanned_and_counted(ending):
    scans = []
    lore = WorldInfoMiddleware(engine_of(entry("bell", "bell")), on_scan=scans.append)
    agent, _ = agent_of(lore, tool_calls=1, **ending)
    for _ in range(3):
        say(agent, "roll")
    assert [(r.state["n"], "bell" in r) for r in scans] == [(1, False), (3, True), (5, True)]


def test_a_turn_that_fails_after_a_tool_and_is_sent_again_counts_once():
    @tool
    def look():
        """Looks around."""
        log.failures = not scans[1:]
        return "A bell."

    scans = []
    agent, log = agent_of(
        WorldInfoMiddleware(ENGINE, on_scan=scans.append), tools=[look], tool_calls=1
    )
    with pytest.raises(ConnectionError):
        say(agent, "roll")
    say(agent, "roll")
    say(agent, "roll")
    assert [result.state["n"] for result in scans] == [1, 1, 3]


@pytest.mark.parametrize("lore_first", [True, False])
def test_the_vector_search_gets_only_what_the_model_may_see(lore_first):
    asked = []
    lore = WorldInfoMiddleware(ENGINE, semantic=RunnableLambda(lambda q: asked.append(q) or []))
    agent, log = agent_of(*[lore, PIIMiddleware("email")][:: 1 if lore_first else -1])
    say(agent, "A dragon ate ada@example.com")
    assert asked == ["A dragon ate [REDACTED_EMAIL]"]
    say(agent, "Go on.")
    assert "dragon" in lore_in(log.text)


@pytest.mark.parametrize("layout", ["positions", "append"])
@pytest.mark.parametrize("mode", ["values", "updates"])
def test_a_stream_shows_no_lore(mode, layout):
    agent, log = agent_of(WorldInfoMiddleware(engine_of(entry("a", "x", sticky=2), layout=layout)))
    for text in "xy":
        chunks = list(agent.stream({"messages": [("user", text)]}, THREAD, stream_mode=mode))
        assert lore_in(log.text) == {"a"}
        assert lore_in(repr(chunks) + dumps(chunks) + json.dumps(chunks, default=str)) == set()


@pytest.mark.parametrize("as_given", [lambda scene: scene, dataclasses.asdict])
@pytest.mark.parametrize(
    ("layout", "semantic"),
    [("tail", None), ("append", None), ("tail", RunnableLambda(lambda _: []))],
)
def test_a_turn_that_is_resumed_keeps_its_options(layout, semantic, as_given):
    secret = entry("secret", "x", character_filter={"names": ["Mira"], "is_exclude": True})
    engine = engine_of(secret, entry("due", "x", when="stage > 2"), entry("forced"), layout=layout)
    agent, log = agent_of(WorldInfoMiddleware(engine, semantic=semantic))
    scene = Scene(char="Mira", variables={"stage": 3}, authors_note=AuthorsNote("Be brief."))
    log.failures, context = 1, {"scene": as_given(scene), "force": ["forced"]}
    with pytest.raises(ConnectionError):
        agent.invoke({"messages": [("user", "x")]}, THREAD, context=context)
    agent.invoke(None, THREAD)
    assert (lore_in(log.text), "Be brief." in log.text) == ({"due", "forced"}, True)


def test_a_resumed_turn_has_its_books_or_else_says_how_to_give_them():
    saver, engine = InMemorySaver(), engine_of(layout="append")
    (agent, log), (other_worker, other_log) = (
        agent_of(WorldInfoMiddleware(engine), interrupt_before=["model"], checkpointer=saver)
        for _ in range(2)
    )
    context = {"books": [Lorebook(name="learned", entries=[entry("a", "x")])]}
    agent.invoke({"messages": [("user", "x")]}, THREAD, context=context)
    agent.invoke(None, THREAD)
    agent.invoke({"messages": [("user", "x again")]}, THREAD, context=context)
    with pytest.raises(LorebookError, match="pass the same context="):
        other_worker.invoke(None, THREAD)
    other_worker.invoke(None, THREAD, context=context)
    assert lore_in(log.text) == lore_in(other_log.text) == {"a"}


def test_a_chat_engine_leaves_room_for_the_lore():
    llm, history = (
        LlamaIndexModel(),
        [ChatMessage("a" * 99, role=r) for r in ("user", "assistant") * 30],
    )
    engine = engine_of(entry("a", "x", content="l" * 900), max_context=2000, budget=1000)
    WorldInfoChatEngine(engine, llm=llm).chat("x", history)
    assert "l" * 900 in llm.log.text
    assert 1200 < len(llm.log.text) <= 2000


@pytest.mark.parametrize("allowed", [True, None], ids=["lax", "strict"])
def test_a_checkpointer_keeps_the_lore_and_has_no_complaint(allowed, caplog):
    saver = InMemorySaver(serde=JsonPlusSerializer(allowed_msgpack_modules=allowed))
    engine = engine_of(entry("a", "x"), layout="append", scan_depth=1)
    agent, log = agent_of(WorldInfoMiddleware(engine), checkpointer=saver)
    for text in "xy":
        say(agent, text)
        assert lore_in(log.text) == {"a"}
    assert caplog.records == []
    for kept in saver.get(THREAD)["channel_values"].values():
        assert "SecretStr" not in repr(kept)


def test_a_turn_whose_writes_were_pending_goes_on_with_its_lore():
    saver = InMemorySaver(serde=JsonPlusSerializer(allowed_msgpack_modules=None))
    agent, log = agent_of(WorldInfoMiddleware(engine_of(entry("a", "x"))), checkpointer=saver)
    say(agent, "x")
    scan = next(s for s in agent.get_state_history(THREAD) if "before_agent" in "".join(s.next))
    agent.update_state(scan.config, scan.tasks[0].result, as_node=scan.next[0])
    log.prompts.clear()
    agent.invoke(None, THREAD)
    assert lore_in(log.text) == {"a"}


@pytest.mark.parametrize(
    "said",
    [
        [{"role": "user", "content": "dragon"}],
        [{"type": "human", "content": "dragon"}],
        {"role": "user", "content": "dragon"},
        [["user", "dragon"]],
        [{"type": "text", "text": "dragon"}],
    ],
)
def test_an_input_of_message_dicts_or_blocks_is_scanned(said):
    assert WorldInfoRetriever(engine=TIMED).invoke({"input": said})[0].id == "world.dragon"


def test_a_mistyped_trigger_warns():
    engine = engine_of(entry("a", triggers=["combat"]))
    assert engine.scan("x", trigger="combat").warnings == []
    assert "did you mean 'regenerate'" in engine.scan("x", trigger="regenrate").warnings[0]
    with pytest.warns(UserWarning, match="regenrate"):
        WorldInfoRetriever(engine=engine).invoke("x", trigger="regenrate")


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("name", ["scene", "trigger", "force", "message_count", "books"])
def test_a_template_variable_may_have_an_options_name(name):
    template = ChatPromptTemplate([("system", f"At {{{name}}}."), ("human", "{input}")])
    prompt = WorldInfoPrompt(engine_of(), template)
    assert prompt.invoke({name: "the inn", "input": "x"}).messages[0].text == "At the inn."


def test_a_prompt_a_retriever_and_a_search_are_tools():
    engine = engine_of(entry("a", "x", content="<_a_>{{char}}"))
    assert "<_a_>" in WorldInfoPrompt(engine, TEMPLATE).as_tool().invoke({"input": "x"}).to_string()
    assert WorldInfoRetriever(engine=engine).as_tool().invoke("x")[0].id == "world.a"
    assert lore_tool(lambda: engine, scene=Scene(char="Mira")).invoke({"query": "x"}) == "<_a_>Mira"


class Diary(BaseMemoryBlock[str]):
    name: str = "diary"
    heard: list[str] = Field(default_factory=list)

    async def _aget(self, messages=None, **options):
        return ""

    async def _aput(self, messages):
        self.heard += [message.content for message in messages]


@pytest.mark.parametrize("how", ["chat", "achat"])
def test_a_resumed_or_regenerated_chat_sends_only_what_fits_and_files_each_message_once(how):
    roles = ("user", "assistant")
    history = for_llamaindex([{"role": roles[n % 2], "content": f"line {n}"} for n in range(200)])
    llm, memory = LlamaIndexModel(), Memory.from_defaults(token_limit=100, memory_blocks=[Diary()])
    engine = WorldInfoChatEngine(ENGINE, llm=llm, memory=memory, chat_history=history)
    chat(engine, how, "Again.")
    chat(engine, how, "Again.", trigger="regenerate")
    chat(engine, how, "More.", engine.chat_history)
    heard = memory.memory_blocks[0].heard
    assert len(heard) == len(set(heard)) > 150
    assert len(engine.chat_history) == 204
    chat(engine, how, "Back.", history[:100])
    assert [5 < len(prompt) < 30 for prompt in llm.log.prompts] == [True] * 4
    assert len(engine.chat_history) == 102


@pytest.mark.parametrize("how", CHATS[2:])
def test_a_streamed_reply_keeps_its_thinking(how):
    class Thinker(LlamaIndexModel):
        def stream_chat(self, messages, **options):
            for delta in "ok":
                blocks = [ThinkingBlock(content="Hmm."), TextBlock(text=delta)]
                yield ChatResponse(
                    message=ChatMessage(role="assistant", blocks=blocks), delta=delta
                )

    engine = WorldInfoChatEngine(ENGINE, llm=Thinker())
    chat(engine, how, "Hello.")
    assert engine.chat_history[-1].blocks == [ThinkingBlock(content="Hmm."), TextBlock(text="ok")]


def test_appended_lore_stays_with_a_message_that_was_redacted():
    lore = WorldInfoMiddleware(engine_of(entry("a", "dragon"), layout="append"))
    agent, log = agent_of(PIIMiddleware("email"), lore)
    say(agent, "A dragon ate ada@example.com")
    say(agent, "Go on.")
    assert "<_a_>" in log.prompts[0][0].text == log.prompts[1][0].text
