"""All of a scan's randomness."""

import math
import random
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Protocol

from wi_core.text.strings import to_bytes


class Rng(Protocol):
    def random(self) -> float: ...


class Chance:
    """Draws that follow from the chat's seed and its clock, so that a retry gets the same ones."""

    def __init__(self, seed: int, n: int, rng: Rng | None = None) -> None:
        self._seed, self._n, self._given = seed, n, rng

    @cached_property
    def _rng(self) -> Rng:
        return random.Random(f"{self._seed}/{self._n}") if self._given is None else self._given

    def _draw(self, subject: str) -> float:
        return self._rng.random()

    def passes(self, probability: float, subject: str) -> bool:
        return self._draw(subject) * 100 <= probability and probability > 0

    def weighted(self, weights: Sequence[float], subjects: Iterable[str]) -> int:
        draw, running = self._rng.random() * sum(weights), 0.0
        for index, weight in enumerate(weights):
            running += weight
            if running >= draw:
                return index
        return len(weights) - 1

    def choice(self, options: int, subject: str) -> int:
        return min(int(self._draw(subject) * options), options - 1)

    def fixed_choice(self, options: int, place: str) -> int:
        """The same on every turn of a chat, for one place in the book."""
        return int(random.Random(to_bytes(f"{self._seed}/{place}")).random() * options)


class SteadyChance(Chance):
    """For comparing scans: a draw follows from what it is for, not from those before it."""

    def _draw(self, subject: str) -> float:
        return random.Random(to_bytes(f"{self._seed}/{self._n}/{subject}")).random()

    def weighted(self, weights: Sequence[float], subjects: Iterable[str]) -> int:
        """Each runs its own race, so that a loser may come or go and the winner stays."""
        times = [
            -math.log1p(-self._draw(subject)) / weight if weight > 0 else math.inf
            for weight, subject in zip(weights, subjects, strict=True)
        ]
        return times.index(min(times))


class NoChance(Chance):
    """For `Settings(randomness=False)`."""

    def __init__(self) -> None:
        pass

    def passes(self, probability: float, subject: str) -> bool:
        return probability > 0

    def weighted(self, weights: Sequence[float], subjects: Iterable[str]) -> int:
        return weights.index(max(weights))

    def choice(self, options: int, subject: str) -> int:
        return 0

    def fixed_choice(self, options: int, place: str) -> int:
        return 0
