"""The terms of some entries, packed: a book has millions, and objects take long to make."""

from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import compress, repeat
from operator import floordiv, mul
from typing import NamedTuple

from wi_core.index.compiled import CompiledEntry
from wi_core.matching.words import Term

K1, B = 1.2, 0.75
_PACKED = array("I").itemsize


class _Document(NamedTuple):
    terms: Sequence[Term]
    counts: Sequence[int]
    length: int


class Corpus:
    def __init__(
        self, entries: Sequence[CompiledEntry], terms_of: Callable[[CompiledEntry], list[Term]]
    ) -> None:
        self.entries = entries
        self.documents: dict[CompiledEntry, _Document] = {}
        self._postings: dict[Term, bytes | bytearray] = {}  # the numbers of its entries
        for number, entry in enumerate(entries):
            counts = Counter(terms := terms_of(entry))
            self._post(counts, array("I", [number]).tobytes())
            packed = array("q", [*counts]), array("I", [*counts.values()])
            self.documents[entry] = _Document(*packed, len(terms))
        lengths = [document.length for document in self.documents.values()]
        self._mean_length = sum(lengths) / max(1, len(lengths)) or 1

    def having(self, terms: Iterable[Term]) -> Iterator[int]:
        """How many entries have each term."""
        postings = map(self._postings.get, terms, repeat(b""))
        return map(floordiv, map(len, postings), repeat(_PACKED))

    def sharing(self, terms: Iterable[Term], effort: float) -> Counter[int]:
        """How many of the terms each entry has, by its number. It stops after `effort` of them."""
        packed, room = [], effort * _PACKED
        for postings in filter(None, map(self._postings.get, terms)):
            if (room := room - len(postings)) < 0:
                break
            packed.append(postings)
        return Counter(array("I", b"".join(packed)))

    def bm25(self, entry: CompiledEntry, query: Mapping[Term, float]) -> tuple[float, int]:
        """Its score, and how many terms it shares."""
        terms, counts, length = self.documents[entry]
        asked = list(map(query.get, terms))
        shared = list(compress(counts, asked))
        damping = K1 * (1 - B + B * length / self._mean_length)
        saturated = {n: n * (K1 + 1) / (n + damping) for n in set(shared)}
        return sum(map(mul, filter(None, asked), map(saturated.__getitem__, shared))), len(shared)

    def _post(self, terms: Iterable[Term], packed: bytes) -> None:
        """Most terms stay one entry's alone, and those share its packed number."""
        postings = self._postings
        for term in terms:
            if type(held := postings.setdefault(term, packed)) is bytearray:
                held += packed
            elif held is not packed:
                postings[term] = bytearray(held + packed)
