"""Sticky and cooldown: which entries they hold at this moment."""

from collections.abc import Iterable, Mapping
from typing import Any

from wi_core.chat.state import DEEPEST_REWIND, Ended, State, Timer
from wi_core.index.catalog import Catalog
from wi_core.index.compiled import CompiledEntry
from wi_core.index.gates import UNTIL_REPLACED


class Timers:
    """`sticky` and `cooling` give, by id, the last message for which an entry stays so.

    `ended` has the timers that ran out in the last few messages, since a rewind may bring one back.
    """

    def __init__(self, catalog: Catalog, before: State | None, n: int) -> None:
        self.ended: list[Ended] = []
        self.sticky: dict[str, int] = {}
        self.cooling: dict[str, int] = {}
        self._running: dict[str, Timer] = {}
        self._absent: dict[str, Timer] = {}
        self._catalog, self._n = catalog, n
        read = self._read_inclusive if catalog.dialect.timers_are_inclusive else self._read_lazily
        if before is None:
            return
        # Only a rewind can bring an ended timer back, so until then it is not looked up.
        is_onward, oldest, unsettled = before["n"] <= n, n - DEEPEST_REWIND, []
        for each in before.get("ended", ()):
            if is_onward and each["timer"]["activated"] >= oldest:
                self.ended.append(each)
            else:
                unsettled.append((each["id"], each["timer"]))
        for entry_id, record in [*unsettled, *before["timers"].items()]:
            if n <= record["activated"] and "released" not in record:
                continue  # The reply is being regenerated, or messages were deleted.
            entry = catalog.find(entry_id, record.get("identity"))
            if entry is None:  # Its book may come back, or belong to another engine of this chat.
                self._absent[entry_id] = record
            elif running := read(entry, record):
                self._running[entry.id] = {**running, "identity": catalog.identity_of(entry)}
            elif catalog.dialect.timers_are_inclusive:
                last = record["activated"] + entry.fields.sticky + entry.fields.cooldown
                if last >= oldest:
                    self.ended.append({"id": entry_id, "timer": record})
        self.ended.sort(key=lambda each: each["timer"]["activated"])

    def hold(self, holders: Mapping[str, Any]) -> dict[str, tuple[str, int]]:
        """Makes each group's holder sticky. Gives its present id, and since when it has held."""
        held = {}
        for group, (entry_id, since, *identity) in holders.items():
            entry = self._catalog.find(entry_id, identity or None)
            if entry and entry.fields.until_replaced and group in entry.groups:
                self.sticky[entry.id] = UNTIL_REPLACED
            held[group] = entry.id if entry else "", since
        return held

    def records_after(self, activated: Iterable[CompiledEntry]) -> dict[str, Timer]:
        """A timer that is running is never extended."""
        records = dict(self._running)
        for entry in activated:
            if (entry.fields.sticky or entry.fields.cooldown) and entry.id not in records:
                identity = self._catalog.identity_of(entry)
                records[entry.id] = {"activated": self._n, "identity": identity}
        for entry_id, record in self._absent.items():
            while entry_id in records:  # Another entry has its id now.
                entry_id += "'"
            records[entry_id] = record
        return records

    def _read_inclusive(self, entry: CompiledEntry, record: Timer) -> Timer | None:
        last_sticky = record["activated"] + entry.fields.sticky
        if self._n <= last_sticky:
            self.sticky[entry.id] = last_sticky
            return record
        return self._cool(entry, last_sticky + entry.fields.cooldown, record)

    def _read_lazily(self, entry: CompiledEntry, record: Timer) -> Timer | None:
        """SillyTavern starts the cooldown only when a scan notices that the stickiness is over."""
        activated = record["activated"]
        sticky, cooldown = entry.fields.sticky, entry.fields.cooldown
        if not sticky:
            return self._cool(entry, activated + cooldown - 1, record)
        if "released" not in record and self._n < activated + sticky:
            self.sticky[entry.id] = activated + sticky - 1
            return record
        released = record.get("released", self._n)
        record = Timer(activated=activated, released=released)
        return self._cool(entry, released + cooldown - 1, record)

    def _cool(self, entry: CompiledEntry, last_cooling: int, record: Timer) -> Timer | None:
        if self._n > last_cooling:
            return None
        self.cooling[entry.id] = last_cooling
        return record
