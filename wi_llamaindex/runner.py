"""A turn inside LlamaIndex."""

from collections.abc import Iterable
from functools import partial
from typing import Any

from llama_index.core.memory import BaseMemory
from llama_index.core.schema import NodeWithScore, QueryBundle
from llama_index_instrumentation import get_dispatcher
from llama_index_instrumentation.base import BaseEvent

from wi_core.adapter import (
    Host,
    InState,
    Keeper,
    Options,
    PromptOptions,
    Scanned,
    Steps,
    Turn,
    Wait,
)
from wi_llamaindex.memory import aundisturbed
from wi_llamaindex.messages import LlamaIndexMessages
from wi_llamaindex.per_call import call_of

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


class Instrumented(Host):
    def report(self, scanned: Scanned) -> Steps[None]:
        _dispatcher.event(WorldInfoScanEvent(scan=scanned.result.to_dict()))
        yield from ()


def keeper_of(
    adapter: Any, options: Options, memory: BaseMemory | None, char: str | None
) -> Steps[Keeper]:
    """For an adapter that keeps one chat's `state`."""
    history = yield from _history_in(memory, options)
    scene = options.scene_for(char)
    return Keeper(options, InState(adapter, scene.char), LlamaIndexMessages(), history or (), scene)


def _history_in(memory: BaseMemory | None, options: Options) -> Steps[list[Any] | None]:
    if memory is not None:
        return list((yield Wait(memory.get_all, partial(aundisturbed, memory, memory.aget_all))))
    if options.learner is not None:
        raise ValueError("learn= needs the chat's memory=, without which nothing is kept")
    return None


def scanned_query(
    adapter: Any,
    options: Options,
    memory: BaseMemory | None,
    query: QueryBundle | None,
    nodes: Iterable[NodeWithScore] = (),
) -> Steps[Scanned]:
    """The turn of a retriever or a postprocessor. With a memory, it keeps that chat's `state`."""
    history = yield from _history_in(memory, options)
    form = LlamaIndexMessages()
    messages = [*(history or ()), form.make("user", query.query_str if query else "")]
    # An empty memory is a new chat, whether it was reset or its first turn failed.
    origin: Any = "cleared" if history == [] else "stored"
    turn = Turn(options, form, messages, call_of(adapter), history=origin)
    turn.add(nodes)
    scanned = yield from turn.steps(Instrumented(adapter.state))
    if memory is not None:
        adapter.state = scanned.state
    return scanned
