"""A message and its reply, on their way through the chat engine's memory.

Nothing is written until the reply is whole, so a call that fails leaves the memory as it was.
"""

from collections.abc import Callable, Mapping
from typing import Any, Self

from llama_index.core.base.llms.types import ChatMessage
from llama_index.core.memory import BaseMemory
from llama_index.core.utils import get_tokenizer

from wi_core.adapter import Call
from wi_llamaindex.memory import arewrite, aundisturbed, rewrite, undisturbed
from wi_llamaindex.messages import LlamaIndexMessages

_FORM = LlamaIndexMessages()
Chat = list[ChatMessage]


class Exchange:
    """`history` is the whole chat before the message; `window` is the part that the model gets.

    `given` is a history from the caller. It ends before the message, whatever the trigger, and
    takes the place of the memory's. If the chat `was_reset` meanwhile, nothing is recorded.
    """

    def __init__(
        self,
        memory: BaseMemory,
        message: str,
        given: Chat | None,
        call: Mapping[str, Any],
        was_reset: Callable[[], bool],
    ) -> None:
        self.was_reset = was_reset
        self.call, self.said = Call.of(call, strict=True), _FORM.make("user", message)
        self.history: Chat = []
        self.window: Chat = []
        self.is_cleared = given == []
        self.on_rewritten: Callable[[], None] = lambda: None
        self._memory, self._given, self.only_adds = memory, given, True

    def read(self) -> Self:
        memory, said = self._memory, self.said.content
        return undisturbed(memory, lambda: self._take(memory.get_all(), memory.get(input=said)))

    async def aread(self) -> Self:
        async def read() -> Self:
            window = await self._memory.aget(input=self.said.content)
            return self._take(await self._memory.aget_all(), window)

        return await aundisturbed(self._memory, read)

    def record(self, reply: ChatMessage) -> None:
        def write() -> None:
            if self.was_reset():
                return
            if self.only_adds:
                self._memory.put_messages([self.said, reply])
            else:
                rewrite(self._memory, self._chat_with(reply, self._memory.get_all()))
                self.on_rewritten()

        if not self.call.is_side_call:
            undisturbed(self._memory, write)

    async def arecord(self, reply: ChatMessage) -> None:
        async def write() -> None:
            if self.was_reset():
                return
            if self.only_adds:
                await self._memory.aput_messages([self.said, reply])
            else:
                await arewrite(self._memory, self._chat_with(reply, await self._memory.aget_all()))
                self.on_rewritten()

        if not self.call.is_side_call:
            await aundisturbed(self._memory, write)

    def _take(self, stored: Chat, window: Chat) -> Self:
        said = self.said.content or ""
        if self._given is None:
            self.history = self.call.history_before(said, stored, _FORM)
            self.window = self.call.history_before(said, window, _FORM)
        elif self._given == stored:
            self.history, self.window = list(stored), list(window)
        else:
            from_blocks = [m for m in window[:1] if m.role == "system" and m not in stored]
            self.history = list(self._given)
            self.window = from_blocks + _newest_that_fit(self.history, self._memory)
        self.only_adds = self.history == stored
        return self

    def _chat_with(self, reply: ChatMessage, now: Chat) -> Chat:
        """The chat may have gone on while a reply was written again, and those turns stay."""
        after_the_question = range(len(self.history) + 1, len(now)) if self._given is None else ()
        later = next((i for i in after_the_question if now[i].role == "user"), len(now))
        return [*self.history, self.said, reply, *now[later:]]


def _newest_that_fit(history: Chat, memory: BaseMemory) -> Chat:
    """The turns that the memory would hand to the model, if it held this history."""
    limit = getattr(memory, "token_limit", None)
    if limit is None:
        return history
    room, start = limit * getattr(memory, "chat_history_token_ratio", 1), len(history)
    tokens_of = getattr(memory, "tokenizer_fn", None) or get_tokenizer()
    for index in reversed(range(len(history))):
        if (room := room - len(tokens_of(history[index].content or ""))) < 0:
            return history[start:]
        if history[index].role == "user":
            start = index
    return history
