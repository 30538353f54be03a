"""All of a book's primary keys, sought in one pass over a text."""

from collections.abc import Mapping, Sequence
from operator import itemgetter
from typing import Generic, TypeVar

from ahocorasick_rs import BytesAhoCorasick, Implementation

from wi_core.text.keys import Key, LiteralKey, Passage, RegexKey
from wi_core.text.strings import to_bytes
from wi_core.text.terms import only_parts

# The automaton only proposes keys, so their starts are enough. Together with the window, this
# bounds the matches that it can report at once, however repetitive the text and the keys.
_NEEDLE_BYTES = 96
_WINDOW_BYTES = 2**14
_MOST_TERMS = 200  # in one text. Each is compared with each, and no budget would hold more.
_needle_of = itemgetter(0)

Owner = TypeVar("Owner")
Hit = tuple[Key, Sequence[Owner]]  # a key, and the entries that have it
Reading = tuple[Passage, Sequence[Hit[Owner]]]  # a text, and the keys in it


class KeyIndex(Generic[Owner]):
    def __init__(self, owners: Mapping[Key, Sequence[Owner]]) -> None:
        # Few keys share a needle. A list for each would double what the collector has to walk.
        places: dict[bytes, int] = {}
        self._owners = owners
        self._first: list[Key] = []  # by needle
        self._others: dict[int, list[Key]] = {}
        for key in owners:
            for needle in key.needles:
                place = places.setdefault(to_bytes(needle)[:_NEEDLE_BYTES], len(places))
                if place == len(self._first):
                    self._first.append(key)
                else:
                    self._others.setdefault(place, []).append(key)
        self._automaton = BytesAhoCorasick(places, implementation=Implementation.ContiguousNFA)
        self._has_terms = any(isinstance(key, LiteralKey) and key.as_passage for key in owners)
        self.regexes = [key for key in owners if isinstance(key, RegexKey)]

    def search(self, passage: Passage) -> list[Hit[Owner]]:
        """The literal keys that match, and the regex keys that might."""
        needles = self._needles_in(passage.loose)
        if self.regexes and passage.normal != passage.text:
            needles |= self._needles_in(passage.text.casefold())
        keys = set(map(self._first.__getitem__, needles))
        for shared in self._others.keys() & needles:
            keys.update(self._others[shared])
        found = [key for key in keys if not isinstance(key, LiteralKey) or key.is_in(passage)]
        if self._has_terms:
            terms = [key for key in found if isinstance(key, LiteralKey) and key.as_passage]
            parts = only_parts(terms, passage) if 1 < len(terms) <= _MOST_TERMS else set()
            found = [key for key in found if key not in parts]
        return [(key, self._owners[key]) for key in found]

    def _needles_in(self, text: str) -> set[int]:
        data, find = to_bytes(text), self._automaton.find_matches_as_indexes
        if len(data) <= _WINDOW_BYTES:
            return set(map(_needle_of, find(data, True)))
        return {
            match[0]
            for start in range(0, len(data), _WINDOW_BYTES)
            for match in find(data[start : start + _WINDOW_BYTES + _NEEDLE_BYTES], True)
        }
