"""Candidates that no key within the scan depth calls for: older keys, wording and vector hits."""

from collections.abc import Callable, Iterable
from itertools import islice

from wi_core.index.compiled import CompiledEntry, by_rank
from wi_core.index.gates import NO_RECURSION
from wi_core.model.enums import Reason
from wi_core.model.message import Message
from wi_core.scan import scores
from wi_core.scan.outcome import Candidate
from wi_core.scan.scan import Scan
from wi_core.scan.search import Match, ScanText, Source


class Guesswork:
    def __init__(self, scan: Scan) -> None:
        self._scan, look_back = scan, scan.catalog.look_back
        self._text = text = scan.text.blank()
        self._named = self._recall(scan.moment.history.newest(look_back))
        text.add_scene(scan.scan_texts)
        text.show(look_back)
        self._topic = scores.Topic(scan.catalog, text.messages)
        self._hits = {e: scores.vector_hit(rank) for rank, e in enumerate(scan.given.similar)}

    def _recall(self, newest_first: Iterable[Message]) -> set[CompiledEntry]:
        """The entries that these messages name, until newer topics have displaced the older."""
        text, messages = self._text, iter(newest_first)
        text.add_messages(islice(messages, self._scan.catalog.settings.scan_depth), will_recur=True)
        enough = text.keys_seen + scores.TOPICS
        while text.keys_seen < enough and (message := next(messages, None)):
            text.add_messages([message], will_recur=True)
        named = text.take_sighted()
        text.add_messages(messages, will_recur=True)  # for secondary keys
        return named

    def score(self, entry: CompiledEntry, mention: float = 0) -> float:
        """A mention, with what its wording and the vector search add."""
        score = mention + self._topic.score(entry)
        hit = self._hits.get(entry)
        return score if hit is None else max(score, scores.LEAST_FOR_A_HIT) + hit

    def guesses(self) -> dict[CompiledEntry, Candidate]:
        """Those that are past their gates, each with its strongest cause."""
        scan, screening, guesses = self._scan, self._scan.screening, {}
        pointed_to = self._named.union(self._topic.nearest(), self._hits) - scan.ledger.settled
        for entry in sorted(pointed_to, key=by_rank):
            if screening.lets_in(entry, NO_RECURSION) and (
                guess := self._guess(entry, entry in self._named)
            ):
                # A vector hit stands in for a key that was just said, and has that key's window.
                text = scan.text if guess.reason is Reason.SIMILAR else self._text
                if screening.rest_agree(guess, text):
                    guesses[entry] = guess
        return guesses

    def _guess(self, entry: CompiledEntry, is_named: bool) -> Candidate | None:
        may_be_guessed = entry not in self._scan.catalog.scripted
        if may_be_guessed and is_named and (match := strongest(self._text, entry, self._weight)):
            score = self.score(entry, self._weight(match[1]))
            return Candidate(entry, Reason.RECALLED, match, score, entry in self._hits)
        if entry in self._hits:
            return Candidate(entry, Reason.SIMILAR, None, self.score(entry))
        if may_be_guessed and self._topic.is_related(entry):
            return Candidate(entry, Reason.RELATED, None, self.score(entry), False)
        return None

    def _weight(self, source: Source | None) -> float:
        """A regex match that spans messages counts as the oldest of them."""
        if source is None:
            return scores.mention(len(self._text.messages) - 1)
        return scores.mention(int(source.place)) if source.kind == "message" else 1


def strongest(
    text: ScanText, entry: CompiledEntry, weight: Callable[[Source | None], float]
) -> Match | None:
    matches = text.matches(entry)
    if len(matches) > 1:
        return max(matches, key=lambda match: weight(match[1]))
    return matches[0] if matches else None
