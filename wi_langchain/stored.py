"""Where in a store a chat's state is, and whose it is.

A state belongs to a thread, a user, and the prompt's `name` or else the call's character. Its key
is made from those. Two more keys let `forget` find what it was not told: one lists the characters
that calls have named, and one the users that the thread has had.

Earlier releases made their keys in other ways, and one state could serve several characters. Such
a state is copied by each who has none yet, and stays where it is for the rest.
"""

import hashlib
import json
import reprlib
import zlib
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, Self

from langchain_core.runnables import RunnableConfig

from wi_core import Engine, LorebookError
from wi_core.adapter import Pages, Scanned, Steps, calling
from wi_langchain.runner import InRun, State

_MOST_USERS = 20  # that are listed for one thread. An application may give all its users one id.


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


class InStore(Pages):
    """A journal, under keys that begin with its owner's. `enrol` lets `forget` find them."""

    def __init__(
        self, store: Any, key: str, chat: str = "", enrol: Callable[[], Steps[None]] | None = None
    ) -> None:
        self._store, self._owner, self.chat, self._enrol = store, key, chat, enrol

    @classmethod
    def of_user(cls, store: Any, user: object, chat_id: object, whose: object) -> Self:
        if user is None:
            raise ValueError("journal_per='user' needs a user_id, in the config's configurable")
        return cls(store, f"worldinfo-user-{_digest([str(user), whose])}", _digest(chat_id))

    def read(self, names: Sequence[str]) -> Steps[Mapping[str, str | None]]:
        values = yield calling(self._store, "mget", [f"{self._owner}.{name}" for name in names])
        texts = (value.decode() if isinstance(value, bytes) else value for value in values)
        return dict(zip(names, texts, strict=True))

    def write(self, texts: Mapping[str, str | None]) -> Steps[None]:
        keyed = {f"{self._owner}.{name}": text for name, text in texts.items()}
        if pairs := [(key, text.encode()) for key, text in keyed.items() if text is not None]:
            yield from self._enrol() if self._enrol else ()
            yield calling(self._store, "mset", pairs)
        if gone := [key for key, text in keyed.items() if text is None]:
            yield calling(self._store, "mdelete", gone)


class Shelf(InRun):
    """The keys of one chat's state. `own_char` is the prompt's, and `char` the call's."""

    def __init__(
        self,
        store: Any,
        books: Books,
        chat_id: object,
        *,
        name: str | None,
        user: object,
        own_char: str | None,
        char: str | None,
        is_per_user: bool,
    ) -> None:
        def key(name: str | None, char: str | None) -> str:
            whose = {"char": None if name else char, "user": user}
            given = {part: str(value) for part, value in whose.items() if value is not None}
            return key_for(chat_id, name) + (f"-{_digest(json.dumps(given))}" if given else "")

        self._store, self._books = store, books
        self._user = None if user is None else _digest(user)
        self._key, self._home = key(name, char or own_char), key(name, own_char)
        self._thread = key_for(chat_id, name)
        self._characters, self._users = f"{self._home}-characters", f"{self._thread}-users"
        # A prompt that has been given a name since version 3 still finds what it stored then.
        homes = dict.fromkeys([self._home, key(None, own_char)])
        self._old = [home + ending for home in homes for ending in books.old_endings]
        self._keys = [self._key, self._characters, self._users]
        self._found: dict[str, Any] = {}
        self._per_user = (user, chat_id) if is_per_user else None
        self._name = name

    def load(self) -> Steps[State]:
        """The older keys are read only if the chat has no state of this release."""
        found = self._found = yield from self._read(self._keys)
        is_new = found[self._key] is not None and _Record.of(found[self._key]).version == 4
        older = [] if is_new else [*self._old, self._thread]
        found |= (yield from self._read(older)) if older else {}
        for key in older:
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

    def save(self, scanned: Scanned) -> Steps[None]:
        """Bytes are the one kind of value that every store takes."""
        state = (scanned.state or {}) | {"owner": {"names": self._books.names}}
        yield from self._enrol({self._key: state})

    def pages(self, char: str | None) -> Pages:
        return self._pages_under(self._key)

    def check_character(self) -> Steps[None]:
        """A journal that is asked for with no character would be one that no turn reads."""
        found = self._found = yield from self._read(self._keys)
        if self._key == self._home and found[self._key] is None and found[self._characters]:
            raise LorebookError("this chat's turns have named a character, so pass it as char= too")

    def _pages_under(self, key: str) -> Pages:
        if self._per_user:  # What follows the thread in the key names the character.
            whose = [self._name, key.removeprefix(self._thread)]
            return InStore.of_user(self._store, *self._per_user, whose)
        return InStore(self._store, key, enrol=partial(self._enrol, {}))

    def _enrol(self, beside: dict[str, Any]) -> Steps[None]:
        """Lists the character and the user, in the same write as the values `beside` them."""
        found = self._found = self._found or (yield from self._read(self._keys))
        values = dict(beside)
        if self._key not in (listed := [self._home, *_listed(found[self._characters])]):
            values[self._characters] = [*listed[1:], self._key]
        if self._user and self._user not in (users := _listed(found[self._users])):
            values[self._users] = [*users, self._user][-_MOST_USERS:]
        if pairs := [(key, json.dumps(value).encode()) for key, value in values.items()]:
            yield calling(self._store, "mset", pairs)
            found.update(pairs)

    def forget(self) -> Steps[None]:
        """Deletes the chat's states and journals, for all its characters."""
        found = yield from self._read([*self._keys, *self._old, self._thread])

        def is_ours(key: str) -> bool:
            try:
                return self._was_ours(key, _Record.of(found[key]))
            except LorebookError:
                return True

        old = (key for key in (*self._old, self._thread) if found[key] is not None and is_ours(key))
        for key in (self._home, *_listed(found[self._characters])):
            yield from self._pages_under(key).erase()
        keys = {self._home, self._characters, *_listed(found[self._characters]), *old}
        users = [user for user in _listed(found[self._users]) if user != self._user]
        yield calling(self._store, "mdelete", [*keys, *[self._users] * (not users)])
        if users and self._user:
            yield calling(self._store, "mset", [(self._users, json.dumps(users).encode())])
        elif users:
            raise LorebookError("the chat was stored with a user_id, so pass that as user_id= too")

    def _read(self, keys: list[str]) -> Steps[dict[str, Any]]:
        keys = list(dict.fromkeys(keys))
        return dict(zip(keys, (yield calling(self._store, "mget", keys)), strict=True))

    def _was_ours(self, key: str, record: _Record) -> bool:
        if record.version == 3:
            return key in self._old and record.names == self._books.names
        return record.version < 3 and self._books.ever_had.issuperset(record.names)


def _listed(stored: Any) -> list[str]:
    return list(json.loads(stored or "[]"))


def key_for(chat_id: object, name: str | None = None) -> str:
    return "-".join(["worldinfo", *(_digest(x) for x in (name, chat_id) if x is not None)])


def chat_id_of(config: RunnableConfig | None) -> object | None:
    configurable = (config or {}).get("configurable", {})
    ids = (configurable.get(name) for name in ("thread_id", "session_id"))
    return next((chat_id for chat_id in ids if chat_id is not None), None)


def _digest(value: object) -> str:
    """File stores take few characters in a key. Stored states are found by this."""
    return hashlib.sha256(str(value).encode("utf-8", "surrogatepass")).hexdigest()[:32]
