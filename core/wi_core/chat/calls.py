"""What a call is, and so how many messages old its chat is.

Timers count chat messages. That count is the clock, `n`. It cannot simply be the length of the
list in hand, since applications trim and summarise their history. So the state keeps fingerprints
of the last few messages, and each call looks for them in its own list.

| The list, compared with the last call's            | The call is | The clock           |
|----------------------------------------------------|-------------|---------------------|
| has more messages after the familiar ones          | a new turn  | goes on by as many  |
| is a lone message, or a summary and nothing known  | a new turn  | goes on by two      |
| … but the trigger is regenerate, swipe or continue | a retry     | stays               |
| is the same, or has only gained tool calls         | a retry     | stays               |
| differs in its newest message                      | an edit     | stays               |
| has lost its newest messages                       | a rewind    | goes back           |
| has nothing familiar, or there is no state         | a new turn  | is the list's length |
| is any of these, and the trigger is quiet          | a side call | is not stored       |

A caller who gives `message_count` sets the clock outright. Everything that lasts is stored with
the clock at which it began, so a retry, an edit or a rewind undoes whatever began at `n` or later.
"""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from wi_core.chat.history import History
from wi_core.chat.state import Seen, State
from wi_core.errors import brief
from wi_core.model.message import Message
from wi_core.text.strings import fingerprint

REMEMBERED = 6  # messages whose fingerprints the state keeps
EXCHANGE = 2  # messages in one turn
SIDE_CALL = "quiet"  # A summary or a title, say: it reads the chat's state and must not move it.
REDO = ("regenerate", "swipe")
CONTINUE = "continue"
TRIGGERS = ("normal", CONTINUE, "impersonate", *REDO, SIDE_CALL)

MessageCount = int | Literal["auto"]
Kind = Literal["new turn", "retry", "edit", "rewind", "side call"]
# Where the earlier messages come from. They are "withheld" by a caller who may pass the newest
# alone, "given" whole or trimmed, "stored" by a framework, or "cleared", so that there are none.
Origin = Literal["withheld", "given", "stored", "cleared"]


class Clock(NamedTuple):
    kind: Kind
    n: int
    seen: Seen

    @property
    def replies(self) -> int:
        """Of the messages that were trimmed away, half are taken to be the assistant's."""
        return self.seen["replies"] + max(0, self.n - self.seen["messages"]) // 2


def read_call(
    history: History, before: State | None, trigger: str, count: MessageCount, origin: Origin
) -> Clock:
    grown = _grown(history, before["seen"]) if before else None
    seen = grown or _counted(history)
    if count != "auto":
        if type(count) is not int or count < 0:
            raise ValueError(f"message_count is a count or 'auto', not {brief(count)}")
        n = count
    elif origin == "cleared" or not (before and before["seen"]["recent"]):
        n = seen["messages"]
    elif grown and seen["messages"] > 1:
        n = max(before["n"] + seen["messages"] - before["seen"]["messages"], seen["messages"])
    else:
        n = _follow(history, seen, before, trigger, origin)
    return Clock(_kind(n, seen, before, trigger), n, seen)


def before_last_exchange(history: History, said: str, trigger: str) -> int:
    """The length of a stored history without its last exchange, if this call does that again."""
    age = history.age_of_question() if trigger in REDO else None
    place = None if age is None else history.place_of(age)
    return place if place is not None and history.at(place).text == said else history.length


def _kind(n: int, seen: Seen, before: State | None, trigger: str) -> Kind:
    if trigger == SIDE_CALL:
        return "side call"
    if before is None or n != before["n"]:
        return "rewind" if before and n < before["n"] else "new turn"
    return "retry" if seen["recent"][:1] == before["seen"]["recent"][:1] else "edit"


def _grown(history: History, before: Seen) -> Seen | None:
    """If the list has only grown since the last call, nothing but its new part is read."""
    if before["items"] > history.length or before["opening"] != _opening(history):
        return None
    added = history.since(before["items"])
    recent = fingerprints(history.newest(len(added) + REMEMBERED))
    if recent[len(added) :] != before["recent"]:
        return None
    messages = before["messages"] + len(added)
    replies = before["replies"] + [message.role for message in added].count("assistant")
    return _seen(history, messages, replies, before["opening"], recent[:REMEMBERED])


def _counted(history: History) -> Seen:
    recent = fingerprints(history.newest(REMEMBERED))
    return _seen(history, *history.count(), _opening(history), recent)


def _opening(history: History) -> int:
    return fingerprint("\n".join([message.text for message in history.opening()]))


def _seen(history: History, messages: int, replies: int, opening: int, recent: list[int]) -> Seen:
    items = history.length
    return Seen(items=items, messages=messages, replies=replies, opening=opening, recent=recent)


def fingerprints(messages: Iterable[Message]) -> list[int]:
    return [fingerprint(message.role + message.text) for message in messages]


def _follow(history: History, seen: Seen, state: State, trigger: str, origin: Origin) -> int:
    one_exchange_on = state["n"] + (0 if trigger in (*REDO, CONTINUE) else EXCHANGE)
    if seen["messages"] == 1:
        return _clock_of_lone_message(history, seen, state, origin) or one_exchange_on
    shift = _shift(history, seen, state)
    if shift is not None:
        return max(state["n"] + shift, seen["messages"])
    if _is_still_whole(seen, state):
        return seen["messages"]
    if _continues(history, seen, state["seen"]):
        return max(one_exchange_on, seen["messages"])
    return seen["messages"]


def _clock_of_lone_message(
    history: History, seen: Seen, state: State, origin: Origin
) -> int | None:
    """A lone message is a new turn, and gives None, unless it is plainly the whole chat again."""
    n, is_same = state["n"], seen["recent"] == state["seen"]["recent"]
    if is_same and not history.since(history.length - 1):  # Only tool calls have followed it.
        return n
    if origin == "withheld":
        return None
    if is_same and seen["opening"] == state["seen"]["opening"]:
        return n if n == 1 or history.length > 1 else None  # It is the first, or follows a summary.
    return 1 if history.length == 1 and 1 < n == state["seen"]["messages"] else None


def _shift(history: History, seen: Seen, state: State) -> int | None:
    """How many messages the chat has moved on, or back, judging by those that both lists have."""
    before = state["seen"]
    old, growth = before["recent"], seen["messages"] - before["messages"]
    if growth >= 0 and fingerprints(history.newest(len(old), skip=growth)) == old:
        return growth
    new = fingerprints(history.since(0))
    shifts = {i - j for i, mark in enumerate(new) for j in range(len(old)) if old[j] == mark}

    def agreement(shift: int) -> list[bool]:
        return [new[j + shift] == mark for j, mark in enumerate(old) if 0 <= j + shift < len(new)]

    def fit(shift: int) -> int:
        """A message that differs may have been edited, but it weighs more than one that agrees."""
        return sum(1 if agrees else -2 for agrees in agreement(shift))

    if _is_still_whole(seen, state) and growth in shifts and (growth or fit(growth) >= 0):
        return growth
    if EXCHANGE in shifts and all(agreement(EXCHANGE)):  # A new turn is likelier than an edit.
        return EXCHANGE
    plausible = [shift for shift in shifts if fit(shift) >= 0]

    def likelihood(shift: int) -> tuple[int, ...]:
        return fit(shift), sum(agreement(shift)), shift >= 0, -abs(shift)

    return max(plausible, key=likelihood, default=None)


def _is_still_whole(seen: Seen, state: State) -> bool:
    """The last list was the whole chat, and this one opens as it did."""
    return seen["opening"] == state["seen"]["opening"] and state["n"] == state["seen"]["messages"]


def _continues(history: History, seen: Seen, before: Seen) -> bool:
    """Whether a list with nothing familiar in it is still the same chat, one exchange later."""
    has_system = any(message.role == "system" for message in history.opening())
    is_summarised = has_system and seen["opening"] != before["opening"]
    is_next_exchange = [message.role for message in history.newest(3)] == ["user", "assistant"]
    return bool(seen["messages"]) and (is_summarised or is_next_exchange)
