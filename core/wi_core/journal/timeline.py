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
| … unless a message is long enough to displace the rest | trimmed                           |
| has nothing familiar otherwise                         | trimmed, and the list comes after |
"""

from collections.abc import Sequence
from difflib import Match, SequenceMatcher
from itertools import chain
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
    sizes: Sequence[int]  # of all the messages, in characters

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
        return cls(form, messages, marks, places, list(map(len, texts)))

    def said(self, index: int) -> Message:
        return message_of(self.form, self.messages[self.places[index]])

    def opening(self) -> int:
        """A checksum of what precedes the chat, such as a summary, and of who speaks first."""
        ahead = self.messages[: self.places[0]] if self.places else self.messages
        first = self.said(0).role if self.places else ""
        return fingerprint("\n".join([*self.form.texts(ahead), first]))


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
    """Message 1 has the first mark."""

    marks: Marks = ()
    opening: int | None = None  # of the last list, if that was the whole chat
    room: int = 0  # the characters by which that list's older messages outweighed its newest

    def checksum(self, first: int, last: int) -> int:
        return fingerprint(",".join(map(str, self.marks[first - 1 : last])))

    def followed(self, shown: Shown, *, is_partial: bool) -> tuple["Timeline", Sequence[int]]:
        """The timeline after this list, and the number of each of the list's messages, or 0.

        A list that `is_partial` is only the newest of the chat, so it can take nothing back.
        """
        known, given = self.marks, shown.marks
        if is_partial and not given:
            return self, ()
        numbers: Sequence[int]
        overlap = _overlap(known, given)
        goes_on = is_partial or overlap >= min(EXCHANGE, len(known))
        if not goes_on and (runs := _shared_runs(known, given, are_long=bool(overlap))):
            marks, numbers = _merged(known, given, runs)
        else:
            is_anew = not (goes_on or overlap) and self._begins_anew(shown)
            marks = given if is_anew else known + given[overlap:]
            numbers = range(len(marks) - len(given) + 1, len(marks) + 1)
        if len(marks) > len(given):
            return Timeline(marks), numbers
        return Timeline(
            marks, shown.opening(), sum(shown.sizes) - 2 * sum(shown.sizes[-1:])
        ), numbers

    def _begins_anew(self, shown: Shown) -> bool:
        if self.opening is None or shown.marks[EXCHANGE:]:
            return False
        if not shown.marks:
            return True
        # A reply and a message are also what a very short window has on a chat's second turn.
        is_opening = shown.said(0).role == "user" or len(self.marks) > EXCHANGE
        was_displaced = len(self.marks) >= _SUMMARISED and sum(shown.sizes) > self.room
        return is_opening and not was_displaced and self.opening == shown.opening()


def _overlap(known: Marks, given: Marks) -> int:
    """How many messages end the timeline and begin the list. On most turns, that is all to know."""
    for size in range(min(len(known), len(given)), 0, -1):
        if given[size - 1] == known[-1] and given[:size] == known[-size:]:
            return size
    return 0


def _shared_runs(known: Marks, given: Marks, *, are_long: bool) -> list[Match]:
    """The stretches that both have. One "yes" may be another "yes", so it needs more to go on."""
    runs: list[Match] = []
    for run in SequenceMatcher(None, known, given).get_matching_blocks()[:-1]:
        if runs:
            is_in_its_place = run.a - run.b == runs[-1].a - runs[-1].b
        else:
            is_rare = known.count(given[0]) == given.count(given[0]) == 1
            is_in_its_place = not are_long and run.b == 0 and (run.a == 0 or is_rare)
        if run.size >= EXCHANGE or is_in_its_place:
            runs.append(run)
    return runs


def _merged(known: Marks, given: Marks, runs: list[Match]) -> tuple[Marks, list[int]]:
    """Settles the gap before each run. What follows the last run replaces the timeline's end."""
    marks, numbers = list(known), [0] * len(given)
    in_known = in_given = 0  # where the gap begins
    for run in runs:
        was, now = run.a - in_known, run.b - in_given  # its messages, in each
        is_trimmed = was > now and (in_known <= EXCHANGE or was - now >= _SUMMARISED)
        is_older_than_known = in_known == 0 and was < now
        if not (is_trimmed or is_older_than_known):
            edited = given[in_given : in_given + min(was, now)]
            marks[in_known : run.a] = [*edited, *[DELETED] * (was - len(edited))]
            for step in range(len(edited)):
                numbers[in_given + step] = in_known + step + 1
        in_known, in_given = run.a + run.size, run.b + run.size
        numbers[run.b : in_given] = range(run.a + 1, in_known + 1)
    marks[in_known:] = given[in_given:]
    numbers[in_given:] = range(in_known + 1, len(marks) + 1)
    return tuple(marks), numbers
