"""Changing a message's content, which is a text or a list of blocks."""

from collections.abc import Callable, Mapping
from typing import Any


def joined(*texts: str) -> str:
    return "\n".join(filter(None, texts))


def surrounded(content: Any, before: str, after: str) -> Any:
    """Blocks keep their own settings, such as a cache mark."""
    if not isinstance(content, list):
        return joined(before, content, after)
    first, last = ([{"type": "text", "text": text}] if text else [] for text in (before, after))
    return [*first, *content, *last]


def with_text_changed(content: Any, change: Callable[[str], str]) -> Any:
    """The content, with the change made to its text or to each of its text blocks."""
    if isinstance(content, list):
        return [with_text_changed(block, change) for block in content]
    if isinstance(content, Mapping) and "text" in content:
        return {**content, "text": with_text_changed(content["text"], change)}
    return change(content) if isinstance(content, str) else content
