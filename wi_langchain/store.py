"""The key-value stores that chat states can be kept in."""

import reprlib
from collections.abc import Sequence
from typing import Any

from wi_core.adapter import Recent

MAX_CHATS = 10_000


class GraphStore:
    """LangGraph's store, which is not a LangChain one."""

    _SPACE = ("worldinfo",)

    def __init__(self, store: Any) -> None:
        self._store = store

    def mget(self, keys: Sequence[str]) -> list[bytes | None]:
        return [_value(self._store.get(self._SPACE, key)) for key in keys]

    async def amget(self, keys: Sequence[str]) -> list[bytes | None]:
        return [_value(await self._store.aget(self._SPACE, key)) for key in keys]

    def mset(self, pairs: Sequence[tuple[str, bytes]]) -> None:
        for key, state in pairs:
            self._store.put(self._SPACE, key, {"state": state.decode()}, index=False)

    async def amset(self, pairs: Sequence[tuple[str, bytes]]) -> None:
        for key, state in pairs:
            await self._store.aput(self._SPACE, key, {"state": state.decode()}, index=False)

    def mdelete(self, keys: Sequence[str]) -> None:
        for key in keys:
            self._store.delete(self._SPACE, key)

    async def amdelete(self, keys: Sequence[str]) -> None:
        for key in keys:
            await self._store.adelete(self._SPACE, key)


def _value(item: Any) -> bytes | None:
    return None if item is None else str(item.value["state"]).encode()


def as_store(store: Any) -> Any:
    if store is None:
        return RecentChats(MAX_CHATS)
    if hasattr(store, "mget"):
        return store
    if not hasattr(store, "aput"):
        raise TypeError(f"expected a LangChain or LangGraph store, not {reprlib.repr(store)}")
    return GraphStore(store)


class RecentChats(Recent[dict[str, bytes]]):
    """The default store: in memory, and forgetting the chats that have been idle the longest.

    Keys that differ only after a full stop are a state and its journal, which go together.
    """

    def mget(self, keys: Sequence[str]) -> list[bytes | None]:
        return [(self.get(key.partition(".")[0]) or {}).get(key) for key in keys]

    def mset(self, pairs: Sequence[tuple[str, bytes]]) -> None:
        for key, value in pairs:
            chat = key.partition(".")[0]
            self.put(chat, (self.get(chat) or {}) | {key: value})

    def mdelete(self, keys: Sequence[str]) -> None:
        for key in keys:
            values = self.get(chat := key.partition(".")[0]) or {}
            values.pop(key, None)
            if not values:
                self._values.pop(chat, None)

    async def amdelete(self, keys: Sequence[str]) -> None:
        self.mdelete(keys)

    async def amget(self, keys: Sequence[str]) -> list[bytes | None]:
        return self.mget(keys)

    async def amset(self, pairs: Sequence[tuple[str, bytes]]) -> None:
        self.mset(pairs)

    def __reduce__(self) -> tuple[Any, ...]:
        """Unlike a scan, a state is worth copying."""
        return RecentChats, (self._size,), {"_values": self._values}
