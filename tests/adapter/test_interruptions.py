"""A turn that is cancelled, or fails, at any point where it waits leaves the history whole."""

import asyncio
from contextlib import suppress
from itertools import count

import pytest
from langchain.agents import create_agent
from langgraph.checkpoint.memory import InMemorySaver
from llama_index.core.llms import ChatMessage
from llama_index.core.memory import ChatMemoryBuffer, Memory
from llama_index.core.storage.chat_store import SimpleChatStore
from sqlalchemy.ext.asyncio import AsyncSession

from apps import THREAD
from fakes import Finds, LangChainModel, LlamaIndexModel
from helpers import engine_of, entry
from story import ENGINE, lore_in
from wi_langchain import WorldInfoMiddleware, lore_tool
from wi_llamaindex import WorldInfoChatEngine

EARLIER = ["dragon", "one", "more", "two"]


def messages(texts):
    return [ChatMessage(text, role=("user", "assistant")[i % 2]) for i, text in enumerate(texts)]


async def cancelled_at(wait, coroutine):
    """Runs it, and cancels it where it waits for that time. False if it ended before that."""

    class Watched:
        waits = 0

        def __await__(self):
            steps, resume = coroutine.__await__(), None
            with suppress(StopIteration):
                while True:
                    waited_for = steps.throw(resume) if resume else next(steps)
                    self.waits, resume = self.waits + 1, None
                    if self.waits == wait:
                        asyncio.current_task().cancel()
                    try:
                        yield waited_for
                    except asyncio.CancelledError as error:
                        resume = error

    async def run():
        await watched

    watched = Watched()
    with suppress(asyncio.CancelledError):
        await asyncio.create_task(run())
    return watched.waits >= wait


CALLS = {
    "new": ({"message": "again"}, [*EARLIER, "again", "ok"]),
    "regenerate": ({"message": "more", "trigger": "regenerate"}, [*EARLIER[:3], "ok"]),
    "edit": (
        {"message": "other", "chat_history": messages(EARLIER[:2])},
        [*EARLIER[:2], "other", "ok"],
    ),
    "side": (
        {"message": "Sum up.", "chat_history": messages(["a", "b"]), "trigger": "quiet"},
        EARLIER,
    ),
}


@pytest.fixture(params=["in memory", "on disk"])
def new_chat(request, tmp_path):
    names = count()

    async def make():
        path = ":memory:" if request.param == "in memory" else tmp_path / f"{next(names)}.db"
        memory = Memory.from_defaults(async_database_uri=f"sqlite+aiosqlite:///{path}")
        await memory.aput_messages(messages(EARLIER))
        llm = LlamaIndexModel()
        return WorldInfoChatEngine(ENGINE, llm=llm, memory=memory, retriever=Finds([])), memory

    return make


async def texts_in(memory):
    return [message.content for message in await memory.aget_all()]


async def streamed(chat, **call):
    async for _ in (await chat.astream_chat(**call)).async_response_gen():
        pass


@pytest.mark.parametrize("how", [WorldInfoChatEngine.achat, streamed], ids=["whole", "streamed"])
@pytest.mark.parametrize("kind", CALLS)
async def test_a_chat_engine_that_is_cancelled(kind, how, new_chat):
    call, done = CALLS[kind]
    for wait in count(1):
        chat, memory = await new_chat()
        if not await cancelled_at(wait, how(chat, **call)):
            break
        assert await texts_in(memory) in (EARLIER, done)
    assert (wait > 3, await texts_in(memory)) == (True, done)


@pytest.mark.parametrize("kind", CALLS)
async def test_a_chat_engine_whose_model_or_database_fails(kind, new_chat, monkeypatch):
    call, done = CALLS[kind]
    execute, left = AsyncSession.execute, [-1]

    async def unreliable(*arguments, **options):
        left[0] -= 1
        if left[0] == 0:
            raise ConnectionError("the database is down")
        return await execute(*arguments, **options)

    monkeypatch.setattr(AsyncSession, "execute", unreliable)
    for statement in count():
        chat, memory = await new_chat()
        left[0], chat._llm.log.failures = statement, statement == 0
        try:
            await chat.achat(**call)
            break
        except ConnectionError:
            assert await texts_in(memory) in (EARLIER, done)
    left[0] = -1
    assert (statement > 2, await texts_in(memory)) == (True, done)


async def test_two_regenerates_at_once_leave_one_reply(new_chat):
    chat, memory = await new_chat()
    await asyncio.gather(*(chat.achat("more", trigger="regenerate") for _ in range(2)))
    assert await texts_in(memory) == [*EARLIER[:3], "ok"]


def test_a_store_with_no_transactions_gets_its_chat_back_after_a_failed_write():
    class Failing(SimpleChatStore):
        def set_messages(self, key, new):
            self.delete_messages(key)
            if new[-1].content == "ok":
                raise ConnectionError("the store is down")
            super().set_messages(key, new)

    memory = ChatMemoryBuffer.from_defaults(messages(EARLIER), chat_store=Failing())
    chat = WorldInfoChatEngine(ENGINE, llm=LlamaIndexModel(), memory=memory)
    with pytest.raises(ConnectionError):
        chat.chat("more", trigger="regenerate")
    assert [message.content for message in chat.chat_history] == EARLIER


@pytest.mark.parametrize("cause", ["cancelled", "failed"])
async def test_a_langchain_agent_that_is_stopped(cause):
    class Unreliable(InMemorySaver):
        left = -1

        async def aput(self, *arguments):
            self.left -= 1
            if self.left == 0:
                raise ConnectionError("the database is down")
            return await super().aput(*arguments)

    engine = engine_of(entry("dragon", "dragon", sticky=9))

    def say(text):
        return agent.ainvoke({"messages": [("user", text)]}, THREAD)

    for point in count(1):
        model, saver = LangChainModel(tool_calls=1, arguments={"query": "x"}), Unreliable()
        tools, lore = [lore_tool(engine, name="look")], WorldInfoMiddleware(engine)
        agent = create_agent(model, tools, middleware=[lore], checkpointer=saver)
        earlier = (await say("dragon"))["messages"]
        if cause == "cancelled":
            was_stopped = await cancelled_at(point, say("more"))
        else:
            saver.left = point
            with suppress(ConnectionError):
                await say("more")
            was_stopped, saver.left = saver.left <= 0, -1
        assert (await agent.aget_state(THREAD)).values["messages"][:4] == earlier
        if not was_stopped:
            break
        await say("more")
        assert "dragon" in lore_in(model.log.text)
    assert point > 3
