"""Why an entry fired, or what stopped it. Worked out on request, so a scan pays nothing for it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

from wi_core.errors import brief
from wi_core.index.compiled import CompiledEntry
from wi_core.index.gates import NO_RECURSION, Gate, Recursion, World, first_shut, quoted, until
from wi_core.model.enums import Reason
from wi_core.model.metadata import messages_in_words
from wi_core.scan.outcome import (
    Activation,
    Candidate,
    Defeat,
    Outcome,
    Refusal,
    Shortfall,
    ShutGate,
)
from wi_core.scan.search import Match
from wi_core.text.strings import counted
from wi_core.workbench.explain.hindsight import Hindsight
from wi_core.workbench.origins import origin_of

if TYPE_CHECKING:
    from wi_core.workbench.explain.guesses import GuessExplainer

_GIVEN = {
    Reason.CONSTANT: "it is constant",
    Reason.FORCED: "the caller forced it",
    Reason.DECORATOR: "it has @@activate",
}


@dataclass(frozen=True, slots=True)
class Explanation:
    """What became of one entry. `str()` gives it as a sentence, and `detail` is its second half.

    If one of its keys matched, `key` is that key, and either `message` is the number of the
    message that had it or `via` is the id of the entry whose content did. For an entry from a note
    or a document, `origin` is as in "refunds.md, passage 2 of 7".
    """

    id: str
    title: str
    activated: bool
    reason: Reason
    detail: str
    key: str | None = None
    message: int | None = None
    via: str | None = None
    origin: str = ""

    def __str__(self) -> str:
        outcome = "fired" if self.activated else "did not fire"
        return f"{self.title or self.id} {outcome}: {self.detail}."


def is_chosen_by_wording(candidate: Candidate) -> bool:
    """Whether it is a passage whose note the chat named, under selection by relevance."""
    source = candidate.match and candidate.match[1]
    is_named = source is not None and source.kind != "entry"
    return is_named and candidate.score is not None and bool(candidate.entry.passages)


class Explainer:
    def __init__(self, outcome: Outcome, lingering: Sequence[Activation] = ()) -> None:
        self.lingering = {admitted._compiled: admitted.tokens for admitted in lingering}
        self.active = outcome.admitted
        if outcome.facts:  # They had a scan of their own, which has an explainer of its own.
            entries = {name: each for name, each in self.active.items() if not each._compiled.fact}
            outcome = outcome._replace(admitted=entries)
        self.outcome, self.hindsight = outcome, Hindsight(outcome)
        self._settings = outcome.catalog.settings
        self._told: dict[CompiledEntry, Explanation] = {}

    def explain(self, entry: CompiledEntry) -> Explanation:
        if entry not in self._told:
            self._told[entry] = self._explanation(entry)
        return self._told[entry]

    @cached_property
    def of_facts(self) -> "Explainer":
        return Explainer(self.outcome.facts) if self.outcome.facts else self

    def _explanation(self, entry: CompiledEntry) -> Explanation:
        if entry.fact and self.of_facts is not self:
            told, origin = self.of_facts.explain(entry), messages_in_words(entry.fact["messages"])
            detail = f"{told.detail}; it is a fact of the journal, from {origin}"
            return replace(told, detail=detail)
        if admitted := self.outcome.admitted.get(entry.id):
            candidate = admitted._cause
            reason, match, detail = candidate.reason, candidate.match, self._cause(candidate)
        elif refusal := self.outcome.refusals.get(entry.id):
            reason, match = refusal.reason, refusal.candidate.match
            detail = f"{self._cause(refusal.candidate)}, but {self._obstacle(refusal, entry)}"
        else:
            match = self.hindsight.match(entry)
            reason, detail = self._never_a_candidate(entry, match)
        if entry in self.lingering:
            reason, detail = (
                Reason.LINGERING,
                f"it is still in the prompt from an earlier turn; on this one, {detail}",
            )
        key, source = match or (None, None)
        passages = entry.passages or [entry]
        return Explanation(
            id=entry.id,
            title=entry.fields.comment,
            activated=admitted is not None,
            reason=reason,
            detail=detail,
            key=key.text if key else None,
            message=self.hindsight.number(source) if source and source.kind == "message" else None,
            via=str(source.place) if source and source.kind == "entry" else None,
            origin=origin_of(entry.written, passages.index(entry) + 1, len(passages)),
        )

    @cached_property
    def guesses(self) -> "GuessExplainer":
        from wi_core.workbench.explain.guesses import GuessExplainer

        return GuessExplainer(self.outcome, self.hindsight)

    def _cause(self, candidate: Candidate) -> str:
        outcome, entry_id = self.outcome, candidate.entry.id
        entry = outcome.catalog[entry_id]  # A result that was pickled has a catalog built anew.
        if candidate.reason is Reason.RELATED:
            return self.guesses.related(entry)
        if match := candidate.match:
            is_recalled = candidate.reason is Reason.RECALLED
            cause = self.guesses.recalled(match) if is_recalled else self._sighting(match)
            is_chosen = is_chosen_by_wording(candidate)
            return cause + self.guesses.put_first(entry) if is_chosen else cause
        if entry.fact and candidate.reason is Reason.AMENDS:
            return f"it amends {brief(entry.fact['amends'])}, which is active"
        if candidate.reason is Reason.STICKY:
            return f"it is sticky {until(outcome.sticky[entry_id], outcome.situation.n)}"
        if candidate.reason is Reason.SIMILAR:
            return self._ranked(entry_id)
        return _GIVEN[candidate.reason]

    def _ranked(self, entry_id: str) -> str:
        return f"the vector search ranked it number {self.outcome.similar.index(entry_id) + 1}"

    def _sighting(self, match: Match) -> str:
        key, source = match
        return f"key {brief(key.text)} matched in {self.hindsight.place(source)}"

    def _obstacle(self, refusal: Refusal, entry: CompiledEntry) -> str:
        catalog, budget = self.outcome.catalog, self.outcome.budget
        match refusal.evidence:
            case ShutGate(gate, found) as shut:
                return gate.why(found) + self._unseen_key(shut, entry)
            case World() as world if entry.when:
                return entry.when.why(world)
            case Defeat(group, winner, how):
                return f"in group {group!r}, {winner.label!r} {how}"
            case Shortfall(needed, left, True):
                return (
                    f"it needs {counted(needed, 'token')}, and the model's context had room for "
                    f"only {left:,} more"
                )
            case Shortfall(needed, left):
                return f"it needs {counted(needed, 'token')}, with {left:,} of {budget:,} left"
            case str(problem):
                return problem
        if refusal.reason is Reason.BELOW_FLOOR:
            guess = refusal.candidate
            return self.guesses.under_floor(entry, guess.score or 0, is_named=bool(guess.match))
        if refusal.reason is Reason.PROBABILITY:
            return f"it failed its {entry.probability:g}% roll"
        cost = catalog.cost(entry.as_sent(entry.preview(self.outcome.situation.scene).text))
        return (
            f"it needs {counted(cost, 'token')} and an earlier entry had overflowed the budget "
            f"of {budget:,}"
        )

    def _unseen_key(self, shut: ShutGate, entry: CompiledEntry) -> str:
        """An author who sees the missing key in the prompt needs to know why it did not count."""
        if not shut.gate.is_shut(dict.fromkeys(shut.found, False)):
            return ""
        missing = tuple(key for key, is_found in shut.found.items() if not is_found)
        if not (match := next(self.hindsight.matches(entry, missing), None)):
            return ""
        key, source = match
        return f"; {brief(key.text)} is in {self.hindsight.place(source)}, which it was not shown"

    def _never_a_candidate(self, entry: CompiledEntry, match: Match | None) -> tuple[Reason, str]:
        outcome = self.outcome
        if gate := first_shut(entry.gates, outcome.situation):
            return gate.reason, gate.why(outcome.situation)
        world = World(outcome.situation.variables, {})
        if entry.when and not entry.when.said and entry.when.is_shut(world):
            return entry.when.reason, entry.when.why(world)
        if held := self._held_back(entry, match):
            seen = match and held.reason is Reason.EXCLUDED_FROM_RECURSION
            cause = f"{self._sighting(match)}, but " if match and seen else ""
            return held.reason, cause + held.why(NO_RECURSION)
        # A vector hit needs no recursion, so it came nearer than a key that no pass reached.
        if entry.id in outcome.similar and not first_shut(entry.recursion_gates, NO_RECURSION):
            return self._unreached(self._ranked(entry.id), by_similarity=True)
        if match:
            return self._unreached(self._sighting(match))
        is_guessing = self.outcome.catalog.by_relevance
        guessed = self.guesses.not_guessed(entry) if is_guessing else None
        reason, detail = guessed or (Reason.NO_MATCH, self._miss(entry))
        if entry.fields.exact and not guessed:
            return reason, f"{detail}; it is exact, so only a key can bring it"
        if is_guessing and not guessed and entry not in outcome.catalog.scripted:
            detail += "; none of the chat's words counts for it"
        verdict = outcome.verdict(entry) if outcome.verdict else ""
        return reason, f"{detail}; {verdict}" if verdict else detail

    def _held_back(self, entry: CompiledEntry, match: Match | None) -> Gate[Recursion] | None:
        """The gate that is shut in the kind of pass that could have brought it in."""
        if not entry.recursion_gates:
            return None
        if not match and entry.id in self.outcome.similar:
            return first_shut(entry.recursion_gates, NO_RECURSION)
        is_fed = match is not None and (match[1] is None or match[1].kind == "entry")
        if not (is_fed or first_shut(entry.recursion_gates, NO_RECURSION)):
            return None
        level = max(played.recursion.level for played in self.outcome.passes)
        return first_shut(entry.recursion_gates, Recursion(True, level))

    def _unreached(self, cause: str, *, by_similarity: bool = False) -> tuple[Reason, str]:
        if self.outcome.ended_by_budget and (
            self._settings.recursive is not False or by_similarity
        ):
            return Reason.BUDGET, f"{cause}, but the budget had overflowed, which ends the scan"
        if by_similarity:
            why = f"better hits filled max_similar={self._settings.max_similar}"
        elif self._settings.recursive is False:
            why = "recursion is off"
        else:
            why = f"the scan ended after {counted(len(self.outcome.passes), 'pass', 'passes')}"
        return Reason.NO_MATCH, f"{cause}, but {why}"

    def _miss(self, entry: CompiledEntry) -> str:
        if not entry.keys:
            return "it has no keys"
        hindsight = self.hindsight
        if untried := hindsight.untried(entry):
            return f"none of its keys ({quoted(entry.keys)}) matched; {untried}"
        depth = min(hindsight.text.depth_for(entry), len(hindsight.text.messages))
        window = "message" if depth == 1 else f"{depth:,} messages"
        miss = f"none of its keys ({quoted(entry.keys)}) is in the last {window}"
        hint = hindsight.near_miss(entry) or hindsight.withheld(entry)
        return f"{miss}; {hint}" if hint else f"{miss} or in the other scanned text"
