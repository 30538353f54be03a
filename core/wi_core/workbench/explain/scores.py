"""Under selection by relevance: each entry's score, what it had to reach, and its words."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from wi_core.index.compiled import CompiledEntry
from wi_core.model.enums import Reason
from wi_core.scan.guesses import floor_of, rounded
from wi_core.scan.outcome import Candidate
from wi_core.workbench.explain.explanation import Explainer, is_chosen_by_wording

if TYPE_CHECKING:  # It loads the regex engine.
    from wi_core.text.words import Term

_GUESSES = (Reason.RECALLED, Reason.RELATED)


class Score(NamedTuple):
    value: float
    floor: float = 0  # what it had to reach, if anything

    @property
    def reach(self) -> float:
        """The share of its floor that it got to."""
        return min(1, self.value / self.floor) if self.floor else 1

    def __str__(self) -> str:
        floor = f", floor {self.floor:g}" if self.floor else ""
        return f"score {rounded(self.value, self.floor)}{floor}"


def score_of(explainer: Explainer, entry: CompiledEntry) -> Score | None:
    """None for an entry that did not compete by score, such as a constant."""
    outcome = explainer.outcome
    if not outcome.catalog.by_relevance:
        return None
    candidate, reason = _candidate(explainer, entry), explainer.explain(entry).reason
    is_named = bool(candidate and candidate.match)
    floor = floor_of(entry, outcome.catalog.settings, is_named=is_named)
    if candidate is None:  # The scan does not look at those whose wording is too weak to get in.
        is_weak = reason in (Reason.BELOW_FLOOR, Reason.BUDGET)
        return Score(explainer.guesses.wording(entry), floor) if is_weak else None
    if candidate.score is None or not (is_named or candidate.reason in (*_GUESSES, Reason.SIMILAR)):
        return None
    is_guess = candidate.reason in _GUESSES and entry.id not in outcome.similar
    return Score(candidate.score, floor if is_guess or reason is Reason.BELOW_FLOOR else 0)


def words_of(explainer: Explainer, entry: CompiledEntry) -> "list[Term]":
    """The chat's words that the reason for an entry with a score names."""
    candidate = _candidate(explainer, entry)
    if candidate is None or candidate.reason is Reason.RELATED:
        return explainer.guesses.shared(entry)
    return explainer.guesses.deciding(entry) if is_chosen_by_wording(candidate) else []


def nearest(explainer: Explainer, passages: Iterable[CompiledEntry]) -> CompiledEntry:
    """Of some that did not fire, the one that came nearest. If they are alike, the first."""
    outcome = explainer.outcome

    def nearness(entry: CompiledEntry) -> tuple[float, ...]:
        score = score_of(explainer, entry)
        was_called_for = entry.id in outcome.refusals or entry.id in outcome.similar
        wording = explainer.guesses.wording(entry) if outcome.catalog.by_relevance else 0
        return (score.reach, score.value) if score else (was_called_for, 0, wording)

    return max(passages, key=nearness)


def _candidate(explainer: Explainer, entry: CompiledEntry) -> Candidate | None:
    admitted = explainer.outcome.admitted.get(entry.id)
    refusal = explainer.outcome.refusals.get(entry.id)
    return admitted._cause if admitted else refusal.candidate if refusal else None
