"""Our own vector search, over a book's entries and over a chat's old messages.

A cosine means something else for each model, so no threshold on it suits them all. Instead some
idle sentences are embedded as queries. Their mean cosine with the book is what "unrelated" looks
like, and a hit has to be part of the way from that to 1. Unlike models agree on how large a part.
"""

import weakref
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from wi_core.adapter.embedding import (
    BATCH,
    Vectors,
    capacity,
    embed_into,
    query_vector,
    query_vectors,
    remembered,
    text_vectors,
)
from wi_core.adapter.records import text_to_embed
from wi_core.adapter.steps import Steps, run
from wi_core.index.catalog import Catalog
from wi_core.index.compiled import CompiledEntry
from wi_core.scan.request import Hit

_IDLE = """What time is it? | The dog needs a walk. | Hello, how are you today?
| Thanks, that is all. | It looks like rain. | Could you say that again? | Okay, sounds good.
| I had toast for breakfast. | Where did I leave my keys? | My phone is nearly dead.
| See you tomorrow! | I am a bit tired. | Is there a bus to the station? | How much does it cost?
| That film was far too long. | Sorry, I was on another call."""
IDLE = [sentence.strip() for sentence in _IDLE.split("|")]
CLOSE = 0.28  # of the way from unrelated to identical, at which an entry is a hit
MOST_HITS, MOST_TRIED = 10, 1000  # those that no rule can refuse, and all
MESSAGES_A_TURN = 4 * BATCH  # that are embedded. A long chat that is new to us takes some turns.
_KEPT_FOR_RELOADS = 8  # engines' matrices


class _Matrix(NamedTuple):
    """The vectors of one catalog's entries."""

    entries: Sequence[CompiledEntry]
    hashes: Sequence[int]
    rows: Vectors
    idle: float  # the sum of each row's mean cosine with the idle sentences


@dataclass(frozen=True)
class Search:
    """One query against some books. It is small, so a result keeps it to explain a miss."""

    query: Vectors
    matrices: Sequence[_Matrix]

    def hits(self) -> list[Hit]:
        """Best first. An entry that a rule may refuse does not use up another's place."""
        cosines = self._cosines()
        close = np.flatnonzero(cosines >= self._least())
        if len(close) > MOST_TRIED:
            close = close[np.argpartition(-cosines[close], MOST_TRIED)[:MOST_TRIED]]
        hits, sure = [], 0
        for place in close[np.argsort(-cosines[close], kind="stable")].tolist():
            hits.append(Hit((entry := self._entry(place)).id, is_one_passage=True))
            has_rule = entry.gates or entry.when or entry.key_gates or entry.recursion_gates
            sure += not (has_rule or entry.groups or entry.probability < 100)
            if sure == MOST_HITS:
                break
        return hits

    def verdict(self, entry: CompiledEntry) -> str:
        """What it did for an entry that was no hit."""
        entries = [each for matrix in self.matrices for each in matrix.entries]
        if entry not in entries:
            return ""
        cosines = self._cosines()
        own = cosines[entries.index(entry)]
        rank = f"the vector search ranked it number {int((cosines > own).sum()) + 1:,}"
        is_close = own >= self._least()
        return (
            f"{rank}, behind {MOST_HITS} better hits" if is_close else f"{rank}, too far in meaning"
        )

    def _cosines(self) -> Vectors:
        each = [matrix.rows @ self.query for matrix in self.matrices]
        return each[0] if len(each) == 1 else np.concatenate(each)

    def _least(self) -> float:
        unrelated = sum(m.idle for m in self.matrices) / sum(len(m.entries) for m in self.matrices)
        return unrelated + CLOSE * (1 - unrelated)

    def _entry(self, place: int) -> CompiledEntry:
        first = self.matrices[0].entries
        return first[place] if place < len(first) else self.matrices[1].entries[place - len(first)]


def searched(model: Any, catalog: Catalog, query: str) -> Steps[Search | None]:
    """None if the books have nothing to find."""
    base, *own = catalog.parts
    is_engines = not base.holds_facts
    found = [_matrix(model, base, is_engines=is_engines), *(_matrix(model, part) for part in own)]
    if not (matrices := [matrix for matrix in found if matrix.entries]):
        return None
    return Search((yield from query_vector(model, query)), matrices)


def _matrix(model: Any, catalog: Catalog, *, is_engines: bool = False) -> _Matrix:
    memory = remembered(model)
    live = memory.books.setdefault("live", weakref.WeakKeyDictionary())
    if (matrix := live.get(catalog)) is None:
        with memory.lock:
            if (matrix := live.get(catalog)) is None:
                matrix = live[catalog] = _embedded(model, catalog, is_engines=is_engines)
    return matrix  # type: ignore[no-any-return]


def _embedded(model: Any, catalog: Catalog, *, is_engines: bool) -> _Matrix:
    """Only text that is in none of the latest engines' matrices is embedded."""
    memory = remembered(model)
    entries = [
        entry for entry in catalog.enabled if entry.content.strip() and not entry.fields.exact
    ]
    texts = [text_to_embed(entry) for entry in entries]
    if not (hashes := list(map(hash, texts))):
        return _Matrix([], [], np.zeros((0, 0), np.float32), 0)
    if "idle" not in memory.books:
        memory.books["idle"] = query_vectors(model, IDLE).mean(axis=0)
    latest = memory.books.setdefault("latest", {})
    known = memory.books.setdefault("unfinished", {})  # What a failed attempt got is kept.
    if is_engines:
        wanted = set(hashes)
        for old_hashes, old_rows in latest.values():
            known.update((h, old_rows[place]) for place, h in enumerate(old_hashes) if h in wanted)
    else:
        known.update(
            (h, v) for h, v in zip(hashes, memory.get(hashes), strict=True) if v is not None
        )
    embed_into(known, model, texts)
    rows = np.stack([known[each] for each in hashes])
    known.clear()
    if is_engines:
        latest.pop(names := tuple(book.name for book in catalog.books), None)
        latest[names] = hashes, rows
        for stale in list(latest)[:-_KEPT_FOR_RELOADS]:
            del latest[stale]
    else:
        memory.put(hashes, rows)
    return _Matrix(
        entries, hashes, rows, float((rows @ memory.books["idle"]).sum(dtype=np.float64))
    )


def closeness(model: Any, question: str, texts: Sequence[str]) -> list[float]:
    """How close each old message is to the question, in deviations from their mean.

    It is 0 for an empty text, and for one that is not embedded yet.
    """
    query, memory = run(query_vector(model, question)), remembered(model)
    # Beyond what the memory can hold, old vectors would be made again on every turn.
    places = [place for place, text in enumerate(texts) if text.strip()][-capacity(query) // 2 :]
    hashes = [hash(texts[place]) for place in places]
    found = zip(places, memory.get(hashes), strict=True)
    new = list(dict.fromkeys(texts[place] for place, vector in found if vector is None))
    for start in range(0, min(len(new), MESSAGES_A_TURN), BATCH):
        batch = new[start : start + BATCH]
        memory.put(list(map(hash, batch)), text_vectors(model, batch))
    known = {p: v for p, v in zip(places, memory.get(hashes), strict=True) if v is not None}
    scores = np.zeros(len(texts))
    if known:
        cosines = np.stack(list(known.values())) @ query
        scores[list(known)] = (cosines - cosines.mean()) / max(cosines.std(), 1e-6)
    return list(scores.tolist())
