"""Bringing back the old messages that bear on the newest one, after they were cut from a prompt.

They are ranked by BM25, as lore is. An answer seldom repeats the question's words, so a word also
counts for the messages around the one that has it.
"""

import re
import threading
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import groupby, islice, pairwise
from typing import NamedTuple, TypeVar

from wi_core.errors import brief
from wi_core.text.ranking import Corpus, Wording
from wi_core.text.stems import stem_for_chat
from wi_core.text.tags import defused
from wi_core.text.words import Stem, Term, all_terms_of, spellings, terms_of

T = TypeVar("T")
# What a word is worth to the message that stands this far after the one that has it.
_AROUND = (
    {0: 1.0} | {n + 1: 0.7 * 0.85**n for n in range(4)} | {-n - 1: 0.5 * 0.85**n for n in range(4)}
)
NAMED_SPEAKER = 1.7
# What closeness in meaning is worth beside the wording, and what a neighbour's adds to it
MEANING, _CLOSE_BEFORE, _CLOSE_AFTER = 0.8, 0.3, 0.15
BEFORE_THE_QUESTION = 0.02  # the weight of the two messages before it, which a follow-up leans on
_BRIEF = 10  # telling words. In a longer message before the question, each counts less.
# Bounds on the work: words of the query, their occurrences, those of one word, and messages tried.
_MOST_WORDS, _EFFORT, _BEST_OF_A_WORD, _MOST_TRIED = 40, 8000, 80, 60
_CHUNK, _MOST_CACHED = 512, 16_000_000  # messages in one index, and characters in all that are kept
OPENING = "<recalled>\nEarlier messages, possibly outdated:"
CLOSING = "</recalled>"
GAP = "…"  # It stands for text that was left out.
# Dictated text has no full stops, so a stretch of it stands in for a sentence.
_SENTENCE = re.compile(
    r"\S.{0,240}?(?:[.!?](?=\s)|[。！？]|$)|\S.{0,240}(?=\s)|\S.{0,80}", re.MULTILINE
)
_SHORTEST_EXCERPT = 20  # tokens
_WORTH_TELLING = 1 / 3  # of the strongest cause


class Recalled(NamedTuple):
    """A message that was brought back: its `place` in the history, and the `words` that did it."""

    place: int
    speaker: str
    text: str
    words: tuple[str, ...]

    def line(self) -> str:
        return defused(f"{self.speaker}: {self.text}")


def block_of(recalled: Sequence[Recalled]) -> str:
    """A gap is marked, or a reply would seem to answer whatever stands above it."""
    lines = [each.line() for each in recalled[:1]]
    for last, each in pairwise(recalled):
        lines += [each.line()] if each.place == last.place + 1 else [GAP, each.line()]
    return "\n".join([OPENING, *lines, CLOSING]) if lines else ""


class _Indexes:
    """The index of each run of messages, found by their texts. So an edited one is never used."""

    def __init__(self) -> None:
        self._kept: OrderedDict[tuple[object, ...], tuple[Corpus[int], int]] = OrderedDict()
        self._size, self._lock = 0, threading.Lock()

    def of(self, start: int, texts: tuple[str, ...], stem: Stem) -> Corpus[int]:
        key = start, stem, hash(texts)
        with self._lock:
            if key in self._kept:
                self._kept.move_to_end(key)
                return self._kept[key][0]
        corpus: Corpus[int] = Corpus()
        for place, text in enumerate(texts, start):
            corpus.add(place, all_terms_of(text, stem))
        with self._lock:
            if key not in self._kept:
                self._kept[key] = corpus, (size := 100 * len(texts) + sum(map(len, texts)))
                self._size += size
            while self._size > _MOST_CACHED:
                self._size -= self._kept.popitem(last=False)[1][1]
        return corpus


_indexes = _Indexes()


class Recall:
    """The messages that were cut, whose texts are `texts`, ranked for the newest ones.

    `said_at` gives the speaker and the words of one of them, or None if it is no part of the talk.
    `closeness` is each one's in meaning, if that is known.
    """

    def __init__(
        self,
        texts: Sequence[str],
        said_at: Callable[[int], tuple[str, str] | None],
        languages: tuple[str, ...],
        newest_first: Sequence[str],
        closeness: Sequence[float] = (),
    ) -> None:
        self._texts = texts
        self._size = len(texts)
        self._said_at = cache(said_at)
        self._question = newest_first[0]
        self._closeness = closeness[: self._size] if any(closeness) else ()
        self._stem = stem_for_chat(languages, texts)
        starts = range(0, len(texts), _CHUNK)
        corpora = [_indexes.of(at, tuple(texts[at : at + _CHUNK]), self._stem) for at in starts]
        self._wording = Wording(corpora, self._stem)
        self._typed = self._wording.spellings("\n".join(reversed(newest_first)))
        names = self._names()
        asked = set(terms_of(self._question, self._stem))
        named = [name for name, terms in names.items() if terms & asked]
        self._named = named[0] if len(named) == 1 else None
        self._having = self._best_of(self._query(newest_first, set().union(*names.values())))
        self._worth = {term: self._spread(having) for term, having in self._having.items()}
        scores: dict[int, float] = {}
        for own in self._worth.values():
            for place, value in own.items():
                scores[place] = scores.get(place, 0) + value
        self._scores = self._with_meaning(scores, self._closeness) if self._closeness else scores

    def best(self, budget: int, count: Callable[[str], int]) -> list[Recalled]:
        """In the order in which they were said."""
        gap = count(f"{GAP}\n")
        room = budget - count(f"{OPENING}\n{CLOSING}\n\n") + gap  # The first has no gap above it.
        recalled: dict[int, Recalled] = {}
        seen = set()
        for place, (speaker, text) in islice(self._best_first(), _MOST_TRIED):
            worth = {term: own[place] for term, own in self._worth.items() if place in own}
            terms = sorted(worth, key=worth.__getitem__, reverse=True)
            if count(text) > budget / 2:
                text = self._excerpt(text, terms, min(room, budget // 3), count)
            words = tuple(self._typed[term] for term in terms if term in self._typed)
            back = Recalled(place, speaker, text, words)
            gaps = 1 - (place - 1 in recalled) - (place + 1 in recalled)
            tokens = count(back.line() + "\n") + gaps * gap
            if text and text not in seen and tokens <= room:
                room -= tokens
                recalled[place] = back
                seen.add(text)
        return sorted(recalled.values())

    def why(self, place: int, first: int) -> str:
        """The chief causes of a message's score. `first` is the number of the first message."""
        causes = self._causes(place)
        told: dict[int, list[str]] = defaultdict(list)
        for source, what in _chief(causes):
            told[source].append(what)
        reasons = []
        for source, whats in told.items():
            what = " and ".join(whats)
            side = "follows" if source < place else "comes before"
            beside = f"{side} message {source + first:,}, which {what}"
            reasons.append(what.removeprefix("is ") if source == place else beside)
        if (said := self._said_at(place)) and said[0] == self._named:
            reasons.append(f"said by {self._named}, whom the question names")
        return "; ".join(reasons)

    def _causes(self, place: int) -> dict[tuple[int, str], float]:
        """The parts of its score, by the message that each comes from and what is so of that."""
        causes = {}
        for offset, share in ((0, 1.0), (1, _CLOSE_BEFORE), (-1, _CLOSE_AFTER)):
            if 0 <= (source := place - offset) < len(self._closeness):
                causes[source, "is close in meaning"] = MEANING * share * self._closeness[source]
        words: dict[int, dict[Term, float]] = defaultdict(dict)
        for term, having in self._having.items():
            offers = {place - n: share * having.get(place - n, 0) for n, share in _AROUND.items()}
            if offers[source := max(offers, key=offers.__getitem__)]:
                words[source][term] = offers[source]
        # What the meaning does not account for is the wording's, on the same scale.
        rest = self._scores[place] - sum(causes.values())
        total = sum(sum(worth.values()) for worth in words.values())
        for source, worth in words.items():
            causes[source, self._has(source, _chief(worth))] = rest * sum(worth.values()) / total
        return causes

    def _has(self, place: int, terms: Sequence[Term]) -> str:
        """As that message spells them, since the question may have another form, or a typo."""
        spelt = self._typed | spellings(self._texts[place], self._stem)
        words = ", ".join(brief(spelt.get(term, GAP)) for term in terms)
        is_asked = self._wording.words(self._question).rarities.keys() & terms
        return f"has {words}" if is_asked else f"has {words} (said just before the question)"

    def _names(self) -> dict[str, set[Term]]:
        latest = filter(None, map(self._said_at, range(max(0, self._size - 30), self._size)))
        speakers = {speaker for speaker, _ in latest} - {"User", "Assistant"}
        return {speaker: set(terms_of(speaker, self._stem)) for speaker in speakers}

    def _best_first(self) -> Iterable[tuple[int, tuple[str, str]]]:
        """Reading a message is slow, so no more are read than are needed."""
        scores = self._scores
        least = min(sorted(scores.values())[-2 * _MOST_TRIED :], default=0)
        best = sorted([(x, place) for place, x in scores.items() if x >= least], reverse=True)
        tried = ((at, said) for _, at in best[: 2 * _MOST_TRIED] if (said := self._said_at(at)))

        def favoured(each: tuple[int, tuple[str, str]]) -> float:
            place, (speaker, _) = each
            return scores[place] * (NAMED_SPEAKER if speaker == self._named else 1)

        return sorted(tried, key=favoured, reverse=True) if self._named else tried

    def _with_meaning(
        self, wording: dict[int, float], closeness: Sequence[float]
    ) -> dict[int, float]:
        """The two are added in deviations, since each has a scale of its own."""
        mean = sum(wording.values()) / self._size
        deviation = max(sum(x * x for x in wording.values()) / self._size - mean**2, 1e-9) ** 0.5
        around = zip([0, *closeness], closeness, [*closeness[1:], 0], strict=False)
        meaning = [
            own + _CLOSE_BEFORE * last + _CLOSE_AFTER * following for last, own, following in around
        ]
        scores = {place: score / deviation for place, score in wording.items()}
        for place, score in enumerate(meaning):
            if (total := scores.pop(place, 0) + MEANING * score) > 0:
                scores[place] = total
        return scores

    def _query(self, newest_first: Sequence[str], names: set[Term]) -> dict[Term, float]:
        query: dict[Term, float] = {}
        for age, text in enumerate(newest_first):
            length, rarities = self._wording.words(text)
            weight = BEFORE_THE_QUESTION * _BRIEF / max(_BRIEF, length) if age else 1
            query = {term: weight * rarity for term, rarity in rarities.items()} | query
        heaviest = sorted(
            (term for term in query if term not in names), key=query.__getitem__, reverse=True
        )
        return {term: query[term] for term in heaviest[:_MOST_WORDS]}

    def _best_of(self, query: dict[Term, float]) -> dict[Term, dict[int, float]]:
        """For each word, the messages in which it counts the most, and their scores."""
        having = {}
        effort = 0
        for term, weight in query.items():
            scores = self._wording.scores({term: weight})
            best = sorted(scores, key=scores.__getitem__)[-_BEST_OF_A_WORD:]
            having[term] = {place: scores[place] for place in best}
            if (effort := effort + len(scores) + len(_AROUND) * len(best)) > _EFFORT:
                break
        return having

    def _spread(self, having: dict[int, float]) -> dict[int, float]:
        """What a word is worth to each message, from where that is the most."""
        worth: dict[int, float] = {}
        for source, score in having.items():
            for offset, share in _AROUND.items():
                if (place := source + offset) not in worth or share * score > worth[place]:
                    worth[place] = share * score
        for offset in _AROUND:  # Some neighbours lie past the ends.
            worth.pop(offset if offset < 0 else self._size + offset, None)
        return worth

    def _excerpt(
        self, text: str, terms: Sequence[Term], room: int, count: Callable[[str], int]
    ) -> str:
        """The sentences of a long message that have the most of the words, as far as they fit.

        If it has none of them, but may be close in meaning, those are its first sentences.
        """
        if room < _SHORTEST_EXCERPT:
            return ""
        sentences = _SENTENCE.findall(text)
        shared = [
            len(set(terms).intersection(all_terms_of(each, self._stem))) for each in sentences[:500]
        ]
        kept = set()
        for number in sorted(range(len(shared)), key=shared.__getitem__, reverse=True):
            is_wanted = shared[number] or (self._closeness and not any(shared))
            if is_wanted and (tokens := count(sentences[number]) + 2) <= room:
                room -= tokens
                kept.add(number)
        pieces = (
            " ".join(sentences[number].strip() for number in run) if is_kept else GAP
            for is_kept, run in groupby(range(len(sentences)), kept.__contains__)
        )
        return " ".join(pieces) if kept else ""


def _chief(weights: dict[T, float]) -> list[T]:
    """The strongest few."""
    best = sorted(weights, key=weights.__getitem__, reverse=True)[:3]
    return [each for each in best if weights[each] >= _WORTH_TELLING * weights[best[0]]]
