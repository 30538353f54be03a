"""The engine as a retriever."""

import dataclasses
from collections.abc import Mapping
from typing import Any, ClassVar

from langchain_core.callbacks import (
    AsyncCallbackManagerForRetrieverRun,
    CallbackManagerForRetrieverRun,
)
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from langchain_core.runnables import RunnableConfig
from pydantic import ConfigDict, NonNegativeInt, field_validator

from wi_core import ScanResult
from wi_core.adapter import Call, Options, Scanned, Steps, arun, run
from wi_langchain.documents import documents_of
from wi_langchain.messages import LangChainMessages
from wi_langchain.runner import InRun, in_scene, turn_of

Query = str | Mapping[str, Any]
_OF_A_CALL = {field.name for field in dataclasses.fields(Call)}
_KEYWORDS = {"history", "state", "context", "k"} | _OF_A_CALL


class WorldInfoRetriever(Options, BaseRetriever):
    """Returns one document for each activated entry, in prompt order, then any ordinary ones.

    The query is a string or `{"input": …, "history": …}`. `history`, `state`, `context` (documents
    from another retriever), `k`, `scene`, `trigger`, `force`, `message_count` and `books` go in
    that dict or as keywords. It keeps no state: for timers, pass each `scan(...).state` on.
    `k` keeps the first k entries to activate. docs/langchain.md has the other fields.
    """

    model_config = ConfigDict(extra="forbid")

    _takes_a_scene_function: ClassVar[bool] = True
    k: NonNegativeInt | None = None

    @field_validator("learner")
    @classmethod
    def _refuse_learner(cls, model: object) -> None:
        if model is not None:
            raise ValueError("a retriever keeps no state, so use learn= on WorldInfoPrompt instead")

    def scan(self, query: Query, **options: Any) -> ScanResult:
        """The whole result, with the new state."""
        return run(self._steps(_call(query, options), None)).result

    async def ascan(self, query: Query, **options: Any) -> ScanResult:
        """`scan`, without blocking the event loop."""
        return (await arun(self._steps(_call(query, options), None))).result

    def _get_relevant_documents(
        self, query: Query, *, run_manager: CallbackManagerForRetrieverRun, **options: Any
    ) -> list[Document]:
        call, config = _call(query, options), RunnableConfig(callbacks=run_manager.get_child())
        return self._documents(run(self._steps(call, config)), call)

    async def _aget_relevant_documents(
        self, query: Query, *, run_manager: AsyncCallbackManagerForRetrieverRun, **options: Any
    ) -> list[Document]:
        call, config = _call(query, options), RunnableConfig(callbacks=run_manager.get_child())
        return self._documents(await arun(self._steps(call, config)), call)

    def _steps(self, call: Mapping[str, Any], config: RunnableConfig | None) -> Steps[Scanned]:
        options = in_scene(Call.of(call, engine=self.current_engine), self, call)
        turn = turn_of(self, LangChainMessages(), call, options)
        return turn.steps(InRun(call.get("state"), config))

    def _documents(self, scanned: Scanned, call: Mapping[str, Any]) -> list[Document]:
        return documents_of(scanned.records(call.get("k", self.k), ranked=False)) + scanned.passages


def _call(query: Query, options: Mapping[str, Any]) -> dict[str, Any]:
    if unknown := options.keys() - _KEYWORDS - {"verbose"}:
        raise TypeError(f"unknown keywords {sorted(unknown)}; the known are {sorted(_KEYWORDS)}")
    if isinstance(query, Mapping) and not query.keys() & {"input", "history"}:
        raise KeyError(f"the query needs 'input' or 'history', and has only {list(query)}")
    Call.of({name: options[name] for name in options.keys() & _OF_A_CALL}, strict=True)
    call = {**(query if isinstance(query, Mapping) else {"input": query}), **options}
    if (call.get("k") or 0) < 0:
        raise ValueError(f"k cannot be negative, as {call['k']} is")
    return call
