"""Changing the history in a memory, so that a failure or a cancellation loses nothing.

LlamaIndex's `Memory.set` deletes every message and then writes the new ones, and whatever stops
it in between leaves an empty chat. It also makes every message active, so that the model would
get them all, and the memory blocks would get the old ones a second time. Here the rows that differ
are changed in one transaction, and the others are never touched.

Even a read is not safe to cancel: SQLAlchemy then closes the connection, and an in-memory database
goes with it. So all work on a memory runs to its end, one piece at a time.
"""

import asyncio
import threading
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from llama_index.core.async_utils import asyncio_run
from llama_index.core.base.llms.types import ChatMessage
from llama_index.core.memory import BaseMemory, Memory
from llama_index.core.storage.chat_store.base_db import MessageStatus
from llama_index.core.storage.chat_store.sql import SQLAlchemyChatStore

_ACTIVE, _ARCHIVED = MessageStatus.ACTIVE.value, MessageStatus.ARCHIVED.value
_locks: WeakValueDictionary[tuple[int, ...], Any] = WeakValueDictionary()
T = TypeVar("T")


def undisturbed(memory: BaseMemory, work: Callable[[], T]) -> T:
    with _locks.setdefault((id(memory),), threading.Lock()):
        return work()


async def aundisturbed(memory: BaseMemory, work: Callable[[], Awaitable[T]]) -> T:
    """A cancellation takes effect once the work is done."""
    async with _locks.setdefault((id(memory), id(asyncio.get_running_loop())), asyncio.Lock()):
        task = asyncio.ensure_future(work())
        try:
            return await asyncio.shield(task)
        finally:
            while not task.done():
                with suppress(asyncio.CancelledError):
                    await asyncio.wait([task])


def rewrite(memory: BaseMemory, history: list[ChatMessage]) -> None:
    if is_in_sql(memory):
        asyncio_run(arewrite(memory, history))
        return
    before = list(memory.get_all())
    try:
        memory.set(list(history))  # It would go on to append to the caller's list.
    except BaseException:  # Other stores have no transactions, so the old chat is put back.
        memory.set(before)
        raise


async def arewrite(memory: Any, history: list[ChatMessage]) -> None:
    if not is_in_sql(memory):
        before = list(await memory.aget_all())
        try:
            await memory.aset(list(history))
        except BaseException:
            await memory.aset(before)
            raise
        return
    # The store has no public way to do several things in one transaction.
    sessions, table = await memory.sql_store._initialize()
    async with sessions() as session, session.begin():
        own = table.select().where(table.c.key == memory.session_id)
        found = await session.execute(own.order_by(table.c.timestamp, table.c.id).with_for_update())
        for change in _changes(table, memory.session_id, found.fetchall(), history):
            await session.execute(change)
    await memory._manage_queue()


def is_in_sql(memory: object) -> bool:
    return isinstance(memory, Memory) and isinstance(memory.sql_store, SQLAlchemyChatStore)


def _changes(table: Any, key: str, rows: list[Any], history: list[ChatMessage]) -> list[Any]:
    """Rows are overwritten in place, so that two regenerates at once end with one reply."""
    data = [message.model_dump(mode="json") for message in history]
    differing = (i for i, pair in enumerate(zip(rows, history, strict=False)) if _differs(*pair))
    same = next(differing, min(len(rows), len(history)))
    active_from = _first_active(rows, history, same)
    changes = []
    for index, (row, message) in enumerate(zip(rows, history, strict=False)):
        if row.data != data[index] or (index >= active_from and row.status != _ACTIVE):
            status = _ACTIVE if index >= active_from else _ARCHIVED
            values = {"role": message.role.value, "data": data[index], "status": status}
            changes.append(table.update().where(table.c.id == row.id).values(values))
    if surplus := [row.id for row in rows[len(history) :]]:
        changes.append(table.delete().where(table.c.id.in_(surplus)))
    now = time.time_ns()
    for index in range(len(rows), len(history)):
        new = {"key": key, "timestamp": now + index, "role": history[index].role.value}
        changes.append(table.insert().values(**new, status=_ACTIVE, data=data[index]))
    return changes


def _differs(row: Any, message: ChatMessage) -> bool:
    stored = ChatMessage.model_validate(row.data)
    return (stored.role, stored.content) != (message.role, message.content)


def _first_active(rows: list[Any], history: list[ChatMessage], same: int) -> int:
    """A rewind into the archive must still leave the model some chat, from a turn's start."""
    archived = sum(row.status == _ARCHIVED for row in rows)
    if same >= archived:
        return archived
    index = min(same, max(0, len(history) - (len(rows) - archived)))
    while index and (index == len(history) or history[index].role != "user"):
        index -= 1
    return index
