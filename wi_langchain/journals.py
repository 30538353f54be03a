"""Where the middleware keeps a chat's journal: in the checkpoints, or for a user in the store."""

from collections.abc import Mapping, Sequence
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.constants import END
from langgraph.types import StateUpdate

from wi_core.adapter import Pages, Steps, calling
from wi_langchain.checkpoints import InCheckpoint, Slots
from wi_langchain.runner import ChatOptions, InRun
from wi_langchain.store import GraphStore
from wi_langchain.stored import InStore, chat_id_of


class InAgent(InRun):
    """A turn of an agent. `update` has what its journal needs stored with the agent's state."""

    config: RunnableConfig

    def __init__(
        self, options: ChatOptions, slots: Slots, values: Any, config: RunnableConfig, store: Any
    ) -> None:
        super().__init__(slots.chat_state(values), config)
        self._options, self._name, self._values, self._store = options, slots.name, values, store
        self.update: dict[str, Any] = {}

    def pages(self, char: str | None) -> Pages:
        if (chat_id := chat_id_of(self.config)) is None:
            raise ValueError("learn= needs an agent with a checkpointer, and a thread_id to run it")
        if self._options.journal_per == "chat":
            # LangGraph gives each run of a subgraph a namespace with an id, unless it is to last.
            *above, _ = self.config["configurable"].get("checkpoint_ns", "").split("|")
            if any(":" in node for node in above):
                raise ValueError(
                    "this agent runs inside another graph, and keeps nothing from one turn to the "
                    "next. For learn=, make it with create_agent(…, checkpointer=True)"
                )
            return InCheckpoint(self._name, self._values, char, self.update)
        if self._store is None:
            raise ValueError("journal_per='user' needs a store, as in create_agent(…, store=store)")
        user = self.config["configurable"].get("user_id")
        return InStore.of_user(GraphStore(self._store), user, chat_id, [self._name, char])


class BetweenTurns(Pages):
    """The journal in a thread's latest checkpoint, from outside any run."""

    def __init__(self, name: str, agent: Any, config: RunnableConfig, char: str | None) -> None:
        self._name, self._agent, self._char = name, agent, char
        # A snapshot's config names its checkpoint, and we would never see our own writes.
        ids = {key: x for key, x in config["configurable"].items() if key != "checkpoint_id"}
        self._config = {**config, "configurable": ids}

    def read(self, names: Sequence[str]) -> Steps[Mapping[str, str | None]]:
        snapshot = yield calling(self._agent, "get_state", self._config)
        return (yield from InCheckpoint(self._name, snapshot.values, self._char, {}).read(names))

    def write(self, texts: Mapping[str, str | None]) -> Steps[None]:
        snapshot = yield calling(self._agent, "get_state", self._config)
        has_failed = any(task.name == "model" and task.error for task in snapshot.tasks)
        if snapshot.next and not has_failed:
            raise Pages.Busy(
                "this thread is in the middle of a turn, which a new checkpoint would disturb. "
                "Change its journal once the turn has ended"
            )
        update: dict[str, Any] = {}
        yield from InCheckpoint(self._name, snapshot.values, self._char, update).write(texts)
        # The update comes from our own first node. That makes the model due, as a retry needs.
        steps = [[StateUpdate(update, f"{self._name}.before_agent")]]
        steps += [] if has_failed else [[StateUpdate(None, END)]]
        yield calling(self._agent, "bulk_update_state", self._config, steps)
