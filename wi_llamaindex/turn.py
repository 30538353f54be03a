"""One scan inside LlamaIndex: the vector search before it, and the event after it."""

import asyncio
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from llama_index.core.retrievers import BaseRetriever
from llama_index.core.schema import MetadataMode, NodeWithScore
from llama_index_instrumentation import get_dispatcher
from llama_index_instrumentation.base import BaseEvent

from wi_core import Message, ScanResult
from wi_core.adapters.request import Options, Request

_dispatcher = get_dispatcher(__name__)


class WorldInfoScanEvent(BaseEvent):
    """Sent to instrumentation handlers after each scan. `scan` is `ScanResult.to_dict()`."""

    scan: dict[str, Any]

    @classmethod
    def class_name(cls) -> str:
        """The name under which LlamaIndex serialises it."""
        return "WorldInfoScanEvent"


class Turn(Request[NodeWithScore]):
    def __init__(
        self,
        options: Options,
        semantic: BaseRetriever | None,
        messages: Sequence[Message],
        call: Mapping[str, Any],
        nodes: Sequence[NodeWithScore],
        similarity_cutoff: float | None,
    ) -> None:
        super().__init__(options, messages, call, text_of=_text_of)
        self._semantic, self._cutoff = semantic, similarity_cutoff
        self.add(nodes)

    def add(self, retrieved: Iterable[NodeWithScore]) -> None:
        """LlamaIndex's retrievers have no threshold, so they find something even for small talk."""
        super().add(node for node in retrieved if not self._is_weak_hit(node))

    def run(self, state: Mapping[str, Any] | None) -> ScanResult:
        if self._semantic is not None and (query := self.query).strip():
            with self.searching():
                self.add(self._semantic.retrieve(query))
        return self._scan_and_report(state)

    async def arun(self, state: Mapping[str, Any] | None) -> ScanResult:
        if self._semantic is not None and (query := self.query).strip():
            with self.searching():
                self.add(await aretrieve(self._semantic, query))
        # A scan is quick, but a slow regex key or the tokenizer's first use is not.
        return await asyncio.to_thread(self._scan_and_report, state)

    def _is_weak_hit(self, node: NodeWithScore) -> bool:
        if self._cutoff is None or node.score is None:
            return False
        return "lore_id" in node.metadata and node.score < self._cutoff

    def _scan_and_report(self, state: Mapping[str, Any] | None) -> ScanResult:
        result = self.scan(state)
        _dispatcher.event(WorldInfoScanEvent(scan=result.to_dict()))
        return result


async def aretrieve(retriever: BaseRetriever, query: str) -> list[NodeWithScore]:
    """A retriever with no async form of its own would run its sync one on the event loop."""
    if getattr(type(retriever), "_aretrieve", None) is BaseRetriever._aretrieve:
        return await asyncio.to_thread(retriever.retrieve, query)
    return await retriever.aretrieve(query)


def _text_of(node: NodeWithScore) -> str:
    return node.get_content(MetadataMode.LLM)
