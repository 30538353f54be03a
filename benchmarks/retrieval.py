"""Recall on public, labelled dialogues. docs/relevance.md describes the method.

Usage: python benchmarks/retrieval.py
"""

import re
import statistics
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cache

import bm25s
from sentence_transformers import SentenceTransformer

import dialogues
from cases import SHARED
from timing import print_table
from wi_core import Engine, Settings
from wi_core.adapter import embeddable

MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
RANKED, HITS = 100, 5
Picks = dict[str, int]  # the tokens of each entry, by id
Method = Callable[[int, int], Picks]  # from a turn's number and a budget


def terms(text: str) -> list[str]:
    """Words, and pairs of Chinese characters."""
    return re.findall(r"[a-z0-9]+", text.lower()) + re.findall(r"(?=([\u4e00-\u9fff]{2}))", text)


class Trial:
    def __init__(self, name: str, model: SentenceTransformer) -> None:
        self.book, self.turns = dialogues.book_of(name), list(dialogues.turns_of(name))
        self.engine = cache(lambda **settings: Engine(self.book, settings=Settings(**settings)))
        records = embeddable(self.engine())
        self._ids, texts = [r.metadata["lore_id"] for r in records], [r.text for r in records]
        everything = self.engine(budget=10**9).scan("", force=self._ids)
        self._costs = {activation.id: activation.tokens for activation in everything.activated}
        index = bm25s.BM25(k1=1.2, b=0.75)
        index.index(list(map(terms, texts)), show_progress=False)
        self._bm25 = [self._ranked(index.get_scores(terms(query))) for query in self._last(4)]
        similarities = model.similarity(model.encode(self._last(2)), model.encode(texts))
        self._vectors = list(map(self._ranked, similarities.tolist()))

    def methods(self) -> dict[str, Method]:
        relevance = {"selection": "relevance"}
        return {
            "The default, by order": self._scanning(),
            "BM25": lambda n, budget: self._filled(self._bm25[n], budget),
            "Vectors": lambda n, budget: self._filled(self._vectors[n], budget),
            "BM25 and vectors, fused": lambda n, budget: self._filled(self._fused(n), budget),
            "**By relevance**": self._scanning(**relevance),
            "… with stemming": self._scanning(**relevance, stemming="english"),
            "… with vectors": self._scanning(HITS, **relevance),
        }

    def result(self, method: Method, *, held_out: bool) -> str:
        recalls, tokens = [], []
        for number, turn in enumerate(self.turns):
            for budget in dialogues.BUDGETS if turn.is_held_out or not held_out else ():
                picks = method(number, budget)
                recalls.append(len(turn.gold & picks.keys()) / len(turn.gold))
                tokens.append(sum(picks.values()))
        return f"{statistics.mean(recalls):.3f}, {statistics.mean(tokens):,.0f}"

    def _scanning(self, hits: int = 0, **settings: str) -> Method:
        def scan(number: int, budget: int) -> Picks:
            engine, similar = self.engine(budget=budget, **settings), self._vectors[number][:hits]
            result = engine.scan(self.turns[number].messages, similar=similar)
            return {activation.id: activation.tokens for activation in result.activated}

        return scan

    def _last(self, count: int) -> list[str]:
        return ["\n".join(m["content"] for m in turn.messages[-count:]) for turn in self.turns]

    def _ranked(self, scores: Sequence[float]) -> list[str]:
        best = sorted(range(len(scores)), key=scores.__getitem__, reverse=True)[:RANKED]
        return [self._ids[place] for place in best]

    def _fused(self, number: int) -> list[str]:
        """Reciprocal rank fusion, with its usual constant."""
        fused: Counter[str] = Counter()
        for ranking in (self._bm25[number], self._vectors[number]):
            fused.update({entry_id: 1 / (60 + rank) for rank, entry_id in enumerate(ranking, 1)})
        return [entry_id for entry_id, _ in fused.most_common()]

    def _filled(self, ranking: Iterable[str], budget: int) -> Picks:
        picks: Picks = {}
        for entry_id in ranking:
            if sum(picks.values()) + self._costs[entry_id] <= budget:
                picks[entry_id] = self._costs[entry_id]
        return picks


def main() -> None:
    model, rows = SentenceTransformer(MODEL, device="cpu"), {}
    for name, credit in dialogues.CREDITS.items():
        print(f"{name}: {credit}")
        trial = Trial(name, model)
        for title, method in trial.methods().items():
            row = rows.setdefault(title, {"Recall, tokens a turn": title})
            row[name] = trial.result(method, held_out=False)
            row[f"{name}, held out"] = trial.result(method, held_out=True)
    print_table(list(rows.values()))
    off_topic = []
    for file in dialogues.ENGLISH_BOOKS:
        order, relevance = (
            f"{dialogues.tokens_off_topic(e):,.0f}" for e in dialogues.engines(file)
        )
        off_topic.append({"Tokens off topic": file, "By order": order, "By relevance": relevance})
    print_table(off_topic)
    for engine in dialogues.engines(dialogues.ENGLISH_BOOKS[0]):
        came, asked = dialogues.asked_about(engine)
        print(f"Zenless by {engine.settings.selection}: {came} of {asked} come when asked about")


if __name__ == "__main__":
    if not SHARED.exists():
        sys.exit("The labelled dialogues are kept in ../shared, which is not here.")
    main()
