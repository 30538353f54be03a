"""Changing a message's content, which is a text or a list of blocks."""

from collections.abc import Callable, Mapping
from typing import Any

from wi_core.model.blocks import field_of

CACHE_MARK = "cache_control"


def joined(*texts: str) -> str:
    return "\n".join(filter(None, texts))


def surrounded(content: Any, before: str, after: str, *, behind_marks: bool = False) -> Any:
    """Blocks keep their own settings. Thinking stays first, and so may those with a cache mark."""
    if not isinstance(content, list):
        return joined(before, content, after)
    stays = has_mark if behind_marks else is_thinking
    start = max((index + 1 for index, block in enumerate(content) if stays(block)), default=0)
    first, last = ([_text_block(text, content)] if text else [] for text in (before, after))
    return [*content[:start], *first, *content[start:], *last]


def with_text_changed(content: Any, change: Callable[[str], str]) -> Any:
    """The content, with the change made to its text or to each of its text blocks."""
    if isinstance(content, list):
        return [with_text_changed(block, change) for block in content]
    if isinstance(content, Mapping) and "text" in content:
        return {**content, "text": with_text_changed(content["text"], change)}
    return change(content) if isinstance(content, str) else content


def as_blocks(content: Any) -> list[Any]:
    parts = content if isinstance(content, list) else [content] * bool(content)
    return [{"type": "text", "text": part} if isinstance(part, str) else part for part in parts]


def has_mark(block: Any) -> bool:
    return bool(field_of(block, CACHE_MARK) or field_of(block, "cachePoint"))


def is_thinking(block: Any) -> bool:
    """Claude's signed reasoning, as its SDK or LangChain keeps it."""
    kind = field_of(block, "type")
    is_signed = kind == "reasoning" and field_of(field_of(block, "extras"), "signature")
    return kind in ("thinking", "redacted_thinking", "reasoning_content") or bool(is_signed)


def _text_block(text: str, beside: list[Any]) -> dict[str, Any]:
    """OpenAI's Responses API has its own names for a text block."""
    for block in beside:
        kind = str(field_of(block, "type"))
        if kind in ("input_text", "input_image", "input_file"):
            return {"type": "input_text", "text": text}
        if kind == "output_text":
            return {"type": kind, "text": text, "annotations": []}
    return {"type": "text", "text": text}
