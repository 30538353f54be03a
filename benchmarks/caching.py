"""The input bill of a long chat under each layout. docs/caching.md describes the method.

Usage: python benchmarks/caching.py
"""

import runpy
import statistics
import sys
from collections.abc import Iterator
from functools import cache

from cases import SHARED
from timing import print_table
from wi_core import Engine, Lorebook, Settings
from wi_core.tokens import count_o200k

BOOKS = {
    "Zenless": "st-zenless-338.json",
    "Sengoku": "chub-sengoku.json",
    "Nightreign": "charbook-nightreign.json",
}
LAYOUTS = ("positions", "tail", "append")
SEEDS = range(5)
Prompt = list[dict[str, str]]


@cache
def long_chat() -> dict:
    return runpy.run_path(str(SHARED / "peer" / "long_chat.py"))


def prompts(book: Lorebook, seed: int, turns: int = 60, **settings: object) -> Iterator[Prompt]:
    names = [entry.keys[0] for entry in book if entry.enabled and entry.keys]
    chat, state = long_chat()["make_chat"](names, seed, turns), None
    engine = Engine(book, settings=Settings(seed=seed, **settings))
    for end in range(1, len(chat), 2):
        result = engine.scan(chat[:end], state=state)
        state = result.state
        yield result.compose(chat[:end], system=long_chat()["SYSTEM"])


def means(book: Lorebook, **settings: object) -> dict[str, float]:
    count, runs = cache(count_o200k), []
    for seed in SEEDS:
        sent = list(prompts(book, seed, **settings))
        largest = max(sum(count(message["content"]) for message in prompt) for prompt in sent)
        runs.append(long_chat()["bill"](sent, count) | {"largest": largest})
    return {name: statistics.mean(run[name] for run in runs) for name in runs[0]}


def main() -> None:
    rows = []
    for title, file in BOOKS.items():
        book = Lorebook.load(SHARED / "lorebooks" / file)
        by_layout = {layout: means(book, layout=layout) for layout in LAYOUTS}
        for layout, own in by_layout.items():
            rows.append(
                {
                    "Book": title,
                    "Layout": f"`{layout}`",
                    "Billed tokens a turn": f"{own['billed']:,.0f}",
                    "Smaller by": f"{by_layout['positions']['billed'] / own['billed']:.2f}×",
                    "Extends the last prompt": f"{own['extends_previous']:.0%}",
                    "Context, mean / largest": f"{own['tokens']:,.0f} / {own['largest']:,.0f}",
                }
            )
    print_table(rows)


if __name__ == "__main__":
    if not SHARED.exists():
        sys.exit("The books and the workload are kept in ../shared, which is not here.")
    main()
