"""Selection by what the conversation is about."""

from collections.abc import Iterable, Iterator

from wi_core.index.compiled import CompiledEntry
from wi_core.model.enums import Reason
from wi_core.scan import scores
from wi_core.scan.guesses import Guesswork, strongest
from wi_core.scan.outcome import Candidate, Refusal
from wi_core.scan.passes import Stage
from wi_core.scan.scan import Scan
from wi_core.scan.search import Source


class ByRelevance:
    """What needs no key, then matches, then guesses. An entry that does not fit is skipped."""

    stops_at_overflow = False

    def queues(self, scan: Scan) -> Iterator[Iterable[Candidate]]:
        ranking = _Ranking(scan)
        yield ranking.queue(scan.candidates(), {})
        guesses = ranking.guesswork.guesses()
        # Guesses compete with the first hop of recursion, or else have a pass of their own.
        if scan.next_pass():
            yield ranking.queue(scan.candidates(), guesses)
        elif guesses:
            scan.extra_pass(Stage.GUESSES)
            yield ranking.queue([], guesses)
        else:
            return
        while scan.next_pass():
            yield ranking.queue(scan.candidates(), {})


class _Ranking:
    def __init__(self, scan: Scan) -> None:
        self._scan, self._settings = scan, scan.catalog.settings
        self.guesswork = Guesswork(scan)
        self._mentions: dict[str, float] = {}  # by id, how strongly each candidate was called for
        self._guessed: set[CompiledEntry] = set()

    def queue(
        self, called_for: list[Candidate], guesses: dict[CompiledEntry, Candidate]
    ) -> Iterator[Candidate]:
        scored = [self._scored(found, guesses.pop(found.entry, None)) for found in called_for]
        for entry, guess in guesses.items():
            self._mentions[entry.id] = 0
            self._guessed.add(entry)
            scored.append(guess)
        contest, ledger = self._scan.contest, self._scan.ledger
        kept = [candidate for candidate in scored if self._reaches_floor(candidate)]
        hits = [candidate for candidate in kept if candidate.reason is Reason.SIMILAR]
        others = contest.winners([c for c in kept if c.reason is not Reason.SIMILAR])
        hits_left = self._settings.max_similar
        for candidate in sorted(others + hits, key=self._place):
            if candidate.reason is not Reason.SIMILAR:
                yield from contest.winners([candidate]) if candidate.entry.groups else [candidate]
            elif hits_left:
                self._mentions[candidate.entry.id] = scores.LEAST_FOR_A_HIT
                yield from contest.winners([candidate])
                hits_left -= candidate.entry.id in ledger.admitted

    def _scored(self, found: Candidate, guess: Candidate | None) -> Candidate:
        entry = found.entry
        if found.match is None:
            self._mentions[entry.id] = found.score = 1.0
            return found
        if entry.keys[1:]:
            found.match = strongest(self._scan.text, entry, self._weight) or found.match
        source = found.match[1]
        self._mentions[entry.id] = mention = self._weight(source)
        if self._is_guess(source):
            self._guessed.add(entry)
        is_late = entry in self._guessed and len(self._scan.passes.so_far) > 2
        # By then its wording has had its say, and must not lift it over earlier guesses.
        found.score = mention if is_late else self.guesswork.score(entry, mention)
        if entry not in self._guessed and found.match[0] is entry.keys[0]:
            found.score += scores.FIRST_KEY
        if guess and guess.reason is Reason.RECALLED and entry in self._guessed:
            guess.triggers_others = True
            return max(found, guess, key=_score)
        return found

    def _weight(self, source: Source | None) -> float:
        if source is None:  # A regex match that no single text holds.
            return scores.HOP if self._scan.passes.current.recursion.is_under_way else 1
        if source.kind == "entry":
            return scores.HOP * self._mentions[str(source.place)]
        return scores.mention(int(source.place)) if source.kind == "message" else 1

    def _is_guess(self, source: Source | None) -> bool:
        if source is None:
            return self._scan.passes.current.recursion.is_under_way
        is_deepened = self._scan.passes.current.stage is Stage.MIN_ACTIVATIONS
        return source.kind == "entry" or is_deepened

    def _reaches_floor(self, candidate: Candidate) -> bool:
        """Recursion and vector hits reach a scripted entry as they would by order."""
        entry, scan = candidate.entry, self._scan
        if _score(candidate) >= self._settings.score_floor or entry not in self._guessed:
            return True
        is_asked_for = scan.passes.current.stage is Stage.MIN_ACTIVATIONS
        if entry in scan.catalog.scripted or (is_asked_for and candidate.reason is Reason.KEY):
            return True
        is_final = not self._settings.min_activations
        scan.ledger.refuse(Refusal(Reason.BELOW_FLOOR, candidate), for_good=is_final)
        return False

    def _place(self, candidate: Candidate) -> tuple[float, ...]:
        entry = candidate.entry
        if entry in self._guessed:
            return 2, -_score(candidate), entry.rank
        if candidate.match is None:
            return 0, not entry.fields.constant, entry.rank
        return 1, -(entry.fields.priority or 0), -_score(candidate), entry.rank


def _score(candidate: Candidate) -> float:
    return candidate.score or 0
