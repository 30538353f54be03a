"""Reading what the providers' SDKs keep as history, whether it is dicts or their own objects."""

from collections.abc import Mapping
from typing import Any

from wi_core.errors import brief

_TOOL_ITEMS = ("_call", "_output", "_request", "_response", "_tools", "_reference")


def field_of(item: Any, name: str) -> Any:
    return item.get(name) if isinstance(item, Mapping) else getattr(item, name, None)


def as_plain(item: Any) -> dict[str, Any]:
    """The fields that an SDK would send for one of its objects."""
    if isinstance(item, Mapping):
        return dict(item)
    if not hasattr(item, "model_dump"):
        return dict(vars(item))
    unsent = getattr(item, "__api_exclude__", None)
    return dict(item.model_dump(mode="json", by_alias=True, exclude_unset=True, exclude=unsent))


def is_roleless_item(item: Any) -> bool:
    """A tool's call or result, or reasoning, in OpenAI's Responses API."""
    kind = field_of(item, "type")
    is_known = isinstance(kind, str) and (
        kind in ("reasoning", "compaction") or kind.endswith(_TOOL_ITEMS)
    )
    return is_known and field_of(item, "role") is None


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
    text, kind = (
        block if isinstance(block, str) else field_of(block, "text"),
        field_of(block, "type"),
    )
    if isinstance(text, str):
        return text
    if text is None and kind != "text" and (kind or isinstance(block, Mapping)):
        return None
    raise TypeError(f"a content block is a text, or has a 'type' and any 'text': {brief(block)}")
