"""OpenAI-style dicts as the messages of a prompt."""

from collections.abc import Callable, Mapping
from typing import Any

from wi_core.model.message import MessageLike, as_message
from wi_core.prompt.weave import MessageKit, joined

Dict = dict[str, Any]


def as_dict(item: MessageLike) -> Dict:
    if isinstance(item, Mapping):
        return {"role": "user", **item}
    message = as_message(item)
    name = {"name": message.name} if message.name else {}
    return {"role": message.role, "content": message.text, **name}


def surround_content(content: Any, before: str, after: str) -> Any:
    """Content blocks keep their own settings, such as a cache mark."""
    if not isinstance(content, list):
        return joined(before, content, after)
    first, last = ([{"type": "text", "text": text}] if text else [] for text in (before, after))
    return [*first, *content, *last]


def change_text(content: Any, change: Callable[[str], str]) -> Any:
    """The content, with the change made to its text or to each of its text blocks."""
    if isinstance(content, list):
        return [change_text(block, change) for block in content]
    if isinstance(content, Mapping) and "text" in content:
        return {**content, "text": change_text(content["text"], change)}
    return change(content) if isinstance(content, str) else content


KIT = MessageKit[Dict](
    role_of=lambda message: as_message(message).role,
    make=lambda role, text: {"role": role, "content": text},
    surround=lambda m, before, after: (
        m | {"content": surround_content(m["content"], before, after)}
    ),
    is_instruction=lambda message: as_message(message).role == "system",
)
