"""The engine as a retriever."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any, Literal

from langchain_core.callbacks import (
    AsyncCallbackManagerForRetrieverRun,
    CallbackManagerForRetrieverRun,
)
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from langchain_core.runnables import Runnable, RunnableConfig
from pydantic import ConfigDict, NonNegativeInt, PositiveInt

from wi_core import Engine, ScanResult, Scene
from wi_core.adapter import Call, Options, Scanned
from wi_langchain.documents import documents_of
from wi_langchain.messages import LangChainMessages
from wi_langchain.runner import Runner

Query = str | Mapping[str, Any]
_KEYWORDS = {
    *(field.name for field in dataclasses.fields(Call)),
    "history",
    "state",
    "context",
    "k",
}


class WorldInfoRetriever(BaseRetriever):
    """Returns one document for each activated entry, in prompt order, then any ordinary ones.

    The query is a string or `{"input": …, "history": …}`. `history`, `state`, `context` (documents
    from another retriever), `k`, `scene`, `trigger`, `force`, `message_count` and `books` go in
    that dict or as keywords. It keeps no state: for timers, pass each `scan(...).state` on.
    `k` keeps the first k entries to activate. docs/langchain.md has the other fields.
    """

    model_config = ConfigDict(extra="forbid")

    engine: Engine | Callable[[], Engine]
    k: NonNegativeInt | None = None
    scene: Scene | None = None
    semantic: Runnable[Any, Any] | None = None
    scan_retrieved: bool = False
    on_scan: Callable[[ScanResult], object] | None = None
    on_semantic_error: Literal["raise", "warn"] = "raise"
    query_depth: PositiveInt | None = None

    def scan(self, query: Query, **options: Any) -> ScanResult:
        """The whole result, with the new state."""
        return self._run(_call(query, options), None).result

    async def ascan(self, query: Query, **options: Any) -> ScanResult:
        """`scan`, without blocking the event loop."""
        return (await self._arun(_call(query, options), None)).result

    def _get_relevant_documents(
        self, query: Query, *, run_manager: CallbackManagerForRetrieverRun, **options: Any
    ) -> list[Document]:
        call, config = _call(query, options), RunnableConfig(callbacks=run_manager.get_child())
        return self._documents(self._run(call, config), call)

    async def _aget_relevant_documents(
        self, query: Query, *, run_manager: AsyncCallbackManagerForRetrieverRun, **options: Any
    ) -> list[Document]:
        call, config = _call(query, options), RunnableConfig(callbacks=run_manager.get_child())
        return self._documents(await self._arun(call, config), call)

    def _run(self, call: Mapping[str, Any], config: RunnableConfig | None) -> Scanned:
        runner = self._runner()
        return runner.run(runner.turn_of(call), call.get("state"), config)

    async def _arun(self, call: Mapping[str, Any], config: RunnableConfig | None) -> Scanned:
        runner = self._runner()
        return await runner.arun(runner.turn_of(call), call.get("state"), config)

    def _runner(self) -> Runner:
        """Made for each call, since the fields may be changed."""
        return Runner(Options.of(self), self.semantic, LangChainMessages())

    def _documents(self, scanned: Scanned, call: Mapping[str, Any]) -> list[Document]:
        return documents_of(scanned.records(call.get("k", self.k))) + scanned.passages


def _call(query: Query, options: Mapping[str, Any]) -> dict[str, Any]:
    if unknown := options.keys() - _KEYWORDS - {"verbose"}:
        raise TypeError(f"unknown keywords {sorted(unknown)}; the known are {sorted(_KEYWORDS)}")
    if isinstance(query, Mapping) and not query.keys() & {"input", "history"}:
        raise KeyError(f"the query needs 'input' or 'history', and has only {list(query)}")
    call = {**(query if isinstance(query, Mapping) else {"input": query}), **options}
    if (call.get("k") or 0) < 0:
        raise ValueError(f"k cannot be negative, as {call['k']} is")
    return call
