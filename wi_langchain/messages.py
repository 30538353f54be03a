"""LangChain's messages, as the core reads and arranges them."""

import reprlib
from collections.abc import Callable, Sequence
from typing import Any

from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    ChatMessage,
    HumanMessage,
    SystemMessage,
    convert_to_messages,
)

from wi_core import Message
from wi_core.adapter import MessageFormat

_CLASSES: dict[str, Callable[[str], BaseMessage]] = {
    "system": SystemMessage,
    "user": HumanMessage,
    "assistant": AIMessage,
}


class LangChainMessages(MessageFormat[BaseMessage]):
    def read(self, message: Any) -> dict[str, Any]:
        """Takes whatever LangChain takes for a message."""
        if isinstance(message, Message):
            return {"role": message.role, "content": message.text, "name": message.name}
        if not isinstance(message, BaseMessage):
            [message] = convert_to_messages([message])
        return {"role": _role_of(message), "content": message.content, "name": message.name}

    def make(self, role: str, text: str) -> BaseMessage:
        return _CLASSES[role](text)

    def replace(self, message: BaseMessage, content: Any) -> BaseMessage:
        return message.model_copy(update={"content": content})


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
    if isinstance(said, BaseMessage | Message):
        return [said]
    if not isinstance(said, list | tuple):
        return [] if said in (None, "") else [Message(str(said))]
    if isinstance(said, list) and said and isinstance(said[0], BaseMessage | tuple):
        return said
    return [HumanMessage(list(said))] if said else []
