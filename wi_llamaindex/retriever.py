"""The engine as a retriever."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any

from llama_index.core.memory import BaseMemory
from llama_index.core.retrievers import BaseRetriever
from llama_index.core.schema import NodeWithScore, QueryBundle

from wi_core import Engine, Lorebook
from wi_core.adapter import Keeper, KeepsJournals, Steps, arun, run
from wi_llamaindex import per_call
from wi_llamaindex.copying import copyable
from wi_llamaindex.nodes import ranked_nodes
from wi_llamaindex.runner import NodeOptions, State, keeper_of, scanned_query


class WorldInfoRetriever(BaseRetriever, KeepsJournals):
    """Gives a node for each activated entry, best first, with scores that a fusion can rank by.

    Given a chat's `memory`, it scans the history too and keeps that one chat's timers in `state`.
    Without, it keeps nothing and can be shared. docs/llamaindex.md has the other options.
    """

    def __init__(
        self,
        engine: Engine | Callable[[], Engine],
        *,
        similarity_top_k: int | None = None,
        memory: BaseMemory | None = None,
        state: State = None,
        books: Sequence[Lorebook] = (),
        **options: Any,
    ) -> None:
        super().__init__()
        self._options, self._memory = NodeOptions(engine=engine, **options), memory
        self.similarity_top_k, self.state = similarity_top_k, state
        vars(self).update(books=books, trigger="normal", force=())

    def using(self, **options: Any) -> AbstractContextManager[None]:
        """Gives `scene`, `books`, `trigger`, `force` or `message_count` to the calls in a `with`.

        They hold for this task or thread alone.
        """
        return per_call.using(self, options)

    def __setattr__(self, name: str, value: Any) -> None:
        per_call.refuse_if_shared(name, getattr(self, "_memory", None))
        if name == "scene":
            name, value = "_options", self._options.model_copy(update={"scene": value})
        super().__setattr__(name, value)

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_memory": copyable(self._memory)}

    def _retrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        return run(self._steps(query_bundle))

    async def _aretrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        return await arun(self._steps(query_bundle))

    def _keeper(self, *, char: str | None = None) -> Steps[Keeper]:
        return keeper_of(self, self._options, self._memory, char)

    def _steps(self, query: QueryBundle) -> Steps[list[NodeWithScore]]:
        scanned = yield from scanned_query(self, self._options, self._memory, query)
        return ranked_nodes(scanned, self.similarity_top_k)
