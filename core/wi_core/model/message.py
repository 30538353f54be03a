"""Chat messages, and reading them from strings and OpenAI-style dicts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from wi_core.errors import brief

CHAT_ROLES = frozenset({"user", "assistant"})
SUMMARY = "summary"  # what an adapter calls a digest that its framework sends as the user
_ROLES = CHAT_ROLES | {"system", "tool"}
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


MessageLike = str | Message | Mapping[str, Any]
Messages = str | Sequence[MessageLike]


def role_named(name: str) -> str:
    """For frameworks that allow any role. One that we do not know is a speaker in the chat."""
    if name == SUMMARY:
        return "system"
    return name if name in _ROLES else _ROLE_ALIASES.get(name, "user")


def as_message(item: MessageLike) -> Message:
    if isinstance(item, Message):
        return item
    if isinstance(item, str):
        return Message(item)
    if not isinstance(item, Mapping) or not (item.keys() & {"content", "tool_calls", "role"}):
        raise TypeError(
            f"a message is a string, a Message or a dict with 'role' and 'content': {brief(item)}"
        )
    role = "tool" if _is_tool_traffic(item) else item.get("role", "user")
    return Message(text_of(item.get("content")), role, item.get("name"))


def _is_tool_traffic(item: Mapping[str, Any]) -> bool:
    if item.get("tool_calls") or item.get("function_call"):
        return True
    return has_tool_blocks(item.get("content"))


def has_tool_blocks(content: object) -> bool:
    """Anthropic-style messages carry tool calls and results as content blocks."""
    return isinstance(content, list) and any(
        isinstance(block, Mapping) and block.get("type") in ("tool_use", "tool_result")
        for block in content
    )


def text_of(content: Any) -> str:
    """Text blocks are joined by line breaks, lest two words run together and hide a key."""
    if not isinstance(content, list | tuple):
        return "" if content is None else content
    texts = (block.get("text") if isinstance(block, Mapping) else block for block in content)
    return "\n".join(text for text in texts if isinstance(text, str))
