"""What the middleware keeps in an agent's state, and so in its checkpoints.

All of that state can be streamed to a client. Lore may be a game's secrets, so its text is shown
as a `SecretStr`, which prints as stars.
"""

import json
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import pairwise
from typing import Annotated, Any, NotRequired

from langchain.agents.middleware.types import PrivateStateAttr
from langchain_core.messages import HumanMessage, ToolMessage
from langchain_core.runnables import RunnableConfig
from langgraph.channels import LastValue
from pydantic import SecretStr
from typing_extensions import TypedDict

from wi_core import Scene
from wi_core.adapter import Call, Placement, Scanned
from wi_langchain.stored import chat_id_of

AgentState = Mapping[str, Any]
_AWAITS_SCAN = "awaits_scan"
_MAX_UNANSWERED = 50


class _Veiled(LastValue[Any]):
    """Stores plain data, since checkpointers warn of any other type, or refuse it."""

    def update(self, values: Sequence[Any]) -> bool:
        return super().update([_shown(value) for value in values])

    def get(self) -> Any:
        return _hidden(super().get())


@dataclass(frozen=True)
class Slots:
    """The chat's state is under `name`, with its lore and the turn's tool calls beside it."""

    name: str

    def schema(self) -> Any:
        private = NotRequired[Annotated[Any, PrivateStateAttr]]
        veiled = NotRequired[Annotated[Any, _Veiled, PrivateStateAttr]]
        keys = {
            self.name: private,
            self._calls: private,
            self._turn: veiled,
            self._lingering: veiled,
        }
        return TypedDict("WorldInfoState", keys)  # type: ignore[misc,operator,unused-ignore]

    def begin(self, state: AgentState, call: Call | None = None) -> dict[str, Any]:
        """A scan that is to wait keeps its `call`, since a run that is resumed has no context."""
        update: dict[str, Any] = {self._turn: _hidden({_AWAITS_SCAN: call and _kept(call)})}
        # Calls that were still on the way when a new turn began belong to a turn that failed.
        if (calls := state.get(self._calls)) and calls["on_the_way"]:
            failed = [*calls["failed"], *calls["on_the_way"]][-_MAX_UNANSWERED:]
            update[self._calls] = {"failed": failed, "on_the_way": []}
        return update

    def awaits_scan(self, state: AgentState) -> bool:
        return _AWAITS_SCAN in (_shown(state.get(self._turn)) or ())

    def call(self, state: AgentState, context: object) -> Call:
        """The options that the turn began with. Only the context can give its books."""
        given, kept = Call.of(context), _shown(state[self._turn])[_AWAITS_SCAN]
        if not kept:
            return given
        if kept.pop("has_books") and not given.books:
            warnings.warn("this turn's `books` are lost: pass context= to resume", stacklevel=2)
        return Call(**kept, books=given.books)

    def scanned(self, scanned: Scanned) -> dict[str, Any]:
        state = scanned.state and dict(scanned.state)
        lingering = _hidden(state and state.pop("lingering", None))
        placement = _hidden(scanned.placement.to_json())
        return {self.name: state, self._turn: placement, self._lingering: lingering}

    def after_step(self, state: AgentState, on_the_way: list[str]) -> dict[str, Any]:
        calls = state.get(self._calls) or {"failed": [], "on_the_way": []}
        is_news = on_the_way != calls["on_the_way"]
        return {self._calls: calls | {"on_the_way": on_the_way}} if is_news else {}

    def chat_state(self, state: AgentState) -> dict[str, Any] | None:
        stored, lingering = state.get(self.name), _shown(state.get(self._lingering))
        return {**stored, "lingering": lingering} if stored and lingering else stored

    def placement(self, state: AgentState) -> Placement | None:
        stored = state.get(self._turn)
        return None if stored is None else Placement.from_json(_shown(stored))

    def answers(self, state: AgentState) -> frozenset[str]:
        """With `return_direct` or structured output, a turn ends on a tool's result."""
        last_results = (
            message.tool_call_id
            for message, following in pairwise(state["messages"])
            if isinstance(message, ToolMessage) and isinstance(following, HumanMessage)
        )
        return frozenset(last_results).difference((state.get(self._calls) or {}).get("failed", ()))

    @property
    def _turn(self) -> str:
        return f"{self.name}_turn"

    @property
    def _lingering(self) -> str:
        return f"{self.name}_lingering"

    @property
    def _calls(self) -> str:
        return f"{self.name}_calls"


def why_state_is_lost(config: RunnableConfig) -> str | None:
    """The cure, if this run's state will not be there on the next turn."""
    configurable = config.get("configurable", {})
    if chat_id_of(config) is None or configurable.get("__pregel_checkpointer", True) is None:
        return 'give the agent a checkpointer, and pass config={"configurable": {"thread_id": …}}'
    # A graph within a graph gets a new place in the checkpoints for each call, as in "agent:id".
    if ":" in configurable.get("checkpoint_ns", "").rpartition("|")[0]:
        return "an agent inside another graph needs create_agent(…, checkpointer=True)"
    return None


def _kept(call: Call) -> dict[str, Any]:
    """Books are too large for a checkpoint."""
    scene = Scene(**call.scene) if isinstance(call.scene, Mapping) else call.scene
    return {
        "scene": scene and asdict(scene),
        "trigger": call.trigger,
        "force": call.force if isinstance(call.force, str) else list(call.force),
        "message_count": call.message_count,
        "has_books": bool(call.books),
    }


def _hidden(data: Any) -> Any:
    return SecretStr(json.dumps(data)) if isinstance(data, dict) else data


def _shown(value: Any) -> Any:
    """A strict checkpointer gives back a write that was still pending as bare text."""
    text = value.get_secret_value() if isinstance(value, SecretStr) else value
    return json.loads(text) if isinstance(text, str) else text
