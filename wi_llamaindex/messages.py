"""LlamaIndex's messages, as the core reads and arranges them."""

from collections.abc import Sequence
from typing import Any

from llama_index.core.base.llms.types import (
    CacheControl,
    CachePoint,
    ChatMessage,
    TextBlock,
    ThinkingBlock,
    ToolCallBlock,
)
from llama_index.core.tools import BaseTool

from wi_core.adapter import MessageFormat


class LlamaIndexMessages(MessageFormat[ChatMessage]):
    def read(self, message: ChatMessage) -> dict[str, Any]:
        blocks, extra = message.blocks, message.additional_kwargs
        calls = extra.get("tool_calls") or [{} for b in blocks if isinstance(b, ToolCallBlock)]
        is_text = all(isinstance(block, TextBlock) for block in blocks)
        return {
            "role": "tool" if calls else message.role.value,
            "content": (message.content or "") if is_text else list(map(_as_dict, blocks)),
            "name": extra.get("name"),
            "tool_calls": calls,
        }

    def definition(self, tool: Any) -> Any:
        return tool.metadata.to_openai_tool(True) if isinstance(tool, BaseTool) else tool

    def make(self, role: str, text: str) -> ChatMessage:
        return ChatMessage(role=role, content=text)

    def replace(self, message: ChatMessage, content: Any) -> ChatMessage:
        parts = [{"text": content}] if isinstance(content, str) else content
        blocks = [block for part in parts for block in _as_blocks(part)]
        return message.model_copy(update={"blocks": blocks})

    def with_blocks(self, messages: Sequence[ChatMessage]) -> list[int]:
        places = (i for i, m in enumerate(messages) for b in m.blocks if b.block_type != "text")
        return sorted(set(places))

    def texts(self, messages: Sequence[ChatMessage]) -> list[str]:
        return [message.content or "" for message in messages]

    def takes_a_mark(self, message: ChatMessage, provider: Any) -> bool:
        """Its clients would put one inside a tool's result, or have no way to write OpenAI's."""
        is_said = self.read(message)["role"] in ("system", "user", "assistant")
        return is_said and not provider.marks_the_end


def cut_by_memory(history: list[ChatMessage], window: Sequence[ChatMessage]) -> list[ChatMessage]:
    """The oldest messages of the history, as many as the memory's window of it lacks."""
    said = [place for place, message in enumerate(history) if message.role != "system"]
    lacking = len(said) - sum(message.role != "system" for message in window)
    return history[: said[lacking - 1] + 1] if lacking > 0 else []


def whole_reply(last: ChatMessage | None, text: str) -> ChatMessage:
    """The last message of a stream has its thinking, but with some models not all of its text."""
    if last is not None and last.content == text:
        return last
    others = [block for block in last.blocks if not isinstance(block, TextBlock)] if last else []
    return ChatMessage(role="assistant", blocks=[*others, TextBlock(text=text)])


def _as_dict(block: Any) -> dict[str, Any]:
    if isinstance(block, TextBlock):
        return {"type": "text", "text": block.text}
    if isinstance(block, CachePoint):
        return {"type": "cache", "block": block, "cache_control": block.cache_control.model_dump()}
    is_thinking = isinstance(block, ThinkingBlock)
    is_unsigned = is_thinking and "signature" not in block.additional_information
    return {"type": "reasoning" if is_unsigned else block.block_type, "block": block}


def _as_blocks(part: dict[str, Any]) -> list[Any]:
    """LlamaIndex's mark is a block of its own, after the one that it marks."""
    if "cachePoint" in part:
        return [CachePoint(cache_control=CacheControl(**part["cachePoint"]))]
    block = part["block"] if "block" in part else TextBlock(text=part["text"])
    if "cache_control" in part and not isinstance(block, CachePoint):
        return [block, CachePoint(cache_control=CacheControl(**part["cache_control"]))]
    return [block]
