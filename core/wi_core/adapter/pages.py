"""A journal in a store. It is cut into pages, so that a turn reads and writes very little of it.

| Name               | What it has                                          | It changes         |
|--------------------|------------------------------------------------------|--------------------|
| `facts`            | the version, and a digest of each page of facts      | with the facts     |
| `facts.0`, …       | a hundred facts each                                 | when those change  |
| `chat`             | the newest of the timeline, and how far it was read  | on every turn      |
| `chat.0`, …        | the rest of the timeline                             | seldom             |
| `latest`           | the chat that had the last turn, if chats share it   | seldom             |

A process remembers the lists that it has read by their digests, and then needs no page of them.
"""

import copy
import hashlib
import json
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from wi_core.adapter.recent import Recent
from wi_core.adapter.speakers import JOURNAL_KEY, mark_of
from wi_core.adapter.steps import Steps
from wi_core.errors import LorebookError
from wi_core.journal.facts import Facts, fact_from_json, fact_to_json
from wi_core.journal.journal import VERSION, Journal, Reading, check_version
from wi_core.journal.timeline import DELETED

Texts = Mapping[str, str | None]
_FACTS, _LATEST = "facts", "latest"
_FACTS_A_PAGE, _MARKS_A_PAGE = 100, 256
_lists: Recent[Any] = Recent(512)


class Pages:
    """Where one journal is kept. A subclass gives `read` and `write`, for texts by name.

    A journal that several chats share has the present one's name in `chat`.
    """

    chat = ""

    class Busy(RuntimeError):
        """`write` raises it if the journal cannot be changed while a turn is under way."""

    def read(self, names: Sequence[str]) -> Steps[Texts]:
        """The texts, with None for those that are not there."""
        raise NotImplementedError

    def write(self, texts: Texts) -> Steps[None]:
        """Stores the texts, and deletes those that are None."""
        raise NotImplementedError

    def load(self) -> Steps[Journal]:
        """The journal, which is empty if none is stored."""
        self._heads = heads = yield from self.read([_FACTS, self._chat])
        try:
            listed = json.loads(heads[_FACTS] or json.dumps({"version": VERSION, "pages": []}))
            chat = json.loads(heads[self._chat] or json.dumps(Reading().to_json()))
            check_version(listed["version"])
            self._digests = {_FACTS: listed["pages"], self._chat: chat.get("pages", [])}
            self._facts: Facts = yield from self._list(_FACTS, _facts_of)
            self._marks: tuple[int, ...] = yield from self._list(self._chat, _marks_of)
            marks = self._marks + tuple(chat["marks"])
            return Journal(
                self._facts, Reading.from_json(chat | {"marks": marks, "chat": self.chat})
            )
        except (KeyError, TypeError, AttributeError, json.JSONDecodeError) as error:
            raise LorebookError(f"the stored journal is damaged: {error!r}") from None

    def save(self, journal: Journal) -> Steps[None]:
        """Writes what differs from the journal that `load` gave."""
        texts: dict[str, str | None] = {}
        timeline, heads = journal._reading.timeline, dict(self._heads)
        if journal._facts is not self._facts:
            self._facts, facts = journal._facts, list(map(fact_to_json, journal._facts.all))
            texts |= self._changed(_FACTS, facts, _FACTS_A_PAGE, self._facts)
            heads[_FACTS] = json.dumps({"version": VERSION, "pages": self._digests[_FACTS]})
        whole = len(timeline.marks) // _MARKS_A_PAGE * _MARKS_A_PAGE
        if (marks := timeline.marks[:whole]) != self._marks:
            self._marks = marks
            texts |= self._changed(self._chat, marks, _MARKS_A_PAGE, marks)
        newest = journal._reading._replace(timeline=timeline._replace(marks=timeline.marks[whole:]))
        heads[self._chat] = _text_of(newest.to_json() | {"pages": self._digests[self._chat]})
        texts |= {name: head for name, head in heads.items() if head != self._heads[name]}
        self._heads = heads
        if texts:
            yield from self.write(texts)

    def erase(self) -> Steps[None]:
        """Deletes this chat's part of the journal, even if it cannot be read."""
        if self.chat:
            kept = (yield from self.load())._facts.all
            yield from self.save(Journal(Facts(tuple(f for f in kept if f._chat != self.chat))))
        heads = yield from self.read([self._chat] if self.chat else [_FACTS, self._chat])
        names = [name for name, head in heads.items() if head is not None]
        for name in list(names):
            with suppress(ValueError, KeyError, TypeError):
                names += _names(name, len(json.loads(heads[name] or "")["pages"]))
        if names:
            yield from self.write(dict.fromkeys(names))

    def _switched_from(self) -> "Steps[Pages | None]":
        """In a journal that chats share: the chat that had the last turn, if it was another."""
        if not self.chat or (latest := (yield from self.read([_LATEST]))[_LATEST]) == self.chat:
            return None
        yield from self.write({_LATEST: self.chat})
        other = copy.copy(self)
        other.chat = latest or ""
        return other if latest else None

    @property
    def _chat(self) -> str:
        return f"chat-{self.chat}" if self.chat else "chat"

    def _list(self, name: str, make: Callable[[list[Any]], Any]) -> Steps[Any]:
        if (known := _lists.get(self._key(name))) is None:
            names = _names(name, len(self._digests[name]))
            texts = list((yield from self.read(names)).values()) if names else []
            if None in texts:
                lost = "part of the stored journal is gone. Does the store let keys expire?"
                warnings.warn(lost, RuntimeWarning, stacklevel=2)
            # Another worker may have written since the head was read.
            self._digests[name] = [_digest(text or "") for text in texts]
            known = make([json.loads(text or "null") for text in texts])
        _lists.put(self._key(name), known)
        return known

    def _changed(self, name: str, items: Sequence[Any], size: int, made: object) -> Texts:
        pages = [_text_of(items[start : start + size]) for start in range(0, len(items), size)]
        old, new = self._digests[name], list(map(_digest, pages))
        self._digests[name] = new
        _lists.put(self._key(name), made)
        names = enumerate(_names(name, max(len(old), len(new))))
        return {
            name: pages[n] if n < len(new) else None
            for n, name in names
            if old[n : n + 1] != new[n : n + 1]
        }

    def _key(self, name: str) -> str:
        return " ".join([name[:4], *self._digests[name]])


class InState(Pages):
    """The journals of a chat's characters, kept in the `state` of whatever holds one."""

    def __init__(self, holder: Any, char: str | None) -> None:
        self._holder, self._prefix = holder, f"{mark_of(char)}." if char else ""

    def read(self, names: Sequence[str]) -> Steps[Texts]:
        """See `Pages`."""
        yield from ()
        kept = (self._holder.state or {}).get(JOURNAL_KEY, {})
        return {name: kept.get(self._prefix + name) for name in names}

    def write(self, texts: Texts) -> Steps[None]:
        """See `Pages`. The state is replaced, and never changed."""
        yield from ()
        state = self._holder.state or {}
        kept = state.get(JOURNAL_KEY, {}) | {self._prefix + name: x for name, x in texts.items()}
        self._holder.state = {**state, JOURNAL_KEY: {name: x for name, x in kept.items() if x}}


def _facts_of(pages: list[Any]) -> Facts:
    return Facts(tuple(fact_from_json(fact) for page in pages for fact in page or ()))


def _marks_of(pages: list[Any]) -> tuple[int, ...]:
    return tuple(mark for page in pages for mark in page or [DELETED] * _MARKS_A_PAGE)


def _names(name: str, count: int) -> list[str]:
    return [f"{name}.{number}" for number in range(count)]


def _text_of(data: object) -> str:
    return json.dumps(data, ensure_ascii=False, separators=(",", ":"))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:24]
