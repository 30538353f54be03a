"""What we know of the model providers: where they cache, and what they refuse."""

import warnings
from collections.abc import Sequence
from typing import Any

from wi_core.errors import brief
from wi_core.model.message import CHAT_ROLES, as_plain, field_of, role_named
from wi_core.model.text import joined
from wi_core.prompt.messages import Dict, M, MessageFormat, as_blocks, content_of, role_of

CACHE_MARK = "cache_control"
MAX_MARKS = 4


def has_mark(block: Any) -> bool:
    return bool(field_of(block, CACHE_MARK) or field_of(block, "cachePoint"))


def is_thinking(block: Any) -> bool:
    """Claude's signed reasoning, as its SDK or LangChain keeps it."""
    kind = field_of(block, "type")
    is_signed = kind == "reasoning" and field_of(field_of(block, "extras"), "signature")
    return kind in ("thinking", "redacted_thinking", "reasoning_content") or bool(is_signed)


def without_stale_thinking(
    form: MessageFormat[M], chat: Sequence[M], unchanged_for: int | None
) -> Sequence[M]:
    """A thinking block is signed with all that came before it. The current turn's have to stay."""
    if unchanged_for is None:
        return chat
    thinkers = [
        i for i in form.with_blocks(chat) if any(map(is_thinking, content_of(form, chat[i])))
    ]
    end, age = len(chat) * bool(thinkers), 0
    while end and ((role := role_of(form, chat[end - 1])) != "user" or age < unchanged_for):
        end, age = end - 1, age + (role in CHAT_ROLES)
    kept = list(chat)
    for index in reversed([index for index in thinkers if index < end]):
        rest = [block for block in content_of(form, chat[index]) if not is_thinking(block)]
        is_needed = rest or role_of(form, chat[index]) == "tool"
        kept[index : index + 1] = [form.replace(chat[index], rest)] if is_needed else []
    return kept


def with_cache_mark(form: MessageFormat[M], prompt: list[M], end: int | None) -> list[M]:
    """Marks the last block before the message at `end`, or else the prompt's last."""
    for index in reversed(range(len(prompt) if end is None else end)):
        blocks = as_blocks(content_of(form, prompt[index]))
        if blocks and not is_thinking(blocks[-1]) and field_of(blocks[-1], "text") != "":
            break
    else:
        return prompt
    if has_mark(blocks[-1]):
        return prompt
    others = (block for i in form.with_blocks(prompt) for block in content_of(form, prompt[i]))
    marks = [field_of(block, CACHE_MARK) for block in others if has_mark(block)]
    if len(marks) >= MAX_MARKS:
        warnings.warn(f"no cache mark was added: the prompt has {len(marks)} already", stacklevel=2)
        return prompt
    # A mark that lasts longer may not follow a shorter one, so ours is like the user's last.
    last = as_plain(blocks[-1]) | {CACHE_MARK: (marks and marks[-1]) or {"type": "ephemeral"}}
    return [
        *prompt[:index],
        form.replace(prompt[index], [*blocks[:-1], last]),
        *prompt[index + 1 :],
    ]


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
