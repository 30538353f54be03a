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
from wi_core.macros.syntax import parse
from wi_core.macros.tree import MacroLimitError
from wi_core.matching.words import words_of

K1, B = 1.2, 0.75
PADDING = 5  # words added to a query's length, so that a short one does not count for too much
CACHED_TEXTS, CACHED_FOR_ONE_CHAT, LONGEST_CACHED = 2048, 16, 20_000
Stem = Callable[[str], str] | None
Query = dict[str, float]  # the weight of each term; they add up to less than 1


class _Document(NamedTuple):
    terms: tuple[str, ...]
    weights: Sequence[float]


class Corpus:
    """The terms of some entries. `stem` gives the term under which a word is counted."""

    def __init__(self, entries: Sequence[CompiledEntry], stem: Stem) -> None:
        self.entries = entries
        # Packed entry numbers. A list for each of a million terms would keep the collector busy.
        self.postings: dict[str, bytearray] = defaultdict(bytearray)
        vocabulary: dict[str, str] = {}
        counted = []
        for number, entry in enumerate(entries):
            counts, packed = Counter(_terms(_text_of(entry), stem)), array("I", [number]).tobytes()
            terms = tuple(map(vocabulary.setdefault, counts, counts))
            for postings in map(self.postings.__getitem__, terms):
                postings += packed
            counted.append((terms, tuple(counts.values())))
        mean = sum(sum(counts) for _, counts in counted) / max(1, len(counted)) or 1
        documents = (_Document(terms, _saturated(counts, mean)) for terms, counts in counted)
        self.documents = dict(zip(entries, documents, strict=True))

    def having(self, term: str) -> int:
        return len(self.postings.get(term, b"")) // 4

    def sharing(self, terms: Iterable[str], effort: float) -> Counter[int]:
        """How many of the terms each entry has, by its number. It stops after `effort` of them."""
        packed = []
        for postings in filter(None, map(self.postings.get, terms)):
            if (effort := effort - len(postings) // 4) < 0:
                break
            packed.append(postings)
        return Counter(array("I", b"".join(packed)))


class Wording:
    def __init__(self, corpora: list[Corpus], stem: Stem) -> None:
        self._corpora, self._stem = corpora, stem
        self._cached_rarities = lru_cache(
            CACHED_TEXTS if len(corpora) == 1 else CACHED_FOR_ONE_CHAT
        )(self._rarities)

    def joined(self, other: "Wording") -> "Wording":
        return Wording(self._corpora + other._corpora, self._stem)

    def terms(self, text: str) -> list[str]:
        return _terms(text, self._stem)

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
        terms, weights = self._document(entry)
        total: float = sum(map(mul, map(query.get, terms, repeat(0.0)), weights))
        return total

    def shared(self, entry: CompiledEntry, query: Query) -> set[str]:
        return query.keys() & self._document(entry).terms

    def nearest(self, query: Query, effort: float, most: int | None) -> list[CompiledEntry]:
        """Those that share the most terms. The most telling terms are counted first, and no more
        than `effort` occurrences of them, so that a large book takes no longer."""
        terms = sorted(query, key=query.__getitem__, reverse=True)
        return [
            corpus.entries[number]
            for corpus in self._corpora
            for number, _ in corpus.sharing(terms, effort).most_common(most)
        ]

    def _document(self, entry: CompiledEntry) -> _Document:
        return self._corpora[0].documents.get(entry) or self._corpora[-1].documents[entry]

    def _read(self, text: str) -> dict[str, float]:
        return (self._cached_rarities if len(text) <= LONGEST_CACHED else self._rarities)(text)

    def _rarities(self, text: str) -> dict[str, float]:
        """1 for a term of a single entry, whatever the book's size, and 0 for one of none."""
        terms = dict.fromkeys(self.terms(text))
        size = sum(len(corpus.entries) for corpus in self._corpora)
        counts = [map(corpus.having, terms) for corpus in self._corpora]
        having = map(sum, zip(*counts, strict=True))
        return dict(zip(terms, map(_rarity, having, repeat(size)), strict=True))


def _terms(text: str, stem: Stem) -> list[str]:
    return list(map(stem, words_of(text))) if stem else words_of(text)


def _text_of(entry: CompiledEntry) -> str:
    if entry.fields.exact:  # Its content is a secret.
        return entry.fields.comment
    content = _certain_text(entry.content) if entry.has_macros else entry.content
    return f"{entry.fields.comment}\n{content}"


def _certain_text(content: str) -> str:
    """Without its macros. A branch that is not taken must not bring its entry in."""
    try:
        return " ".join(piece for piece in parse(content) if isinstance(piece, str))
    except MacroLimitError:
        return ""


@lru_cache(maxsize=4096)
def _rarity(having: int, size: int) -> float:
    return having and _idf(having, size) / _idf(1, size)


def _idf(having: int, size: int) -> float:
    return math.log(1 + (size - having + 0.5) / (having + 0.5))


def _saturated(counts: tuple[int, ...], mean_length: float) -> Sequence[float]:
    damping = K1 * (1 - B + B * sum(counts) / mean_length)
    weights = {count: count * (K1 + 1) / (count + damping) for count in set(counts)}
    return array("f", map(weights.__getitem__, counts))
