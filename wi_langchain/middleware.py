"""Lore for agents made by `create_agent`."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Annotated, Any, NotRequired

from langchain.agents.middleware.types import (
    AgentMiddleware,
    ModelRequest,
    ModelResponse,
    PrivateStateAttr,
)
from langchain_core.messages import SystemMessage
from langchain_core.retrievers import RetrieverLike
from langgraph.config import get_config
from langgraph.runtime import Runtime
from typing_extensions import TypedDict

from wi_core import Engine, ScanResult, Scene
from wi_core.adapters.history import without_resends
from wi_core.adapters.request import CALL_OPTIONS, OnScan, OnSemanticError, Options, placement_of
from wi_core.prompt.placement import Placement
from wi_core.prompt.weave import SystemAtDepth, check_system_at_depth, weave
from wi_langchain.messages import KIT, to_core, with_outlets
from wi_langchain.store import chat_id_of
from wi_langchain.turn import Turn


class WorldInfoMiddleware(AgentMiddleware[Any, Any, Any]):
    """Scans once for each user turn, and places the lore in every model call of that turn.

    The timers live in the agent's checkpointer, under `name`; the stored messages stay as they
    are. `scene`, `trigger`, `force` and `message_count` may be fields of the runtime context. List
    it after any middleware that replaces the system prompt. docs/langchain.md has the options.
    """

    def __init__(
        self,
        engine: Engine,
        *,
        name: str = "world_info",
        scene: Scene | None = None,
        semantic: RetrieverLike | None = None,
        scan_retrieved: bool = False,
        on_scan: OnScan | None = None,
        on_semantic_error: OnSemanticError = "raise",
        query_depth: int | None = None,
        system_at_depth: SystemAtDepth = "user",
    ) -> None:
        check_system_at_depth(system_at_depth)
        self._options = Options(
            engine, scene, scan_retrieved, on_scan, on_semantic_error, query_depth
        )
        self._semantic, self._system_at_depth = semantic, system_at_depth
        self._name, self._turn_key = name, f"{name}_turn"
        self._has_warned = False
        private = NotRequired[Annotated[dict[str, Any], PrivateStateAttr]]
        self.state_schema = TypedDict("WorldInfoState", {name: private, self._turn_key: private})  # type: ignore[misc,operator,unused-ignore]

    @property
    def name(self) -> str:
        """The name of its node and its state key. Two in one agent need two names."""
        return self._name

    def before_agent(self, state: Any, runtime: Runtime[Any]) -> dict[str, Any]:
        """Scans the chat."""
        turn = self._turn(state, runtime)
        return self._update(turn, turn.run(state.get(self._name), get_config()))

    async def abefore_agent(self, state: Any, runtime: Runtime[Any]) -> dict[str, Any]:
        """Scans the chat, without blocking the event loop."""
        turn = self._turn(state, runtime)
        return self._update(turn, await turn.arun(state.get(self._name), get_config()))

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        """Places this turn's lore in the request."""
        return handler(self._with_lore(request))

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ModelResponse[Any]:
        """Places this turn's lore in the request."""
        return await handler(self._with_lore(request))

    def _turn(self, state: Mapping[str, Any], runtime: Runtime[Any]) -> Turn:
        if not self._has_warned and chat_id_of(get_config()) is None:
            self._has_warned = True
            self._options.warn_of_lost_timers(
                'give the agent a checkpointer, and pass config={"configurable": {"thread_id": …}}'
            )
        context = runtime.context
        if not isinstance(context, Mapping):
            context = {name: getattr(context, name, None) for name in CALL_OPTIONS}
        messages = without_resends(map(to_core, state["messages"]))
        return Turn(self._options, self._semantic, messages, context)

    def _update(self, turn: Turn, result: ScanResult) -> dict[str, Any]:
        placed = {"placement": placement_of(result).to_json(), "context": turn.context}
        return {self._turn_key: placed} | ({} if turn.is_side_call else {self._name: result.state})

    def _with_lore(self, request: ModelRequest[Any]) -> ModelRequest[Any]:
        placed: Any = request.state.get(self._turn_key)
        if placed is None:  # The turn was begun before this middleware was added.
            return request
        placement, system = Placement.from_json(placed["placement"]), request.system_message
        preamble = [with_outlets(system, placement)] if system else []
        messages: list[Any] = weave(
            placement,
            [message for message in preamble if message.content],
            request.messages,
            KIT,
            system_at_depth=self._system_at_depth,
            context=placed["context"],
        )
        system = messages.pop(0) if messages and isinstance(messages[0], SystemMessage) else None
        return request.override(system_message=system, messages=messages)
