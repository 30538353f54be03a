"""The engine as a retriever."""

from collections.abc import Mapping
from typing import Any

from langchain_core.callbacks import (
    AsyncCallbackManagerForRetrieverRun,
    CallbackManagerForRetrieverRun,
)
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from langchain_core.runnables import Runnable, RunnableConfig
from pydantic import ConfigDict, NonNegativeInt, PositiveInt

from wi_core import Engine, ScanResult, Scene
from wi_core.adapters.request import CALL_OPTIONS, OnScan, OnSemanticError, Options
from wi_langchain.documents import lore_documents
from wi_langchain.turn import Turn

Query = str | Mapping[str, Any]
_KEYWORDS = {*CALL_OPTIONS, "history", "state", "context", "k"}


class WorldInfoRetriever(BaseRetriever):
    """Returns one document for each activated entry, in prompt order, then any ordinary ones.

    The query is a string or `{"input": …, "history": …}`. `history`, `state`, `context` (documents
    from another retriever), `k`, `scene`, `trigger`, `force` and `message_count` go in that dict
    or as keywords. It keeps no state: for timers, pass each `scan(...).state` to the next call.
    `k` keeps the first k entries to activate. docs/langchain.md has the other fields.
    """

    model_config = ConfigDict(extra="forbid")

    engine: Engine
    k: NonNegativeInt | None = None
    scene: Scene | None = None
    semantic: Runnable[Any, Any] | None = None
    scan_retrieved: bool = False
    on_scan: OnScan | None = None
    on_semantic_error: OnSemanticError = "raise"
    query_depth: PositiveInt | None = None

    def scan(self, query: Query, **options: Any) -> ScanResult:
        """The whole result, with the new state."""
        call = _call(query, options)
        return self._turn(call).run(call.get("state"), None)

    async def ascan(self, query: Query, **options: Any) -> ScanResult:
        """`scan`, without blocking the event loop."""
        call = _call(query, options)
        return await self._turn(call).arun(call.get("state"), None)

    def _get_relevant_documents(
        self, query: Query, *, run_manager: CallbackManagerForRetrieverRun, **options: Any
    ) -> list[Document]:
        turn = self._turn(call := _call(query, options))
        result = turn.run(call.get("state"), RunnableConfig(callbacks=run_manager.get_child()))
        return lore_documents(result, call.get("k", self.k)) + turn.passages

    async def _aget_relevant_documents(
        self, query: Query, *, run_manager: AsyncCallbackManagerForRetrieverRun, **options: Any
    ) -> list[Document]:
        turn = self._turn(call := _call(query, options))
        config = RunnableConfig(callbacks=run_manager.get_child())
        result = await turn.arun(call.get("state"), config)
        return lore_documents(result, call.get("k", self.k)) + turn.passages

    def _turn(self, call: Mapping[str, Any]) -> Turn:
        return Turn.of_input(Options.of(self), self.semantic, call)


def _call(query: Query, options: Mapping[str, Any]) -> dict[str, Any]:
    if unknown := options.keys() - _KEYWORDS - {"verbose"}:
        raise TypeError(f"unknown keywords {sorted(unknown)}; the known are {sorted(_KEYWORDS)}")
    if isinstance(query, Mapping) and not query.keys() & {"input", "history"}:
        raise KeyError(f"the query needs 'input' or 'history', and has only {list(query)}")
    call = {**(query if isinstance(query, Mapping) else {"input": query}), **options}
    if (call.get("k") or 0) < 0:
        raise ValueError(f"k cannot be negative, as {call['k']} is")
    return call
