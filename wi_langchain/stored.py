"""Where in a store a chat's state is, and whose it is.

A state belongs to a thread, a user, and the prompt's `name` or else the call's character. Its key
is made from those. Two more keys let `forget` find what it was not told: one lists the characters
that calls have named, and one says that the thread has been used with a `user_id`.

Earlier releases made their keys in other ways, and one state could serve several characters. Such
a state is copied by each who has none yet, and stays where it is for the rest.
"""

import hashlib
import json
import reprlib
import zlib
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

from langchain_core.runnables import RunnableConfig

from wi_core import Engine, LorebookError

State = dict[str, Any] | None
Values = Mapping[str, Any]  # what a store has, by key


class Books(NamedTuple):
    """What a stored state is compared with, to notice that it is another prompt's."""

    names: list[str]
    ever_had: set[str]  # the names of the prompt's books, now and before any reload
    old_endings: list[str]  # of the keys by which version 3 kept prompts with other books apart

    @classmethod
    def of(cls, engine: Engine, earlier: "Books | None") -> Self:
        names = sorted(book.name for book in engine.books)
        keys = ("\n".join(entry.keys) for book in engine.books for entry in book if entry.keys)
        checksum = sum(zlib.crc32(text.encode("utf-8", "surrogatepass")) for text in keys)
        endings = [f"-{_digest([names, checksum])}", "", f"-{_digest(names)}"]
        return cls(names, set(names).union(earlier.ever_had if earlier else ()), endings)


class _Record(NamedTuple):
    state: dict[str, Any]
    names: list[str]  # of its writer's books
    version: int  # of the release that wrote it

    @classmethod
    def of(cls, stored: Any) -> Self:
        try:
            state = dict(json.loads(stored))
            if owner := state.pop("owner", None):
                return cls(state, owner["names"], 3 if "sample" in owner else 4)
            [names, _], *_ = state.pop("writers", [([], 0)])  # Version 1 kept no names.
            return cls(state, names, 2)
        except (TypeError, ValueError, KeyError):
            raise LorebookError(
                f"the chat's stored state is damaged: {reprlib.repr(stored)}. "
                "forget(chat_id) clears it."
            ) from None


class Shelf:
    """The keys of one chat's state. `own_char` is the prompt's, and `char` the call's."""

    def __init__(
        self,
        books: Books,
        chat_id: object,
        *,
        name: str | None,
        user: object,
        own_char: str | None,
        char: str | None,
    ) -> None:
        def key(name: str | None, char: str | None) -> str:
            whose = {"char": None if name else char, "user": user}
            given = {part: str(value) for part, value in whose.items() if value is not None}
            return key_for(chat_id, name) + (f"-{_digest(json.dumps(given))}" if given else "")

        self._books, self._has_user = books, user is not None
        self._key, self._home = key(name, char or own_char), key(name, own_char)
        self._thread = key_for(chat_id, name)
        self._characters, self._users = f"{self._home}-characters", f"{self._thread}-users"
        # A prompt that has been given a name since version 3 still finds what it stored then.
        homes = dict.fromkeys([self._home, key(None, own_char)])
        self._old = [home + ending for home in homes for ending in books.old_endings]
        self.keys = [self._key, self._characters, self._users]

    def older_keys(self, found: Values) -> list[str]:
        """Those to read as well, unless `keys` gave a state of this release."""
        stored = found[self._key]
        is_new = stored is not None and _Record.of(stored).version == 4
        return [] if is_new else list(dict.fromkeys([*self._old, self._thread]))

    def state_in(self, found: Values) -> State:
        for key in self.older_keys(found):
            if found[key] is not None and self._was_ours(key, record := _Record.of(found[key])):
                return record.state
        if found[self._key] is None:
            return None
        record = _Record.of(found[self._key])
        if self._books.ever_had.issuperset(record.names):
            return record.state
        if set(self._books.names) < set(record.names):
            return None  # A book has gone, and the state may hold its secrets. It is rebuilt.
        raise LorebookError(
            f"this chat's state belongs to a prompt with the books {record.names}, and this one "
            f"has {self._books.names}. Give each prompt that shares the store a name= of its own. "
            "If it is the same prompt, and its books were renamed, call forget(chat_id)"
        )

    def to_store(self, state: dict[str, Any], found: Values) -> list[tuple[str, bytes]]:
        """Bytes are the one kind of value that every store takes."""
        values: dict[str, Any] = {self._key: state | {"owner": {"names": self._books.names}}}
        if self._key not in (listed := [self._home, *self._listed(found)]):
            values[self._characters] = [*listed[1:], self._key]
        if self._has_user and found[self._users] is None:
            values[self._users] = True
        return [(key, json.dumps(value).encode()) for key, value in values.items()]

    @property
    def every_key(self) -> list[str]:
        return list(dict.fromkeys([*self.keys, *self._old, self._thread]))

    def to_forget(self, found: Values) -> list[str]:
        """Given what `every_key` has: the keys of the chat's states, for all its characters."""

        def is_ours(key: str) -> bool:
            try:
                return self._was_ours(key, _Record.of(found[key]))
            except LorebookError:
                return True

        old = (key for key in (*self._old, self._thread) if found[key] is not None and is_ours(key))
        return list({self._home, self._characters, *self._listed(found), *old})

    def lacks_a_user(self, found: Values) -> bool:
        return not self._has_user and found[self._users] is not None

    def _listed(self, found: Values) -> list[str]:
        return list(json.loads(found[self._characters] or "[]"))

    def _was_ours(self, key: str, record: _Record) -> bool:
        if record.version == 3:
            return key in self._old and record.names == self._books.names
        return record.version < 3 and self._books.ever_had.issuperset(record.names)


def key_for(chat_id: object, name: str | None = None) -> str:
    return "-".join(["worldinfo", *(_digest(x) for x in (name, chat_id) if x is not None)])


def chat_id_of(config: RunnableConfig | None) -> object | None:
    configurable = (config or {}).get("configurable", {})
    ids = (configurable.get(name) for name in ("thread_id", "session_id"))
    return next((chat_id for chat_id in ids if chat_id is not None), None)


def _digest(value: object) -> str:
    """File stores take few characters in a key. Stored states are found by this."""
    return hashlib.sha256(str(value).encode("utf-8", "surrogatepass")).hexdigest()[:32]
