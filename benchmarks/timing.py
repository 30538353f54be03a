"""Timing a call, and printing figures."""

import multiprocessing
import statistics
import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


def median_ms(call: Callable[[], object], repeats: int) -> float:
    return alternating_ms([call], repeats)[0]


def alternating_ms(calls: list[Callable[[], object]], repeats: int) -> list[float]:
    """The median of each. They take turns, so that a busy moment slows them alike."""
    times: list[list[float]] = [[] for _ in calls]
    for _ in range(repeats):
        for call, own in zip(calls, times, strict=True):
            started = time.perf_counter()
            call()
            own.append((time.perf_counter() - started) * 1000)
    return [statistics.median(own) for own in times]


def in_new_process(function: Callable[..., T], *arguments: object) -> T:
    """No cache is warm there, and the collector has none of the benchmark's data to walk."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(function, arguments)


def print_table(rows: list[dict[str, str]]) -> None:
    """In Markdown, for the docs."""
    for line in [rows[0], ["---"] * len(rows[0]), *(row.values() for row in rows)]:
        print(f"| {' | '.join(line)} |")
    print()
