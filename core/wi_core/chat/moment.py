"""Where a chat stands when a scan begins, and the state that it leaves for the next."""

import os
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from wi_core.chat.clock import Clock, MessageCount, read_clock
from wi_core.chat.history import History
from wi_core.chat.journal import rewound
from wi_core.chat.sent import Sent, still_sent
from wi_core.chat.state import VERSION, Journal, State, Steady, read_state
from wi_core.chat.timers import Timers
from wi_core.index.catalog import Catalog
from wi_core.index.compiled import CompiledEntry
from wi_core.model.message import Messages

PAUSE = 10  # messages for which a regex key is not tried after it has timed out
_TRIMMED = "the history seems trimmed, so the clock has stopped; pass message_count='auto'"


class Moment(NamedTuple):
    history: History
    trigger: str
    clock: Clock
    seed: int
    timers: Timers
    paused_keys: dict[str, int]  # regex keys that timed out, and the clock when they did
    variables: Journal | None  # with keep_variables
    holders: Journal | None  # if any group has until_replaced
    held: dict[str, tuple[str, int]]  # by group, who holds it and since which message
    steady: Steady | None
    sent: Sent | None  # under the append layout
    warnings: tuple[str, ...]

    def already_set(self) -> dict[str, Any]:
        """If a reply is being continued: the variables that its turn set, as they were before."""
        last = self.variables["undo"][-1:] if self.variables and self.trigger == "continue" else []
        return last[0]["was"] if last and last[0]["n"] == self.clock.n - 1 else {}

    def state_after(self, activated: Iterable[CompiledEntry], timed_out: Iterable[str]) -> State:
        return {
            "version": VERSION,
            "n": self.clock.n,
            "seed": self.seed,
            "seen": self.clock.seen,
            "timers": self.timers.records_after(activated),
            "resting": self.paused_keys | dict.fromkeys(timed_out, self.clock.n),
        }


def moment_of(
    catalog: Catalog,
    messages: Messages,
    state: Mapping[str, Any] | None = None,
    trigger: str = "normal",
    message_count: MessageCount = None,
    first_seed: int | None = None,
) -> Moment:
    history, before = History(messages), read_state(state)
    clock = read_clock(history, before, message_count, trigger)
    seed = catalog.settings.seed
    if seed is None:
        seed = before["seed"] if before else first_seed or new_seed()
    timers = Timers(catalog, before["timers"] if before else {}, clock.n)
    pauses = before["resting"].items() if before else ()
    paused_keys = {key: since for key, since in pauses if since <= clock.n <= since + PAUSE}
    variables = holders = None
    if catalog.settings.keep_variables:
        variables = rewound(before.get("variables") if before else None, clock.n)
    if catalog.lasting_groups:
        holders = rewound(before.get("holders") if before else None, clock.n)
    held = timers.hold(holders["now"]) if holders else {}
    sent, steady = None, before.get("steady") if before else None
    if catalog.settings.layout == "append":
        sent = still_sent(history, clock, before.get("lingering") if before else None)
    has_slid = message_count is None and before and _has_slid(clock, before)
    warnings = (_TRIMMED,) if has_slid and (variables or holders or sent) else ()
    return Moment(
        history,
        trigger,
        clock,
        seed,
        timers,
        paused_keys,
        variables,
        holders,
        held,
        steady,
        sent,
        warnings,
    )


def new_seed() -> int:
    return int.from_bytes(os.urandom(6))  # Any JSON reader holds a number of this size exactly.


def _has_slid(clock: Clock, before: State) -> bool:
    """A list that is no longer than the last, but opens and ends with other messages."""
    seen, old = clock.seen, before["seen"]
    is_other = seen["opening"] != old["opening"] and seen["recent"][:1] != old["recent"][:1]
    return 1 < clock.n <= before["n"] and is_other
