"""Sticky and cooldown: which entries they hold at this moment (D3)."""

from collections.abc import Iterable, Mapping

from wi_core.model.entry import Entry
from wi_core.scan.catalog import Catalog
from wi_core.scan.lore import Lore
from wi_core.scan.state import Timer


class Timers:
    """`sticky` and `cooling` give, by rank, the last message for which an entry stays so."""

    def __init__(self, catalog: Catalog, records: Mapping[str, Timer], n: int) -> None:
        self.sticky: dict[int, int] = {}
        self.cooling: dict[int, int] = {}
        self.records: dict[str, Timer] = {}
        self._n = n
        read = self._read_inclusive if catalog.dialect.timers_are_inclusive else self._read_lazily
        for entry_id, record in records.items():
            if n <= record["activated"] and "released" not in record:
                continue  # The reply is being regenerated, or messages were deleted.
            rank = catalog.directory.get(entry_id)
            if rank is None:  # Its book may come back, or belong to another engine of this chat.
                self.records[entry_id] = record
            elif running := read(rank, catalog.lore[rank].entry, record):
                self.records[entry_id] = running

    def start(self, activated: Iterable[Lore]) -> None:
        """A timer that is running is never extended."""
        for lore in activated:
            if lore.entry.sticky or lore.entry.cooldown:
                self.records.setdefault(lore.id, Timer(activated=self._n))

    def _read_inclusive(self, rank: int, entry: Entry, record: Timer) -> Timer | None:
        last_sticky = record["activated"] + entry.sticky
        if self._n <= last_sticky:
            self.sticky[rank] = last_sticky
            return record
        return self._cool(rank, last_sticky + entry.cooldown, record)

    def _read_lazily(self, rank: int, entry: Entry, record: Timer) -> Timer | None:
        """SillyTavern starts the cooldown only when a scan notices that the stickiness is over."""
        if not entry.sticky:
            return self._cool(rank, record["activated"] + entry.cooldown - 1, record)
        if "released" not in record and self._n < record["activated"] + entry.sticky:
            self.sticky[rank] = record["activated"] + entry.sticky - 1
            return record
        released = record.get("released", self._n)
        record = Timer(activated=record["activated"], released=released)
        return self._cool(rank, released + entry.cooldown - 1, record)

    def _cool(self, rank: int, last_cooling: int, record: Timer) -> Timer | None:
        if self._n > last_cooling:
            return None
        self.cooling[rank] = last_cooling
        return record
