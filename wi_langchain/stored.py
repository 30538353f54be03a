"""Where in a store a chat's state is, and whose it is.

Several prompts may share a store and a thread id, and each must keep a state of its own. So the
key is made from the chat's id, the user's id, and the prompt's `name` or else its character. Two
prompts may still differ only in their books. The books cannot simply be in the key, since a chat
has to keep its state when they are edited. Instead a state records a sample of its books. A prompt
that finds the key taken by other books uses a second key, which is made from its own.
"""

import hashlib
import json
import reprlib
import zlib
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

from langchain_core.runnables import RunnableConfig

from wi_core import Engine, LorebookError

State = dict[str, Any] | None
_SAMPLED = 16


class _Record(NamedTuple):
    """What a store has at one key: a state, and the names and a sample of its owner's books."""

    key: str
    state: State = None
    names: Sequence[str] = ()
    sample: Sequence[int] = ()
    is_old: bool = False

    @classmethod
    def of(cls, key: str, stored: Any) -> Self:
        if stored is None:
            return cls(key)
        try:
            state = dict(json.loads(stored))
            if owner := state.pop("owner", None):
                return cls(key, state, **owner)
            # Version 2 kept the names of its writers' books, and version 1 nothing.
            [names, _], *_ = state.pop("writers", [([], 0)])
            return cls(key, state, names, is_old=True)
        except (TypeError, ValueError):
            raise LorebookError(
                f"the chat's stored state is damaged: {reprlib.repr(stored)}. "
                "forget(chat_id) clears it."
            ) from None


class Books(NamedTuple):
    """Enough of an engine's books to know them again after an edit."""

    names: list[str]
    checksums: frozenset[int]  # of each entry's keys, and of each entry's text
    sample: list[int]  # of those
    keys_checksum: int
    ever_had: set[str]  # the names of the prompt's books, now and before any reload

    @classmethod
    def of(cls, engine: Engine, earlier: "Books | None") -> Self:
        entries = [entry for book in engine.books for entry in book]
        keys = [_checksum("\n".join(entry.keys)) for entry in entries if entry.keys]
        checksums = frozenset([*keys, *(_checksum(entry.content) for entry in entries)])
        return cls(
            sorted(book.name for book in engine.books),
            checksums,
            sorted(checksums)[:_SAMPLED],
            sum(keys),
            {book.name for book in engine.books}.union(earlier.ever_had if earlier else ()),
        )

    def are_like(self, owner: _Record) -> bool:
        """Whether they are a version of the owner's, perhaps with a book added or taken away."""
        ours, theirs, sample = set(self.names), set(owner.names), owner.sample
        shared = len(self.checksums.intersection(sample))
        if ours == theirs:  # Two books with the default name may well have one entry in common.
            return 2 * shared >= len(sample)
        return (ours < theirs or theirs < ours) and bool(shared or not sample)


class Found(NamedTuple):
    state: State
    keys: list[str]  # where the next state is to be written
    moved_from: list[str]  # an earlier release's key, to be deleted once the state has moved


class Shelf:
    """The keys at which one prompt may find one chat's state."""

    def __init__(self, books: Books, old: str, *, is_shared: bool, **owner: object) -> None:
        """`old` is the key under which earlier releases kept the chat's state."""
        self._is_shared = is_shared
        whose = {key: str(value) for key, value in owner.items() if value is not None}
        first = f"{old}-{_digest(json.dumps(whose))}" if whose else old
        by_names = f"{first}-{_digest(books.names)}"
        by_keys = f"{first}-{_digest([books.names, books.keys_checksum])}"
        self._books, self.keys = books, [first, by_names, by_keys, old]

    def find(self, stored: Sequence[Any]) -> Found:
        """`stored` has the store's value for each of the `keys`."""
        first, by_names, by_keys, old = map(_Record.of, self.keys, stored)
        for record in (first, by_keys, by_names):
            if record.state and self._books.are_like(record) and self._is_named_so(record):
                return Found(record.state, [record.key], [])
        if first.state is None:
            # Prompts that begin at once all find the first key free, so each writes its second too.
            keys = [first.key, by_names.key] if self._is_shared else [first.key]
            is_ours = old.is_old and self._books.are_like(old)
            return Found(old.state, keys, [old.key]) if is_ours else Found(None, keys, [])
        if self._is_named_so(first):
            return Found(None, [by_keys.key], [])
        # If a book has come or gone, the chat goes on from where it stood. But the state may hold
        # the secrets of a book that this prompt never had, and then its own is rebuilt.
        is_ours = self._books.are_like(first) and self._books.ever_had.issuperset(first.names)
        return Found(first.state if is_ours else None, [by_names.key], [])

    def own_keys(self, stored: Sequence[Any]) -> list[str]:
        """Those that hold this prompt's state, or a damaged one."""

        def is_ours(key: str, value: Any) -> bool:
            try:
                record = _Record.of(key, value)
            except LorebookError:
                return True
            return self._books.are_like(record) and (key in self.keys[:3] or record.is_old)

        pairs = zip(self.keys, stored, strict=True)
        return list({key for key, value in pairs if value is not None and is_ours(key, value)})

    def _is_named_so(self, record: _Record) -> bool:
        return record.is_old or record.names == self._books.names

    def encode(self, state: dict[str, Any]) -> bytes:
        """Bytes are the one kind of value that every store takes."""
        return json.dumps(
            state | {"owner": {"names": self._books.names, "sample": self._books.sample}}
        ).encode()


def key_for(chat_id: object, name: str | None = None) -> str:
    return "-".join(["worldinfo", *(_digest(x) for x in (name, chat_id) if x is not None)])


def chat_id_of(config: RunnableConfig | None) -> object | None:
    configurable = (config or {}).get("configurable", {})
    ids = (configurable.get(name) for name in ("thread_id", "session_id"))
    return next((chat_id for chat_id in ids if chat_id is not None), None)


def _checksum(text: str) -> int:
    return zlib.crc32(text.encode("utf-8", "surrogatepass"))


def _digest(value: object) -> str:
    """File stores take few characters in a key. Stored states are found by this."""
    return hashlib.sha256(str(value).encode("utf-8", "surrogatepass")).hexdigest()[:32]
