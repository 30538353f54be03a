"""OpenAI-style dicts as the messages of a prompt."""

from collections.abc import Mapping
from typing import Any

from wi_core.errors import brief
from wi_core.model.blocks import as_plain, field_of, is_roleless_item
from wi_core.model.message import Message, MessageLike, Messages, as_message, role_named
from wi_core.prompt.content import as_blocks, joined
from wi_core.prompt.format import MessageFormat

Dict = dict[str, Any]


class Dicts(MessageFormat[Dict]):
    def read(self, message: Dict) -> Dict:
        return message

    def make(self, role: str, text: str) -> Dict:
        return {"role": role, "content": text}

    def replace(self, message: Dict, content: Any) -> Dict:
        return message | {"content": content}


def as_dicts(messages: Messages) -> list[Dict]:
    return [_as_dict(item) for item in ([messages] if isinstance(messages, str) else messages)]


def for_anthropic(prompt: list[Dict]) -> Dict:
    """Its API takes the system text apart, and only a role and content in a message."""
    roles = [role_named(message.get("role", "tool")) for message in prompt]
    start = next((index for index, role in enumerate(roles) if role != "system"), len(prompt))
    for message, role in zip(prompt, roles, strict=True):
        if role == "tool" or message.get("tool_calls"):
            raise ValueError(f"format='anthropic' needs tool calls in its shape: {brief(message)}")
    messages = [
        {"role": role if role == "assistant" else "user", "content": message.get("content", "")}
        for message, role in zip(prompt[start:], roles[start:], strict=True)
    ]
    parts = [message["content"] for message in prompt[:start]]
    if all(isinstance(part, str) for part in parts):
        return {"system": joined(*parts), "messages": messages}
    return {"system": [block for part in parts for block in as_blocks(part)], "messages": messages}


def _as_dict(item: MessageLike) -> Dict:
    if isinstance(item, Mapping) and "role" in item:
        return dict(item)
    message = as_message(item)
    if isinstance(item, str | Message):
        name = {"name": message.name} if message.name else {}
        return {"role": message.role, "content": message.text, **name}
    fields = as_plain(item)
    if (
        "stop_reason" in fields
    ):  # Anthropic's whole response, of which its API takes back only this.
        return {"role": fields["role"], "content": fields["content"]}
    return (
        fields if is_roleless_item(item) else {"role": field_of(item, "role") or "user", **fields}
    )
