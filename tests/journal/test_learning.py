"""`learn=`, in every adapter that keeps a chat's state."""

import asyncio
import json
import pickle
from contextlib import nullcontext

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import SummarizationMiddleware
from langchain_classic.storage import LocalFileStore
from langchain_core.messages import AIMessage, ToolMessage, convert_to_messages
from langchain_core.stores import InMemoryByteStore
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.store.memory import InMemoryStore
from llama_index.core.workflow import Context

import wi_llamaindex
from apps import ADAPTERS, TEMPLATE, THREAD, for_llamaindex
from fakes import LangChainModel, LlamaIndexModel, ToolUser
from helpers import entry
from learners import Learner, LlamaIndexLearner, Scribe, facts_in
from wi_core import Engine, Journal, Lorebook, Scene
from wi_langchain import WorldInfoMiddleware, WorldInfoPrompt, WorldInfoRetriever

ENGINE = Engine(Lorebook(entries=[entry("Old Tobin", "Tobin", content="He keeps the ferry.")]))
KEEPING = [name for name in ADAPTERS if not name.startswith("Retriever")]
MIRA, HODD = Scene(char="Mira"), Scene(char="Hodd")


def history_of(*questions, length=10):
    texts = [*questions, *(f"Filler {n}." for n in range(length // 2 - len(questions)))]
    return [
        {"role": role, "content": content}
        for n, text in enumerate(texts)
        for role, content in (("user", text), ("assistant", f"Reply {n}."))
    ]


OPENED = history_of("SET door=open")


def ask(prompt, text="The door?", history=OPENED, config=THREAD, **more):
    value = prompt.invoke({"input": text, "history": history, **more}, config)
    return "\n".join(message.text for message in value.messages)


def prompt_with(*answers, **options):
    learner = Learner(log=Scribe(*answers))
    return WorldInfoPrompt(ENGINE, TEMPLATE, learn=learner, **options), learner.log


def agent_with(*before, store=None, **options):
    learner, model = Learner(), LangChainModel()
    lore = WorldInfoMiddleware(ENGINE, learn=learner, **options)
    agent = create_agent(
        model, middleware=[*before, lore], checkpointer=InMemorySaver(), store=store
    )
    return agent, lore, model.log, learner.log


@pytest.mark.parametrize("name", KEEPING)
def test_a_turn_learns_once_ten_messages_are_unread(name):
    learner = (Learner, LlamaIndexLearner)[KEEPING.index(name) % 2]()
    app = ADAPTERS[name](ENGINE, learn=learner)
    assert facts_in(app.say(OPENED[:8], OPENED[8]["content"])) == {}
    assert facts_in(app.say(OPENED, "The door?", "quiet")) == {}
    assert not learner.log.prompts
    assert facts_in(app.say(OPENED, "The door?")) == {"door": "open"}
    later = [*OPENED[6:], *history_of("The door?", length=2)]
    assert facts_in(app.say(later, "And the door?")) == {"door": "open"}
    assert len(learner.log.prompts) == 1


def test_no_turn_makes_more_than_one_call_and_learn_reads_the_rest():
    prompt, log = prompt_with()
    history, steps = history_of(*(f"SET door=v{n}" for n in range(50))), []
    assert facts_in(ask(prompt, history=history)) == {"door": "v9"}
    assert len(log.prompts) == 1
    journal = prompt.learn("chat", history, progress=lambda *step: steps.append(step))
    assert steps == [(20, 80), (40, 80), (60, 80), (80, 80)]
    assert journal == prompt.get_journal("chat")
    assert facts_in(ask(prompt, history=history)) == {"door": "v49"}
    assert len(log.prompts) == 5


def test_messages_that_are_trimmed_before_they_are_read_are_still_read():
    prompt, _ = prompt_with()
    for end in range(0, 10, 2):
        ask(prompt, OPENED[end]["content"], OPENED[max(0, end - 1) : end])
    assert facts_in(ask(prompt, history=OPENED[-1:])) == {"door": "open"}


UNFILLED = '{"facts": [{"title": "<the topic>", "text": "<the fact, as a whole sentence>"}]}'
GOOD = '{"title": "door", "text": "The door is open."}'


@pytest.mark.parametrize(
    "answer",
    [
        f'Sure! ```json\n{{"facts": [{GOOD}]}}\n``` Anything else?',
        f'<think>{{"facts": []}}</think>{{"facts": [{GOOD}]}}',
        f"[{GOOD}]",
        f'{{"facts": [{GOOD}, {{"title": "cut", "text": "It was cut o',
        f'{{"facts": [7, {{"title": "long", "text": "{"x" * 501}"}}, {{"text": "a"}}, {GOOD}]}}',
        f'{{"facts": [{GOOD[:-1]}, "keys": [1, null, ""], "amends": "world.Unknown"}}, {GOOD}]}}',
    ],
)
@pytest.mark.filterwarnings("ignore:some of the model's facts")
def test_a_good_fact_is_taken_from_an_untidy_answer(answer):
    prompt, _ = prompt_with(answer)
    assert facts_in(ask(prompt)) == {"door": "open"}
    assert len(prompt.get_journal("chat").history("door")) == 1


@pytest.mark.parametrize("failures", [2, 3])
def test_a_failure_costs_a_warning_and_is_tried_again_twice(failures):
    prompt, log = prompt_with(*["I cannot do that.", UNFILLED][: failures - 1])
    log.failures = 1
    for _ in range(failures):
        with pytest.warns(RuntimeWarning, match="nothing was learnt from messages 1 to 10"):
            assert "Be a guide." in ask(prompt)
    assert facts_in(ask(prompt)) == ({"door": "open"} if failures == 2 else {})
    assert len(log.prompts) == 2


def test_learn_raises_what_the_model_does_and_loses_nothing():
    prompt, log = prompt_with()
    log.failures = 5
    for _ in range(5):
        with pytest.raises(ConnectionError):
            prompt.learn("chat", OPENED)
    assert prompt.learn("chat").facts[0].text == "The door is open."


def test_the_model_reads_the_two_sides_words_and_no_lore():
    amendment = {"title": "Drowned", "text": "He drowned.", "amends": "world.Old Tobin"}
    prompt, log = prompt_with(json.dumps({"facts": [amendment]}), scene=Scene(user="Ada"))
    own = Journal().write("Boat", "It is red.").write("Plot", "He lies.", amends="Old Tobin")
    prompt.set_journal(own, "chat")
    call = AIMessage("Plan.", tool_calls=[{"name": "look", "args": {}, "id": "1"}])
    steps = [call, ToolMessage("Result.", tool_call_id="1"), AIMessage("<think>Hm.</think>Gone.")]
    sent = ask(prompt, "Tobin?", [("system", "Rules."), ("user", "Is Tobin in?"), *steps, *OPENED])
    assert "Drowned (this corrects the lore): He drowned." in sent
    assert '"Ada: Is Tobin in?"\n"Assistant: Gone."' in log.text
    assert '{"id": "world.Old Tobin", "title": "Old Tobin"}' in log.text
    assert "It is red." in log.text
    for text in ("ferry", "Plan.", "Result.", "Hm.", "Rules.", "He lies."):
        assert text not in log.text


async def test_the_call_is_in_no_stream_of_the_applications():
    agent, _, model, learnt = agent_with()
    given = {"messages": [*OPENED, ("user", "The door?")]}
    events = [each async for each in agent.astream_events(given, THREAD)]
    assert len([each for each in events if each["event"] == "on_chat_model_start"]) == 1
    other, modes = {"configurable": {"thread_id": 2}}, ["messages", "updates", "values"]
    chunks = list(agent.stream(given, other, stream_mode=modes))
    assert facts_in(model.text) == {"door": "open"}
    assert len(learnt.prompts) == 2
    assert '{"facts"' not in f"{events}{chunks}"
    assert "door is open" not in str(chunks)


@pytest.mark.parametrize("kind", ["default", "files", "graph"])
def test_a_journal_is_its_owners_and_forget_erases_it(kind, tmp_path):
    store = {"default": None, "files": LocalFileStore(tmp_path), "graph": InMemoryStore()}[kind]
    prompt, _ = prompt_with(store=store)
    ada, bob = ({"configurable": {"thread_id": 1, "user_id": user}} for user in ("Ada", "Bob"))
    assert facts_in(ask(prompt, config=ada, scene=MIRA))
    assert not facts_in(ask(prompt, history=[], config=ada, scene=HODD))
    assert not facts_in(ask(prompt, history=[], config=ada))
    assert not facts_in(ask(prompt, history=[], config=bob, scene=MIRA))
    prompt.set_journal(Journal().write("Own", "It is."), 1, user_id="Ada", char="Tam")
    if store is None:
        prompt = pickle.loads(pickle.dumps(prompt))
    else:
        prompt, _ = prompt_with(store=store)
    assert prompt.get_journal(1, user_id="Ada", char="Mira").facts
    for user in ("Ada", "Bob"):
        prompt.forget(1, user_id=user)
    for char in ("Mira", "Tam"):
        assert prompt.get_journal(1, user_id="Ada", char=char) == Journal()
    assert not list(LocalFileStore(tmp_path).yield_keys())


def test_each_character_of_an_agent_or_a_chat_engine_has_its_own():
    agent, lore, model, _ = agent_with()
    lore.set_journal(Journal().write("door", "The door is shut."), agent, THREAD, char="Mira")
    llm = LlamaIndexModel()
    chat = wi_llamaindex.WorldInfoChatEngine(ENGINE, llm=llm, learn=Learner())
    chat.set_journal(Journal().write("door", "The door is shut."), char="Mira")
    for scene in (None, HODD, MIRA, HODD, MIRA):
        agent.invoke({"messages": "The door?"}, THREAD, context={"scene": scene})
        chat.chat("The door?", scene=scene)
        expected = {"door": "shut"} if scene is MIRA else {}
        assert facts_in(model.text) == facts_in(llm.log.text) == expected
    chat.reset()
    assert chat.get_journal(char="Mira") == Journal()


def test_it_survives_summarising():
    summaries = SummarizationMiddleware(
        LangChainModel(), trigger=("messages", 6), keep=("messages", 1)
    )
    agent, _, model, _ = agent_with(summaries)
    for text in ["SET door=open", *(f"Filler {n}" for n in range(12)), "The door?"]:
        messages = agent.invoke({"messages": text}, THREAD)["messages"]
    assert len(messages) < 8
    assert facts_in(model.text) == {"door": "open"}


async def test_an_agents_journal_is_learnt_read_and_edited_between_turns():
    agent, lore, model, learnt = agent_with()
    await agent.ainvoke({"messages": "SET door=open SET gate=shut"}, THREAD)
    assert len((await lore.alearn(agent, THREAD)).facts) == 2
    assert not (await agent.aget_state(THREAD)).next
    await lore.aset_journal((await lore.aget_journal(agent, THREAD)).remove("gate"), agent, THREAD)
    assert len((await agent.ainvoke({"messages": "The door, the gate?"}, THREAD))["messages"]) == 4
    assert facts_in(model.text) == {"door": "open"}
    lore.set_journal(Journal(), agent, THREAD)
    assert lore.learn(agent, THREAD).facts == []
    assert len(learnt.prompts) == 2


async def test_a_llamaindex_agents_journal_is_in_its_context():
    llm = ToolUser(call=None)
    agent = wi_llamaindex.WorldInfoFunctionAgent(engine=ENGINE, llm=llm, learn=LlamaIndexLearner())
    ctx = Context(agent)
    await agent.aset_journal(Journal().write("gate", "The gate is shut."), ctx)
    await agent.run("SET door=open", ctx=ctx)
    assert len((await agent.alearn(ctx)).facts) == 2
    twin = pickle.loads(pickle.dumps(agent))
    history = (await ctx.store.get("memory")).get_all()
    await ctx.store.set("memory", None)
    await twin.run("The door, the gate?", history, ctx=Context.from_dict(twin, ctx.to_dict()))
    assert facts_in(twin.llm.log.text) == {"door": "open", "gate": "shut"}


@pytest.mark.parametrize("adapter", ["prompt", "agent"])
def test_a_users_journal_follows_them_across_chats(adapter):
    options = {"store": InMemoryStore(), "journal_per": "user"}
    (prompt, _), (agent, _, model, _) = prompt_with(**options), agent_with(**options)

    def known(thread, user, history=()):
        config = {"configurable": {"thread_id": thread, "user_id": user}}
        if adapter == "prompt":
            return facts_in(ask(prompt, history=list(history), config=config))
        agent.checkpointer.delete_thread(thread)
        agent.invoke({"messages": [*history, ("user", "The door?")]}, config)
        return facts_in(model.text)

    assert known("1", "Ada", OPENED) == known("2", "Ada") == {"door": "open"}
    assert known("3", "Bob") == {}
    assert known("4", "Ada", history_of("SET door=shut")) == known("2", "Ada") == {"door": "shut"}
    known("4", "Ada", history_of("Another start."))
    assert known("2", "Ada") == {"door": "open"}
    with pytest.raises(ValueError, match="needs a user_id"):
        known("5", None)
    if adapter == "prompt":
        prompt.forget("1", user_id="Ada")
        assert known("2", "Ada") == {}


def many_facts():
    facts = [{"title": f"Thing {n}", "text": f"It has the number {n}."} for n in range(2000)]
    return Journal.from_dict({"version": 1, "facts": facts})


def test_a_turn_writes_few_of_many_facts():
    written = []

    class Store(InMemoryByteStore):
        def mset(self, pairs):
            written.extend(value.decode() for _, value in pairs)
            super().mset(pairs)

    (prompt, _), (agent, lore, model, _) = prompt_with(store=Store()), agent_with()
    prompt.set_journal(many_facts(), "chat")
    lore.set_journal(many_facts(), agent, THREAD)
    written.clear()
    before = set(agent.checkpointer.blobs)
    agent.invoke({"messages": [*OPENED, ("user", "The door?")]}, THREAD)
    assert facts_in(ask(prompt)) == facts_in(model.text) == {"door": "open"}
    assert "".join(written).count("has the number") == 0
    blobs = [blob for key, (_, blob) in agent.checkpointer.blobs.items() if key not in before]
    assert b"".join(blobs).count(b"has the number") <= 200


def test_learning_beside_a_turn_that_rewinds_keeps_no_void_fact():
    prompt, log = prompt_with()
    answer = log.answer
    log.answer = lambda asked: [
        ask(prompt, "Wait.", history_of("Hello.", length=2)),
        answer(asked),
    ][1]
    assert prompt.learn("chat", history_of("Hello.", "SET door=open", length=6)).facts == []


def test_an_adapter_that_can_keep_no_journal_says_so():
    with pytest.raises(ValueError, match="thread_id"):
        ask(prompt_with()[0], config=None)
    lore = WorldInfoMiddleware(ENGINE, learn=Learner())
    with pytest.raises(ValueError, match="checkpointer"):
        create_agent(LangChainModel(), middleware=[lore]).invoke({"messages": "Hi"})
    with pytest.raises(ValueError, match="keeps no state"):
        WorldInfoRetriever(engine=ENGINE, learn=Learner())
    with pytest.raises(ValueError, match="memory="):
        asyncio.run(wi_llamaindex.WorldInfoRetriever(ENGINE, learn=Learner()).aretrieve("Hi"))
    agent = wi_llamaindex.WorldInfoReActAgent(engine=ENGINE, llm=ToolUser(), learn=Learner())
    with pytest.raises(ValueError, match="ctx="):
        agent.run("Hi", for_llamaindex(OPENED))
    with pytest.raises(ValueError, match="learn=model"):
        WorldInfoPrompt(ENGINE, TEMPLATE).get_journal("chat")
    with pytest.raises(TypeError, match="a chat model"):
        WorldInfoPrompt(ENGINE, TEMPLATE, learn="gpt")


def test_a_journal_takes_either_frameworks_messages():
    call = {"name": "look", "args": {}, "id": "1"}
    steps = [AIMessage("Wait.", tool_calls=[call]), ToolMessage("Result.", tool_call_id="1")]
    kinds = [
        OPENED,
        [*convert_to_messages(OPENED[:3]), *steps, *convert_to_messages(OPENED[3:])],
        [(message["role"], message["content"]) for message in OPENED],
        for_llamaindex(OPENED),
    ]
    first, *others = (Journal().write("gate", "The gate is shut.", chat=chat) for chat in kinds)
    assert [other.facts for other in others] == [first.facts] * 3
    prompt, _ = prompt_with()
    prompt.set_journal(others[0], "chat")
    assert "gate" in facts_in(ask(prompt, "The gate?"))
    assert "gate" not in facts_in(ask(prompt, "The gate?", OPENED[:8]))


def test_a_removed_fact_is_not_learnt_again_when_its_batch_goes_void():
    prompt, _ = prompt_with()
    history = history_of("SET pin=secret SET door=open")
    prompt.set_journal(prompt.learn("chat", history).remove("pin"), "chat")
    history[-1] = {"role": "assistant", "content": "Another reply."}
    assert "pin" not in [fact.title for fact in prompt.learn("chat", history).facts]


def test_a_regenerate_in_a_trimmed_chat_loses_no_other_fact():
    prompt, _ = prompt_with()
    for end in range(0, 10, 2):
        ask(prompt, OPENED[end]["content"], OPENED[max(0, end - 2) : end])
    prompt.learn("chat", OPENED[-4:])
    ask(prompt, OPENED[8]["content"], OPENED[6:8])
    assert facts_in(ask(prompt, history=[*OPENED[6:9], ("ai", "Another.")])) == {"door": "open"}


def test_only_a_reply_to_the_characters_own_turn_gets_its_name():
    prompt, log = prompt_with()
    ask(prompt, OPENED[0]["content"], [], scene=MIRA)
    ask(prompt, scene=MIRA)
    assert '"Mira: Reply 0."' in log.text
    assert '"Assistant: Reply 1."' in log.text
    with pytest.raises(ValueError, match="char="):
        prompt.learn("chat", OPENED)


def test_the_applications_fact_stands_against_older_messages_and_a_new_start():
    chat = wi_llamaindex.WorldInfoChatEngine(ENGINE, llm=LlamaIndexModel(), learn=Learner())
    chat.chat("SET door=open")
    chat.chat("Hm.")
    chat.set_journal(chat.get_journal().write("door", "The door is shut."))
    assert [fact.text for fact in chat.learn().facts] == ["The door is shut."]
    chat.chat("SET door=gone", chat_history=[])
    assert [fact.text for fact in chat.get_journal().facts] == ["The door is shut."]
    assert [fact.text for fact in chat.learn().facts] == ["The door is gone."]


def test_a_fact_may_change_and_change_back_within_one_batch():
    prompt, _ = prompt_with()
    prompt.learn("chat", OPENED)
    later = [*OPENED, ("user", "SET door=shut SET door=open")]
    assert prompt.learn("chat", later).facts[0].text == "The door is open."


def test_the_applications_journal_goes_beside_the_one_that_is_learnt():
    own = Journal().write("gate", "The gate is shut.").book()
    assert facts_in(ask(prompt_with()[0], "Door, gate?", books=own)) == {
        "door": "open",
        "gate": "shut",
    }


def test_a_users_short_chat_is_read_when_the_next_begins_and_can_be_forgotten():
    agent, lore, model, learnt = agent_with(store=(store := InMemoryStore()), journal_per="user")
    first, second = ({"configurable": {"thread_id": n, "user_id": "Ada"}} for n in "12")
    agent.invoke({"messages": "SET door=open"}, first)
    for _ in range(2):
        agent.invoke({"messages": "The door?"}, second)
        assert (facts_in(model.text), len(learnt.prompts)) == ({"door": "open"}, 1)
    lore.forget(agent, first)
    assert "open" not in str([item.value for item in store.search(("worldinfo",))]).replace(
        "opening", ""
    )


def test_a_threads_journal_can_be_changed_however_its_turn_ended():
    @tool(return_direct=True)
    def look():
        """Looks."""
        return "Seen."

    lore, model = WorldInfoMiddleware(ENGINE, learn=Learner()), LangChainModel(tool_calls=1)
    agent = create_agent(model, [look], middleware=[lore], checkpointer=InMemorySaver())
    agent.invoke({"messages": "SET door=open"}, THREAD)
    journal = lore.learn(agent, agent.get_state(THREAD).config)
    assert (len(journal.facts), agent.get_state(THREAD).next) == (1, ())
    model.log.failures = 1
    with pytest.raises(ConnectionError):
        agent.invoke({"messages": "The door, the gate?"}, THREAD)
    lore.set_journal(journal.write("gate", "The gate is shut."), agent, THREAD)
    agent.invoke(None, THREAD)
    assert facts_in(model.log.text) == {"door": "open", "gate": "shut"}
    agent.invoke({"messages": "SET door=shut"}, THREAD, interrupt_before=["tools"])
    assert len(lore.learn(agent, THREAD).facts) == 2
    with pytest.raises(RuntimeError, match="middle of a turn"):
        lore.set_journal(Journal(), agent, THREAD)
    assert agent.invoke(None, THREAD)["messages"][-1].text == "Seen."


@pytest.mark.parametrize("lasts", [True, None])
def test_an_agent_in_a_graph_needs_a_state_that_lasts(lasts):
    lore = WorldInfoMiddleware(ENGINE, learn=Learner())
    agent = create_agent(LangChainModel(), middleware=[lore], checkpointer=lasts)
    graph = StateGraph(MessagesState).add_node("agent", agent).add_edge(START, "agent")
    with nullcontext() if lasts else pytest.raises(ValueError, match="checkpointer=True"):
        graph.compile(InMemorySaver()).invoke({"messages": [("user", "Hi")]}, THREAD)
