"""One scan inside a LangChain run: the vector search before it, and the event after it."""

import asyncio
from collections.abc import Mapping, Sequence
from operator import attrgetter
from typing import Any, Self

from langchain_core.callbacks import adispatch_custom_event, dispatch_custom_event
from langchain_core.documents import Document
from langchain_core.retrievers import RetrieverLike
from langchain_core.runnables import RunnableConfig

from wi_core import Message, ScanResult
from wi_core.adapters.history import Converted
from wi_core.adapters.request import Options, Request
from wi_langchain.documents import as_documents
from wi_langchain.messages import chat_of, to_core

EVENT = "world_info"


class Turn(Request[Document]):
    def __init__(
        self,
        options: Options,
        semantic: RetrieverLike | None,
        messages: Sequence[Message],
        call: Mapping[str, Any],
        *,
        context: object = None,
        is_whole: bool = True,
    ) -> None:
        super().__init__(
            options, messages, call, text_of=attrgetter("page_content"), is_whole=is_whole
        )
        self._semantic = semantic
        self.add(as_documents(context))

    @classmethod
    def of_input(
        cls,
        options: Options,
        semantic: RetrieverLike | None,
        values: Mapping[str, Any],
        *,
        history_key: str = "history",
        input_key: str = "input",
        context_key: str = "context",
    ) -> Self:
        """From a runnable's input, which also holds the per-call options."""
        history, context = values.get(history_key), values.get(context_key)
        messages = Converted(chat_of(history, values.get(input_key)), to_core)
        is_whole = history is not None
        return cls(options, semantic, messages, values, context=context, is_whole=is_whole)

    def run(self, state: Mapping[str, Any] | None, config: RunnableConfig | None) -> ScanResult:
        if self._semantic is not None and (query := self.query).strip():
            with self.searching():
                self.add(self._semantic.invoke(query, config))
        result = self.scan(state)
        if _is_watched(config):
            dispatch_custom_event(EVENT, result.to_dict(), config=config)
        return result

    async def arun(
        self, state: Mapping[str, Any] | None, config: RunnableConfig | None
    ) -> ScanResult:
        if self._semantic is not None and (query := self.query).strip():
            with self.searching():
                self.add(await self._semantic.ainvoke(query, config))
        # A scan is quick, but a slow regex key or the tokenizer's first use is not.
        result = await asyncio.to_thread(self.scan, state)
        if _is_watched(config):
            await adispatch_custom_event(EVENT, result.to_dict(), config=config)
        return result


def _is_watched(config: RunnableConfig | None) -> bool:
    """Whether there is a run for the event to belong to, and a handler to hear it."""
    callbacks = (config or {}).get("callbacks")
    return bool(getattr(callbacks, "handlers", None) and getattr(callbacks, "parent_run_id", None))
