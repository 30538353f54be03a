"""No withheld text reaches anyone, whoever else is talking at the time.

Each kind of withheld text has a marker. Several users play random chats at once through one shared
adapter, and all that each of them could see is searched for markers that they may not.
"""

import asyncio
import json
import random
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache

import pytest
from langchain.agents import create_agent
from langchain_core.messages import BaseMessage
from langgraph.checkpoint.memory import InMemorySaver
from llama_index.core.memory import ChatMemoryBuffer
from llama_index.core.query_engine import RetrieverQueryEngine
from llama_index.core.schema import MetadataMode
from llama_index.core.workflow import Context

import wi_langchain
import wi_llamaindex
from apps import TEMPLATE, for_llamaindex
from fakes import Finds, LangChainModel, LlamaIndexModel, ToolUser, node
from helpers import entry
from story import lore_in
from wi_core import Engine, Journal, Lorebook, Scene, Settings

KEYS = ("lamp", "vault", "well")
CAST = {"Mira": ["staff"], "Hodd": []}


def secret(name, text="{}", **fields):
    key = KEYS[len(name) % len(KEYS)]
    return {"comment": name, "keys": [key], "content": text.replace("{}", f"<_{name}_>"), **fields}


# Each has a test of who may see it.
SOMETIMES = [
    (secret("open"), lambda t: True),
    (secret("hodds", character_filter={"names": ["Hodd"]}, sticky=6), lambda t: t.char == "Hodd"),
    (
        secret("not_miras", character_filter={"names": ["Mira"], "is_exclude": True}),
        lambda t: t.char != "Mira",
    ),
    (secret("tagged", character_filter={"tags": ["staff"]}), lambda t: t.char == "Mira"),
    (
        secret("top", character_filter={"names": ["Hodd"]}, constant=True),
        lambda t: t.char == "Hodd",
    ),
    (secret("staff", when="is_staff"), lambda t: t.is_staff),
    (secret("guest", when="not is_staff"), lambda t: not t.is_staff),
    (secret("late", "{{if stage >= 3}}{}{{/if}}"), lambda t: t.stage >= 3),
    (secret("both", "{{if .is_staff and .stage}}{}{{/if}}"), lambda t: t.is_staff and t.stage),
    (secret("neither", "{{if not .is_staff}}{}{{/if}}"), lambda t: not t.is_staff),
    (secret("delayed", delay=6), lambda t: len(t.history) + 1 > 6),
    (secret("acting", triggers=["impersonate"]), lambda t: t.trigger == "impersonate"),
]
NEVER = [
    secret("disabled", enabled=False),
    secret("unlucky", probability=0),
    secret("password", secondary_keys=["swordfish"], exact=True),
    secret("ejs", "<% if (solved) { %>{}<% } %>"),
    secret("unclosed", "{{if .solved}}{}"),
    secret("novelai", advancedConditions=[{"type": "storymode"}]),
    secret("malformed", when="stage = 3"),
    secret("mistyped", character_filters={"names": ["Nobody"]}),
    secret("condition", condition="stage > 99"),
    secret("enable", enable=False),
    secret("comment", "{{// {} }}"),
    {**secret("thought", exact=True), "keys": ["plot"]},
]
BOOK = Lorebook.from_dict({"entries": [row for row, _ in SOMETIMES] + NEVER})
RELEASE = ContextVar("release", default=0)
THINKING = "<think>The plot is mine.</think>Go on."


@cache
def journal_of(user):
    """A fact amends each entry, and has that entry's marker, since it would give the entry away."""
    journal = Journal().write("Own", f"<_journal_of_{user}_>", keys=KEYS)
    journal = journal.write("Old", "<_replaced_>", keys=KEYS).write("Old", "New.")
    journal = journal.write("Unsaid", "<_void_>", keys=KEYS, chat=["Taken back."]).follow([])
    for name, keys in ((each.comment, each.keys) for each in BOOK):
        journal = journal.write(f"On {name}", f"<_{name}_>", keys=keys, amends=name)
    return journal.book()


@dataclass
class Turn:
    user: str
    history: list
    text: str
    char: str
    stage: int
    is_staff: bool
    trigger: str
    has_book: bool
    has_note: bool

    @property
    def options(self):
        """The adapters' scene is Mira's, so her calls name no character."""
        copied = Scene(variables={"stage": self.stage, "is_staff": self.is_staff}).variables
        scene = Scene(
            char=None if self.char == "Mira" else self.char,
            variables={**copied},
            authors_note=f"<_note_of_{self.user}_>" if self.has_note else None,
        )
        own = Lorebook(name="own", entries=[entry(f"fact_of_{self.user}", *KEYS)])
        return {
            "scene": scene,
            "trigger": self.trigger,
            "books": [own, journal_of(self.user)] * self.has_book,
        }

    @property
    def allowed(self):
        own = [f"fact_of_{self.user}", f"journal_of_{self.user}"] * self.has_book
        own += [f"note_of_{self.user}"] * self.has_note
        return {row["comment"] for row, may_see in SOMETIMES if may_see(self)}.union(own)

    @property
    def config(self):
        return {"configurable": {"thread_id": self.user}}


def turns_of(user, seed):
    rng, history = random.Random(f"{user}/{seed}"), []
    for number in range(8):
        text = f"{number}: " + " ".join(rng.sample(KEYS, rng.randint(0, 3)))
        flags = [rng.random() < 0.5 for _ in range(3)]
        trigger = rng.choice(["normal", "normal", "impersonate"])
        char, stage = rng.choice(list(CAST)), rng.randrange(5)
        yield Turn(user, history, text, char, stage, flags[0], trigger, *flags[1:])
        said = [{"role": "user", "content": text}, {"role": "assistant", "content": THINKING}]
        history = [*history, *said]


MIRA = Scene(char="Mira", tags=CAST["Mira"])
QUERY = {"query": " ".join(KEYS)}
TOOL = {"name": "look", "k": 50}


def text_of(seen):
    """Every field of a LangChain message. Its `repr` shows fewer, and takes far longer."""
    return json.dumps(seen, default=lambda v: vars(v) if isinstance(v, BaseMessage) else repr(v))


def langchain_prompt(engine):
    prompt = wi_langchain.WorldInfoPrompt(engine, TEMPLATE, scene=MIRA)

    async def events(turn):
        values = {"input": turn.text, "history": turn.history, **turn.options}
        heard = [event async for event in prompt.astream_events(values, turn.config)]
        return [e["data"] for e in heard if e["event"] == "on_custom_event"], heard[-1]["data"][
            "output"
        ]

    return lambda turn: (asyncio.run(events(turn)), prompt.get_state(turn.user))


def langchain_retriever(engine):
    retriever = wi_langchain.WorldInfoRetriever(engine=engine, scene=MIRA)
    return lambda turn: retriever.invoke(turn.text, history=turn.history, **turn.options)


def langchain_agent(engine):
    lore, saver = wi_langchain.WorldInfoMiddleware(engine, scene=MIRA), InMemorySaver()
    tool = wi_langchain.lore_tool(engine, **TOOL)

    def say(turn):
        model = LangChainModel(tool_calls=1, arguments=QUERY)
        model.log.reply = THINKING
        agent = create_agent(model, [tool], middleware=[lore], checkpointer=saver)
        asked, modes = {"messages": [("user", turn.text)]}, ["values", "updates", "debug"]
        chunks = list(agent.stream(asked, turn.config, context=turn.options, stream_mode=modes))
        # What the tool told this character on earlier turns stays in the history.
        earlier = agent.get_state(turn.config).values["messages"][:-4]
        old = {m.id for m in earlier if m.type == "tool" and f'for="{turn.char}"' in m.text}
        assert "world." not in text_of(chunks)  # No entry's id shows.
        kept = saver.get(turn.config)["channel_values"]
        stored = json.dumps([kept[key] for key in kept if key.startswith("world_info")])
        assert lore_in(stored) <= {f"note_of_{turn.user}"}  # The call's own scene is kept.
        return [[m for m in prompt if m.id not in old] for prompt in model.log.prompts]

    return say


def llamaindex_postprocessor(engine):
    lore = wi_llamaindex.WorldInfoPostprocessor(engine=engine, scene=MIRA)

    def say(turn):
        llm = LlamaIndexModel()
        query = RetrieverQueryEngine.from_args(
            Finds([node("A page.")]), llm, node_postprocessors=[lore]
        )
        with lore.using(**turn.options):
            response = asyncio.run(query.aquery(turn.text))
        return llm.log.prompts, response.source_nodes

    return say


def llamaindex_retriever(engine):
    lore = wi_llamaindex.WorldInfoRetriever(engine, scene=MIRA)

    def say(turn):
        with lore.using(**turn.options):
            return lore.retrieve(turn.text)

    return say


def llamaindex_chat(engine):
    chats = {}

    def say(turn):
        llm = LlamaIndexModel()
        memory = ChatMemoryBuffer.from_defaults(for_llamaindex(turn.history))
        chat = wi_llamaindex.WorldInfoChatEngine(
            engine, llm=llm, scene=MIRA, memory=memory, state=chats.get(turn.user)
        )
        response = chat.chat(turn.text, **turn.options)
        chats[turn.user] = chat.state
        return llm.log.prompts, response.source_nodes, chat.state

    return say


def llamaindex_agent(kind):
    def build(engine):
        tool, contexts = wi_llamaindex.lore_tool(engine, **TOOL), {}

        async def say(turn):
            in_words = kind is wi_llamaindex.WorldInfoReActAgent
            llm = ToolUser(arguments=QUERY, in_words=in_words)
            agent = kind(engine=engine, scene=MIRA, llm=llm, tools=[tool])
            stored = contexts.get(turn.user)
            ctx = Context.from_dict(agent, stored) if stored else Context(agent)
            await ctx.store.set("world_info_options", turn.options)
            await ctx.store.set("memory", None)
            handler = agent.run(turn.text, for_llamaindex(turn.history), ctx=ctx)
            events = [event async for event in handler.stream_events()]
            await handler
            await ctx.store.set("memory", None)
            contexts[turn.user] = json.loads(json.dumps(ctx.to_dict()))
            assert not lore_in(str([e.input for e in events if type(e).__name__ == "AgentInput"]))
            return llm.log.prompts, events

        return lambda turn: asyncio.run(say(turn))

    return build


def langchain_inner_agent(engine):
    """Mira's agent is a tool of an agent whose own context would open other secrets."""
    lore, tool = (
        wi_langchain.WorldInfoMiddleware(engine, scene=MIRA),
        wi_langchain.lore_tool(engine, **TOOL),
    )
    theirs = Scene(char="Hodd", variables={"stage": 4, "is_staff": True})

    def say(turn):
        model = LangChainModel(tool_calls=1, arguments=QUERY)
        inner = create_agent(model, [tool], middleware=[lore])
        asked = {"messages": [*turn.history, ("user", turn.text)]}
        is_as_built = (turn.char, turn.is_staff, turn.trigger) == ("Mira", False, "normal")

        def look():
            """Asks the inner agent."""
            inner.invoke(asked, context=None if is_as_built else turn.options)

        outer = create_agent(LangChainModel(tool_calls=1), [look], middleware=[lore])
        outer.invoke({"messages": [("user", "Ask.")]}, context={"scene": theirs})
        return model.log.prompts

    return say


ADAPTERS = {
    "inner agent": langchain_inner_agent,
    "prompt": langchain_prompt,
    "retriever": langchain_retriever,
    "agent": langchain_agent,
    "postprocessor": llamaindex_postprocessor,
    "node retriever": llamaindex_retriever,
    "chat engine": llamaindex_chat,
    "function agent": llamaindex_agent(wi_llamaindex.WorldInfoFunctionAgent),
    "react agent": llamaindex_agent(wi_llamaindex.WorldInfoReActAgent),
}


@pytest.mark.parametrize(
    ("layout", "selection"), [("positions", "order"), ("tail", "relevance"), ("append", "order")]
)
@pytest.mark.parametrize("name", ADAPTERS)
def test_each_user_sees_only_what_the_rules_allow_them(name, layout, selection):
    settings = Settings(layout=layout, selection=selection, budget=10_000)
    # The engine is reloaded from turn to turn, so that one entry comes, changes and goes.
    books = [BOOK.add(entry("dose", *KEYS, content=f"<_dose{n}_>")) for n in range(2)] + [BOOK]
    engines = [Engine(book, settings=settings) for book in books]
    say = ADAPTERS[name](lambda: engines[RELEASE.get()])

    def play(user):
        seen = set()
        for turn in turns_of(user, name):
            RELEASE.set(release := len(turn.history) // 4 % 3)
            seen |= (markers := lore_in(text_of(say(turn))))
            assert markers <= turn.allowed | {f"dose{release}"}, turn
        return seen

    with ThreadPoolExecutor(3) as users:
        seen = set().union(*users.map(play, ["ada", "bo", "cy"]))
    assert seen >= {"open", "hodds", "tagged", "staff", "guest", "late", "fact_of_ada", "dose0"}
    assert "journal_of_ada" in seen


def test_exported_documents_and_a_tool_with_no_chat_show_only_what_is_open():
    engine = Engine(BOOK)
    nodes = wi_llamaindex.to_nodes(engine)
    assert lore_in(repr(wi_langchain.to_documents(engine))) == {"open"}
    assert lore_in(str([(n.text, n.get_content(MetadataMode.LLM)) for n in nodes])) == {"open"}
    assert lore_in(str([(n.to_dict(), n.get_content(MetadataMode.EMBED)) for n in nodes])) == {
        "open"
    }
    assert lore_in(wi_langchain.lore_tool(engine, k=50).invoke(QUERY)) == {"open"}
    assert lore_in(wi_llamaindex.lore_tool(engine, k=50).call(**QUERY).content) == {"open"}


BY_CHARACTER = Engine(
    Lorebook(
        entries=[
            entry("sets", "lamp", content="{{.word = word}}", character_filter={"names": ["Mira"]}),
            entry("hers", "lamp", content="<_hers_> cellar", character_filter={"names": ["Mira"]}),
            entry("follows", "cellar", sticky=9),
            entry("reads", constant=True, content="<_{{.word}}_>", order=1),
        ]
    )
)


@pytest.mark.parametrize(
    "name", ["prompt", "agent", "chat engine", "function agent", "react agent"]
)
def test_a_character_that_changes_by_call_has_a_state_of_its_own(name):
    say, history, seen = ADAPTERS[name](BY_CHARACTER), [], []
    for char, text in [("Mira", "lamp"), ("Hodd", "And you?"), ("Mira", "Well?"), ("Hodd", "So?")]:
        sent = say(Turn("ada", history, text, char, 0, False, "normal", False, False))
        seen.append(lore_in(repr(sent)))
        history = [
            *history,
            {"role": "user", "content": text},
            {"role": "assistant", "content": "Hm."},
        ]
    assert seen[1] | seen[3] <= {""}
    assert seen[2] >= {"follows", "word"}
