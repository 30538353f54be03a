"""A chat engine that puts lore in all eight positions."""

from collections.abc import Callable, Sequence
from typing import Any, Self

from llama_index.core import Settings
from llama_index.core.base.llms.types import ChatMessage, ChatResponseAsyncGen, ChatResponseGen
from llama_index.core.callbacks import trace_method
from llama_index.core.chat_engine.types import (
    AgentChatResponse,
    BaseChatEngine,
    StreamingAgentChatResponse,
)
from llama_index.core.llms import LLM
from llama_index.core.memory import BaseMemory, Memory
from llama_index.core.retrievers import BaseRetriever
from llama_index.core.schema import NodeWithScore

from wi_core import Engine
from wi_core.adapter import (
    Keeper,
    KeepsJournals,
    Parts,
    Steps,
    Turn,
    arun,
    calling,
    model_of,
    retrieved,
    run,
)
from wi_llamaindex.copying import copyable
from wi_llamaindex.exchange import Exchange
from wi_llamaindex.memory import rewrite, undisturbed
from wi_llamaindex.messages import LlamaIndexMessages, cut_by_memory, whole_reply
from wi_llamaindex.nodes import nodes_of
from wi_llamaindex.runner import ChatOptions, Instrumented, keeper_of

History = list[ChatMessage] | None


class WorldInfoChatEngine(BaseChatEngine, KeepsJournals):
    """One chat. Make it with `from_defaults`.

    The chat methods also take `scene`, `trigger`, `force`, `message_count` and `books`. `state` is
    plain JSON: save it beside the memory, and assign it or pass it to `from_defaults` to carry on.
    The memory gets a message and its reply once the reply is whole, and never any lore.
    """

    def __init__(
        self,
        engine: Engine | Callable[[], Engine],
        *,
        llm: LLM | None = None,
        memory: BaseMemory | None = None,
        chat_history: History = None,
        retriever: BaseRetriever | None = None,
        system_prompt: str | None = None,
        examples: Sequence[ChatMessage] = (),
        state: dict[str, Any] | None = None,
        **options: Any,
    ) -> None:
        self.state = state
        self._resets = 0
        self.callback_manager = Settings.callback_manager
        self._options = ChatOptions(engine=engine, **options)
        self._llm, self._retriever = llm or Settings.llm, retriever
        self._memory = _whole_memory() if memory is None else memory
        self._form = self._options.form(LlamaIndexMessages, model=model_of(self._llm))
        self._preamble = [self._form.make("system", system_prompt or ""), *examples]
        if chat_history is not None:
            rewrite(self._memory, chat_history)

    @classmethod
    def from_defaults(cls, engine: Engine | Callable[[], Engine], **options: Any) -> Self:
        """Takes the constructor's keywords; docs/llamaindex.md describes them."""
        return cls(engine, **options)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_memory": copyable(self._memory)}

    @property
    def chat_history(self) -> list[ChatMessage]:
        """Every message in the memory."""
        return list(self._memory.get_all())

    def reset(self) -> None:
        """Clears the memory, the timers and the journal."""
        self._resets += 1
        undisturbed(self._memory, self._memory.reset)
        self.state = None

    @trace_method("chat")
    def chat(self, message: str, chat_history: History = None, **call: Any) -> AgentChatResponse:
        """The reply. Its `source_nodes` are the retrieved nodes and the lore."""
        exchange, prompt, nodes = run(self._prepare(message, chat_history, call))
        reply = self._llm.chat(prompt).message
        exchange.record(reply)
        return AgentChatResponse(response=reply.content or "", source_nodes=nodes)

    @trace_method("chat")
    async def achat(
        self, message: str, chat_history: History = None, **call: Any
    ) -> AgentChatResponse:
        """`chat`, without blocking the event loop."""
        exchange, prompt, nodes = await arun(self._prepare(message, chat_history, call))
        reply = (await self._llm.achat(prompt)).message
        await exchange.arecord(reply)
        return AgentChatResponse(response=reply.content or "", source_nodes=nodes)

    @trace_method("chat")
    def stream_chat(
        self, message: str, chat_history: History = None, **call: Any
    ) -> StreamingAgentChatResponse:
        """The reply as a stream. It is recorded when the stream has been read to its end."""
        exchange, prompt, nodes = run(self._prepare(message, chat_history, call))

        def stream() -> ChatResponseGen:
            last, deltas = None, []
            for response in self._llm.stream_chat(prompt):
                last = response.message
                deltas.append(response.delta or "")
                yield response
            exchange.record(whole_reply(last, "".join(deltas)))

        return StreamingAgentChatResponse(
            chat_stream=stream(), source_nodes=nodes, is_writing_to_memory=False
        )

    @trace_method("chat")
    async def astream_chat(
        self, message: str, chat_history: History = None, **call: Any
    ) -> StreamingAgentChatResponse:
        """`stream_chat`, without blocking the event loop."""
        exchange, prompt, nodes = await arun(self._prepare(message, chat_history, call))

        async def stream() -> ChatResponseAsyncGen:
            last, deltas = None, []
            async for response in await self._llm.astream_chat(prompt):
                last = response.message
                deltas.append(response.delta or "")
                yield response
            await exchange.arecord(whole_reply(last, "".join(deltas)))

        return StreamingAgentChatResponse(
            achat_stream=stream(), source_nodes=nodes, is_writing_to_memory=False
        )

    def _keeper(self, *, char: str | None = None) -> Steps[Keeper]:
        return keeper_of(self, self._options, self._memory, char)

    def _prepare(
        self, message: str, chat_history: History, call: dict[str, Any]
    ) -> Steps[tuple[Exchange, list[ChatMessage], list[NodeWithScore]]]:
        resets, form, memory = self._resets, self._form, self._memory
        exchange = Exchange(memory, message, chat_history, call, lambda: self._resets > resets)
        yield calling(exchange, "read")
        chat = [*exchange.window, exchange.said]
        earlier = cut_by_memory(exchange.history, exchange.window)
        whole = [*exchange.history, exchange.said]
        origin: Any = "cleared" if exchange.is_cleared else "stored"
        turn = Turn(self._options, form, whole, exchange.call, history=origin, window=chat)
        if self._retriever:
            turn.add((yield from retrieved(self._retriever, message)))
        scanned = yield from turn.steps(
            Instrumented(self.state),
            lambda lore: Parts(form.fill_outlets(lore, self._preamble), chat, earlier=earlier),
        )

        def keep_state() -> None:
            if not exchange.was_reset():
                self.state = scanned.state

        # A retry needs this state. But if the call rewrites the chat and fails, the old one holds.
        exchange.on_rewritten = keep_state
        if exchange.only_adds:
            keep_state()
        prompt = scanned.prompt.messages if scanned.prompt else []
        return exchange, prompt, nodes_of(scanned, lingering=True)


def _whole_memory() -> Memory:
    """It hands over the whole chat, since only we know what else the prompt has to hold."""
    return Memory.from_defaults(token_limit=10**9, tokenizer_fn=str.split)
