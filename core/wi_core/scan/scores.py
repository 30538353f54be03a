"""How much a conversation is about an entry: the one ranking of scans, searches and retrievers.

docs/reference/scoring.md gives the formula, and docs/measurements.md how its constants were chosen.
"""

import math
from collections.abc import Callable, Iterable, Sequence

from wi_core.index.catalog import Catalog
from wi_core.index.compiled import CompiledEntry, by_rank
from wi_core.model.message import Message
from wi_core.scan.search import Match
from wi_core.text.keys import LiteralKey
from wi_core.text.words import Term

ASKED_FOR = 3  # for a key in the user's newest message. It is more than a guess can reach.
KEY_FADES = 0.9  # with each message
FIRST_KEY = 1.25  # It is the entry's name, while its other keys are often mere associations.
HOP = 0.25
OTHER_PASSAGES = 0.1  # what a note's key is worth to all its passages but the best
REPEATED = 0.4  # what a text's wording is worth in all but the best of the places that have it
WORDING = 1.5
WORDING_FADES = 0.6
WORDING_MESSAGES = 6  # after which little is left of it
# In telling words. A longer message, such as a model's reply, names many things in passing, so each
# counts far less. A line of dialogue is seldom as long.
BRIEF = 18
PADDING = 3  # words added to a message's length, so that a short one does not count for too much
HALF = 0.3  # the raw score at which the best entry gets half of WORDING
# The raw score at which the newest message half stands on its own: a question soon does, while a
# remark, as in role-play, mostly carries on from the lines before it.
QUESTION, REMARK = 0.15, 0.4
# What older wording and older keys lose when it does stand on its own.
OLDER_WORDING, OLDER_KEYS = 0.7, 0.35
OFF_TOPIC = 4  # how steeply wording loses its worth when the book lacks the chat's words
UNDERSTOOD = 0.6  # what it keeps all the same, if the book has every word of the newest question
VECTOR_HIT = 0.35
EFFORT = 1200  # occurrences of the newest message's words that are counted, the rarest first
_LONGEST_NAME, _MOST_NAMES = 60, 3  # characters and words, of a speaker


def age_of_question(newest_first: Sequence[Message]) -> int:
    """The place of the user's newest message. In a chat that has none, the newest stands in."""
    return next((age for age, said in enumerate(newest_first) if said.role == "user"), 0)


def relies_on_keys(entry: CompiledEntry) -> bool:
    """Its author said when it is wanted, so wording alone has to make a stronger case for it."""
    return bool(entry.keys) and not entry.is_plain_text


class Topic:
    """What a chat is about. `texts` are its messages, newest first, and `hits` are best first."""

    def __init__(
        self,
        catalog: Catalog,
        texts: Sequence[str],
        *,
        question: int = 0,
        hits: Iterable[CompiledEntry] = (),
        effort: float = EFFORT,
    ) -> None:
        self.texts, self._question, self._wording = texts, question, catalog.wording
        # Stores score on scales of their own, so only a hit's rank is used.
        self.hits = {entry: VECTOR_HIT / rank for rank, entry in enumerate(hits, 1)}
        self._best: dict[int, CompiledEntry] = {}  # by the identity of a list that entries share
        self._brevity: dict[int, float] = {0: 1}
        self._answers = self._wording.scores(self._weights(0, 1) if texts else {}, effort)
        best = max(self._answers.values(), default=0)
        is_question = bool(texts) and ("?" in texts[0] or "？" in texts[0])
        self._focus = best**2 / (best**2 + (QUESTION if is_question else REMARK) ** 2)
        self._shares = self._wording.scores(self._older_words(), effort / 2, self._answers)
        self._scale = WORDING / (HALF + max(self._shares.values(), default=0))
        is_in_role = any(_speaker_has_an_entry(text, catalog) for text in texts[:WORDING_MESSAGES])
        self._fit = 1 if is_in_role else self._how_on_topic(is_question=is_question)

    def score(self, entry: CompiledEntry, match: Match | None = None, hop: float = 0) -> float:
        """What its key, its wording and the vector search add up to."""
        key, hit = hop, self.hits.get(entry, 0)
        if match:
            key = self.mention(match) * (FIRST_KEY if match[0] is entry.keys[0] else 1)
            if self.is_asked_for(match):
                key += ASKED_FOR * self.leads(entry)
                # Entries of one name are all about as close to it, so their ranks are mere chance.
                hit *= bool(entry.passages)
            elif entry not in self._answers:
                key *= 1 - OLDER_KEYS * self._focus
        if not self.leads(entry):
            key *= OTHER_PASSAGES
        return key + self.wording(entry) + hit

    def leads(self, entry: CompiledEntry) -> bool:
        """Whether it stands for its note, as the passage that suits the chat best does."""
        return not entry.passages or self._best_of(entry.passages, self.wording) is entry

    def is_asked_for(self, match: Match) -> bool:
        """Whether the user's newest message has the key, as a regex that spans messages may."""
        source = match[1]
        return source is None or (source.kind, source.place) == ("message", self._question)

    def mention(self, match: Match) -> float:
        key, source = match
        if source is None or source.kind != "message":
            return 1
        age = int(source.place)
        brevity = self.brevity(age)
        if brevity < 1:  # Who speaks matters, however much they say.
            speaker, colon, _ = source.text()[:_LONGEST_NAME].partition(": ")
            brevity = 1 if colon and key.text.casefold() in speaker.casefold() else brevity
        return KEY_FADES**age * brevity

    def brevity(self, age: int) -> float:
        if age not in self._brevity:
            length = self._wording.words(self.texts[age]).distinct if age < len(self.texts) else 0
            self._brevity[age] = (BRIEF / max(BRIEF, length)) ** 2
        return self._brevity[age]

    def wording(self, entry: CompiledEntry) -> float:
        worth = self._shares.get(entry, 0) * self._scale
        # A manual often has one section on many pages, whose copies would fill the budget.
        repeats = entry.repeats
        if worth and repeats and repeats[1:] and self._best_of(repeats, self._share) is not entry:
            return worth * REPEATED
        return worth * self._fit if relies_on_keys(entry) else worth

    def nearest(self, least: float = 0, least_with_keys: float = 0) -> list[CompiledEntry]:
        """The entries whose wording is worth at least this much, best first."""
        raw, raw_with_keys = (
            least / self._scale,
            least_with_keys / self._scale / (self._fit or 1e-9),
        )
        near = [
            entry
            for entry, share in self._shares.items()
            if share >= raw and (share >= raw_with_keys or not relies_on_keys(entry))
        ]
        return sorted(sorted(near, key=by_rank), key=self.wording, reverse=True)

    def shared(self, entry: CompiledEntry) -> list[Term]:
        """The words that the entry shares with the chat, the most telling first."""
        query = _add(self._older_words(), self._weights(0, 1))
        return self._wording.shared(entry, query)

    def _best_of(
        self, kin: list[CompiledEntry], worth: Callable[[CompiledEntry], float]
    ) -> CompiledEntry:
        if id(kin) not in self._best:
            self._best[id(kin)] = max(kin, key=worth)
        return self._best[id(kin)]

    def _share(self, entry: CompiledEntry) -> float:
        return self._shares.get(entry, 0)

    def _weights(self, age: int, weight: float) -> dict[Term, float]:
        length, rarities = self._wording.words(self.texts[age])
        weight /= math.sqrt(PADDING + length)
        return {term: weight * rarity for term, rarity in rarities.items()}

    def _weight_of(self, age: int) -> float:
        return WORDING_FADES**age * self.brevity(age)

    def _older_words(self) -> dict[Term, float]:
        older: dict[Term, float] = {}
        for age in range(1, min(WORDING_MESSAGES, len(self.texts))):
            _add(
                older, self._weights(age, self._weight_of(age) * (1 - OLDER_WORDING * self._focus))
            )
        return older

    def _how_on_topic(self, *, is_question: bool) -> float:
        """1 if the book has as many of the chat's words as it would of a chat on its subject.

        A model's long reply has words of its own on any subject, so it says little of that.
        """
        known = said = 0.0
        for age, text in enumerate(self.texts[:WORDING_MESSAGES]):
            length, rarities = self._wording.words(text)
            weight = self._weight_of(age) * self.brevity(age)
            known, said = known + weight * len(rarities), said + weight * length
        share = min(1, known / (said * self._wording.coverage)) if said else 1
        newest = self._wording.words(self.texts[0]) if is_question else None
        is_understood = newest and len(newest.rarities) == newest.distinct
        return max(share**OFF_TOPIC, UNDERSTOOD if is_understood else 0)


def _speaker_has_an_entry(line: str, catalog: Catalog) -> bool:
    """Then the chat is set in the book's world, however few of its words the book has."""
    speaker, colon, _ = line[:_LONGEST_NAME].partition(": ")
    if not colon or len(speaker.split()) > _MOST_NAMES:
        return False
    keys = (key for part in catalog.parts for key, _ in part.read(speaker)[1])
    return any(isinstance(key, LiteralKey) for key in keys)


def _add(total: dict[Term, float], more: dict[Term, float]) -> dict[Term, float]:
    for key, value in more.items():
        total[key] = total.get(key, 0) + value
    return total
