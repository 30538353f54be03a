"""All of a scan's randomness."""

import random
from collections.abc import Sequence
from functools import cached_property
from typing import Protocol

from wi_core.model.text import to_bytes


class Rng(Protocol):
    def random(self) -> float: ...


class Chance:
    """Draws that follow from the chat's seed and its clock, so that a retry gets the same ones."""

    def __init__(self, seed: int, n: int, rng: Rng | None = None) -> None:
        self._seed, self._n, self._given = seed, n, rng

    @cached_property
    def _rng(self) -> Rng:
        return random.Random(f"{self._seed}/{self._n}") if self._given is None else self._given

    def passes(self, probability: float) -> bool:
        return self._rng.random() * 100 <= probability and probability > 0

    def weighted(self, weights: Sequence[float]) -> int:
        draw, running = self._rng.random() * sum(weights), 0.0
        for index, weight in enumerate(weights):
            running += weight
            if running >= draw:
                return index
        return len(weights) - 1

    def choice(self, options: int) -> int:
        return min(int(self._rng.random() * options), options - 1)

    def fixed_choice(self, options: int, place: str) -> int:
        """The same on every turn of a chat, for one place in the book."""
        return int(random.Random(to_bytes(f"{self._seed}/{place}")).random() * options)


class NoChance(Chance):
    """For `Settings(randomness=False)`."""

    def __init__(self) -> None:
        pass

    def passes(self, probability: float) -> bool:
        return probability > 0

    def weighted(self, weights: Sequence[float]) -> int:
        return weights.index(max(weights))

    def choice(self, options: int) -> int:
        return 0

    def fixed_choice(self, options: int, place: str) -> int:
        return 0
