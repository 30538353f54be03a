"""How much of a query's wording each of some texts shares, by BM25.

It knows texts and nothing else. Each text has an owner, which may be any hashable value: lore is
ranked with it, and so are a chat's old messages.
"""

import math
from array import array
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property, lru_cache, partial, reduce
from itertools import compress, islice, repeat
from operator import add, floordiv
from typing import Generic, NamedTuple, Self, TypeVar

from wi_core.text.typos import other_readings
from wi_core.text.words import WITHIN, Stem, Term, all_terms_of, last_resorts, spellings, terms_of

Owner = TypeVar("Owner", bound=Hashable)
Query = Mapping[Term, float]  # terms and their weights
K1, B = 1.2, 0.75
CACHED_TEXTS, CACHED_FOR_ONE_CHAT, LONGEST_CACHED = 2048, 32, 20_000
# A typo is forgiven in a text of so many terms. A longer one has other words to be found by.
FORGIVEN_UP_TO, _MOST_SUSPECTS = 12, 3
# A posting is one number: the owner's number, and in its last byte how often it has the term.
_PACKED, _MOST_COUNTED = array("I").itemsize, 255


class Corpus(Generic[Owner]):
    """For each term, the owners that have it. It is packed, since a large book has millions."""

    def __init__(self) -> None:
        self.owners: list[Owner] = []
        self.lengths: list[int] = []
        self.numbers: dict[Owner, int] = {}
        self.postings: dict[Term, bytes | bytearray] = {}
        self.within: set[Term] = set()  # the terms that stand within others somewhere

    def add(self, owner: Owner, terms: Sequence[Term]) -> None:
        number, counts, postings = len(self.owners), Counter(terms), self.postings
        length = len(terms)
        if counts.pop(WITHIN, 0):  # What follows makes the text no longer.
            length = terms.index(WITHIN)
            self.within.update(terms[length + 1 :])
        capped = bytes(map(min, counts.values(), repeat(_MOST_COUNTED)))
        packed = {count: array("I", [number << 8 | count]).tobytes() for count in set(capped)}
        for term, posting in zip(counts, map(packed.__getitem__, capped), strict=True):
            # Most terms stay one owner's alone, and those share that owner's few postings.
            if type(held := postings.setdefault(term, posting)) is bytearray:
                held += posting
            elif held is not posting:
                postings[term] = bytearray(held + posting)
        self.owners.append(owner)
        self.lengths.append(length)
        self.numbers[owner] = number

    @cached_property
    def lone_terms(self) -> int:
        """How many terms are one owner's alone."""
        return list(map(len, self.postings.values())).count(_PACKED)

    def having(self, terms: Iterable[Term]) -> Iterator[int]:
        """How many owners have each term."""
        postings = map(self.postings.get, terms, repeat(b""))
        return map(floordiv, map(len, postings), repeat(_PACKED))


class Words(NamedTuple):
    """The telling words of one text."""

    distinct: int
    rarities: dict[Term, float]  # of those that some owner has: 1 if only one does, else less


class Wording(Generic[Owner]):
    """Several corpora rank exactly as one would. `stem` gives the term that a word counts as."""

    def __init__(self, corpora: list[Corpus[Owner]], stem: Stem) -> None:
        self._corpora, self._stem = corpora, stem
        size = sum(len(corpus.owners) for corpus in corpora)
        self._length = sum(sum(corpus.lengths) for corpus in corpora)
        self._damping_per_term = K1 * B * size / max(1, self._length)
        self._rarity = cache(lambda having: _idf(having, size) / _idf(1, size))
        cached = CACHED_TEXTS if len(corpora) == 1 else CACHED_FOR_ONE_CHAT
        self._cached_words = lru_cache(cached)(self._words)

    @classmethod
    def of(cls, owners: Iterable[Owner], text_of: Callable[[Owner], str], stem: Stem) -> Self:
        corpus: Corpus[Owner] = Corpus()
        for owner in owners:
            corpus.add(owner, all_terms_of(text_of(owner), stem))
        return cls([corpus], stem)

    def joined(self, other: "Wording[Owner]") -> "Wording[Owner]":
        return Wording(self._corpora + other._corpora, self._stem)

    def words(self, text: str) -> Words:
        return (self._cached_words if len(text) <= LONGEST_CACHED else self._words)(text)

    def spellings(self, text: str) -> dict[Term, str]:
        """Each term of the text, as it was typed."""
        typed = spellings(text, self._stem)
        slips = {meant: typed[term] for term, meant in self._typo(typed).items()}
        return last_resorts(text, self._stem) | typed | slips

    def scores(
        self, query: Query, effort: float = math.inf, start: Mapping[Owner, float] | None = None
    ) -> dict[Owner, float]:
        """The score of every owner that shares a term, added to any that it has in `start`.

        The heaviest terms are counted first. A later one that would take the occurrences past
        `effort` is left out, so that a large book takes no longer than a small one.
        """
        terms = sorted(query, key=query.__getitem__, reverse=True)
        counted: list[Term] = []
        for term, having in zip(terms, self._having(terms), strict=True):
            if having <= effort or not counted:
                effort -= having
                counted.append(term)
        scores = dict(start or {})
        least, per_term = K1 * (1 - B), self._damping_per_term
        for corpus in self._corpora:
            owners, lengths, so_far = corpus.owners, corpus.lengths, scores.get
            for term in counted:
                weight = query[term] * (K1 + 1)
                for posting in array("I", corpus.postings.get(term, b"")):
                    count, owner = posting & 255, owners[posting >> 8]
                    damping = count + least + per_term * lengths[posting >> 8]
                    scores[owner] = so_far(owner, 0) + weight * count / damping
        return scores

    def shared(self, owner: Owner, query: Query) -> list[Term]:
        """The query's terms that the owner has, the heaviest first."""
        corpus = self._corpus_of(owner)

        def has(term: Term) -> bool:
            postings = array("I", corpus.postings.get(term, b""))
            return corpus.numbers[owner] in (posting >> 8 for posting in postings)

        return sorted(filter(has, query), key=query.__getitem__, reverse=True)

    def length_of(self, owner: Owner) -> int:
        corpus = self._corpus_of(owner)
        return corpus.lengths[corpus.numbers[owner]]

    @cached_property
    def coverage(self) -> float:
        """The share of its words that the corpora would know in a new text on their subject.

        Good and Turing's estimate: a new word is as likely as the words that were seen only once.
        """
        largest, *others = sorted(self._corpora, key=lambda corpus: -len(corpus.postings))
        added = {term for corpus in others for term in corpus.postings}
        alone = largest.lone_terms - list(largest.having(added)).count(1)
        within = set().union(*(corpus.within for corpus in self._corpora))
        alone -= list(self._having(within)).count(1)
        return 1 - (alone + list(self._having(added)).count(1)) / (self._length + 1)

    def _corpus_of(self, owner: Owner) -> Corpus[Owner]:
        return next(corpus for corpus in self._corpora if owner in corpus.numbers)

    def _having(self, terms: Iterable[Term]) -> Iterator[int]:
        return reduce(partial(map, add), [corpus.having(terms) for corpus in self._corpora])

    def _words(self, text: str) -> Words:
        terms = dict.fromkeys(terms_of(text, self._stem))
        having = list(self._having(terms))
        is_in_doubt = len(terms) <= FORGIVEN_UP_TO and not all(having)
        if is_in_doubt and (meant := self._typo(spellings(text, self._stem))):
            terms = dict.fromkeys(meant.get(term, term) for term in terms)
            having = list(self._having(terms))
        # A part may be one of many words, so it is sought only when little else is known.
        if len(having) - having.count(0) <= 1 and (parts := last_resorts(text, self._stem)):
            terms |= dict.fromkeys(parts)
            having = list(self._having(terms))
        rarities = map(self._rarity, filter(None, having))
        return Words(len(terms), dict(zip(compress(terms, having), rarities, strict=True)))

    def _typo(self, typed: dict[Term, str]) -> dict[Term, Term]:
        """At most one term that no owner has, with the known term that it is a slip for."""
        lacking = [term for term, n in zip(typed, self._having(typed), strict=True) if not n]
        suspects = ((term, words) for term in lacking if (words := other_readings(typed[term])))
        for term, words in islice(suspects, _MOST_SUSPECTS):
            near = terms_of(" ".join(words), self._stem)
            if meant := next(compress(near, self._having(near)), None):
                return {term: meant}
        return {}


def _idf(having: int, size: int) -> float:
    return math.log(1 + (size - having + 0.5) / (having + 0.5))
