"""LangChain's messages, as the core reads and arranges them."""

import reprlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    ChatMessage,
    HumanMessage,
    SystemMessage,
    ToolMessage,
    convert_to_messages,
)
from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_tool

from wi_core import Message
from wi_core.adapter import MessageFormat

_CLASSES: dict[str, Callable[[str], BaseMessage]] = {
    "system": SystemMessage,
    "user": HumanMessage,
    "assistant": AIMessage,
}
_TELLING = {"lc_source", "function_call", "reasoning_content"}  # among `additional_kwargs`


@dataclass(frozen=True, kw_only=True)
class LangChainMessages(MessageFormat[BaseMessage]):
    answers: frozenset[str] = frozenset()  # ids of the tool calls whose results ended a turn

    def read(self, message: Any) -> dict[str, Any]:
        """Takes whatever LangChain takes for a message."""
        if role := _plain_role(message):
            return {"role": role, "content": message.content, "name": message.name}
        if isinstance(message, Message):
            return {"role": message.role, "content": message.text, "name": message.name}
        if not isinstance(message, BaseMessage):
            [message] = convert_to_messages([message])
        is_answer = isinstance(message, ToolMessage) and message.tool_call_id in self.answers
        role = "answer" if is_answer else _role_of(message)
        fields = {"role": role, "content": message.content, "name": message.name}
        if isinstance(message, AIMessage):  # Ollama is sent its reasoning back with the history.
            reasoning = message.additional_kwargs.get("reasoning_content")
            return fields | {"tool_calls": message.tool_calls, "reasoning": reasoning}
        return fields

    def definition(self, tool: Any) -> Any:
        return convert_to_openai_tool(tool) if isinstance(tool, BaseTool) else tool

    def make(self, role: str, text: str) -> BaseMessage:
        return _CLASSES[role](text)

    def replace(self, message: BaseMessage, content: Any) -> BaseMessage:
        return message.model_copy(update={"content": content})

    def with_blocks(self, messages: Sequence[BaseMessage]) -> list[int]:
        return [i for i, message in enumerate(messages) if type(message.content) is list]

    def results(self, messages: Sequence[BaseMessage]) -> list[int]:
        if ToolMessage not in {base for kind in set(map(type, messages)) for base in kind.__mro__}:
            return []
        return [i for i, message in enumerate(messages) if isinstance(message, ToolMessage)]

    def roles(self, messages: Sequence[Any]) -> list[str]:
        slowly = super().roles
        return [_plain_role(message) or slowly([message])[0] for message in messages]

    def texts(self, messages: Sequence[BaseMessage]) -> list[str]:
        return [
            text if type(text := getattr(message, "content", None)) is str else self._text(message)
            for message in messages
        ]

    def _text(self, message: Any) -> str:
        return (
            str(message.text) if isinstance(message, BaseMessage) else super().texts([message])[0]
        )

    def takes_a_mark(self, message: BaseMessage, provider: Any) -> bool:
        """A reply with tool calls, or in LangChain's standard blocks, is rebuilt without it."""
        is_standard = message.response_metadata.get("output_version") == "v1"
        return not (isinstance(message, AIMessage) and (is_standard or message.tool_calls))


def _plain_role(message: Any) -> str | None:
    """That of a message which is only a text, as most are."""
    kind = type(message)
    if kind not in (HumanMessage, AIMessage) or type(message.content) is not str:
        return None
    if not _TELLING.isdisjoint(message.additional_kwargs):
        return None
    if kind is HumanMessage:
        return "user"
    return None if message.tool_calls or message.invalid_tool_calls else "assistant"


def _role_of(message: BaseMessage) -> str:
    if isinstance(message, HumanMessage):
        is_summary = message.additional_kwargs.get("lc_source") == "summarization"
        return "summary" if is_summary else "user"
    if isinstance(message, AIMessage):
        calls = message.tool_calls or message.invalid_tool_calls
        return "tool" if calls or message.additional_kwargs.get("function_call") else "assistant"
    if isinstance(message, ChatMessage):
        return message.role
    return "system" if isinstance(message, SystemMessage) else "tool"


def chat_of(history: Any, said: Any) -> list[Any]:
    """The history and then the new input, which may be a text, a message or several."""
    if isinstance(history, str) or not isinstance(history, Sequence | None):
        raise TypeError(f"the history must be a list of messages, not {reprlib.repr(history)}")
    return [*(history or ()), *_as_messages(said)]


def _as_messages(said: Any) -> list[Any]:
    if _is_message(said):
        return [said]
    if not isinstance(said, list | tuple):
        return [] if said in (None, "") else [Message(str(said))]
    if any(_is_message(item) or isinstance(item, tuple | list) for item in said):
        return list(said)
    return [HumanMessage(list(said))] if said else []


def _is_message(item: Any) -> bool:
    """A content block is a dict too."""
    if isinstance(item, Mapping):
        return "role" in item or item.get("type") in ("human", "ai", "system", "tool")
    return isinstance(item, BaseMessage | Message)
