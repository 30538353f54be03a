"""One scan inside LlamaIndex: the vector search before it, and the event after it."""

import asyncio
from collections.abc import Iterable
from typing import Any

from llama_index.core.base.llms.types import ChatMessage
from llama_index.core.retrievers import BaseRetriever
from llama_index.core.schema import MetadataMode, NodeWithScore, QueryBundle
from llama_index_instrumentation import get_dispatcher
from llama_index_instrumentation.base import BaseEvent

from wi_core.adapter import Call, Options, PromptOptions, Scanned, Turn
from wi_llamaindex.messages import LlamaIndexMessages

State = dict[str, Any] | None
_dispatcher = get_dispatcher(__name__)


class WorldInfoScanEvent(BaseEvent):
    """Sent to instrumentation handlers after each scan. `scan` is `ScanResult.to_dict()`."""

    scan: dict[str, Any]

    @classmethod
    def class_name(cls) -> str:
        """The name under which LlamaIndex serialises it."""
        return "WorldInfoScanEvent"


class NodeOptions(Options):
    """`similarity_cutoff` drops the vector hits on lore that score below it."""

    similarity_cutoff: float | None = None


class ChatOptions(NodeOptions, PromptOptions):
    """Those of an adapter that builds messages."""


def run(turn: Turn, state: State, nodes: Iterable[NodeWithScore] = ()) -> Scanned:
    _add(turn, nodes)
    if (semantic := turn.options.semantic) is not None and (query := turn.query):
        with turn.searching():
            _add(turn, semantic.retrieve(query))
    return _scan_and_report(turn, state)


async def arun(turn: Turn, state: State, nodes: Iterable[NodeWithScore] = ()) -> Scanned:
    _add(turn, nodes)
    if (semantic := turn.options.semantic) is not None and (query := turn.query):
        with turn.searching():
            _add(turn, await aretrieve(semantic, query))
    # A scan is quick, but a slow regex key or the tokenizer's first use is not.
    return await asyncio.to_thread(_scan_and_report, turn, state)


def _add(turn: Turn, nodes: Iterable[NodeWithScore]) -> None:
    """LlamaIndex's retrievers have no threshold, so they find something even for small talk."""
    cutoff = getattr(turn.options, "similarity_cutoff", None)
    if cutoff is not None:
        nodes = [
            n for n in nodes if "lore_id" not in n.metadata or n.score is None or n.score >= cutoff
        ]
    turn.add(nodes, _text_of)


def turn_of_query(
    options: Options, call: Call, query: QueryBundle | None, history: list[ChatMessage] | None
) -> Turn:
    """An empty memory is a new chat, whether it was reset or its first turn failed."""
    form = LlamaIndexMessages()
    messages = [*(history or ()), form.make("user", query.query_str if query else "")]
    return Turn(options, form, messages, call, history="cleared" if history == [] else "stored")


async def aretrieve(retriever: BaseRetriever, query: str) -> list[NodeWithScore]:
    """A retriever with no async form of its own would run its sync one on the event loop."""
    if getattr(type(retriever), "_aretrieve", None) is BaseRetriever._aretrieve:
        return await asyncio.to_thread(retriever.retrieve, query)
    return await retriever.aretrieve(query)


def _scan_and_report(turn: Turn, state: State) -> Scanned:
    scanned = turn.scan(state)
    _dispatcher.event(WorldInfoScanEvent(scan=scanned.result.to_dict()))
    return scanned


def _text_of(node: NodeWithScore) -> str:
    return node.get_content(MetadataMode.LLM)
