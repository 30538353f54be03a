"""Two unlike embedding models. Embedding takes most of a run, so vectors are kept for the next."""

import shelve
import sys
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

import numpy as np
from langchain_core.embeddings import Embeddings

sys.path.append(str(Path(__file__).parents[1] / "examples"))


class Kept(Embeddings):
    def __init__(
        self, name: str, embed: Callable[[list[str]], Sequence], prefixes: Sequence[str] = ("", "")
    ) -> None:
        self._embed, self._prefixes = embed, prefixes
        self._kept = shelve.open(f"{sys.prefix}/{name}")  # noqa: SIM115 (It lasts the whole run.)

    def embed_documents(self, texts: list[str]) -> np.ndarray:
        return self._vectors([self._prefixes[0] + text for text in texts])

    def embed_queries(self, texts: list[str]) -> np.ndarray:
        return self._vectors([self._prefixes[1] + text for text in texts])

    def embed_query(self, text: str) -> np.ndarray:
        return self.embed_queries([text])[0]

    def _vectors(self, texts: list[str]) -> np.ndarray:
        new = sorted({text for text in texts if text not in self._kept}, key=len)
        for start in range(0, len(new), 16):
            batch = new[start : start + 16]
            self._kept.update(zip(batch, np.float32(self._embed(batch)), strict=True))
        if new:
            self._kept.sync()
        return np.array([self._kept[text] for text in texts])


@cache
def _loaded(name: str) -> Callable[[list[str]], Sequence]:
    if name == "all-MiniLM-L6-v2":
        from local_embeddings import MiniLM

        return MiniLM().embed_documents
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(f"intfloat/{name}", device="cpu").encode


PREFIXES = {"all-MiniLM-L6-v2": ("", ""), "e5-small-v2": ("passage: ", "query: ")}


@cache
def model(name: str) -> Kept:
    return Kept(name, lambda texts: _loaded(name)(texts), PREFIXES[name])
