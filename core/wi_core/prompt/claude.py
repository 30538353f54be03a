"""Two rules of Anthropic's models: where a cache is stored, and when thinking may be sent again."""

import warnings
from collections.abc import Sequence
from typing import Any

from wi_core.model.blocks import as_plain, field_of
from wi_core.model.message import CHAT_ROLES
from wi_core.prompt.content import CACHE_MARK, as_blocks, has_mark, is_thinking
from wi_core.prompt.kit import Kit, M

MAX_MARKS = 4


def without_stale_thinking(
    kit: Kit[M], chat: Sequence[M], unchanged_for: int | None
) -> Sequence[M]:
    """A thinking block is signed with all that came before it. The current turn's have to stay."""
    if unchanged_for is None:
        return chat
    end, age = len(chat), 0
    while end and ((role := kit.role(chat[end - 1])) != "user" or age < unchanged_for):
        end, age = end - 1, age + (role in CHAT_ROLES)
    kept = []
    for message in chat[:end]:
        if not (
            isinstance(content := kit.content(message), list) and any(map(is_thinking, content))
        ):
            kept.append(message)
        elif (rest := [b for b in content if not is_thinking(b)]) or kit.role(message) == "tool":
            kept.append(kit.replace(message, rest))
    return [*kept, *chat[end:]]


def with_cache_mark(kit: Kit[M], prompt: list[M], end: int | None) -> list[M]:
    """Marks the last block before the message at `end`, or else the prompt's last."""
    blocks = [as_blocks(kit.content(message)) for message in prompt]
    marks = [field_of(block, CACHE_MARK) for own in blocks for block in own if has_mark(block)]
    markable = (i for i in reversed(range(len(prompt[:end]))) if _is_markable(blocks[i]))
    if (index := next(markable, None)) is None or has_mark(blocks[index][-1]):
        return prompt
    if len(marks) >= MAX_MARKS:
        warnings.warn(f"no cache mark was added: the prompt has {len(marks)} already", stacklevel=2)
        return prompt
    # A mark that lasts longer may not follow a shorter one, so ours is like the user's last.
    last = as_plain(blocks[index][-1]) | {
        CACHE_MARK: (marks and marks[-1]) or {"type": "ephemeral"}
    }
    marked = kit.replace(prompt[index], [*blocks[index][:-1], last])
    return [*prompt[:index], marked, *prompt[index + 1 :]]


def _is_markable(blocks: list[Any]) -> bool:
    return bool(blocks) and not is_thinking(blocks[-1]) and field_of(blocks[-1], "text") != ""
