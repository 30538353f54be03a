"""OpenAI-style dicts as the messages of a prompt."""

from collections.abc import Mapping
from typing import Any

from wi_core.model.message import MessageLike, Messages, as_message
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


def _as_dict(item: MessageLike) -> Dict:
    if isinstance(item, Mapping):
        return {"role": "user", **item}
    message = as_message(item)
    name = {"name": message.name} if message.name else {}
    return {"role": message.role, "content": message.text, **name}
