"""Where the middleware keeps a chat's journal: in the checkpoints, or for a user in the store."""

from collections.abc import Mapping, Sequence
from typing import Any

from langchain_core.runnables import RunnableConfig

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
            return InCheckpoint(self._name, self._values, char, self.update)
        if self._store is None:
            raise ValueError("journal_per='user' needs a store, as in create_agent(…, store=store)")
        user = self.config["configurable"].get("user_id")
        return InStore.of_user(GraphStore(self._store), user, chat_id, [self._name, char])


class BetweenTurns(Pages):
    """The journal in a thread's latest checkpoint, from outside any run."""

    def __init__(self, name: str, agent: Any, config: RunnableConfig, char: str | None) -> None:
        self._name, self._agent, self._config, self._char = name, agent, config, char

    def read(self, names: Sequence[str]) -> Steps[Mapping[str, str | None]]:
        snapshot = yield calling(self._agent, "get_state", self._config)
        return (yield from InCheckpoint(self._name, snapshot.values, self._char, {}).read(names))

    def write(self, texts: Mapping[str, str | None]) -> Steps[None]:
        snapshot, update = (yield calling(self._agent, "get_state", self._config)), dict[str, Any]()
        if snapshot.next and snapshot.values.get("messages"):
            raise RuntimeError(
                "this thread is in the middle of a turn, which a new checkpoint would disturb. "
                "Change its journal once the turn has ended"
            )
        yield from InCheckpoint(self._name, snapshot.values, self._char, update).write(texts)
        # A new thread's first update would count as its input, which may not set a private key.
        node = None if snapshot.created_at else f"{self._name}.before_agent"
        yield calling(self._agent, "update_state", self._config, update, node)
