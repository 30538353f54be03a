"""One turn of a chat that a tool plays, with a vector search if it was given one."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

from wi_core.adapter.search import check_search, retrieved, sorted_out
from wi_core.adapter.steps import run
from wi_core.chat.history import History
from wi_core.index.catalog import Catalog
from wi_core.model.message import Message
from wi_core.result import ScanResult
from wi_core.scan.request import Hit, request_of
from wi_core.scene import Scene
from wi_core.turns import scan_and_place


class Searcher:
    """`semantic` is a retriever of LangChain or LlamaIndex, or None."""

    def __init__(self, semantic: Any, cutoff: float | None = None) -> None:
        check_search(semantic, cutoff)
        self._semantic, self._cutoff = semantic, cutoff
        # The widget plays the whole chat again after each keystroke.
        self._hits = lru_cache(1024)(self._hits_for)

    def scan(
        self,
        catalog: Catalog,
        chat: Sequence[Message],
        *,
        state: Mapping[str, Any] | None,
        scene: Scene,
        **more: Any,
    ) -> ScanResult:
        history = History(chat)
        query = "" if self._semantic is None else history.query(catalog)
        request = request_of(
            catalog, history, scene, hits=self._hits(query) if query else (), **more
        )
        placement, _, warnings = scan_and_place(catalog, request, state)
        return ScanResult(placement, warnings)

    def _hits_for(self, query: str) -> list[Hit]:
        return sorted_out(run(retrieved(self._semantic, query)), self._cutoff)[0]
