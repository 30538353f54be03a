"""How much of a text's wording each entry shares, by BM25 over titles and contents."""

import math
from collections.abc import Iterable, Sequence
from functools import cache, cached_property, lru_cache, partial, reduce
from itertools import compress, repeat
from operator import add, mul
from typing import NamedTuple, Self

from wi_core.index.compiled import CompiledEntry
from wi_core.index.corpus import Corpus
from wi_core.macros.syntax import parse
from wi_core.macros.tree import MacroLimitError
from wi_core.matching.words import Stem, Term, spellings, terms_of

PADDING = 5  # words added to a query's length, so that a short one does not count for too much
SHORTEST = 15  # Without it, two common words of a bare "I had a long day at work" would bring lore.
CACHED_TEXTS, CACHED_FOR_ONE_CHAT, LONGEST_CACHED = 2048, 16, 20_000


class _Rarities(NamedTuple):
    length: int  # the distinct terms of a text
    of_known: dict[Term, float]  # 1 for a term of a single entry, whatever the book's size


class Query:
    """Terms and their weights, which add up to less than 1."""

    def __init__(self, corpora: list[Corpus], weights: dict[Term, float]) -> None:
        self._corpora, self._weights = corpora, weights
        self._overlaps: dict[CompiledEntry, tuple[float, int]] = {}

    def overlap(self, entry: CompiledEntry) -> tuple[float, int]:
        """Its score, and how many terms it shares."""
        if entry not in self._overlaps:
            self._overlaps[entry] = self._corpus_of(entry).bm25(entry, self._weights)
        return self._overlaps[entry]

    def shared(self, entry: CompiledEntry) -> list[Term]:
        """The most telling first."""
        own = set(self._corpus_of(entry).documents[entry].terms)
        return list(filter(own.__contains__, self._by_weight))

    def nearest(self, effort: float, most: int | None) -> list[CompiledEntry]:
        """Those that share the most terms. The most telling terms are counted first, and no more
        than `effort` occurrences of them, so that a large book takes no longer."""
        nearest = []
        for corpus in self._corpora:
            counts = corpus.sharing(self._by_weight, effort)
            numbers = sorted(counts, key=counts.__getitem__, reverse=True)[:most]
            nearest += [corpus.entries[number] for number in numbers]
        return nearest

    def _corpus_of(self, entry: CompiledEntry) -> Corpus:
        return self._corpora[0 if entry in self._corpora[0].documents else -1]

    @cached_property
    def _by_weight(self) -> list[Term]:
        return sorted(self._weights, key=self._weights.__getitem__, reverse=True)


class Wording:
    """`stem` gives the term under which a word is counted."""

    def __init__(self, corpora: list[Corpus], stem: Stem) -> None:
        self._corpora, self._stem = corpora, stem
        size = sum(len(corpus.entries) for corpus in corpora)
        self._rarity = cache(lambda having: _idf(having, size) / _idf(1, size))
        self._cached_rarities = lru_cache(
            CACHED_TEXTS if len(corpora) == 1 else CACHED_FOR_ONE_CHAT
        )(self._rarities)

    @classmethod
    def of(cls, entries: Sequence[CompiledEntry], stem: Stem) -> Self:
        return cls([Corpus(entries, lambda entry: terms_of(_text_of(entry), stem))], stem)

    def joined(self, other: "Wording") -> "Wording":
        return Wording(self._corpora + other._corpora, self._stem)

    def spellings(self, text: str) -> dict[Term, str]:
        return spellings(text, self._stem)

    def query(self, texts: Iterable[tuple[str, float]]) -> Query:
        """From texts and their weights, lightest first. A term counts once, at its heaviest."""
        read = [(self._read(text), weight) for text, weight in texts]
        length = max(SHORTEST, PADDING + sum(weight * own.length for own, weight in read))
        weights: dict[Term, float] = {}
        for (_, rarities), weight in read:
            scaled = map(mul, rarities.values(), repeat(weight / length))
            weights.update(zip(rarities, scaled, strict=True))
        return Query(self._corpora, weights)

    def _read(self, text: str) -> _Rarities:
        return (self._cached_rarities if len(text) <= LONGEST_CACHED else self._rarities)(text)

    def _rarities(self, text: str) -> _Rarities:
        terms = dict.fromkeys(terms_of(text, self._stem))
        having = list(reduce(partial(map, add), [corpus.having(terms) for corpus in self._corpora]))
        rarities = map(self._rarity, filter(None, having))
        return _Rarities(len(terms), dict(zip(compress(terms, having), rarities, strict=True)))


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


def _idf(having: int, size: int) -> float:
    return math.log(1 + (size - having + 0.5) / (having + 0.5))
