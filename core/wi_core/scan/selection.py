"""In which order candidates meet the budget, and what follows when one does not fit."""

from collections.abc import Iterable, Iterator
from typing import Protocol

from wi_core.index.gates import NO_RECURSION
from wi_core.model.enums import Reason
from wi_core.scan.outcome import Candidate
from wi_core.scan.passes import Stage
from wi_core.scan.scan import Scan
from wi_core.settings import Settings


class Selection(Protocol):
    stops_at_overflow: bool

    def queues(self, scan: Scan) -> Iterator[Iterable[Candidate]]:
        """One for each pass. Each is played before the next is asked for."""


def selection_for(settings: Settings) -> Selection:
    if settings.selection == "order":
        return ByOrder()
    from wi_core.scan.relevance import ByRelevance  # Those who do not use it do not load it.

    return ByRelevance()


class ByOrder:
    """The author's order decides, and the first entry that does not fit ends the scan."""

    stops_at_overflow = True

    def queues(self, scan: Scan) -> Iterator[Iterable[Candidate]]:
        yield _in_order(scan)
        while scan.next_pass():
            yield _in_order(scan)
        is_wanted = scan.cues.similar and not scan.catalog.dialect.similar_are_forced
        if is_wanted and not scan.admission.is_full:
            scan.extra_pass(Stage.GUESSES)
            yield _similar(scan)
            while scan.next_pass():
                yield _in_order(scan)


def _in_order(scan: Scan) -> list[Candidate]:
    queue, sticky = scan.candidates(), scan.moment.timers.sticky
    if (scan.cues.forced or scan.cues.similar) and scan.catalog.dialect.forced_go_first:
        queue.sort(key=lambda candidate: candidate.reason not in (Reason.FORCED, Reason.SIMILAR))
    if sticky:
        queue.sort(key=lambda candidate: candidate.entry.id not in sticky)
    return scan.contest.winners(queue)


def _similar(scan: Scan) -> Iterator[Candidate]:
    """Best first, into what the keys have left: a guess displaces no match."""
    ledger, screening = scan.ledger, scan.screening
    enough = len(ledger.admitted) + scan.catalog.settings.max_similar
    for entry in scan.cues.similar:
        if len(ledger.admitted) >= enough:
            return
        candidate = Candidate(entry, Reason.SIMILAR)
        is_open = entry not in ledger.settled and screening.lets_in(entry, NO_RECURSION)
        if is_open and screening.rest_agree(candidate, scan.text):
            yield from scan.contest.winners([candidate])
