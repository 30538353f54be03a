"""LlamaIndex's messages, as the core reads and arranges them."""

from collections.abc import Sequence

from llama_index.core.base.llms.types import ChatMessage, TextBlock, ToolCallBlock

from wi_core import Message
from wi_core.adapters.history import without_resends
from wi_core.model.message import role_named
from wi_core.prompt.placement import Placement
from wi_core.prompt.weave import MessageKit, joined


def chat_of(history: Sequence[ChatMessage], said: str) -> list[Message]:
    return without_resends([*map(_to_core, history), Message(said)])


def with_outlets(message: ChatMessage, placement: Placement) -> ChatMessage:
    """Only for the prompt's own messages, never for the chat's."""
    blocks = [
        TextBlock(text=placement.fill_outlets(block.text))
        if isinstance(block, TextBlock)
        else block
        for block in message.blocks
    ]
    return message.model_copy(update={"blocks": blocks})


def _to_core(message: ChatMessage) -> Message:
    return Message(_text(message), _role_of(message), message.additional_kwargs.get("name"))


def _text(message: ChatMessage) -> str:
    return "\n".join(block.text for block in message.blocks if isinstance(block, TextBlock))


def _role_of(message: ChatMessage) -> str:
    has_calls = any(isinstance(block, ToolCallBlock) for block in message.blocks)
    if has_calls or message.additional_kwargs.get("tool_calls"):
        return "tool"
    return role_named(message.role.value)


def _surround(message: ChatMessage, before: str, after: str) -> ChatMessage:
    others = [block for block in message.blocks if not isinstance(block, TextBlock)]
    text = TextBlock(text=joined(before, _text(message), after))
    return message.model_copy(update={"blocks": [text, *others]})


KIT = MessageKit[ChatMessage](
    role_of=_role_of,
    make=lambda role, text: ChatMessage(role=role, content=text),
    surround=_surround,
    is_instruction=lambda message: _role_of(message) == "system",
)
