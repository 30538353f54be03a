"""How much of a query's wording each of some texts shares, by BM25.

It knows texts and nothing else. Each text has an owner, which may be any hashable value.
"""

import math
from array import array
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property, lru_cache, partial, reduce
from itertools import compress, repeat
from operator import add, floordiv, mul
from typing import Generic, NamedTuple, Self, TypeVar

from wi_core.matching.words import Stem, Term, spellings, terms_of

Owner = TypeVar("Owner", bound=Hashable)
K1, B = 1.2, 0.75
_PACKED = array("I").itemsize


class _Document(NamedTuple):
    terms: Sequence[Term]
    counts: Sequence[int]
    length: int


class Corpus(Generic[Owner]):
    def __init__(self, owners: Sequence[Owner], terms_of: Callable[[Owner], list[Term]]) -> None:
        self.owners = owners
        self.documents: dict[Owner, _Document] = {}
        self._postings: dict[Term, bytes | bytearray] = {}  # the numbers of its owners
        for number, owner in enumerate(owners):
            counts = Counter(terms := terms_of(owner))
            self._post(counts, array("I", [number]).tobytes())
            packed = array("q", [*counts]), array("I", [*counts.values()])
            self.documents[owner] = _Document(*packed, len(terms))
        lengths = [document.length for document in self.documents.values()]
        self._mean_length = sum(lengths) / max(1, len(lengths)) or 1

    def having(self, terms: Iterable[Term]) -> Iterator[int]:
        """How many owners have each term."""
        postings = map(self._postings.get, terms, repeat(b""))
        return map(floordiv, map(len, postings), repeat(_PACKED))

    def sharing(self, terms: Iterable[Term], effort: float) -> Counter[int]:
        """How many of the terms each owner has, by its number. It stops after `effort` of them."""
        packed, room = [], effort * _PACKED
        for postings in filter(None, map(self._postings.get, terms)):
            if (room := room - len(postings)) < 0:
                break
            packed.append(postings)
        return Counter(array("I", b"".join(packed)))

    def bm25(self, owner: Owner, query: Mapping[Term, float]) -> tuple[float, int]:
        """Its score, and how many terms it shares."""
        terms, counts, length = self.documents[owner]
        asked = list(map(query.get, terms))
        shared = list(compress(counts, asked))
        damping = K1 * (1 - B + B * length / self._mean_length)
        saturated = {n: n * (K1 + 1) / (n + damping) for n in set(shared)}
        return sum(map(mul, filter(None, asked), map(saturated.__getitem__, shared))), len(shared)

    def _post(self, terms: Iterable[Term], packed: bytes) -> None:
        """Most terms stay one owner's alone, and those share its packed number."""
        postings = self._postings
        for term in terms:
            if type(held := postings.setdefault(term, packed)) is bytearray:
                held += packed
            elif held is not packed:
                postings[term] = bytearray(held + packed)


PADDING = 5  # words added to a query's length, so that a short one does not count for too much
SHORTEST = 15  # Without it, two common words of a bare "I had a long day at work" would bring lore.
CACHED_TEXTS, CACHED_FOR_ONE_CHAT, LONGEST_CACHED = 2048, 16, 20_000


class _Rarities(NamedTuple):
    length: int  # the distinct terms of a text
    of_known: dict[Term, float]  # 1 for a term of a single owner, whatever the book's size


class Query(Generic[Owner]):
    """Terms and their weights, which add up to less than 1."""

    def __init__(self, corpora: list[Corpus[Owner]], weights: dict[Term, float]) -> None:
        self._corpora, self._weights = corpora, weights
        self._overlaps: dict[Owner, tuple[float, int]] = {}

    def overlap(self, owner: Owner) -> tuple[float, int]:
        """Its score, and how many terms it shares."""
        if owner not in self._overlaps:
            self._overlaps[owner] = self._corpus_of(owner).bm25(owner, self._weights)
        return self._overlaps[owner]

    def shared(self, owner: Owner) -> list[Term]:
        """The most telling first."""
        own = set(self._corpus_of(owner).documents[owner].terms)
        return list(filter(own.__contains__, self._by_weight))

    def nearest(self, effort: float, most: int | None) -> list[Owner]:
        """Those that share the most terms. The most telling terms are counted first, and no more
        than `effort` occurrences of them, so that a large book takes no longer."""
        nearest = []
        for corpus in self._corpora:
            counts = corpus.sharing(self._by_weight, effort)
            numbers = sorted(counts, key=counts.__getitem__, reverse=True)[:most]
            nearest += [corpus.owners[number] for number in numbers]
        return nearest

    def _corpus_of(self, owner: Owner) -> Corpus[Owner]:
        return self._corpora[0 if owner in self._corpora[0].documents else -1]

    @cached_property
    def _by_weight(self) -> list[Term]:
        return sorted(self._weights, key=self._weights.__getitem__, reverse=True)


class Wording(Generic[Owner]):
    """`stem` gives the term under which a word is counted."""

    def __init__(self, corpora: list[Corpus[Owner]], stem: Stem) -> None:
        self._corpora, self._stem = corpora, stem
        size = sum(len(corpus.owners) for corpus in corpora)
        self._rarity = cache(lambda having: _idf(having, size) / _idf(1, size))
        self._cached_rarities = lru_cache(
            CACHED_TEXTS if len(corpora) == 1 else CACHED_FOR_ONE_CHAT
        )(self._rarities)

    @classmethod
    def of(cls, owners: Sequence[Owner], text_of: Callable[[Owner], str], stem: Stem) -> Self:
        return cls([Corpus(owners, lambda owner: terms_of(text_of(owner), stem))], stem)

    def joined(self, other: "Wording[Owner]") -> "Wording[Owner]":
        return Wording(self._corpora + other._corpora, self._stem)

    def spellings(self, text: str) -> dict[Term, str]:
        return spellings(text, self._stem)

    def query(self, texts: Iterable[tuple[str, float]]) -> Query[Owner]:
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


def _idf(having: int, size: int) -> float:
    return math.log(1 + (size - having + 0.5) / (having + 0.5))
