"""The key-value stores that chat states can be kept in."""

import reprlib
import sys
import threading
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from typing import Any

from langchain_core.stores import BaseStore

MAX_CHATS = 10_000


class GraphStore(BaseStore[str, bytes]):
    """LangGraph's store, which is not a LangChain one."""

    _SPACE = ("worldinfo",)

    def __init__(self, store: Any) -> None:
        self._store = store

    def mget(self, keys: Sequence[str]) -> list[bytes | None]:
        return [_value(self._store.get(self._SPACE, key)) for key in keys]

    async def amget(self, keys: Sequence[str]) -> list[bytes | None]:
        return [_value(await self._store.aget(self._SPACE, key)) for key in keys]

    def mset(self, key_value_pairs: Sequence[tuple[str, bytes]]) -> None:
        for key, state in key_value_pairs:
            self._store.put(self._SPACE, key, {"state": state.decode()}, index=False)

    async def amset(self, key_value_pairs: Sequence[tuple[str, bytes]]) -> None:
        for key, state in key_value_pairs:
            await self._store.aput(self._SPACE, key, {"state": state.decode()}, index=False)

    def mdelete(self, keys: Sequence[str]) -> None:
        for key in keys:
            self._store.delete(self._SPACE, key)

    def yield_keys(self, *, prefix: str | None = None) -> Iterator[str]:
        items = self._store.search(self._SPACE, limit=sys.maxsize)
        return (item.key for item in items if item.key.startswith(prefix or ""))


def _value(item: Any) -> bytes | None:
    return None if item is None else str(item.value["state"]).encode()


def as_store(store: Any) -> BaseStore[str, Any]:
    if store is None:
        return RecentChats()
    if hasattr(store, "mget"):
        return store  # type: ignore[no-any-return]
    if not hasattr(store, "aput"):
        raise TypeError(f"expected a LangChain or LangGraph store, not {reprlib.repr(store)}")
    return GraphStore(store)


class RecentChats(BaseStore[str, bytes]):
    """In memory, and forgetting the chats that have been idle the longest."""

    def __init__(self) -> None:
        self._states: OrderedDict[str, bytes] = OrderedDict()
        self._lock = threading.Lock()

    def mget(self, keys: Sequence[str]) -> list[bytes | None]:
        with self._lock:
            return [self._states.get(key) for key in keys]

    def mset(self, key_value_pairs: Sequence[tuple[str, bytes]]) -> None:
        with self._lock:
            for key, state in key_value_pairs:
                self._states[key] = state
                self._states.move_to_end(key)
            while len(self._states) > MAX_CHATS:
                self._states.popitem(last=False)

    def mdelete(self, keys: Sequence[str]) -> None:
        with self._lock:
            for key in keys:
                self._states.pop(key, None)

    def yield_keys(self, *, prefix: str | None = None) -> Iterator[str]:
        with self._lock:
            return iter([key for key in self._states if key.startswith(prefix or "")])

    def __reduce__(self) -> tuple[Any, ...]:
        """A lock does not pickle."""
        return RecentChats, (), {"_states": self._states}
