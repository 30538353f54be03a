"""LangChain's messages, as the core reads and arranges them."""

from collections.abc import Sequence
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
from wi_core.errors import brief
from wi_core.model.message import has_tool_blocks, role_named, text_of
from wi_core.prompt.openai import change_text, surround_content
from wi_core.prompt.placement import Placement
from wi_core.prompt.weave import MessageKit

_CLASSES = {"system": SystemMessage, "user": HumanMessage, "assistant": AIMessage}


def to_core(item: Any) -> Message:
    """Takes whatever LangChain takes for a message."""
    if isinstance(item, Message):
        return item
    message = item if isinstance(item, BaseMessage) else convert_to_messages([item])[0]
    return Message(text_of(message.content), role_of(message), message.name)


def role_of(message: BaseMessage) -> str:
    if has_tool_blocks(message.content):
        return "tool"
    if isinstance(message, HumanMessage):
        return "system" if message.additional_kwargs.get("lc_source") == "summarization" else "user"
    if isinstance(message, AIMessage):
        calls = message.tool_calls or message.invalid_tool_calls
        return "tool" if calls or message.additional_kwargs.get("function_call") else "assistant"
    if isinstance(message, ChatMessage):
        return role_named(message.role)
    return "system" if isinstance(message, SystemMessage) else "tool"


def chat_of(history: Any, said: Any) -> list[Any]:
    """The history and then the new input, which may be a text, a message or several."""
    if isinstance(history, str) or not isinstance(history, Sequence | None):
        raise TypeError(f"the history must be a list of messages, not {brief(history)}")
    if isinstance(said, list) and said and isinstance(said[0], BaseMessage | tuple):
        return [*(history or ()), *said]
    if isinstance(said, BaseMessage | Message):
        return [*(history or ()), said]
    text = text_of(said)
    return [*(history or ()), *([Message(str(text))] if text != "" else [])]


def with_outlets(message: BaseMessage, placement: Placement) -> BaseMessage:
    """Only for the prompt's own messages, never for the chat's."""
    content = change_text(message.content, placement.fill_outlets)
    return message.model_copy(update={"content": content})


def _surround(message: BaseMessage, before: str, after: str) -> BaseMessage:
    return message.model_copy(update={"content": surround_content(message.content, before, after)})


KIT = MessageKit[BaseMessage](
    role_of=role_of,
    make=lambda role, text: _CLASSES[role](text),
    surround=_surround,
    is_instruction=lambda message: (
        role_of(message) == "system" and not isinstance(message, HumanMessage)
    ),
)
