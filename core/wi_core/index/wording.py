"""How much of a text's wording each entry shares, by BM25 over titles and contents."""

import math
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from itertools import repeat
from operator import mul
from typing import NamedTuple

from wi_core.index.compiled import CompiledEntry
from wi_core.macros.expand import preview
from wi_core.matching.words import words_of
from wi_core.scene import Scene

K1, B = 1.2, 0.75
PADDING = 5  # words added to a query's length, so that a short one does not count for too much
CACHED_TEXTS, LONGEST_CACHED = 2048, 20_000
_NO_NAMES = Scene(user=" ", char=" ")
Query = dict[str, float]  # the weight of each term; they add up to less than 1


class _Document(NamedTuple):
    terms: tuple[str, ...]
    weights: Sequence[float]


class Wording:
    """`stem` gives the term under which a word is counted, if that is not the word itself."""

    def __init__(self, entries: Sequence[CompiledEntry], stem: Callable[[str], str] | None) -> None:
        self._entries, self._stem = entries, stem and lru_cache(50_000)(stem)
        # Packed entry numbers. A list for each of a million terms would keep the collector busy.
        self._postings: dict[str, bytearray] = defaultdict(bytearray)
        self._cached_rarities = lru_cache(CACHED_TEXTS)(self._rarities)
        self._documents = dict(zip(entries, self._index(), strict=True))

    def terms(self, text: str) -> list[str]:
        return list(map(self._stem, words_of(text))) if self._stem else words_of(text)

    def query(self, texts: Iterable[tuple[str, float]]) -> Query:
        """From texts and their weights, lightest first. A term counts once, at its heaviest."""
        read = [(self._read(text), weight) for text, weight in texts]
        length = PADDING + sum(weight * len(rarities) for rarities, weight in read)
        weights: Query = {}
        for rarities, weight in read:
            scaled = map(mul, rarities.values(), repeat(weight / length))
            weights.update(zip(rarities, scaled, strict=True))
        return weights

    def score(self, entry: CompiledEntry, query: Query) -> float:
        terms, weights = self._documents[entry]
        return math.fsum(map(mul, map(query.get, terms, repeat(0.0)), weights))

    def shared(self, entry: CompiledEntry, query: Query) -> set[str]:
        return query.keys() & self._documents[entry].terms

    def nearest(self, query: Query, effort: float, most: int | None) -> list[CompiledEntry]:
        """Those that share the most terms. The most telling terms are counted first, and no more
        than `effort` occurrences of them, so that a large book takes no longer."""
        packed = []
        for term in sorted(query, key=query.__getitem__, reverse=True):
            if not query[term] or (effort := effort - len(self._postings[term]) // 4) < 0:
                break
            packed.append(self._postings[term])
        counts = Counter(array("I", b"".join(packed)))
        return [self._entries[number] for number, _ in counts.most_common(most)]

    def _read(self, text: str) -> dict[str, float]:
        return (self._cached_rarities if len(text) <= LONGEST_CACHED else self._rarities)(text)

    def _rarities(self, text: str) -> dict[str, float]:
        """1 for a term of a single entry, whatever the book's size, and 0 for one of none."""
        size, postings = len(self._entries), self._postings
        scale = _idf(1, max(1, size))
        return {
            term: _idf(len(postings[term]) // 4, size) / scale if term in postings else 0.0
            for term in dict.fromkeys(self.terms(text))
        }

    def _index(self) -> list[_Document]:
        vocabulary: dict[str, str] = {}
        counted = []
        for number, entry in enumerate(self._entries):
            counts, packed = Counter(self.terms(_text_of(entry))), array("I", [number]).tobytes()
            terms = tuple(map(vocabulary.setdefault, counts, counts))
            for postings in map(self._postings.__getitem__, terms):
                postings += packed
            counted.append((terms, tuple(counts.values())))
        mean = sum(sum(counts) for _, counts in counted) / max(1, len(counted)) or 1
        return [_Document(terms, _saturated(counts, mean)) for terms, counts in counted]


def _text_of(entry: CompiledEntry) -> str:
    if entry.fields.exact:  # Its content is a secret.
        return entry.fields.comment
    content = preview(entry.content, _NO_NAMES).text if entry.has_macros else entry.content
    return f"{entry.fields.comment}\n{content}"


def _idf(having: int, size: int) -> float:
    return math.log(1 + (size - having + 0.5) / (having + 0.5))


def _saturated(counts: tuple[int, ...], mean_length: float) -> Sequence[float]:
    damping = K1 * (1 - B + B * sum(counts) / mean_length)
    weights = {count: count * (K1 + 1) / (count + damping) for count in set(counts)}
    return array("f", map(weights.__getitem__, counts))
