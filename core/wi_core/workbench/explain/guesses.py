"""The words for a guess: why it came, or why it did not."""

from collections.abc import Collection
from functools import cached_property

from wi_core.errors import brief
from wi_core.index.compiled import CompiledEntry
from wi_core.model.enums import Reason
from wi_core.scan.guesses import floor_of, rounded
from wi_core.scan.outcome import Outcome
from wi_core.scan.scores import WORDING_MESSAGES, Topic, age_of_question
from wi_core.scan.search import Match, ScanText
from wi_core.text.strings import counted
from wi_core.text.words import Term
from wi_core.workbench.explain.hindsight import Hindsight

MOST_WORDS = 4  # that one reason names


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
        return f"it shares {self._quoted(self.shared(entry))} with the chat"

    def put_first(self, entry: CompiledEntry) -> str:
        """All the passages of a note have its keys, so wording chooses among them."""
        if not (terms := self.deciding(entry)):
            return ""
        return f", and {self._quoted(terms)} put{'s' * (len(terms) == 1)} this passage first"

    def shared(self, entry: CompiledEntry) -> list[Term]:
        return self._topic.shared(entry)[:MOST_WORDS]

    def deciding(self, entry: CompiledEntry) -> list[Term]:
        """The words that make it the best passage of its note, if it is."""
        passages, topic = entry.passages or [], self._topic
        if not (passages[1:] and topic.leads(entry) and topic.wording(entry)):
            return []
        shared = in_all = topic.shared(entry)
        for passage in passages:
            in_all = in_all and self._catalog.wording.shared(passage, dict.fromkeys(in_all, 1))
        return ([term for term in shared if term not in in_all] or shared)[:MOST_WORDS]

    def as_typed(self, terms: Collection[Term], age: int) -> list[str]:
        """Those of the words that one message has."""
        spellings = self._spellings[age] if age < len(self._spellings) else {}
        return [typed for term, typed in spellings.items() if term in terms]

    def wording(self, entry: CompiledEntry) -> float:
        return self._topic.wording(entry)

    def under_floor(self, entry: CompiledEntry, score: float, *, is_named: bool) -> str:
        settings = self._catalog.settings
        floor = floor_of(entry, settings, is_named=is_named)
        whence = "score_floor"
        if floor > settings.score_floor:
            whence = "twice score_floor, as none of its keys was said"
        return f"its score of {rounded(score, floor)} is under the floor of {floor:g} ({whence})"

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
        why = "it was not tried, as better entries came to about twice the budget"
        return Reason.BUDGET, f"{self.related(entry)}, but {why}"

    def _quoted(self, terms: list[Term]) -> str:
        newest = (next(filter(None, (s.get(term) for s in self._spellings)), "…") for term in terms)
        return f"the word{'s' * (len(terms) > 1)} {', '.join(map(brief, newest))}"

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
    def _spellings(self) -> list[dict[Term, str]]:
        """For each message whose words count, newest first."""
        return list(map(self._catalog.wording.spellings, self._topic.texts[:WORDING_MESSAGES]))
