"""Chat messages, and reading them from whatever an application keeps as its history.

That may be strings, OpenAI-style dicts, or the objects of a provider's SDK. A message's content
may be a text or a list of blocks, of which only the text blocks are read.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from wi_core.errors import brief

_TOOL_ITEMS = ("_call", "_output", "_request", "_response", "_tools", "_reference")


def field_of(item: Any, name: str) -> Any:
    is_mapping = type(item) is dict or isinstance(item, Mapping)  # The second test is slow.
    return item.get(name) if is_mapping else getattr(item, name, None)


def as_plain(item: Any) -> dict[str, Any]:
    """The fields that an SDK would send for one of its objects."""
    if isinstance(item, Mapping):
        return dict(item)
    if not hasattr(item, "model_dump"):
        return dict(vars(item))
    unsent = getattr(item, "__api_exclude__", None)
    return dict(item.model_dump(mode="json", by_alias=True, exclude_unset=True, exclude=unsent))


def is_roleless_item(item: Any) -> bool:
    """An item of OpenAI's Responses API that is no message: a tool's call, say, or reasoning.

    Each release adds kinds, so any typed item that has no words of its own is taken for one.
    """
    if field_of(item, "role") is not None:
        return False
    kind = field_of(item, "type")
    return isinstance(kind, str) and (
        kind == "reasoning"
        or kind.endswith(_TOOL_ITEMS)
        or all(field_of(item, name) is None for name in ("content", "text", "data"))
    )


def has_tool_blocks(content: object) -> bool:
    """Anthropic-style messages carry tool calls and results as content blocks."""
    return isinstance(content, list | tuple) and any(
        field_of(block, "type") in ("tool_use", "tool_result")
        or (isinstance(block, Mapping) and ("toolUse" in block or "toolResult" in block))
        for block in content
    )


def text_of(content: Any) -> Any:
    """Text blocks are joined by line breaks, lest two words run together and hide a key."""
    if not isinstance(content, list | tuple):
        return "" if content is None else content
    return "\n".join(text for text in map(_text_of_block, content) if text is not None)


def _text_of_block(block: Any) -> str | None:
    """None for a picture, say. What may hold words that we cannot read is an error."""
    text = block if isinstance(block, str) else field_of(block, "text")
    kind = field_of(block, "type")
    if isinstance(text, str):
        return text
    if text is None and kind != "text" and (kind or isinstance(block, Mapping)):
        return None
    raise TypeError(f"a content block is a text, or has a 'type' and any 'text': {brief(block)}")


CHAT_ROLES = frozenset({"user", "assistant"})
SUMMARY = "summary"  # what an adapter calls a digest that its framework sends as the user
ANSWER = "answer"  # and a tool's result that ends a turn, in place of a reply
_ROLES = CHAT_ROLES | {"system", "tool"}
_FIELDS = ("role", "content", "name", "tool_calls", "function_call", "audio")
# A reply that was cut off while the model thought has no closing tag.
_THINKING = re.compile(r"\s*(?:<(think|thinking)>.*?(?:</\1>\s*|\Z))+", re.DOTALL | re.IGNORECASE)
_THINKING_TAG = re.compile(r"(?<!`)<(/?)think(?:ing)?>\s*", re.IGNORECASE)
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
    text = message.text
    if message.role != "assistant" or "<" not in text or not (tag := _THINKING_TAG.search(text)):
        return text
    # Some chat templates supply the opening tag, so that the reply has only the closing one.
    start = tag.end() if tag[1] else 0
    thinking = _THINKING.match(text, start)
    return text[thinking.end() if thinking else start :]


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
    role = "tool" if is_tool else item.get("role", "user")
    return Message(text_of(content), role, item.get("name"))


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
