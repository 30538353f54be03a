"""Times worldinfo and SillyTavern side by side. docs/measurements.md describes the method.

Usage: python benchmarks/speed.py [--chart]
"""

import gc
import importlib.metadata
import platform
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ahocorasick_rs import AhoCorasick, Implementation

import charts
import scaling
from cases import (
    SHARED,
    Case,
    calls,
    case_from_keys,
    engine_for,
    has_peer,
    peer_turns,
    play,
    without_repeated_uids,
)
from scaling import EXAMPLE, WORKLOAD, workload, world_file
from timing import alternating_ms, in_new_process, median_ms, print_table
from wi_core import Engine, Lorebook, Scene, Settings

REAL_BOOK = SHARED / "lorebooks" / "st-zenless-338.json"
PEER_TURNS = {300: 60, 3_000: 20, 30_000: 4}
RUNS = 5
FILLER = "We walked on for a while and talked about what had happened the day before. " * 7


class Row(NamedTuple):
    name: str
    entries: int
    ours: list[float]  # milliseconds, by turn
    standard: list[float]
    bare: float
    peer: list[float]
    cold: float  # load, build and first turn


def turn_times(case: Case, dialect: str, count_tokens: object) -> list[float]:
    """Each turn once, in order, on a fresh engine."""
    engine, times, state = engine_for(case, dialect, count_tokens), [], None
    engine.scan("")  # The vocabulary loads once in a process.
    gc.collect()  # The garbage of the build is no part of a turn.
    for messages, options in list(calls(case)):
        started = time.perf_counter()
        state = engine.scan(messages, state=state, **options).state
        times.append((time.perf_counter() - started) * 1000)
    return times


def fresh_times(case: Case, dialect: str, count_tokens: object) -> list[float]:
    """A chat takes 20 ms, which one busy moment can spoil, so several are pooled."""
    runs = (in_new_process(turn_times, case, dialect, count_tokens) for _ in range(RUNS))
    return [ms for times in runs for ms in times]


def checked_peer_times(case: Case, turns: int) -> list[float]:
    if not has_peer():
        return []
    case = case | {"turns": case["turns"][:turns]}
    theirs = peer_turns(case)
    for ours, turn in zip(play(case, engine_for(case, "sillytavern")), theirs, strict=True):
        if [activation.id for activation in ours.activated] != turn["activated"]:
            sys.exit(f"{case['id']}: SillyTavern activates other entries")
    return [turn["ms"] for turn in theirs]


def bare_pass_ms(case: Case) -> float:
    rows = case["books"][0]["file"]["entries"].values()
    keys = {key.lower() for row in rows for key in row["key"] if key}
    automaton = AhoCorasick(keys, implementation=Implementation.ContiguousNFA)
    texts = iter(["\n".join(m.text for m in chat[-2:]).lower() for chat, _ in calls(case)])
    search = automaton.find_matches_as_indexes
    return median_ms(lambda: search(next(texts), overlapping=True), len(case["turns"]))


def start_ms(path: Path, case: Case) -> float:
    started = time.perf_counter()
    settings = Settings(dialect="sillytavern", **case["settings"])
    engine = Engine(Lorebook.load(path), settings=settings, count_tokens=len)
    engine.scan(case["chat"][0]["text"], scene=Scene(**case["scene"]))
    return (time.perf_counter() - started) * 1000


def cold_start_ms(case: Case) -> float:
    with world_file(case) as path:
        runs = [in_new_process(start_ms, path, case | {"books": []}) for _ in range(RUNS)]
    return statistics.median(runs)


def measure(name: str, case: Case) -> Row:
    entries = len(case["books"][0]["file"]["entries"])
    print(f"measuring {name}, {entries:,} entries", file=sys.stderr)
    peer = checked_peer_times(case, PEER_TURNS.get(entries, 60))
    ours, standard = fresh_times(case, "sillytavern", len), fresh_times(case, "standard", None)
    return Row(name, entries, ours, standard, bare_pass_ms(case), peer, cold_start_ms(case))


def all_cases() -> Iterator[tuple[str, Case]]:
    if not WORKLOAD.exists():
        with tempfile.TemporaryDirectory() as folder:
            Lorebook.load(EXAMPLE).save(saved := Path(folder) / "example.json")
            yield "Example world", case_from_keys(saved, turns=60, filler=FILLER)
        return
    for name, language in (("English", "en"), ("Chinese", "zh")):
        yield from ((name, workload(size, language)) for size in PEER_TURNS)
    yield "Real book", without_repeated_uids(case_from_keys(REAL_BOOK, turns=60, filler=FILLER))


def spread(times: list[float]) -> str:
    p95 = statistics.quantiles(times, n=20, method="inclusive")[-1]
    return " / ".join(f"{ms:,.{2 if ms < 10 else 0}f}" for ms in (statistics.median(times), p95))


def cells(row: Row) -> dict[str, str]:
    ours = statistics.median(row.ours)
    own = {"Book": row.name, "Entries": f"{row.entries:,}", "worldinfo": spread(row.ours)}
    if row.peer:
        ratio = statistics.median(row.peer) / ours
        own |= {"SillyTavern": spread(row.peer), "Faster by": f"{ratio:,.0f}×"}
    return own | {
        "Standard, tiktoken": spread(row.standard),
        "Against a bare pass": f"{ours / row.bare:.0f}×",
        "Load, build, first turn": f"{row.cold:,.0f}",
    }


def import_times() -> dict[str, str]:
    """Less the time that Python itself takes to start."""
    lines = ["import wi_core", "from wi_core import Engine, Lorebook"]
    runs = [partial(subprocess.run, [sys.executable, "-c", x], check=True) for x in ["", *lines]]
    bare, *times = alternating_ms(runs, 15)
    return {f"`{line}`": f"{ms - bare:.0f} ms" for line, ms in zip(lines, times, strict=True)}


def main() -> None:
    rows = [measure(name, case) for name, case in all_cases()]
    print("Milliseconds; a turn's are the median / the 95th percentile.\n")
    print_table([cells(row) for row in rows])
    figures = scaling.figures() | import_times()
    print_table([{"Measure": name, "Result": value} for name, value in figures.items()])
    if WORKLOAD.exists() and sys.platform == "linux":
        print_table([scaling.relevance(n, lang) for lang in ("en", "zh") for n in PEER_TURNS])
    names = ("ahocorasick-rs", "regex", "pydantic", "tiktoken", "langchain-core")
    versions = ", ".join(f"{name} {importlib.metadata.version(name)}" for name in names)
    print(f"Python {platform.python_version()} on {platform.machine()}; {versions}")
    if sys.argv[1:] == ["--chart"]:
        charts.speed(rows)


if __name__ == "__main__":
    main()
