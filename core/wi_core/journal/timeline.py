"""The messages of a chat as a journal knows them: a checksum for each, by its number.

An application shows us only a list, which may be trimmed, summarised, edited or rewound. The chat's
clock remembers a few messages, which is enough for timers. A fact may come from any message, so a
timeline remembers them all, and each new list is laid against it.

| The list, compared with the timeline                   | Its old messages were             |
|--------------------------------------------------------|-----------------------------------|
| lacks the oldest                                       | trimmed, and they stay            |
| lacks those after the first exchange, or ten in a row  | trimmed or summarised, and stay   |
| lacks a few others                                     | deleted                           |
| has others in their place                              | edited                            |
| lacks the newest                                       | rewound                           |
| is one unknown exchange, where the last list was whole | rewound to the start              |
| has nothing familiar otherwise                         | trimmed, and the list comes after |
"""

from collections.abc import Sequence
from difflib import Match, SequenceMatcher
from itertools import chain, dropwhile
from typing import Any, NamedTuple

from wi_core.chat.calls import EXCHANGE
from wi_core.model.message import CHAT_ROLES, SUMMARY, Message, field_of, spoken
from wi_core.prompt.messages import Dicts, MessageFormat, as_dicts, message_of
from wi_core.text.strings import fingerprint

Marks = tuple[int, ...]
DELETED = 0
_SUMMARISED = 10  # messages. Nobody deletes so many from the middle of a chat at once.
_CHUNK, _MOST_CHUNKS = 32, 20_000
# The chat messages of a run, by the hash of its texts. So a long chat is not read on each turn.
_chunks: dict[int, tuple[Marks, Marks]] = {}


class Shown(NamedTuple):
    """A list of messages. The `marks` are those of the two sides' words, which are at `places`."""

    form: MessageFormat[Any]
    messages: Sequence[Any]
    marks: Marks
    places: Marks

    @classmethod
    def of(cls, form: MessageFormat[Any], messages: Sequence[Any]) -> "Shown":
        texts, runs = form.texts(messages), []
        for start in range(0, len(texts), _CHUNK):
            key = hash((start, *texts[start : start + _CHUNK]))
            if (run := _chunks.get(key)) is None:
                run = _marks_of(form, messages[start : start + _CHUNK], start)
                if len(_chunks) > _MOST_CHUNKS:
                    _chunks.clear()
                if start + _CHUNK < len(texts):  # The newest may yet change their roles.
                    _chunks[key] = run
            runs.append(run)
        marks, places = (tuple(chain.from_iterable(run[i] for run in runs)) for i in (0, 1))
        return cls(form, messages, marks, places)

    def said(self, index: int) -> Message:
        return message_of(self.form, self.messages[self.places[index]])

    def opening(self) -> int:
        """A checksum of what precedes the chat. It changes when a summary is put there."""
        ahead = self.messages[: self.places[0]] if self.places else self.messages
        return fingerprint("\n".join(self.form.texts(ahead)))


class AnyMessages(Dicts):
    """What `scan` takes, and the messages of both frameworks, which are known by their attributes.

    A journal that an adapter kept may be written to with that adapter's own history.
    """

    def read(self, message: Any) -> dict[str, Any]:
        if isinstance(message, tuple):
            return dict(zip(("role", "content"), message, strict=True))
        if (more := getattr(message, "additional_kwargs", None)) is None:
            return super().read(as_dicts([message])[0])
        role = (getattr(message, "role", None) or message.type).removesuffix("MessageChunk").lower()
        blocks = (block.block_type for block in getattr(message, "blocks", ()))
        calls = (
            getattr(message, "tool_calls", None) or more.get("tool_calls") or "tool_call" in blocks
        )
        is_summary = more.get("lc_source") == "summarization"
        return {
            "role": SUMMARY if is_summary else role,
            "content": message.content,
            "tool_calls": calls,
        }

    def texts(self, messages: Sequence[Any]) -> list[str]:
        texts = (field_of(message, "content") for message in messages)
        pairs = zip(texts, messages, strict=True)
        return [text if type(text) is str else message_of(self, each).text for text, each in pairs]


def _marks_of(form: MessageFormat[Any], run: Sequence[Any], start: int) -> tuple[Marks, Marks]:
    read = enumerate((message_of(form, item) for item in run), start)
    said = {place: message for place, message in read if message.role in CHAT_ROLES}
    marks = (fingerprint(each.role + spoken(each).strip()) or 1 for each in said.values())
    return tuple(marks), tuple(said)


class Timeline(NamedTuple):
    """Message 1 has the first mark. `opening` is that of the last list, if that list was whole."""

    marks: Marks = ()
    opening: int | None = None

    def checksum(self, first: int, last: int) -> int:
        return fingerprint(",".join(map(str, self.marks[first - 1 : last])))

    def followed(self, shown: Shown, *, is_partial: bool) -> tuple["Timeline", Sequence[int]]:
        """The timeline after this list, and the number of each of the list's messages, or 0.

        A list that `is_partial` is only the newest of the chat, so it can take nothing back.
        """
        known, given = self.marks, shown.marks
        numbers: Sequence[int]
        overlap = _overlap(known, given)
        if not (overlap or is_partial) and (merged := _merged(known, given)):
            marks, numbers = merged
        else:
            is_anew = not (overlap or is_partial) and self._begins_anew(shown)
            marks = given if is_anew else known + given[overlap:]
            numbers = range(len(marks) - len(given) + 1, len(marks) + 1)
        return Timeline(marks, shown.opening() if len(marks) == len(given) else None), numbers

    def _begins_anew(self, shown: Shown) -> bool:
        is_first = not shown.marks or (not shown.marks[EXCHANGE:] and shown.said(0).role == "user")
        return is_first and self.opening == shown.opening()


def _overlap(known: Marks, given: Marks) -> int:
    """How many messages end the timeline and begin the list. On most turns, that is all to know."""
    for size in range(min(len(known), len(given)), 0, -1):
        if given[size - 1] == known[-1] and given[:size] == known[-size:]:
            # A chat may end as it began, and then be rewound: its opening is the longer match.
            is_opening = len(given) > size < len(known) and given[: size + 1] == known[: size + 1]
            return 0 if is_opening else size
    return 0


def _merged(known: Marks, given: Marks) -> tuple[Marks, list[int]] | None:
    """None if the two have nothing in common, or only a "yes" that may be another one."""

    def is_by_chance(run: Match) -> bool:
        if run.size >= EXCHANGE or run.a == run.b == 0:
            return False
        return run.b > 0 or not known.count(given[0]) == given.count(given[0]) == 1

    runs = SequenceMatcher(None, known, given).get_matching_blocks()[:-1]
    if not (runs := list(dropwhile(is_by_chance, runs))):
        return None
    marks, numbers = list(known), [0] * len(given)
    at = shown = 0  # how far the timeline and the list have been laid against each other
    for run in runs:
        old, new = run.a - at, run.b - shown
        is_trimmed = old > new and (at <= EXCHANGE or old - new >= _SUMMARISED)
        if not is_trimmed and (at or old == new):
            edited = given[shown : shown + min(old, new)]
            marks[at : run.a] = [*edited, *[DELETED] * (old - len(edited))]
            numbers[shown : shown + len(edited)] = range(at + 1, at + len(edited) + 1)
        at, shown = run.a + run.size, run.b + run.size
        numbers[run.b : shown] = range(run.a + 1, at + 1)
    marks[at:] = given[shown:]
    numbers[shown:] = range(at + 1, len(marks) + 1)
    return tuple(marks), numbers
