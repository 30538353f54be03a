"""The input bill of a long chat under each layout. docs/measurements.md describes the method.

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
from wi_core.text.tokens import count_o200k
from wi_core.workbench.replay.bills import bill

BOOKS = {
    "Zenless": "st-zenless-338.json",
    "Sengoku": "chub-sengoku.json",
    "Nightreign": "charbook-nightreign.json",
}
LAYOUTS = ("positions", "tail", "append")
PROVIDERS = {"Anthropic, Bedrock": "anthropic", "GPT-5.6": "openai", "Automatic": "automatic"}
SEEDS = range(5)
Prompt = list[dict[str, str]]


@cache
def long_chat() -> dict:
    return runpy.run_path(str(SHARED / "peer" / "long_chat.py"))


def prompts(
    book: Lorebook, seed: int, turns: int = 60, provider: str = "automatic", **settings: object
) -> Iterator[Prompt]:
    names = [entry.keys[0] for entry in book if entry.enabled and entry.keys]
    chat, state = long_chat()["make_chat"](names, seed, turns), None
    engine = Engine(book, settings=Settings(seed=seed, **settings))
    for end in range(1, len(chat), 2):
        result = engine.scan(chat[:end], state=state)
        state = result.state
        mark = provider != "automatic" and provider  # An adapter tells this from its model.
        yield result.compose(chat[:end], system=long_chat()["SYSTEM"], cache_mark=mark)


def billed(book: Lorebook, provider: str, layout: str) -> float:
    """For a turn, in the price of one fresh token."""
    count = cache(count_o200k)
    chats = [list(prompts(book, seed, provider=provider, layout=layout)) for seed in SEEDS]
    return statistics.mean(bill(sent, count, provider) / len(sent) for sent in chats)


def main() -> None:
    rows = []
    for title, file in BOOKS.items():
        book = Lorebook.load(SHARED / "lorebooks" / file)
        for name, provider in PROVIDERS.items():
            bills = {layout: billed(book, provider, layout) for layout in LAYOUTS}
            rows.append(
                {
                    "Billed tokens a turn": title,
                    "Provider": name,
                    **{f"`{layout}`": f"{tokens:,.0f}" for layout, tokens in bills.items()},
                    "`append` is smaller by": f"{bills['positions'] / bills['append']:.2f}×",
                }
            )
    print_table(rows)


if __name__ == "__main__":
    if not SHARED.exists():
        sys.exit("The books and the workload are kept in ../shared, which is not here.")
    main()
