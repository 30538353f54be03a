"""What the chat's earlier prompts held, as far as it is still there."""

from typing import NamedTuple

from wi_core.chat.clock import Clock
from wi_core.chat.history import History
from wi_core.chat.state import Block, Lingering
from wi_core.model.message import Message
from wi_core.model.text import fingerprint


class Anchor(NamedTuple):
    """The user's message that lore goes with. Number 0 is the top of a chat that has none."""

    n: int
    mark: int


class Sent(NamedTuple):
    anchor: Anchor  # for this turn's lore
    began: int  # the clock on the layout's first turn
    top: list[str] | None  # None on that turn
    blocks: list[Block]


def mark_of(message: Message) -> int:
    return fingerprint(message.text)


def still_sent(history: History, clock: Clock, before: Lingering | None) -> Sent:
    """A retry, an edit or a rewind forgets the lore of its own message and of all later ones."""

    def is_there(block: Block) -> bool:
        if block["n"] == 0:
            return 0 < clock.n == clock.seen["messages"]
        found = history.newest(1, skip=clock.n - block["n"]) if block["n"] < clock.n else []
        return any(m.role == "user" and mark_of(m) == block["mark"] for m in found)

    anchor = _anchor(history, clock.n)
    blocks = list(filter(is_there, before["blocks"])) if before else []
    if before is None or clock.n <= before["began"]:
        return Sent(anchor, clock.n, None, blocks)
    return Sent(anchor, before["began"], before["top"], blocks)


def _anchor(history: History, n: int) -> Anchor:
    age = 0
    while found := history.newest(1, skip=age):
        if found[0].role == "user":
            return Anchor(max(1, n - age), mark_of(found[0]))
        age += 1
    return Anchor(0, 0)
