"""What has become of each entry so far in one scan."""

from wi_core.index.compiled import CompiledEntry
from wi_core.scan.outcome import Admitted, Defeat, Refusal


class Ledger:
    def __init__(self) -> None:
        self.admitted: dict[str, Admitted] = {}
        self.refusals: dict[str, Refusal] = {}
        self.holders: dict[str, CompiledEntry] = {}  # the active entry of each group
        self.settled: set[CompiledEntry] = set()  # No later pass considers these.
        self.warnings: list[str] = []

    def admit(self, admitted: Admitted) -> None:
        entry = admitted.entry
        self.admitted[entry.id] = admitted
        self.settled.add(entry)
        self.refusals.pop(entry.id, None)
        for group in entry.groups:
            self.holders[group] = entry

    def refuse(self, refusal: Refusal, *, for_good: bool = False) -> None:
        entry = refusal.candidate.entry
        if for_good:
            self.settled.add(entry)
        if not _is_same_defeat(self.refusals.get(entry.id), refusal):
            self.refusals[entry.id] = refusal


def _is_same_defeat(earlier: Refusal | None, later: Refusal) -> bool:
    """A group's loser loses again in each later pass, but the first defeat says why."""
    first, again = earlier and earlier.evidence, later.evidence
    return isinstance(first, Defeat) and isinstance(again, Defeat) and first.winner is again.winner
