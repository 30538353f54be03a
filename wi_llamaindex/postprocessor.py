"""The engine as a node postprocessor."""

from collections.abc import Sequence
from typing import Any

from llama_index.core.base.llms.types import ChatMessage
from llama_index.core.memory import BaseMemory
from llama_index.core.postprocessor.types import BaseNodePostprocessor
from llama_index.core.retrievers import BaseRetriever
from llama_index.core.schema import NodeWithScore, QueryBundle, TextNode
from pydantic import BaseModel, ConfigDict, Field, InstanceOf, PositiveInt

from wi_core import Engine, ScanResult, Scene
from wi_core.adapters.request import OnScan, OnSemanticError, Options
from wi_core.scan.state import restarted
from wi_llamaindex.messages import chat_of
from wi_llamaindex.nodes import LORE_SCORE, lore_nodes
from wi_llamaindex.turn import Turn


class WorldInfoPostprocessor(BaseNodePostprocessor):
    """Adds a node for each activated entry after the other nodes, which stay as they were.

    Given the chat engine's `memory`, it scans the history too and keeps that one chat's timers in
    `state`. Without, it keeps nothing and can be shared. `fallback_text` becomes a node when there
    is no other, since LlamaIndex does not ask the model without one. docs/llamaindex.md has the
    other fields.
    """

    model_config = ConfigDict(extra="forbid")

    engine: Engine = Field(exclude=True)
    memory: InstanceOf[BaseMemory] | None = Field(default=None, exclude=True)
    scene: Scene | None = Field(default=None, exclude=True)
    semantic: BaseRetriever | None = Field(default=None, exclude=True)
    on_scan: OnScan | None = Field(default=None, exclude=True)
    similarity_cutoff: float | None = None
    scan_retrieved: bool = False
    on_semantic_error: OnSemanticError = "raise"
    query_depth: PositiveInt | None = None
    trigger: str = "normal"
    force: Sequence[str] = ()
    fallback_text: str | None = None
    state: dict[str, Any] | None = None

    @classmethod
    def class_name(cls) -> str:
        """The name under which LlamaIndex serialises it."""
        return "WorldInfoPostprocessor"

    def __getstate__(self) -> dict[Any, Any]:
        """The base class deletes whatever does not pickle, and from the live object."""
        return BaseModel.__getstate__(self)

    def _postprocess_nodes(
        self, nodes: list[NodeWithScore], query_bundle: QueryBundle | None = None
    ) -> list[NodeWithScore]:
        history = [] if self.memory is None else self.memory.get_all()
        turn = self._turn(nodes, query_bundle, history)
        return self._finish(turn, turn.run(self._state_for(history)))

    async def _apostprocess_nodes(
        self, nodes: list[NodeWithScore], query_bundle: QueryBundle | None = None
    ) -> list[NodeWithScore]:
        history = [] if self.memory is None else await self.memory.aget_all()
        turn = self._turn(nodes, query_bundle, history)
        return self._finish(turn, await turn.arun(self._state_for(history)))

    def _turn(
        self, nodes: list[NodeWithScore], query: QueryBundle | None, history: list[ChatMessage]
    ) -> Turn:
        messages = chat_of(history, query.query_str if query else "")
        call = {"trigger": self.trigger, "force": self.force}
        return Turn(Options.of(self), self.semantic, messages, call, nodes, self.similarity_cutoff)

    def _state_for(self, history: list[ChatMessage]) -> dict[str, Any] | None:
        """An empty memory is a new chat, whether it was reset or its first turn failed."""
        is_new = self.memory is not None and not history
        return restarted(self.state) if is_new else self.state

    def _finish(self, turn: Turn, result: ScanResult) -> list[NodeWithScore]:
        if self.memory is not None and not turn.is_side_call:
            self.state = result.state
        nodes = turn.passages + lore_nodes(result)
        if nodes or self.fallback_text is None:
            return nodes
        return [NodeWithScore(node=TextNode(text=self.fallback_text), score=LORE_SCORE)]
