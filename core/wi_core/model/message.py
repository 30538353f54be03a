"""Chat messages, and reading them from strings and OpenAI-style dicts."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from wi_core.errors import brief
from wi_core.model.blocks import field_of, has_tool_blocks, is_roleless_item, text_of

CHAT_ROLES = frozenset({"user", "assistant"})
SUMMARY = "summary"  # what an adapter calls a digest that its framework sends as the user
ANSWER = "answer"  # and a tool's result that ends a turn, in place of a reply
_ROLES = CHAT_ROLES | {"system", "tool"}
_FIELDS = ("role", "content", "name", "tool_calls", "function_call", "audio")
# A reply that was cut off while the model thought has no closing tag.
_THINKING = re.compile(r"\s*(?:<(think|thinking)>.*?(?:</\1>\s*|\Z))+", re.DOTALL | re.IGNORECASE)
_ROLE_ALIASES = {
    "human": "user",
    "ai": "assistant",
    "model": "assistant",
    "chatbot": "assistant",
    "developer": "system",
    "function": "tool",
}


@dataclass(frozen=True, slots=True)
class Message:
    """One message. Only the roles "user" and "assistant" are scanned and counted.

    "system" is for instructions and summaries, "tool" for tool calls and their results.
    """

    text: str
    role: str = "user"
    name: str | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.text, str):
            raise TypeError(f"a message's text must be a string, not {brief(self.text)}")
        if self.role not in _ROLES:
            if self.role not in _ROLE_ALIASES:
                raise ValueError(f"a role is one of {sorted(_ROLES)}, not {brief(self.role)}")
            object.__setattr__(self, "role", _ROLE_ALIASES[self.role])


class SdkObject(Protocol):
    """A message, or an item of a history, as a provider's SDK gives it."""

    def model_dump(self) -> dict[str, Any]: ...


MessageLike = str | Message | Mapping[str, Any] | SdkObject
Messages = str | Sequence[MessageLike]


def spoken(message: Message) -> str:
    """Its text without the thinking that some models write ahead of a reply."""
    thinking = _THINKING.match(message.text) if message.role == "assistant" else None
    return message.text[thinking.end() :] if thinking else message.text


def role_named(name: str) -> str:
    """For frameworks that allow any role. One that we do not know is a speaker in the chat."""
    if name in (SUMMARY, ANSWER):
        return "system" if name == SUMMARY else "assistant"
    return name if name in _ROLES else _ROLE_ALIASES.get(name, "user")


def as_message(item: Any) -> Message:
    if isinstance(item, Message):
        return item
    if isinstance(item, str):
        return Message(item)
    if is_roleless_item(item):
        return Message("", "tool")
    if not isinstance(item, Mapping) and hasattr(item, "role") and hasattr(item, "content"):
        item = {name: getattr(item, name, None) for name in _FIELDS}
    if not isinstance(item, Mapping) or not _is_readable(item):
        raise TypeError(
            f"a message is a string, a Message or a dict with 'role' and 'content': {brief(item)}"
        )
    content = item.get("content")
    if content is None:
        content = field_of(item.get("audio"), "transcript")
    is_tool = item.get("tool_calls") or item.get("function_call") or has_tool_blocks(content)
    return Message(
        text_of(content), "tool" if is_tool else item.get("role", "user"), item.get("name")
    )


def taking_turns(items: Sequence[MessageLike]) -> list[Message]:
    """Bare texts take turns, so that the last is the user's."""
    roles = ("assistant", "user")
    return [
        Message(item, roles[(len(items) - index) % 2])
        if isinstance(item, str)
        else as_message(item)
        for index, item in enumerate(items)
    ]


def _is_readable(item: Mapping[str, Any]) -> bool:
    """Words under another name, such as Gemini's `parts`, must not pass for an empty message."""
    if "content" in item or "tool_calls" in item:
        return True
    return "role" in item and item.keys().isdisjoint(("parts", "text", "message", "mes"))
