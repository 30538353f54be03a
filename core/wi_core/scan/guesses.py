"""Candidates that no key within the scan depth calls for: older keys, wording and vector hits."""

from collections.abc import Iterable

from wi_core.index.compiled import CompiledEntry, by_rank
from wi_core.index.gates import NO_RECURSION
from wi_core.model.enums import Reason
from wi_core.scan.outcome import Candidate
from wi_core.scan.scan import Scan
from wi_core.scan.scores import KEY_FADES, Topic, age_of_question, relies_on_keys
from wi_core.scan.search import Match, ScanText
from wi_core.settings import Settings

TOPICS = 10  # keys past the scan depth, after which no older message is recalled from
UNNAMED = 2  # An entry that has keys, none of which was said, needs so many times the floor.


class Guesswork:
    def __init__(self, scan: Scan) -> None:
        self._scan, self._settings, look_back = scan, scan.catalog.settings, scan.catalog.look_back
        messages = list(scan.moment.history.newest(look_back))
        self._text = text = scan.text.blank()
        sightings = []
        for message in messages:
            seen = text.keys_seen
            text.add_messages([message], will_recur=True)
            sightings.append((text.keys_seen - seen, text.take_sighted()))
        text.add_scene(scan.scan_texts)
        text.show(look_back)
        self.topic = Topic(
            scan.catalog,
            [source.text() for source in text.messages],
            question=age_of_question(messages),
            hits=scan.hits,
        )
        self._named = self._not_displaced(sightings)

    def _not_displaced(self, sightings: list[tuple[int, set[CompiledEntry]]]) -> set[CompiledEntry]:
        """The entries that the chat names, until newer topics have displaced the older."""
        named: set[CompiledEntry] = set()
        topics = 0.0
        for age, (keys, entries) in enumerate(sightings):
            if topics >= TOPICS:
                break
            named |= entries
            if keys and age >= self._settings.scan_depth:
                topics += keys * self.topic.brevity(age)
        return named

    def score(self, entry: CompiledEntry, match: Match) -> float:
        """A key in a long reply may have been said before, where it counts for more."""
        if self.topic.is_asked_for(match) or not (older := self.strongest(self._text, entry)):
            return self.topic.score(entry, match)
        return max(self.topic.score(entry, match), self.topic.score(entry, older))

    def strongest(self, text: ScanText, entry: CompiledEntry) -> Match | None:
        def weight(match: Match) -> tuple[bool, float]:
            is_fed = match[1] is not None and match[1].kind == "entry"
            return self.topic.is_asked_for(match), 0 if is_fed else self.topic.mention(match)

        matches = text.matches(entry)
        return max(matches, key=weight) if matches[1:] else next(iter(matches), None)

    def guesses(self, but_for: Iterable[CompiledEntry]) -> dict[CompiledEntry, Candidate]:
        """Those that are past their gates, each with its strongest cause."""
        pointed_to = sorted(self._named.union(self.topic.hits).difference(but_for), key=by_rank)
        guesses = {entry: guess for entry in pointed_to if (guess := self._screened(entry))}
        # A telling word stands for about two tokens, so this is enough to fill the budget twice.
        room = self._scan.budget
        floor = self._settings.score_floor
        catalog = self._scan.catalog
        for entry in self.topic.nearest(floor, UNNAMED * floor):
            if guess := guesses.get(entry) or self._screened(entry):
                guesses[entry] = guess
                # One that is too large for the whole budget must not take another's place.
                if catalog.cost(entry.as_sent(entry.content)) <= self._scan.budget:
                    room -= catalog.wording.length_of(entry)
            if room < 0:
                break
        return guesses

    def _screened(self, entry: CompiledEntry) -> Candidate | None:
        scan = self._scan
        if entry in scan.ledger.settled or not scan.screening.lets_in(entry, NO_RECURSION):
            return None
        if not (guess := self._guess(entry)):
            return None
        # A vector hit stands in for a key that was just said, and has that key's window.
        text = scan.text if guess.reason is Reason.SIMILAR else self._text
        return guess if scan.screening.rest_agree(guess, text) else None

    def _guess(self, entry: CompiledEntry) -> Candidate | None:
        catalog, topic, is_hit = self._scan.catalog, self.topic, entry in self.topic.hits
        may_be_guessed = entry not in catalog.scripted
        if may_be_guessed and entry in self._named and (match := self.strongest(self._text, entry)):
            if match[1] is None:  # A regex that spans messages counts as the oldest of them.
                score = topic.score(entry, hop=KEY_FADES ** (len(topic.texts) - 1))
            else:
                score = topic.score(entry, match)
            return Candidate(entry, Reason.RECALLED, match, score, is_hit)
        is_related = may_be_guessed and entry not in catalog.passwords and topic.wording(entry)
        # A hit that comes too late for `max_similar` must not lose what its wording would bring.
        is_early = is_hit and entry in self._scan.hits[: self._settings.max_similar]
        floor = floor_of(entry, self._settings, is_named=False)
        if is_early or (is_hit and not (is_related and topic.wording(entry) >= floor)):
            return Candidate(entry, Reason.SIMILAR, None, topic.score(entry))
        return (
            Candidate(entry, Reason.RELATED, None, topic.score(entry), False)
            if is_related
            else None
        )


def rounded(score: float, floor: float) -> str:
    """With as many digits as it takes to stay on its own side of the floor."""
    digits = next((n for n in range(2, 9) if (round(score, n) < floor) == (score < floor)), 9)
    return f"{score:.{digits}f}"


def floor_of(entry: CompiledEntry, settings: Settings, *, is_named: bool) -> float:
    return settings.score_floor * (UNNAMED if relies_on_keys(entry) and not is_named else 1)
