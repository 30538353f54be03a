"""Compares keywords, vectors, both concatenated, and hybrid. docs/measurements.md has the method.

Usage: python benchmarks/paraphrases.py [--chart]
"""

import itertools
import statistics
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from sentence_transformers import SentenceTransformer

import charts
from audit import Audit
from cases import SHARED
from timing import print_table
from wi_core import Engine, Entry, Lorebook, ScanResult, Settings
from wi_langchain import to_documents

HERE = Path(__file__).parent
MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
LATE = 21  # A query is scored as this message of a chat with no timers, so that no delay applies.
GRID = list(itertools.product((1, 2, 3, 5), (step / 20 for step in range(13))))


class Query(NamedTuple):
    engine: Engine
    kind: str
    text: str
    wanted: list[set[str]]  # Any one uid of each set will do.
    ranking: list[tuple[float, str]]  # similarity and id, best first
    is_for_tuning: bool


Picks = list[tuple[Entry, int]]  # with their tokens
Method = Callable[..., tuple[Picks, Any]]  # (query, hits, **scan options) to picks and a state


def keywords(query: Query, hits: list[str], **options: Any) -> tuple[Picks, Any]:
    return hybrid(query, [], **options)


def vectors(query: Query, hits: list[str], **options: Any) -> tuple[Picks, Any]:
    return _topped_up(query.engine, [], hits), None


def concatenated(query: Query, hits: list[str], **options: Any) -> tuple[Picks, Any]:
    picks, state = keywords(query, hits, **options)
    return _topped_up(query.engine, picks, hits), state


def hybrid(query: Query, hits: list[str], **options: Any) -> tuple[Picks, Any]:
    result = query.engine.scan(query.text, similar=hits, **options)
    return [(activation.entry, activation.tokens) for activation in result.activated], result.state


@cache
def silent_scan(engine: Engine) -> ScanResult:
    return engine.scan("")


def _topped_up(engine: Engine, picks: Picks, hits: list[str]) -> Picks:
    """Adds the hits that are new, for as long as they fit the engine's budget."""
    [book], budget = engine.books, silent_scan(engine).budget
    for entry in map(book.__getitem__, hits):
        tokens = engine._catalog.cost(entry.content)
        if sum(cost for _, cost in picks) + tokens > budget:
            break
        if all(entry is not picked for picked, _ in picks):
            picks = [*picks, (entry, tokens)]
    return picks


def read_queries(model: SentenceTransformer) -> Iterator[Query]:
    for name, kinds in yaml.safe_load((HERE / "queries.yaml").read_bytes()).items():
        path = (HERE.parent / "examples" if name.endswith("yaml") else SHARED / "lorebooks") / name
        if not path.exists():
            print(f"left out, as it is not here: {name}", file=sys.stderr)
            continue
        engine = Engine(Lorebook.load(path), settings=Settings(seed=0))
        documents = to_documents(engine)
        ids = [document.metadata["lore_id"] for document in documents]
        lore = model.encode([document.page_content for document in documents])
        for kind, labelled in kinds.items():
            similarities = model.similarity(model.encode(list(labelled)), lore).tolist()
            for index, (text, labels) in enumerate(labelled.items()):
                wanted = [set(str(label).split("|")) for label in labels]
                ranking = sorted(zip(similarities[index], ids, strict=True), reverse=True)
                yield Query(engine, kind, text, wanted, ranking, is_for_tuning=index % 2 == 0)


def hits_for(query: Query, k: int, threshold: float) -> list[str]:
    return [entry_id for similarity, entry_id in query.ranking[:k] if similarity >= threshold]


def score(method: Method, queries: list[Query], k: int, threshold: float) -> dict[str, float]:
    """Entries that are on whatever is said count for nothing."""
    found, sent, tokens = 0, 0, []
    for query in queries:
        always = {activation.entry.uid for activation in silent_scan(query.engine).activated}
        picks, _ = method(query, hits_for(query, k, threshold), message_count=LATE)
        costs = {str(entry.uid): cost for entry, cost in picks if entry.uid not in always}
        found += sum(not either.isdisjoint(costs) for either in query.wanted)
        sent += len(costs)
        tokens.append(sum(costs.values()))
    return {
        "Recall": found / max(1, sum(len(query.wanted) for query in queries)),
        "Precision": found / max(1, sent),
        "Tokens": statistics.mean(tokens),
    }


def tuned(method: Method, queries: list[Query]) -> tuple[int, float]:
    """By F2, since missing lore does more harm than spare lore."""

    def f2(setting: tuple[int, float]) -> float:
        recall, precision, _ = score(method, queries, *setting).values()
        return 5 * precision * recall / (4 * precision + recall)

    return max(GRID, key=f2)


def violations(method: Method, queries: list[Query], k: int, threshold: float) -> Counter[str]:
    """Each book's queries are played as one chat, so that its timers run."""
    broken: Counter[str] = Counter()
    for engine, own in itertools.groupby(queries, key=lambda query: query.engine):
        audit, state = Audit(silent_scan(engine).budget), None
        for n, query in zip(itertools.count(1, 2), own):
            picks, state = method(query, hits_for(query, k, threshold), state=state)
            audit.turn(n, query.text, picks)
        broken += audit.violations
    return broken


def breakdown(method: Method, queries: list[Query], *setting: Any) -> dict[str, str]:
    parts: dict[str, list[Query]] = {}
    for query in queries:
        parts.setdefault(query.kind, []).append(query)
    off_topic = parts.pop("off-topic")
    for query in queries:
        parts.setdefault("English" if query.text.isascii() else "Chinese", []).append(query)
    recalls = {name: f"{score(method, own, *setting)['Recall']:.2f}" for name, own in parts.items()}
    return recalls | {"Tokens, off-topic": f"{score(method, off_topic, *setting)['Tokens']:.0f}"}


def main() -> None:
    queries = list(read_queries(SentenceTransformer(MODEL, device="cpu")))
    reported = [query for query in queries if not query.is_for_tuning]
    scores, overall, by_kind = {}, [], []
    for method in (keywords, vectors, concatenated, hybrid):
        name = method.__name__.title()
        k, threshold = tuned(method, [query for query in queries if query.is_for_tuning])
        scores[name] = own = score(method, reported, k, threshold)
        broken = violations(method, reported, k, threshold)
        overall.append(
            {
                "Method": name,
                "k, threshold": "" if method is keywords else f"{k}, {threshold:.2f}",
                **{key: f"{value:.{0 if key == 'Tokens' else 2}f}" for key, value in own.items()},
                "Rules broken": ", ".join(f"{n} {rule}" for rule, n in broken.items()) or "0",
            }
        )
        by_kind.append({"Recall": name, **breakdown(method, reported, k, threshold)})
    labels = sum(len(query.wanted) for query in reported)
    print(f"{len(queries)} queries; {len(reported)} reported, with {labels} labels\n")
    print_table(overall)
    print_table(by_kind)
    if sys.argv[1:] == ["--chart"]:
        charts.retrieval(scores)


if __name__ == "__main__":
    main()
