"""How many messages old a chat is, even when the list in hand is trimmed or summarised."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from wi_core.chat.history import History
from wi_core.chat.state import Seen, State
from wi_core.errors import brief
from wi_core.model.message import Message
from wi_core.model.text import fingerprint

REMEMBERED = 6
EXCHANGE = 2
SAME_TURN = ("regenerate", "swipe", "continue")
MessageCount = int | Literal["auto"] | None


class Clock(NamedTuple):
    n: int
    seen: Seen

    @property
    def replies(self) -> int:
        """Of the messages that were trimmed away, half are taken to be the assistant's."""
        return self.seen["replies"] + max(0, self.n - self.seen["messages"]) // 2


def read_clock(
    history: History, state: State | None, message_count: MessageCount, trigger: str
) -> Clock:
    seen = observe(history, state["seen"] if state else None)
    if message_count is None or (
        message_count == "auto" and not (state and state["seen"]["recent"])
    ):
        return Clock(seen["messages"], seen)
    if message_count == "auto" and state:
        return Clock(_follow(history, seen, state, trigger), seen)
    if type(message_count) is not int or message_count < 0:
        raise ValueError(f"message_count is a count, 'auto' or None, not {brief(message_count)}")
    return Clock(message_count, seen)


def observe(history: History, before: Seen | None) -> Seen:
    """Counts the chat. If it has only grown since the last scan, only the new part is read."""
    opening = fingerprint("\n".join(message.text for message in history.opening()))
    if before and before["items"] <= history.length and before["opening"] == opening:
        added = history.since(before["items"])
        recent = _fingerprints(history.newest(len(added) + REMEMBERED))
        if recent[len(added) :] == before["recent"]:
            messages, replies = before["messages"] + len(added), before["replies"] + _replies(added)
            return _seen(history, messages, replies, opening, recent[:REMEMBERED])
    whole = history.since(0)
    return _seen(history, len(whole), _replies(whole), opening, _fingerprints(whole[:REMEMBERED]))


def _seen(history: History, messages: int, replies: int, opening: int, recent: list[int]) -> Seen:
    return Seen(
        items=history.length, messages=messages, replies=replies, opening=opening, recent=recent
    )


def _replies(messages: list[Message]) -> int:
    return [message.role for message in messages].count("assistant")


def _fingerprints(messages: Iterable[Message]) -> list[int]:
    return [fingerprint(message.role + message.text) for message in messages]


def _follow(history: History, seen: Seen, state: State, trigger: str) -> int:
    one_exchange_on = state["n"] + (0 if trigger in SAME_TURN else EXCHANGE)
    if seen["messages"] == 1:
        is_tool_loop = (
            not history.since(history.length - 1) and seen["recent"] == state["seen"]["recent"]
        )
        return state["n"] if is_tool_loop else one_exchange_on
    shift = _shift(history, seen, state)
    if shift is not None:
        return max(state["n"] + shift, seen["messages"])
    if _is_still_whole(seen, state):
        return seen["messages"]
    if _continues(history, seen, state["seen"]):
        return max(one_exchange_on, seen["messages"])
    return seen["messages"]


def _shift(history: History, seen: Seen, state: State) -> int | None:
    """How many messages the chat has moved on, or back, judging by those that both lists have."""
    before = state["seen"]
    old, growth = before["recent"], seen["messages"] - before["messages"]
    if growth >= 0 and _fingerprints(history.newest(len(old), skip=growth)) == old:
        return growth
    new = _fingerprints(history.since(0))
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
    is_summarised = seen["opening"] != before["opening"] and any(
        message.role == "system" for message in history.opening()
    )
    is_next_exchange = [message.role for message in history.newest(3)] == ["user", "assistant"]
    return bool(seen["messages"]) and (is_summarised or is_next_exchange)
