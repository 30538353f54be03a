"""A list of facts that only grows, and which of them are in force."""

import dataclasses
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

from wi_core.chat.calls import EXCHANGE
from wi_core.errors import LorebookError, brief, expect
from wi_core.lorebook import Lorebook
from wi_core.model.entry import Entry
from wi_core.model.metadata import FACT, JOURNAL
from wi_core.text.strings import encodable

MOST_FACTS, MOST_KEYS = 5000, 10  # Every version of a fact counts.
LONGEST_TITLE, LONGEST_TEXT = 100, 500  # characters. A key is limited as a title is.
_MOST_EARLIER = 5  # versions whose words still find a fact
_COMMON_KEY = 20  # facts. A key that more of them have, such as the user's name, is only wording.


@dataclass(frozen=True, slots=True, kw_only=True)
class Fact:
    """One version of a fact.

    `messages` are the numbers of the first and the last message that it came from, or None if it is
    the application's own. It `is_void` once any of them has been edited or taken back.
    """

    title: str
    text: str
    keys: tuple[str, ...] = ()
    amends: str | None = None
    messages: tuple[int, int] | None = None
    is_learned: bool = False
    is_void: bool = False
    _checksum: int = field(default=0, repr=False)  # of those messages
    _chat: str = field(default="", repr=False)  # theirs, in a journal that is kept for a user
    _written_at: int = field(default=0, repr=False)  # the chat's length, for the application's own
    _is_sealed: bool = field(default=False, repr=False)  # Its messages are never read again.


def fact_of(title: Any, text: Any, keys: Any, amends: Any) -> Fact:
    """Refuses what is past a limit, since to cut a fact short could change its meaning."""
    keys = [keys] if isinstance(keys, str) else keys
    expect(isinstance(keys, Iterable), "a fact's keys to be a list", keys)
    expect(isinstance(amends, str | None), "amends= to be an entry's id", amends)
    keys = tuple(dict.fromkeys(" ".join(_text("key", key, LONGEST_TITLE).split()) for key in keys))
    if len(keys) > MOST_KEYS:
        raise LorebookError(f"a fact is limited to {MOST_KEYS} keys, and this has {len(keys):,}")
    title = " ".join(_text("title", title, LONGEST_TITLE).split())
    return Fact(
        title=title, text=_text("text", text, LONGEST_TEXT), keys=keys, amends=amends or None
    )


def _text(name: str, value: Any, longest: int) -> str:
    expect(isinstance(value, str), f"a fact's {name} to be a text", value)
    if not 0 < len(text := encodable(value.strip())) <= longest:
        raise LorebookError(f"a fact's {name} has 1 to {longest} characters, unlike {brief(text)}")
    return text


def fact_to_json(fact: Fact) -> dict[str, Any]:
    values = ((name.lstrip("_"), getattr(fact, name)) for name in Fact.__slots__)
    return {name: list(x) if type(x) is tuple else x for name, x in values if x}


def fact_from_json(data: Mapping[str, Any]) -> Fact:
    fact = fact_of(data["title"], data["text"], data.get("keys", ()), data.get("amends"))
    first, last = data.get("messages") or (0, 0)
    return dataclasses.replace(
        fact,
        messages=(int(first), int(last)) if last else None,
        is_learned=bool(data.get("is_learned")),
        is_void=bool(data.get("is_void")),
        _checksum=data.get("checksum", 0),
        _chat=data.get("chat", ""),
        _written_at=data.get("written_at", 0),
        _is_sealed=bool(data.get("is_sealed")),
    )


@dataclass(frozen=True)
class Facts:
    """The list, with what is worked out from it. A chat's journals share one until it changes."""

    all: tuple[Fact, ...] = ()
    books: dict[str, Lorebook] = field(default_factory=dict, compare=False)  # by name

    @cached_property
    def void(self) -> list[int]:
        return [place for place, fact in enumerate(self.all) if fact.is_void]

    @cached_property
    def versions(self) -> dict[str, list[Fact]]:
        """By title, those that are not void. The last is true, and the newest title comes last."""
        versions: dict[str, list[Fact]] = {}
        for fact in self.all:
            if not fact.is_void:
                own = versions.pop(title := fact.title.casefold(), [])
                place = len(own)
                # Messages that are read again after an edit are older than what followed them.
                while place and _is_later(own[place - 1], fact):
                    place -= 1
                own.insert(place, fact)
                versions[title] = own
        return versions

    def book(self, name: str) -> Lorebook:
        if name in self.books:
            return self.books[name]
        having = Counter(key.casefold() for own in self.versions.values() for key in own[-1].keys)
        entries = [
            _entry(
                fact,
                tuple(earlier[-_MOST_EARLIER:]),
                tuple(key for key in fact.keys if having[key.casefold()] <= _COMMON_KEY),
            )
            for *earlier, fact in self.versions.values()
        ]
        book = Lorebook(name=name, scope="chat", entries=entries, extra={JOURNAL: True})
        return self.books.setdefault(name, book)


def _is_later(one: Fact, other: Fact) -> bool:
    if not (other.messages and (one.messages or one._written_at)) or one._chat != other._chat:
        return False
    # The application writes after a turn's reply, which the journal has yet to see.
    return (one.messages[0] if one.messages else one._written_at + EXCHANGE) > other.messages[1]


@lru_cache(2 * MOST_FACTS)
def _entry(fact: Fact, earlier: tuple[Fact, ...], keys: tuple[str, ...]) -> Entry:
    all_keys = dict.fromkeys(key for each in (fact, *earlier) for key in each.keys)
    about = {
        "amends": fact.amends,
        "messages": fact.messages and list(fact.messages),
        "keys": list(all_keys),
        "earlier": [each.text for each in earlier],
    }
    return Entry(
        uid=fact.title,
        comment=fact.title,
        content=fact.text,
        keys=list(dict.fromkeys([fact.title, *keys])),
        literal=True,
        prevent_recursion=True,
        extra={FACT: about},
    )
