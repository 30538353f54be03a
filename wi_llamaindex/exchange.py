"""A message and its reply, on their way through the chat engine's memory."""

from collections.abc import Mapping
from typing import Any, Self

from llama_index.core.base.llms.types import ChatMessage
from llama_index.core.memory import BaseMemory

from wi_core.adapter import Call
from wi_llamaindex.memory import arewrite, rewrite
from wi_llamaindex.messages import LlamaIndexMessages

_FORM = LlamaIndexMessages()


class Exchange:
    """`history` is the whole chat before the message; `window` is the part that the model gets."""

    def __init__(self, memory: BaseMemory, message: str, call: Mapping[str, Any]) -> None:
        self.call, self.said = Call.of(call, strict=True), _FORM.make("user", message)
        self.history: list[ChatMessage] = []
        self.window: list[ChatMessage] = []
        self.is_cleared = self._replaces_last = False
        self._memory = memory

    def read(self, replacement: list[ChatMessage] | None) -> Self:
        if replacement is not None:
            rewrite(self._memory, replacement)
        window = self._memory.get(input=self.said.content)
        return self._take(self._memory.get_all(), window, replacement)

    async def aread(self, replacement: list[ChatMessage] | None) -> Self:
        if replacement is not None:
            await arewrite(self._memory, replacement)
        window = await self._memory.aget(input=self.said.content)
        return self._take(await self._memory.aget_all(), window, replacement)

    def record(self, reply: ChatMessage) -> None:
        if self._replaces_last:
            rewrite(self._memory, [*self.history, self.said, reply])
        elif not self.call.is_side_call:
            self._memory.put_messages([self.said, reply])

    async def arecord(self, reply: ChatMessage) -> None:
        if self._replaces_last:
            await arewrite(self._memory, [*self.history, self.said, reply])
        elif not self.call.is_side_call:
            await self._memory.aput_messages([self.said, reply])

    def _take(
        self, history: list[ChatMessage], window: list[ChatMessage], given: list[ChatMessage] | None
    ) -> Self:
        """A history that the caller gives ends before the message, whatever the trigger."""
        self.history, self.window, self.is_cleared = list(history), list(window), given == []
        if given is None:
            said = self.said.content or ""
            self.history = self.call.history_before(said, history, _FORM)
            self.window = self.call.history_before(said, window, _FORM)
            self._replaces_last = len(self.history) < len(history)
        return self
