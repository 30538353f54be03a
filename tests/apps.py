"""The core and every adapter behind one call: `say(history, text)` gives what the model read.

A history is a list of OpenAI-style dicts.
"""

import asyncio
from functools import partial

from langchain.agents import create_agent
from langchain_core.messages import RemoveMessage
from langchain_core.prompts import ChatPromptTemplate
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.graph.message import REMOVE_ALL_MESSAGES
from llama_index.core.base.llms.types import ChatMessage
from llama_index.core.chat_engine import CondensePlusContextChatEngine, ContextChatEngine
from llama_index.core.memory import ChatMemoryBuffer, Memory
from llama_index.core.workflow import Context
from typing_extensions import TypedDict

import wi_llamaindex
from fakes import Finds, LangChainModel, LlamaIndexModel, Recorder, ToolUser, node
from wi_langchain import WorldInfoMiddleware, WorldInfoPrompt, WorldInfoRetriever
from wi_llamaindex import (
    WorldInfoChatEngine,
    WorldInfoFunctionAgent,
    WorldInfoPostprocessor,
    WorldInfoReActAgent,
)

THREAD = {"configurable": {"thread_id": "chat"}}
TEMPLATE = ChatPromptTemplate.from_messages(
    [("system", "Be a guide."), ("placeholder", "{history}"), ("human", "{input}")]
)


class App:
    state = None

    def __init__(self, engine, how="", **options):
        self.engine, self.how, self.options, self.log = engine, how, options, Recorder()
        self.build()

    def say(self, history, text, trigger="normal"):
        self.send(history, text, trigger)
        return self.log.text


class Core(App):
    def build(self):
        self.model = LangChainModel(log=self.log)

    def send(self, history, text, trigger):
        messages = [*history, {"role": "user", "content": text}]
        result = self.engine.scan(messages, state=self.state, trigger=trigger, message_count="auto")
        self.model.invoke(result.compose(messages))
        self.state = self.state if trigger == "quiet" else result.state


class Retriever(App):
    def build(self):
        self.scans = []
        self.retriever = WorldInfoRetriever(
            engine=self.engine, on_scan=self.scans.append, **self.options
        )

    def send(self, history, text, trigger):
        query = {"input": text, "history": history, "state": self.state, "trigger": trigger}
        documents = run(self.retriever, self.how, query)
        self.state = self.state if trigger == "quiet" else self.scans[-1].state
        LangChainModel(log=self.log).invoke("\n".join(d.page_content for d in documents))


class Prompt(App):
    def build(self):
        self.prompt = WorldInfoPrompt(self.engine, TEMPLATE, **self.options)
        self.chain = self.prompt | LangChainModel(log=self.log)

    def send(self, history, text, trigger):
        run(self.chain, self.how, {"input": text, "history": history, "trigger": trigger}, THREAD)


class GraphState(TypedDict, total=False):
    input: str
    history: list
    trigger: str
    lore: dict | None


class GraphNode(Prompt):
    def build(self):
        def reply(state):
            value, lore = prompt.invoke_with_state(state, state.get("lore"))
            LangChainModel(log=self.log).invoke(value)
            return {"lore": lore}

        prompt = WorldInfoPrompt(self.engine, TEMPLATE, **self.options)
        graph = StateGraph(GraphState).add_node("reply", reply).add_edge(START, "reply")
        self.chain = graph.compile(checkpointer=InMemorySaver())


class Agent(App):
    def build(self):
        middleware = [WorldInfoMiddleware(self.engine, **self.options)]
        model = LangChainModel(log=self.log)
        self.agent = create_agent(model, middleware=middleware, checkpointer=InMemorySaver())

    def send(self, history, text, trigger):
        messages = [RemoveMessage(REMOVE_ALL_MESSAGES), *history, ("user", text)]
        run(self.agent, self.how, {"messages": messages}, THREAD, context={"trigger": trigger})


class Postprocessor(App):
    # Both kinds of memory are in wide use. The other ways get the one that needs no database.
    ways_with_sql = ("chat", "achat")

    def build(self):
        kind = Memory if self.how in self.ways_with_sql else ChatMemoryBuffer
        self.memory = kind.from_defaults(token_limit=50_000)
        self.lore = WorldInfoPostprocessor(engine=self.engine, memory=self.memory, **self.options)
        self.chat = self.engine_class(
            Finds([node("A document.")]),
            llm=LlamaIndexModel(log=self.log),
            memory=self.memory,
            node_postprocessors=[self.lore],
        )

    engine_class = staticmethod(ContextChatEngine.from_defaults)

    def send(self, history, text, trigger):
        self.lore.trigger = trigger
        chat(self.chat, self.how, text, for_llamaindex(history))


class Condensing(Postprocessor):
    ways_with_sql = ("achat",)
    engine_class = staticmethod(
        partial(CondensePlusContextChatEngine.from_defaults, skip_condense=True)
    )


class ChatEngine(App):
    def build(self):
        llm = LlamaIndexModel(log=self.log)
        self.chat = WorldInfoChatEngine.from_defaults(self.engine, llm=llm, **self.options)

    def send(self, history, text, trigger):
        chat(self.chat, self.how, text, for_llamaindex(history), trigger=trigger)


class FunctionAgent(App):
    kind = WorldInfoFunctionAgent

    def build(self):
        llm = ToolUser(log=self.log, call=None, in_words=self.kind is WorldInfoReActAgent)
        self.agent, self.stored = self.kind(engine=self.engine, llm=llm, **self.options), None

    def send(self, history, text, trigger):
        async def turn():
            ctx = Context.from_dict(self.agent, self.stored) if self.stored else Context(self.agent)
            await ctx.store.set("world_info_options", {"trigger": trigger})
            await ctx.store.set("memory", None)
            await self.agent.run(text, for_llamaindex(history), ctx=ctx)
            await ctx.store.set("memory", None)
            self.stored = ctx.to_dict()

        asyncio.run(turn())


class ReActAgent(FunctionAgent):
    kind = WorldInfoReActAgent


class NodeRetriever(App):
    def build(self):
        self.memory = ChatMemoryBuffer.from_defaults(token_limit=50_000)
        self.lore = wi_llamaindex.WorldInfoRetriever(
            self.engine, memory=self.memory, **self.options
        )

    def send(self, history, text, trigger):
        self.memory.set(for_llamaindex(history))
        self.lore.trigger = trigger
        is_async = self.how == "ainvoke"
        nodes = asyncio.run(self.lore.aretrieve(text)) if is_async else self.lore.retrieve(text)
        LangChainModel(log=self.log).invoke("\n".join(found.text for found in nodes))


def run(runnable, how, value, config=None, **options):
    async def astream():
        return [chunk async for chunk in runnable.astream(value, config, **options)][-1]

    return {
        "invoke": lambda: runnable.invoke(value, config, **options),
        "batch": lambda: runnable.batch([value], config, **options)[0],
        "stream": lambda: list(runnable.stream(value, config, **options))[-1],
        "ainvoke": lambda: asyncio.run(runnable.ainvoke(value, config, **options)),
        "abatch": lambda: asyncio.run(runnable.abatch([value], config, **options))[0],
        "astream": lambda: asyncio.run(astream()),
    }[how]()


def chat(engine, how, *arguments, **options):
    async def astream():
        response = await engine.astream_chat(*arguments, **options)
        return "".join([token async for token in response.async_response_gen()])

    return {
        "chat": lambda: engine.chat(*arguments, **options).response,
        "achat": lambda: asyncio.run(engine.achat(*arguments, **options)).response,
        "stream_chat": lambda: "".join(engine.stream_chat(*arguments, **options).response_gen),
        "astream_chat": lambda: asyncio.run(astream()),
    }[how]()


def for_llamaindex(history):
    return [
        ChatMessage(
            message["content"],
            role=message["role"],
            additional_kwargs={
                name: message[name] for name in message.keys() - {"role", "content"}
            },
        )
        for message in history
    ]


RUNS = ("invoke", "batch", "stream", "ainvoke", "abatch", "astream")
CHATS = ("chat", "achat", "stream_chat", "astream_chat")
_WAYS = {
    Retriever: ("invoke", "ainvoke"),
    Prompt: RUNS,
    GraphNode: ("invoke",),
    Agent: ("invoke", "stream", "ainvoke", "astream"),
    Postprocessor: CHATS,
    Condensing: ("chat", "achat"),
    ChatEngine: CHATS,
    FunctionAgent: ("run",),
    ReActAgent: ("run",),
    NodeRetriever: ("invoke", "ainvoke"),
}
ADAPTERS = {f"{app.__name__}.{how}": partial(app, how=how) for app in _WAYS for how in _WAYS[app]}
APPS = {"Core": Core, **ADAPTERS}
