"""Chat states in a LangChain key-value store."""

import hashlib
import json
import reprlib
import threading
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from typing import Any

from langchain_core.runnables import RunnableConfig
from langchain_core.stores import BaseStore

from wi_core import LorebookError

MAX_CHATS = 10_000


def chat_id_of(config: RunnableConfig | None) -> object | None:
    configurable = (config or {}).get("configurable", {})
    ids = (configurable.get(name) for name in ("thread_id", "session_id"))
    return next((chat_id for chat_id in ids if chat_id is not None), None)


def key_for(chat_id: object) -> str:
    """Hashed, because file stores take few characters. Stored states are found by this."""
    return (
        "worldinfo-"
        + hashlib.sha256(str(chat_id).encode("utf-8", "surrogatepass")).hexdigest()[:32]
    )


def encode(state: dict[str, Any]) -> bytes:
    """Bytes are the one kind of value that every store takes."""
    return json.dumps(state).encode()


def decode(stored: Any) -> Any:
    try:
        return None if stored is None else json.loads(stored)
    except (TypeError, ValueError):
        raise LorebookError(
            f"the chat's stored state is damaged: {reprlib.repr(stored)}. "
            "forget(chat_id) clears it."
        ) from None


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
