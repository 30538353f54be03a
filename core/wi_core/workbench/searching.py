"""A vector search of either framework, for the tools that play a chat."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from numbers import Real
from typing import Any

from wi_core.chat.history import History
from wi_core.errors import expect
from wi_core.model.message import Message
from wi_core.scan.hits import Hit
from wi_core.settings import Settings


class Search:
    """`semantic` is a retriever of LangChain or LlamaIndex, or None."""

    def __init__(self, semantic: Any, cutoff: float | None = None) -> None:
        retrieve = getattr(semantic, "retrieve", None)
        self._ask: Callable[[str], Any] | None = retrieve or getattr(semantic, "invoke", None)
        expect(semantic is None or callable(self._ask), "semantic=store.as_retriever()", semantic)
        expect(isinstance(cutoff, Real | None), "similarity_cutoff to be a number", cutoff)
        if cutoff is not None and self._ask and not retrieve:
            raise ValueError(
                "similarity_cutoff is for a LlamaIndex retriever; LangChain's gives no scores, "
                "so set its own score_threshold"
            )
        self._cutoff = cutoff
        # The widget plays the whole chat again after each keystroke.
        self._ids = lru_cache(1024)(self._ids_for)

    def similar(self, chat: Sequence[Message], settings: Settings) -> Sequence[Hit]:
        return self._ids(query) if self._ask and (query := History(chat).query(settings)) else ()

    def _ids_for(self, query: str) -> list[Hit]:
        hits = self._ask(query) if self._ask else ()
        if self._cutoff is not None:
            hits = [hit for hit in hits if hit.score is None or hit.score >= self._cutoff]
        return [
            Hit(str(hit.metadata["lore_id"]), getattr(hit, "page_content", None) or hit.text)
            for hit in hits
            if hit.metadata.get("lore_id") is not None
        ]
