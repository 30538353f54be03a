"""All of a book's primary keys, sought in one pass over a text."""

from collections.abc import Mapping, Sequence
from typing import Generic, TypeVar

from ahocorasick_rs import BytesAhoCorasick, Implementation

from wi_core.matching.folding import Passage
from wi_core.matching.keys import Key, LiteralKey, RegexKey
from wi_core.model.text import to_bytes

# The automaton only proposes keys, so their starts are enough. Together with the window, this
# bounds the matches that it can report at once, however repetitive the text and the keys.
_NEEDLE_BYTES = 96
_WINDOW_BYTES = 2**14

Owner = TypeVar("Owner")
Hit = tuple[Key, Sequence[Owner]]  # a key, and the entries that have it
Reading = tuple[Passage, Sequence[Hit[Owner]]]  # a text, and the keys in it


class KeyIndex(Generic[Owner]):
    def __init__(self, owners: Mapping[Key, Sequence[Owner]]) -> None:
        hits: dict[bytes, list[Hit[Owner]]] = {}
        for hit in owners.items():
            for needle in hit[0].needles:
                hits.setdefault(to_bytes(needle)[:_NEEDLE_BYTES], []).append(hit)
        self._hits = list(hits.values())
        self._automaton = BytesAhoCorasick(hits, implementation=Implementation.ContiguousNFA)
        self.regexes = [key for key in owners if isinstance(key, RegexKey)]

    def search(self, passage: Passage) -> list[Hit[Owner]]:
        """The literal keys that match, and the regex keys that might."""
        needles = self._needles_in(passage.loose)
        if self.regexes and passage.normal != passage.text:
            needles |= self._needles_in(passage.text.casefold())
        return [
            hit
            for needle in needles
            for hit in self._hits[needle]
            if not isinstance(key := hit[0], LiteralKey) or key.find(passage)
        ]

    def _needles_in(self, text: str) -> set[int]:
        data, find = to_bytes(text), self._automaton.find_matches_as_indexes
        return {
            match[0]
            for start in range(0, len(data), _WINDOW_BYTES)
            for match in find(data[start : start + _WINDOW_BYTES + _NEEDLE_BYTES], True)
        }
