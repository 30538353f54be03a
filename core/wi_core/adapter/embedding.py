"""An embedding model of either framework, and the vectors that it has made for us.

They are kept for as long as the model itself lives, so every adapter that is given one model shares
them, and a book is embedded once however many chats there are.
"""

import sys
import threading
import time
import weakref
from collections import OrderedDict
from collections.abc import Sequence
from functools import partial
from typing import Any

from wi_core.adapter.steps import Steps, calling, in_thread

try:
    import numpy as np
    from numpy.typing import NDArray
except ImportError:
    raise ImportError(
        "an embedding model needs numpy, which is in the extra worldinfo[vectors]. "
        'In a checkout, run: pip install ".[vectors]"'
    ) from None

Vectors = NDArray[np.float32]  # one or several, each of length 1

BATCH = 64  # texts in one call
LONGEST = 8000  # characters of a text that are embedded. Few models read more.
MOST_REMEMBERED = 128 * 2**20  # bytes, for queries, messages and the chats' own books
_PATIENCE = 2  # seconds, after which long work shows its progress


class Remembered:
    """One model's vectors. A text is known by its hash, so no text is kept."""

    def __init__(self) -> None:
        self.lock = threading.Lock()  # held while a book is embedded, so that other chats wait
        self.books: dict[object, Any] = {}  # `vectors` keeps its matrices here
        self._recent: OrderedDict[object, Vectors] = OrderedDict()
        self._recent_lock = threading.Lock()

    def get(self, keys: Sequence[object]) -> list[Vectors | None]:
        with self._recent_lock:
            found = list(map(self._recent.get, keys))
            for key, vector in zip(keys, found, strict=True):
                if vector is not None:
                    self._recent.move_to_end(key)
        return found

    def put(self, keys: Sequence[object], vectors: Vectors) -> None:
        with self._recent_lock:
            # A row that is only a view would keep its whole batch in memory.
            self._recent.update(zip(keys, map(np.copy, vectors), strict=True))
            while len(self._recent) > capacity(vectors[0]):
                self._recent.popitem(last=False)


_by_model: dict[int, Remembered] = {}


def remembered(model: Any) -> Remembered:
    if (known := _by_model.get(id(model))) is None:
        known = _by_model.setdefault(id(model), Remembered())
        weakref.finalize(model, _by_model.pop, id(model), None)
    return known


def capacity(vector: Vectors) -> int:
    return MOST_REMEMBERED // (vector.nbytes + 200)


def query_vector(model: Any, query: str) -> Steps[Vectors]:
    key, text = ("query", hash(query)), query[-LONGEST:]
    if (vector := remembered(model).get([key])[0]) is not None:
        return vector
    # LlamaIndex's async form often just calls the sync one, which would block the event loop.
    is_langchains = hasattr(model, "aembed_query")
    wait = (
        calling(model, "embed_query", text)
        if is_langchains
        else in_thread(partial(_query, model, text))
    )
    remembered(model).put([key], vectors := _normalised([(yield wait)], 1))
    return np.asarray(vectors[0])


def query_vectors(model: Any, queries: Sequence[str]) -> Vectors:
    return _normalised([_query(model, query) for query in queries], len(queries))


def text_vectors(model: Any, texts: Sequence[str]) -> Vectors:
    """One batch."""
    embed = getattr(model, "embed_documents", None) or model.get_text_embedding_batch
    return _normalised(embed([text[:LONGEST] for text in texts]), len(texts))


def embed_into(known: dict[int, Vectors], model: Any, texts: Sequence[str]) -> None:
    """Adds the vectors that `known` lacks, by their texts' hashes. A failure loses one batch."""
    new = sorted({text for text in texts if hash(text) not in known}, key=len)
    shown = started = time.monotonic()
    for start in range(0, len(new), BATCH):
        batch = new[start : start + BATCH]
        known.update(zip(map(hash, batch), text_vectors(model, batch), strict=True))
        done = start + len(batch)
        if time.monotonic() - shown > _PATIENCE or (done == len(new) and shown > started):
            shown, end = time.monotonic(), "\n" if done == len(new) else ""
            print(
                f"\rworldinfo: embedded {done:,} of {len(new):,} entries", end=end, file=sys.stderr
            )


def _query(model: Any, text: str) -> Any:
    return (getattr(model, "embed_query", None) or model.get_query_embedding)(text)


def _normalised(rows: Any, expected: int) -> Vectors:
    vectors = np.array(rows, dtype=np.float32)
    if vectors.ndim != 2 or len(vectors) != expected or not np.isfinite(vectors).all():
        raise ValueError(f"the embedding model did not give a vector for each of {expected} texts")
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.asarray(vectors / np.maximum(lengths, np.float32(1e-12)))
