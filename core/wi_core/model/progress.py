"""Reporting the progress of long work."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

T = TypeVar("T")
Progress = Callable[[int, int], object]


def tracked(steps: Sequence[T], progress: Progress | None) -> Iterator[T]:
    for done, step in enumerate(steps, 1):
        yield step
        if progress:
            progress(done, len(steps))
