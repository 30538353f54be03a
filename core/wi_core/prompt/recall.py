"""Bringing back the old messages that bear on the newest one, after they were cut from a prompt.

They are ranked by BM25, as lore is. An answer seldom repeats the question's words, so a word also
counts for the messages around the one that has it.
"""

import re
import threading
from collections import OrderedDict
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import groupby, islice, pairwise
from typing import NamedTuple

from wi_core.text.ranking import Corpus, Wording
from wi_core.text.stems import stem_for_chat
from wi_core.text.words import Stem, Term, all_terms_of, terms_of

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
_OUR_TAG = re.compile(r"<(?=\s*/?\s*(?:recalled|lore|passage|journal)\b)", re.IGNORECASE)
# Dictated text has no full stops, so a stretch of it stands in for a sentence.
_SENTENCE = re.compile(
    r"\S.{0,240}?(?:[.!?](?=\s)|[。！？]|$)|\S.{0,240}(?=\s)|\S.{0,80}", re.MULTILINE
)
_SHORTEST_EXCERPT = 20  # tokens


class Recalled(NamedTuple):
    """A message that was brought back: its `place` in the history, and the `words` that did it."""

    place: int
    speaker: str
    text: str
    words: tuple[str, ...]

    def line(self) -> str:
        return _OUR_TAG.sub("&lt;", f"{self.speaker}: {self.text}")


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
    """`texts` are those of the messages that were cut.

    `said_at` gives the speaker and the words of one of them, or None if it is no part of the talk.
    """

    def __init__(
        self,
        texts: Sequence[str],
        said_at: Callable[[int], tuple[str, str] | None],
        languages: tuple[str, ...],
    ) -> None:
        self._stem = stem_for_chat(languages, texts)
        self._said_at = cache(said_at)
        self._size = len(texts)
        starts = range(0, len(texts), _CHUNK)
        corpora = [_indexes.of(at, tuple(texts[at : at + _CHUNK]), self._stem) for at in starts]
        self._wording = Wording(corpora, self._stem)

    def best(
        self,
        newest_first: Sequence[str],
        budget: int,
        count: Callable[[str], int],
        closeness: Sequence[float] = (),
    ) -> list[Recalled]:
        """In the order in which they were said. `closeness` is each one's in meaning, if known."""
        latest = filter(None, map(self._said_at, range(max(0, self._size - 30), self._size)))
        speakers = {speaker for speaker, _ in latest} - {"User", "Assistant"}
        names = {speaker: set(terms_of(speaker, self._stem)) for speaker in speakers}
        asked = set(terms_of(newest_first[0], self._stem))
        named = [name for name, terms in names.items() if terms & asked]
        worth = self._worth(self._query(newest_first, set().union(*names.values())))
        scores: dict[int, float] = {}
        for own in worth.values():
            for place, value in own.items():
                scores[place] = scores.get(place, 0) + value
        if any(closeness):
            scores = self._with_meaning(scores, closeness[: self._size])
        least = min(sorted(scores.values())[-2 * _MOST_TRIED :], default=0)
        best = sorted([(x, place) for place, x in scores.items() if x >= least], reverse=True)
        # Reading a message is slow, so no more are read than are needed.
        tried: Iterable[tuple[int, tuple[str, str]]] = (
            (place, said) for _, place in best[: 2 * _MOST_TRIED] if (said := self._said_at(place))
        )
        if len(named) == 1:
            tried = sorted(
                tried,
                key=lambda one: scores[one[0]] * (NAMED_SPEAKER if one[1][0] in named else 1),
                reverse=True,
            )
        typed = self._wording.spellings("\n".join(reversed(newest_first)))
        gap = count(f"{GAP}\n")
        room = budget - count(f"{OPENING}\n{CLOSING}\n\n") + gap  # The first has no gap above it.
        recalled: dict[int, Recalled] = {}
        seen = set()
        for place, (speaker, text) in islice(tried, _MOST_TRIED):
            words = {term: own[place] for term, own in worth.items() if place in own}
            terms = sorted(words, key=words.__getitem__, reverse=True)
            if count(text) > budget / 2:
                text = self._excerpt(text, terms, min(room, budget // 3), count, any(closeness))
            back = Recalled(place, speaker, text, tuple(typed[t] for t in terms if t in typed))
            gaps = 1 - (place - 1 in recalled) - (place + 1 in recalled)
            tokens = count(back.line() + "\n") + gaps * gap
            if text and text not in seen and tokens <= room:
                room -= tokens
                recalled[place] = back
                seen.add(text)
        return sorted(recalled.values())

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

    def _worth(self, query: dict[Term, float]) -> dict[Term, dict[int, float]]:
        """For each word, what it is worth to each message, from where that is the most."""
        worth: dict[Term, dict[int, float]] = {}
        effort = 0
        for term, weight in query.items():
            scores = self._wording.scores({term: weight})
            best = sorted(scores, key=scores.__getitem__)[-_BEST_OF_A_WORD:]
            own = worth[term] = {}
            for having in best:
                score = scores[having]
                for offset, share in _AROUND.items():
                    if (place := having + offset) not in own or share * score > own[place]:
                        own[place] = share * score
            for offset in _AROUND:  # Some neighbours lie past the ends.
                own.pop(offset if offset < 0 else self._size + offset, None)
            if (effort := effort + len(scores) + len(_AROUND) * len(best)) > _EFFORT:
                break
        return worth

    def _excerpt(
        self,
        text: str,
        terms: Sequence[Term],
        room: int,
        count: Callable[[str], int],
        is_close: bool,
    ) -> str:
        """The sentences of a long message that have the most of the words, as far as they fit.

        If it has none of them, but `is_close` in meaning, those are its first sentences.
        """
        if room < _SHORTEST_EXCERPT:
            return ""
        sentences = _SENTENCE.findall(text)
        shared = [
            len(set(terms).intersection(all_terms_of(each, self._stem))) for each in sentences[:500]
        ]
        kept = set()
        for number in sorted(range(len(shared)), key=shared.__getitem__, reverse=True):
            is_wanted = shared[number] or (is_close and not any(shared))
            if is_wanted and (tokens := count(sentences[number]) + 2) <= room:
                room -= tokens
                kept.add(number)
        pieces = (
            " ".join(sentences[number].strip() for number in run) if is_kept else GAP
            for is_kept, run in groupby(range(len(sentences)), kept.__contains__)
        )
        return " ".join(pieces) if kept else ""
