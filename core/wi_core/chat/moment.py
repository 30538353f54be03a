"""Where a chat stands when a scan begins: its clock, its timers and its variables."""

import os
from collections.abc import Mapping
from typing import Any, NamedTuple

from wi_core.chat.calls import CONTINUE, Clock, MessageCount, Origin, read_call
from wi_core.chat.history import History
from wi_core.chat.state import State, Undoable, read_state, rewound
from wi_core.chat.timers import Timers
from wi_core.index.catalog import Catalog

PAUSE = 10  # messages for which a regex key is not tried after it has timed out


class Moment(NamedTuple):
    history: History
    before: State | None  # as the last scan left it
    trigger: str
    clock: Clock
    seed: int
    timers: Timers
    paused_keys: dict[str, int]  # regex keys that timed out, and the clock when they did
    variables: Undoable | None  # with keep_variables
    holders: Undoable  # of the groups that have until_replaced
    held: dict[str, tuple[str, int]]  # by group, who holds it and since which message

    def already_set(self) -> dict[str, Any]:
        """If a reply is being continued: the variables that its turn set, as they were before."""
        last = self.variables["undo"][-1:] if self.variables and self.trigger == CONTINUE else []
        return last[0]["was"] if last and last[0]["n"] == self.clock.n - 1 else {}


def moment_of(
    catalog: Catalog,
    history: History,
    state: Mapping[str, Any] | None = None,
    trigger: str = "normal",
    message_count: MessageCount = "auto",
    origin: Origin = "withheld",
    first_seed: int | None = None,
) -> Moment:
    before = read_state(state)
    if origin == "cleared" and before and before["n"] > 1:  # A first turn's retry keeps its draws.
        before = None
    clock = read_call(history, before, trigger, message_count, origin)
    seed = catalog.settings.seed
    if seed is None:
        seed = before["seed"] if before else first_seed or _new_seed()
    stored: Mapping[str, Any] = before or {}
    timers = Timers(catalog, before, clock.n)
    pauses = stored.get("resting", {}).items()
    paused = {key: since for key, since in pauses if since <= clock.n <= since + PAUSE}
    keeps_variables = catalog.settings.keep_variables
    variables = rewound(stored.get("variables"), clock.n) if keeps_variables else None
    holders = rewound(stored.get("holders"), clock.n)
    held = timers.hold(holders["now"])
    return Moment(history, before, trigger, clock, seed, timers, paused, variables, holders, held)


def _new_seed() -> int:
    return int.from_bytes(os.urandom(6))  # Any JSON reader holds a number of this size exactly.
