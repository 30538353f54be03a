"""A message and its reply, on their way through the chat engine's memory."""

from collections.abc import Mapping
from typing import Any, Self

from llama_index.core.base.llms.types import ChatMessage
from llama_index.core.memory import BaseMemory

from wi_core.adapters.request import CALL_OPTIONS, SIDE_CALL
from wi_llamaindex.messages import KIT


class Exchange:
    """`history` is the whole chat before the message; `window` is the part that the model gets."""

    def __init__(self, memory: BaseMemory, message: str, call: Mapping[str, Any]) -> None:
        if unknown := call.keys() - set(CALL_OPTIONS):
            raise TypeError(f"unknown keywords {sorted(unknown)}; the known are {CALL_OPTIONS}")
        self.said = KIT.make("user", message)
        self.history: list[ChatMessage] = []
        self.window: list[ChatMessage] = []
        self._memory, self._trigger = memory, call.get("trigger")
        self._replaces_last = False

    def read(self, replacement: list[ChatMessage] | None) -> Self:
        if replacement is not None:
            self._memory.set(replacement)
        window = self._memory.get(input=self.said.content)
        return self._take(self._memory.get_all(), window, is_given=replacement is not None)

    async def aread(self, replacement: list[ChatMessage] | None) -> Self:
        if replacement is not None:
            await self._memory.aset(replacement)
        window = await self._memory.aget(input=self.said.content)
        return self._take(await self._memory.aget_all(), window, is_given=replacement is not None)

    def record(self, reply: ChatMessage) -> None:
        if self._replaces_last:
            self._memory.set([*self.history, self.said, reply])
        elif self._trigger != SIDE_CALL:
            self._memory.put_messages([self.said, reply])

    async def arecord(self, reply: ChatMessage) -> None:
        if self._replaces_last:
            await self._memory.aset([*self.history, self.said, reply])
        elif self._trigger != SIDE_CALL:
            await self._memory.aput_messages([self.said, reply])

    def _take(
        self, history: list[ChatMessage], window: list[ChatMessage], *, is_given: bool
    ) -> Self:
        """A history that the caller gives ends before the message, whatever the trigger."""
        self.history, self.window = list(history), list(window)
        if self._trigger in ("regenerate", "swipe") and not is_given:
            self.history, self.window = self._before_said(history), self._before_said(window)
            self._replaces_last = len(self.history) < len(history)
        return self

    def _before_said(self, messages: list[ChatMessage]) -> list[ChatMessage]:
        """Without the last exchange, if that is the one being done again."""
        asked = [index for index, message in enumerate(messages) if KIT.role_of(message) == "user"]
        is_same = asked and messages[asked[-1]].content == self.said.content
        return messages[: asked[-1]] if is_same else list(messages)
