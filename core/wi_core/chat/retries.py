"""Calls that are no new turn: retries, resends, regenerated replies and side calls."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from wi_core.chat.clock import MessageCount, observe
from wi_core.chat.history import History
from wi_core.chat.state import read_state
from wi_core.model.message import CHAT_ROLES, Message

SIDE_CALL = "quiet"  # A summary or a title, say: it reads the chat's state and must not move it.
REDO = ("regenerate", "swipe")


def without_resends(messages: Iterable[Message]) -> list[Message]:
    """A framework that stores the user's message before the model fails has it twice on a retry."""
    kept: list[Message] = []
    last_said = None
    for message in messages:
        if message.role != "user" or message != last_said:
            kept.append(message)
        if message.role in CHAT_ROLES:
            last_said = message
    return kept


def before_last_exchange(history: Sequence[Message], said: str) -> int:
    """The history's length without its last exchange, if that is the one being done again."""
    for index in reversed(range(len(history))):
        if (message := history[index]).role == "user":
            return index if message.text == said else len(history)
    return len(history)


def count_of_whole(messages: Sequence[Message], state: Mapping[str, Any] | None) -> MessageCount:
    """The clock takes a lone message for a new turn. As the whole chat, it may be a retry, or a
    rewind of a chat that has always come whole."""
    history = History(messages)
    before = read_state(state) if len(history.newest(2)) == 1 else None
    if before is None:
        return "auto"
    seen = observe(history, None)
    if seen == before["seen"]:
        is_first_or_summarised = before["n"] == 1 or len(messages) > 1
        return before["n"] if is_first_or_summarised else "auto"
    is_rewound = len(messages) == 1 and 1 < before["n"] == before["seen"]["messages"]
    return 1 if is_rewound else "auto"


def restarted(state: Mapping[str, Any] | None) -> dict[str, Any] | None:
    """The state for a chat that is at its first message again. A retry keeps its draws."""
    before = read_state(state)
    if before is None or before["n"] > 1:
        return None
    return {
        **before,
        "seen": {**before["seen"], "items": 0, "messages": 0, "replies": 0, "recent": []},
    }
