"""Recall on six sets of labelled dialogues. docs/measurements.md describes the method.

Usage: python benchmarks/retrieval.py
"""

import itertools
import statistics
import sys
import tracemalloc
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial

import bm25s
import numpy as np
import regex
import Stemmer

import dialogues
import models
from cases import SHARED
from timing import alternating_ms, print_table
from wi_core import Engine, Entry, Lorebook, Settings
from wi_core.adapter import run
from wi_core.adapter.search import search
from wi_langchain import to_documents

RANKED = 100
Method = Callable[[int], list[tuple[float, int]]]  # from a budget, each turn's recall and tokens
# What the other methods may search with: the newest message, the last two, the user's last two,
# and the last four.
WINDOWS = (slice(-1, None), slice(-2, None), slice(-1, -4, -2), slice(-4, None))
_STEMMER = Stemmer.Stemmer("english")


def terms(text: str) -> list[str]:
    """Stems without the stop words, and pairs of Chinese characters."""
    words = regex.findall(r"[a-z0-9]+", text.lower())
    stems = _STEMMER.stemWords([w for w in words if w not in bm25s.stopwords.STOPWORDS_EN_PLUS])
    return [*stems, *regex.findall(r"\p{Han}{2}", text, overlapped=True)] or ["none"]


class Trial:
    def __init__(self, name: str) -> None:
        embed = models.model("all-MiniLM-L6-v2").embed_documents
        self.book, self.turns = dialogues.book_of(name), list(dialogues.turns_of(name))
        self._mistyped = list(dialogues.with_typos(name))
        self.engine = cache(lambda **settings: Engine(self.book, settings=Settings(**settings)))
        self._documents = to_documents(self.engine())
        self._ids = [document.metadata["lore_id"] for document in self._documents]
        everything = self.engine(budget=10**9).scan("", force=self._ids)
        self._costs = {activation.id: activation.tokens for activation in everything.activated}
        texts = [document.page_content for document in self._documents]
        index, vectors = bm25s.BM25(k1=1.2, b=0.75), embed(texts)
        index.index(list(map(terms, texts)), show_progress=False)
        queries = [
            ["\n".join(m["content"] for m in turn.messages[window]) for turn in self.turns]
            for window in WINDOWS
        ]
        self._bm25 = [[_best(index.get_scores(terms(q))) for q in each] for each in queries]
        self._vectors = [list(map(_best, embed(each) @ vectors.T)) for each in queries]

    def methods(self) -> dict[str, Method]:
        fused = [list(map(_fused, *pair)) for pair in zip(self._bm25, self._vectors, strict=True)]
        relevance = {"selection": "relevance", "stemming": "english"}
        return {
            "By order": self._scanning(),
            "BM25": self._at_best_window(self._bm25),
            "Vectors": self._at_best_window(self._vectors),
            "BM25 and vectors, fused": self._at_best_window(fused),
            "**By relevance**": self._scanning(**relevance),
            **{
                f"**With {name}**": self._scanning(models.model(name), **relevance)
                for name in models.PREFIXES
            },
            "By relevance, with a typo": self._scanning(turns=self._mistyped, **relevance),
        }

    def _scanning(
        self, model: object = None, *, turns: Sequence[dialogues.Turn] = (), **settings: str
    ) -> Method:
        cases = [{"chat": t.messages, "fires": sorted(t.gold)} for t in turns or self.turns]

        def scan(budget: int) -> list[tuple[float, int]]:
            engine = self.engine(budget=budget, **settings)
            rows = engine.evaluate(cases, semantic=model).records()
            return [(row["recall"], row["tokens"]) for row in rows]

        return scan

    def results(self, method: Method) -> list[tuple[dialogues.Turn, float, int]]:
        """Each turn at each budget, with its recall and its tokens."""
        pairs = (zip(self.turns, method(budget), strict=True) for budget in dialogues.BUDGETS)
        return [(turn, *figures) for each in pairs for turn, figures in each]

    def _at_best_window(self, rankings: list[list[list[int]]]) -> Method:
        methods = [partial(self._filled, each) for each in rankings]
        return max(methods, key=lambda method: sum(row[1] for row in self.results(method)))

    def _filled(self, rankings: list[list[int]], budget: int) -> list[tuple[float, int]]:
        figures = []
        for turn, ranking in zip(self.turns, rankings, strict=True):
            picks, room = set(), budget
            for entry_id in map(self._ids.__getitem__, ranking):
                if self._costs[entry_id] <= room:
                    room -= self._costs[entry_id]
                    picks.add(entry_id)
            figures.append((len(turn.gold & picks) / len(turn.gold), budget - room))
        return figures


def _best(scores: np.ndarray) -> list[int]:
    return np.argsort(-scores, kind="stable")[:RANKED].tolist()


def _fused(*rankings: Iterable[int]) -> list[int]:
    """Reciprocal rank fusion, with its usual constant."""
    fused: Counter[int] = Counter()
    for ranking in rankings:
        fused.update({place: 1 / (60 + rank) for rank, place in enumerate(ranking, 1)})
    return [place for place, _ in fused.most_common()]


def _row(title: str, sets: dict[str, list[tuple[dialogues.Turn, float, int]]]) -> dict[str, str]:
    mean = statistics.mean
    recalls = {name: mean(recall for _, recall, _ in rows) for name, rows in sets.items()}
    held_out = mean(mean(r for turn, r, _ in rows if turn.is_held_out) for rows in sets.values())
    return {
        "Recall": title,
        **{name: f"{recall:.3f}" for name, recall in recalls.items()},
        "Mean": f"{mean(recalls.values()):.3f}",
        "Held out": f"{held_out:.3f}",
        "New topic": f"{mean(r for turn, r, _ in sets['glossary'] if turn.is_new_topic):.3f}",
        "Tokens": f"{mean(mean(tokens for *_, tokens in rows) for rows in sets.values()):,.0f}",
    }


class Instant:
    """A model that takes no time to speak of."""

    rows = np.random.default_rng(0).standard_normal((30_000, 384), dtype=np.float32)

    def embed_query(self, text: str) -> np.ndarray:
        return self.rows[hash(text) % len(self.rows)]

    def embed_documents(self, texts: list[str]) -> list[np.ndarray]:
        return list(map(self.embed_query, texts))


def search_cost(size: int) -> dict[str, str]:
    entries = [Entry(keys=[f"key{n}"], content=f"Text {n}.") for n in range(size)]
    catalog, model = Engine(Lorebook(entries=entries))._catalog, Instant()
    matrix, queries = model.rows[:size].copy(), map(str, itertools.count())
    tracemalloc.start()
    run(search(model, catalog, "first", None))
    kept, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    calls = [lambda: run(search(model, catalog, next(queries), None)), lambda: matrix @ matrix[0]]
    ours, bare = alternating_ms(calls, 101)
    return {
        "Entries": f"{size:,}",
        "A search, against a bare product": f"{ours:.2f} against {bare:.2f} ms: {ours / bare:.2f}×",
        "Memory": f"{kept / 2**20:.1f} MB",
    }


def main() -> None:
    results: dict[str, dict[str, list[tuple[dialogues.Turn, float, int]]]] = {}
    for name, credit in dialogues.CREDITS.items():
        print(f"{name}: {credit}")
        trial = Trial(name)
        for title, method in trial.methods().items():
            results.setdefault(title, {})[name] = trial.results(method)
    print_table([_row(title, sets) for title, sets in results.items()])
    off_topic = []
    for file in dialogues.ENGLISH_BOOKS:
        order, relevance = dialogues.engines(file)
        ways = {"By order": (order, None), "By relevance": (relevance, None)}
        ways |= {f"With {name}": (relevance, models.model(name)) for name in models.PREFIXES}
        tokens = {way: f"{dialogues.tokens_off_topic(*each):,.0f}" for way, each in ways.items()}
        off_topic.append({"Tokens off topic": file, **tokens})
    print_table(off_topic)
    for engine in dialogues.engines(dialogues.ENGLISH_BOOKS[0]):
        came, asked = dialogues.asked_about(engine)
        print(f"Zenless by {engine.settings.selection}: {came} of {asked} come when asked about")
    print_table(list(map(search_cost, (3_000, 30_000))))


if __name__ == "__main__":
    if not SHARED.exists():
        sys.exit("The labelled dialogues are kept in ../shared, which is not here.")
    main()
