"""Selection by what the conversation is about."""

from collections.abc import Iterable, Iterator

from wi_core.index.compiled import CompiledEntry
from wi_core.model.enums import Reason
from wi_core.scan.guesses import Guesswork, floor_of
from wi_core.scan.outcome import Candidate, Refusal
from wi_core.scan.passes import Stage
from wi_core.scan.scan import Scan
from wi_core.scan.scores import HOP


class ByRelevance:
    """What needs no key, then what the user has just named, and then the rest by score.

    An entry that does not fit is skipped.
    """

    stops_at_overflow = False

    def queues(self, scan: Scan) -> Iterator[Iterable[Candidate]]:
        ranking = _Ranking(scan)
        yield ranking.first_queue()
        rivals = ranking.rivals()
        # They compete with the first hop of recursion, or else have a pass of their own.
        if scan.next_pass():
            yield ranking.queue(scan.candidates(), rivals)
        elif rivals:
            scan.extra_pass(Stage.GUESSES)
            yield ranking.queue([], rivals)
        else:
            return
        while scan.next_pass():
            yield ranking.queue(scan.candidates(), {})


class _Ranking:
    def __init__(self, scan: Scan) -> None:
        self._scan, self._settings = scan, scan.catalog.settings
        self._guesswork = Guesswork(scan)
        self._topic = self._guesswork.topic
        self._mentions: dict[str, float] = {}  # by id, how strongly each candidate was called for
        self._ahead: set[CompiledEntry] = set()  # of all that compete by score
        self._waiting: dict[CompiledEntry, Candidate] = {}  # with a key within the scan depth

    def first_queue(self) -> Iterator[Candidate]:
        called_for = list(map(self._scored, self._scan.candidates()))
        self._waiting = {c.entry: c for c in called_for if c.entry not in self._ahead}
        return self._in_turn([c for c in called_for if c.entry in self._ahead])

    def rivals(self) -> dict[CompiledEntry, Candidate]:
        return self._guesswork.guesses(but_for=self._waiting) | self._waiting

    def queue(
        self, called_for: list[Candidate], rivals: dict[CompiledEntry, Candidate]
    ) -> Iterator[Candidate]:
        for found in called_for:
            if found.entry in self._waiting:
                continue
            rival, found = rivals.get(found.entry), self._scored(found)
            is_recalled = rival and rival.reason is Reason.RECALLED
            if (
                rival
                and is_recalled
                and found.entry not in self._ahead
                and _score(rival) > _score(found)
            ):
                rival.triggers_others = True
            else:
                rivals[found.entry] = found
        return self._in_turn([c for c in rivals.values() if self._reaches_floor(c)])

    def _in_turn(self, candidates: list[Candidate]) -> Iterator[Candidate]:
        contest, ledger = self._scan.contest, self._scan.ledger
        hits = [candidate for candidate in candidates if candidate.reason is Reason.SIMILAR]
        others = contest.winners([c for c in candidates if c.reason is not Reason.SIMILAR])
        hits_left = self._settings.max_similar
        for candidate in sorted(others + hits, key=self._place):
            if candidate.reason is not Reason.SIMILAR:
                yield from contest.winners([candidate]) if candidate.entry.groups else [candidate]
            elif hits_left:
                yield from contest.winners([candidate])
                hits_left -= candidate.entry.id in ledger.admitted

    def _scored(self, found: Candidate) -> Candidate:
        entry, topic, passes = found.entry, self._topic, self._scan.passes
        if found.match is None:
            self._ahead.add(entry)
            self._mentions[entry.id] = found.score = 1.0
            return found
        match = found.match = self._guesswork.strongest(self._scan.text, entry) or found.match
        source = match[1]
        # A regex match that no single text holds has no source.
        if source.kind == "entry" if source else passes.current.recursion.is_under_way:
            hop = HOP * (self._mentions.get(str(source.place), 0) if source else 1)
            self._mentions[entry.id] = hop
            # After the first hop its wording has had its say, and must not lift it over guesses.
            found.score = hop if passes.so_far[2:] else topic.score(entry, hop=hop)
            return found
        self._mentions[entry.id] = topic.mention(match)
        found.score = self._guesswork.score(entry, match)
        is_asked_for = topic.is_asked_for(match) and topic.leads(entry)
        is_promised = is_asked_for or entry in self._scan.catalog.scripted
        if is_promised and passes.current.stage is not Stage.MIN_ACTIVATIONS:
            self._ahead.add(entry)
        return found

    def _reaches_floor(self, candidate: Candidate) -> bool:
        """Only a guess has a floor. Recursion reaches a scripted entry as it would by order."""
        entry, scan = candidate.entry, self._scan
        if _score(candidate) >= floor_of(entry, self._settings, is_named=bool(candidate.match)):
            return True
        is_asked_for = scan.passes.current.stage is Stage.MIN_ACTIVATIONS
        is_sure = entry in self._ahead or entry in self._waiting or entry in self._topic.hits
        if (
            is_sure
            or entry in scan.catalog.scripted
            or (is_asked_for and candidate.reason is Reason.KEY)
        ):
            return True
        is_final = not self._settings.min_activations
        scan.ledger.refuse(Refusal(Reason.BELOW_FLOOR, candidate), for_good=is_final)
        return False

    def _place(self, candidate: Candidate) -> tuple[float, ...]:
        entry = candidate.entry
        if entry not in self._ahead:
            return 2, -_score(candidate), entry.rank
        if candidate.match is None:
            return 0, not entry.fields.constant, entry.rank
        return 1, -(entry.fields.priority or 0), -_score(candidate), entry.rank


def _score(candidate: Candidate) -> float:
    return candidate.score or 0
