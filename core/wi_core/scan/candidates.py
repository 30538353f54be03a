"""Which entries a pass calls for: those past their gates, with a key if they need one."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from wi_core.index.compiled import CompiledEntry, by_rank
from wi_core.index.gates import Recursion, When, World, first_shut
from wi_core.model.conditions.syntax import Malformed
from wi_core.model.enums import Reason
from wi_core.scan.outcome import Candidate, Refusal, ShutGate
from wi_core.scan.search import ScanText

if TYPE_CHECKING:
    from wi_core.scan.scan import Scan


class Screening:
    """`keyless` has the entries that need no key in this scan, each with its reason."""

    def __init__(self, scan: "Scan", keyless: Mapping[CompiledEntry, Reason]) -> None:
        self.looks = 0  # at an entry, over all passes
        self._situation, self._sticky = scan.situation, scan.moment.timers.sticky
        self._keyless, self._text, self._ledger = keyless, scan.text, scan.ledger
        self._undecided = set(keyless)

    def candidates(self, recursion: Recursion) -> list[Candidate]:
        """In scan order. An entry that is held back is looked at again in the next pass."""
        undecided = (self._undecided | self._text.take_sighted()) - self._ledger.settled
        self._undecided, self.looks = undecided, self.looks + len(undecided)
        candidates, keyless, by_key = [], self._keyless, Reason.KEY
        for entry in sorted(undecided, key=by_rank):
            if (entry.gates or entry.recursion_gates) and not self.lets_in(entry, recursion):
                continue
            if entry in keyless:
                candidate = Candidate(entry, keyless[entry])
                if not entry.when or self._condition_holds(candidate, entry.when, self._text):
                    candidates.append(candidate)
            elif match := self._text.first_match(entry):
                candidate = Candidate(entry, by_key, match)
                if not (entry.key_gates or entry.when) or self.rest_agree(candidate, self._text):
                    candidates.append(candidate)
        return candidates

    def lets_in(self, entry: CompiledEntry, recursion: Recursion) -> bool:
        if entry.gates and first_shut(entry.gates, self._situation):
            self._ledger.settled.add(entry)
            return False
        for gate in entry.recursion_gates:
            if gate.is_shut(recursion):
                return entry.id in self._sticky
        return True

    def rest_agree(self, candidate: Candidate, text: ScanText) -> bool:
        """Its condition, and its secondary keys in this text."""
        entry = candidate.entry
        if entry.when and not self._condition_holds(candidate, entry.when, text):
            return False
        for gate in entry.key_gates:
            found = text.found(gate.keys, entry, one_will_do=gate.opens_at_one_key)
            if gate.is_shut(found):
                self._ledger.refuse(Refusal(gate.reason, candidate, ShutGate(gate, found)))
                return False
        return True

    def _condition_holds(self, candidate: Candidate, when: When, text: ScanText) -> bool:
        entry = candidate.entry
        world = World(self._situation.variables, text.found(when.said.values(), entry))
        if (verdict := when.verdict(world)) is True:
            return True
        if verdict and not isinstance(when.text, Malformed):  # The catalog reports those.
            self._ledger.warnings.append(f"entry {entry.id!r} was left out: {verdict}")
        # Recursion may yet say a key, but no variable changes for a condition within a scan.
        self._ledger.refuse(Refusal(when.reason, candidate, world), for_good=not when.said)
        return False
