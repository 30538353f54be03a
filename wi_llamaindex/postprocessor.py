"""The engine as a node postprocessor."""

import copy
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any, Self

from llama_index.core.memory import BaseMemory
from llama_index.core.postprocessor.types import BaseNodePostprocessor
from llama_index.core.schema import NodeWithScore, QueryBundle, TextNode
from pydantic import BaseModel, ConfigDict, Field, InstanceOf

from wi_core.adapter import Keeper, KeepsJournals, Steps, arun, run
from wi_llamaindex import per_call
from wi_llamaindex.copying import copyable
from wi_llamaindex.nodes import nodes_of
from wi_llamaindex.runner import NodeOptions, keeper_of, scanned_query

Nodes = list[NodeWithScore]


class WorldInfoPostprocessor(NodeOptions, BaseNodePostprocessor, KeepsJournals):
    """Adds a node for each activated entry after the other nodes, which stay as they were.

    Given the chat engine's `memory`, it scans the history too and keeps that one chat's timers in
    `state`. Without, it keeps nothing and can be shared. `fallback_text` becomes a node when there
    is no other, since LlamaIndex does not ask the model without one. docs/llamaindex.md has the
    other fields.
    """

    model_config = ConfigDict(extra="forbid")

    memory: InstanceOf[BaseMemory] | None = Field(default=None, exclude=True)
    trigger: str = "normal"
    force: Sequence[str] = ()
    # Pydantic 2.11 and 2.12 cannot build a schema for a `Lorebook`, so `Call` checks these.
    books: Sequence[Any] = Field(default=(), exclude=True)
    fallback_text: str | None = None
    state: dict[str, Any] | None = None

    @classmethod
    def class_name(cls) -> str:
        """The name under which LlamaIndex serialises it."""
        return "WorldInfoPostprocessor"

    def using(self, **options: Any) -> AbstractContextManager[None]:
        """Gives `scene`, `books`, `trigger`, `force` or `message_count` to the calls in a `with`.

        They hold for this task or thread alone.
        """
        return per_call.using(self, options)

    def __setattr__(self, name: str, value: Any) -> None:
        per_call.refuse_if_shared(name, self.memory)
        super().__setattr__(name, value)

    def __getstate__(self) -> dict[Any, Any]:
        """The base class deletes whatever does not pickle, and from the live object."""
        state = BaseModel.__getstate__(self)
        return state | {"__dict__": state["__dict__"] | {"memory": copyable(self.memory)}}

    def __deepcopy__(self, memo: dict[int, Any] | None = None) -> Self:
        twin = type(self).__new__(type(self))
        BaseModel.__setstate__(twin, copy.deepcopy(self.__getstate__(), memo))
        return twin

    def _postprocess_nodes(self, nodes: Nodes, query_bundle: QueryBundle | None = None) -> Nodes:
        return run(self._steps(nodes, query_bundle))

    async def _apostprocess_nodes(
        self, nodes: Nodes, query_bundle: QueryBundle | None = None
    ) -> Nodes:
        return await arun(self._steps(nodes, query_bundle))

    def _keeper(self, *, char: str | None = None) -> Steps[Keeper]:
        return keeper_of(self, self, self.memory, char)

    def _steps(self, nodes: Nodes, query: QueryBundle | None) -> Steps[Nodes]:
        nodes = nodes_of((yield from scanned_query(self, self, self.memory, query, nodes)))
        if nodes or self.fallback_text is None:
            return nodes
        return [NodeWithScore(node=TextNode(text=self.fallback_text), score=1)]
