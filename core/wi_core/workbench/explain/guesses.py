"""The words for a guess: why it came, or why it did not."""

from functools import cached_property

from wi_core.errors import brief
from wi_core.index.compiled import CompiledEntry
from wi_core.model.enums import Reason
from wi_core.scan.guesses import floor_of
from wi_core.scan.outcome import Outcome
from wi_core.scan.scores import Topic, age_of_question
from wi_core.scan.search import Match, ScanText
from wi_core.text.strings import counted
from wi_core.text.words import Term
from wi_core.workbench.explain.hindsight import Hindsight


class GuessExplainer:
    def __init__(self, outcome: Outcome, hindsight: Hindsight) -> None:
        self._catalog, self._hindsight = outcome.catalog, hindsight
        self._messages = outcome.shown.messages

    def recalled(self, match: Match) -> str:
        key, source = match
        if source is None or source.kind != "message":
            return f"key {brief(key.text)} matched in {self._hindsight.place(source)}"
        return f"key {brief(key.text)} was named {counted(int(source.place), 'message')} ago"

    def related(self, entry: CompiledEntry) -> str:
        shared = self._topic.shared(entry)
        words = [brief(self._as_typed.get(term, "…")) for term in shared[:4]]
        return f"it shares the word{'s' * (len(words) > 1)} {', '.join(words)} with the chat"

    def under_floor(self, entry: CompiledEntry, score: float, *, is_named: bool) -> str:
        floor = floor_of(entry, self._catalog.settings, is_named=is_named)
        digits = next((n for n in range(2, 9) if round(score, n) < floor), 9)
        return f"{score:.{digits}f} is under the floor of {floor:g}"

    def not_guessed(self, entry: CompiledEntry) -> tuple[Reason, str] | None:
        """For an entry that never was a candidate, if anything pointed to it."""
        script = self._catalog.scripted.get(entry)
        is_related = self._topic.wording(entry) > 0
        if script and (
            cause := self._hindsight.near_miss(entry) or (is_related and self.related(entry))
        ):
            return Reason.NO_MATCH, f"{cause}, but an entry with {script} is never guessed"
        if not script and (match := self._recallable.first_match(entry)):
            return Reason.NO_MATCH, f"{self.recalled(match)}, but newer topics have displaced it"
        if script or not is_related:
            return None
        if entry in self._catalog.passwords:
            why = "its keys are in neither its title nor its text, so they have to be said"
            return Reason.NO_MATCH, f"{self.related(entry)}, but {why}"
        score = self._topic.score(entry)
        if score < floor_of(entry, self._catalog.settings, is_named=False):
            why = self.under_floor(entry, score, is_named=False)
            return Reason.BELOW_FLOOR, f"{self.related(entry)}, but {why}"
        return Reason.NO_MATCH, f"{self.related(entry)}, but better entries fill the budget"

    @cached_property
    def _recallable(self) -> ScanText:
        text, look_back = self._hindsight.text.blank(), self._catalog.look_back
        text.add_messages(self._messages[:look_back])
        text.show(look_back)
        return text

    @cached_property
    def _topic(self) -> Topic:
        texts = [source.text() for source in self._recallable.messages]
        return Topic(self._catalog, texts, question=age_of_question(self._messages))

    @cached_property
    def _as_typed(self) -> dict[Term, str]:
        said = "\n".join(reversed(self._topic.texts))
        return self._catalog.wording.spellings(said)
