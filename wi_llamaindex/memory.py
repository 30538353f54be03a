"""Replacing the history in a memory.

`Memory.set` makes every message active, however many there are. The model would get them all, and
the memory blocks would get the old ones a second time.
"""

from llama_index.core.async_utils import asyncio_run
from llama_index.core.base.llms.types import ChatMessage
from llama_index.core.memory import BaseMemory, Memory
from llama_index.core.storage.chat_store.base_db import MessageStatus


def rewrite(memory: BaseMemory, history: list[ChatMessage]) -> None:
    if isinstance(memory, Memory):
        asyncio_run(arewrite(memory, history))
    else:
        memory.set(history)


async def arewrite(memory: BaseMemory, history: list[ChatMessage]) -> None:
    if not isinstance(memory, Memory):
        await memory.aset(history)
        return
    archived = await memory.aget_all(MessageStatus.ARCHIVED)
    kept = _shared_opening(archived, history)
    if kept < len(archived):  # A rewind into the archive must still leave the model some chat.
        active = len(await memory.aget_all(MessageStatus.ACTIVE))
        kept = _start_of_turn(history, min(kept, max(0, len(history) - active)))
        await memory.aset(history[:kept])
        await memory.sql_store.archive_oldest_messages(memory.session_id, n=kept)
    else:
        await memory.areset(MessageStatus.ACTIVE)
    if history[kept:]:
        await memory.aput_messages(history[kept:])


def _shared_opening(one: list[ChatMessage], other: list[ChatMessage]) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    differing = (i for i, (a, b) in pairs if (a.role, a.content) != (b.role, b.content))
    return next(differing, min(len(one), len(other)))


def _start_of_turn(history: list[ChatMessage], index: int) -> int:
    while index and (index == len(history) or history[index].role != "user"):
        index -= 1
    return index
