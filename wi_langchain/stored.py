"""A chat's state as a store holds it: its key, its bytes, and whose it is."""

import hashlib
import json
import reprlib
import zlib
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from langchain_core.runnables import RunnableConfig

from wi_core import Engine, LorebookError


class Writer(NamedTuple):
    """The books of a prompt."""

    names: list[str]
    checksum: int

    @classmethod
    def of(cls, engine: Engine) -> Self:
        texts = (entry.content for book in engine.books for entry in book)
        checksum = zlib.crc32("".join(texts).encode("utf-8", "surrogatepass"))
        return cls([book.name for book in engine.books], checksum)


def chat_id_of(config: RunnableConfig | None) -> object | None:
    configurable = (config or {}).get("configurable", {})
    ids = (configurable.get(name) for name in ("thread_id", "session_id"))
    return next((chat_id for chat_id in ids if chat_id is not None), None)


def key_for(chat_id: object, name: str | None = None) -> str:
    """Hashed, because file stores take few characters. Stored states are found by this."""
    return "-".join(["worldinfo", *(_digest(str(x)) for x in (name, chat_id) if x is not None)])


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "surrogatepass")).hexdigest()[:32]


@dataclass(frozen=True)
class Stored:
    """A chat's state, and the books of the last few prompts to write it, newest first."""

    state: dict[str, Any] | None = None
    writers: tuple[Writer, ...] = ()

    @classmethod
    def decode(cls, stored: Any) -> Self:
        if stored is None:
            return cls()
        try:
            state = dict(json.loads(stored))
            return cls(state, tuple(Writer(*w) for w in state.pop("writers", ())))
        except (TypeError, ValueError):
            raise LorebookError(
                f"the chat's stored state is damaged: {reprlib.repr(stored)}. "
                "forget(chat_id) clears it."
            ) from None

    def encode(self, state: dict[str, Any], writer: Writer) -> bytes:
        """Bytes are the one kind of value that every store takes."""
        writers = [writer, *(other for other in self.writers if other != writer)]
        return json.dumps(state | {"writers": writers[:4]}).encode()

    def is_anothers(self, reader: Writer) -> bool:
        """An edit gives books a new checksum once. Two prompts that share a key take turns."""
        if not self.writers:
            return False
        return reader in self.writers[1:] or not set(self.writers[0].names) <= set(reader.names)
