"""The journal as an application sees it: its facts, and how far the chat has been read for them."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple, Self

from wi_core.chat.calls import EXCHANGE
from wi_core.errors import LorebookError, UnknownEntryError, brief, expect
from wi_core.journal.facts import MOST_FACTS, Fact, Facts, fact_from_json, fact_of, fact_to_json
from wi_core.journal.timeline import AnyMessages, Shown, Timeline
from wi_core.lorebook import Lorebook
from wi_core.text.strings import counted

Chat = str | Sequence[Any]  # as `Engine.scan` takes it, or either framework's messages
VERSION = 1


class Reading(NamedTuple):
    """The chat, and how far a model has read it."""

    timeline: Timeline = Timeline()
    read: int = 0  # the number of the newest message that it has read
    again: tuple[int, ...] = ()  # older ones that have changed since, or whose facts are void
    failures: int = 0  # of the batch that is next
    # The newest messages, each after its number. They may be trimmed before they are read.
    kept: tuple[tuple[int, str], ...] = ()
    chat: str = ""  # its name, in a journal that is kept for a user

    def to_json(self) -> dict[str, Any]:
        fields = self._asdict() | self.timeline._asdict()
        lists = {"marks": list(self.timeline.marks), "again": list(self.again)}
        del fields["timeline"]
        return fields | lists | {"kept": list(map(list, self.kept))}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Reading":
        timeline = Timeline(tuple(data["marks"]), data["opening"], data["room"])
        kept = tuple((int(number), str(line)) for number, line in data["kept"])
        return cls(
            timeline, data["read"], tuple(data["again"]), data["failures"], kept, data["chat"]
        )


@dataclass(frozen=True, repr=False)
class Journal:
    """What one chat has established since its books were written. Every edit gives a new journal.

    The newest fact under a title is the true one. A fact is void once the messages that it came
    from are edited or taken back, and then the one before it is true again.
    """

    _facts: Facts = field(default_factory=Facts)
    _reading: Reading = field(default_factory=Reading)

    # LlamaIndex stores an object that has this name by calling its `to_dict` and `from_dict`.
    class_name: ClassVar[str] = "Journal"

    @property
    def facts(self) -> list[Fact]:
        """Those in force when the journal last saw the chat, the newest last."""
        return [own[-1] for own in self._facts.versions.values()]

    def write(
        self,
        title: str,
        text: str,
        *,
        keys: Iterable[str] = (),
        amends: str | None = None,
        chat: Chat | None = None,
    ) -> Self:
        """A journal with this fact, which comes from the last two messages of the `chat`.

        With no chat it is the application's, and nothing voids it. `amends` is the id of an entry
        that it corrects. A new version amends what the last one did.
        """
        fact = fact_of(title, text, keys, amends)
        if chat is None:
            return self._with([fact], None)
        journal = self.follow(chat)
        if not (last := len(journal._marks)):
            raise ValueError("the chat has no messages. Leave chat= out for a fact of your own")
        return journal._with([fact], (max(1, last - EXCHANGE + 1), last))

    def book(self, chat: Chat | None = None, *, name: str = "chat-journal") -> Lorebook:
        """The facts in force in this chat, for `books=`. Saved, it is an ordinary lorebook."""
        return (self if chat is None else self.follow(chat))._facts.book(name)

    def follow(self, chat: Chat) -> Self:
        """A journal that has seen this chat, and so remembers an edit after it is trimmed away.

        A bare text is only the newest message.
        """
        shown = Shown.of(AnyMessages(), [chat] if isinstance(chat, str) else list(chat))
        return self._followed(shown, is_partial=isinstance(chat, str))[0]

    def history(self, title: str) -> list[Fact]:
        """Every version of a fact, void ones too, the oldest first."""
        expect(isinstance(title, str), "a fact's title", title)
        wanted = " ".join(title.split()).casefold()
        if not (found := [fact for fact in self._facts.all if fact.title.casefold() == wanted]):
            raise UnknownEntryError(f"the journal has no fact titled {brief(title)}")
        return found

    def remove(self, title: str) -> Self:
        """A journal with no version of this fact."""
        gone = set(self.history(title))
        # The rest of its batch may go void, and to read that again would bring this fact back.
        batches = {(fact._chat, fact.messages) for fact in gone if fact.is_learned}
        kept = tuple(
            dataclasses.replace(fact, _is_sealed=True)
            if (fact._chat, fact.messages) in batches
            else fact
            for fact in self._facts.all
            if fact not in gone
        )
        return dataclasses.replace(self, _facts=Facts(kept))

    def to_dict(self) -> dict[str, Any]:
        """The journal as plain JSON."""
        facts = list(map(fact_to_json, self._facts.all))
        return {"version": VERSION, "facts": facts, "chat": self._reading.to_json()}

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        """Reads what `to_dict` gave."""
        expect(isinstance(data, Mapping), "what Journal.to_dict gave", data)
        check_version(data.get("version"))
        try:
            _check_room(len(data["facts"]))
            facts = Facts(tuple(map(fact_from_json, data["facts"])))
            return cls(facts, Reading.from_json(data["chat"]) if "chat" in data else Reading())
        except (KeyError, TypeError, ValueError) as error:
            lacks = "it lacks " * isinstance(error, KeyError)
            raise LorebookError(f"the journal cannot be read: {lacks}{error}") from None

    def __repr__(self) -> str:
        return f"<Journal: {counted(len(self._facts.versions), 'fact')} in force>"

    def _repr_html_(self) -> str:
        from wi_core.workbench.book import journal_html

        return journal_html(self)

    @property
    def _marks(self) -> tuple[int, ...]:
        return self._reading.timeline.marks

    def _with_reading(self, **changes: Any) -> Self:
        return dataclasses.replace(self, _reading=self._reading._replace(**changes))

    def _with(self, facts: Sequence[Fact], span: tuple[int, int] | None) -> Self:
        """`span` has the first and the last message that the facts came from."""
        if not facts:
            return self
        _check_room(len(self._facts.all) + len(facts))
        more: dict[str, Any] = {"_chat": self._reading.chat}
        if span:
            more |= {"messages": span, "_checksum": self._reading.timeline.checksum(*span)}
        else:
            more["_written_at"] = len(self._marks)
        amended = {fact.title.casefold(): fact.amends for fact in self.facts if fact.amends}
        added = (
            dataclasses.replace(
                fact, amends=fact.amends or amended.get(fact.title.casefold()), **more
            )
            for fact in facts
        )
        return dataclasses.replace(self, _facts=Facts((*self._facts.all, *added)))

    def _followed(self, shown: Shown, *, is_partial: bool) -> tuple[Self, Sequence[int]]:
        """Also gives the number of each of the chat's messages."""
        reading, old = self._reading, self._marks
        timeline, numbers = reading.timeline.followed(shown, is_partial=is_partial)
        new, facts = timeline.marks, self._facts
        has_only_grown = new[: len(old)] == old
        # Only a void fact can change as the chat grows: a reply that was swiped away may come back.
        changes = {}
        for place in facts.void if has_only_grown else range(len(facts.all)):
            fact = facts.all[place]
            if fact._chat != reading.chat:
                continue
            # After a rewind, what is said next is newer than what the application wrote.
            if not has_only_grown and fact._written_at > max(0, len(new) - EXCHANGE):
                changes[place] = dataclasses.replace(fact, _written_at=max(0, len(new) - EXCHANGE))
            elif fact.messages:
                is_new = not has_only_grown or len(old) < fact.messages[1] <= len(new)
                if is_new and fact.is_void == (timeline.checksum(*fact.messages) == fact._checksum):
                    changes[place] = dataclasses.replace(fact, is_void=not fact.is_void)
        if changes:
            facts = Facts(tuple(changes.get(place, fact) for place, fact in enumerate(facts.all)))
        reading = reading._replace(timeline=timeline)
        if not has_only_grown:
            reading = _taken_back(reading, old, changes.values())
        return type(self)(facts, reading), numbers


def _taken_back(reading: Reading, old: Sequence[int], changed: Iterable[Fact]) -> Reading:
    """What has changed is to be read again, and so is the rest of a void fact's batch."""
    new = reading.timeline.marks
    differing = {n for n, mark in enumerate(old, 1) if new[n - 1 : n] != (mark,)}
    lost = (fact for fact in changed if fact.is_learned and fact.is_void and not fact._is_sealed)
    spans = (fact.messages for fact in lost if fact.messages)
    again = differing.union(reading.again, *(range(first, last + 1) for first, last in spans))
    read = reading.read
    while read in again:
        read -= 1
    kept = tuple(pair for pair in reading.kept if pair[0] not in differing)
    return reading._replace(read=read, again=tuple(sorted(n for n in again if n < read)), kept=kept)


def check_version(version: object) -> None:
    if version != VERSION:
        cure = "upgrade worldinfo" if type(version) is int else "is it from Journal.to_dict?"
        raise LorebookError(f"the journal has version {brief(version)}, not {VERSION}: {cure}")


def _check_room(count: int) -> None:
    if count > MOST_FACTS:
        raise LorebookError(
            f"a journal is limited to {MOST_FACTS:,} facts, with their versions. Remove some"
        )
