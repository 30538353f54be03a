"""Lore for agents made by `create_agent`."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Annotated, Any, Literal, NotRequired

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
from wi_core.adapter import Call, Options, Placement, Scanned, Turn
from wi_langchain.messages import LangChainMessages
from wi_langchain.runner import Runner
from wi_langchain.store import chat_id_of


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
        on_scan: Callable[[ScanResult], object] | None = None,
        on_semantic_error: Literal["raise", "warn"] = "raise",
        query_depth: int | None = None,
        system_at_depth: Literal["user", "system"] = "user",
        alternate: bool = False,
        cache_mark: bool = False,
    ) -> None:
        options = Options(
            engine=engine,
            scene=scene,
            scan_retrieved=scan_retrieved,
            on_scan=on_scan,
            on_semantic_error=on_semantic_error,
            query_depth=query_depth,
        )
        self._runner = Runner(
            options,
            semantic,
            LangChainMessages(
                system_at_depth=system_at_depth, alternate=alternate, cache_mark=cache_mark
            ),
        )
        self._name, self._turn_key = name, f"{name}_turn"
        self._has_warned = False
        self.state_schema = _schema(name)

    def __getstate__(self) -> dict[str, Any]:
        """The schema is a class that pickle could not find by its name."""
        return {name: value for name, value in vars(self).items() if name != "state_schema"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, state_schema=_schema(state["_name"]))

    @property
    def name(self) -> str:
        """The name of its node and its state key. Two in one agent need two names."""
        return self._name

    def before_agent(self, state: Any, runtime: Runtime[Any]) -> dict[str, Any]:
        """Scans the chat."""
        turn = self._turn(state, runtime)
        return self._update(self._runner.run(turn, state.get(self._name), get_config()))

    async def abefore_agent(self, state: Any, runtime: Runtime[Any]) -> dict[str, Any]:
        """Scans the chat, without blocking the event loop."""
        turn = self._turn(state, runtime)
        return self._update(await self._runner.arun(turn, state.get(self._name), get_config()))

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
            self._runner.options.warn_of_lost_timers(
                'give the agent a checkpointer, and pass config={"configurable": {"thread_id": …}}'
            )
        runner, call = self._runner, Call.of(runtime.context)
        return Turn(runner.options, runner.form, state["messages"], call, history="stored")

    def _update(self, scanned: Scanned) -> dict[str, Any]:
        return {self._turn_key: scanned.placement.to_json(), self._name: scanned.state}

    def _with_lore(self, request: ModelRequest[Any]) -> ModelRequest[Any]:
        placed: Any = request.state.get(self._turn_key)
        if placed is None:  # The turn was begun before this middleware was added.
            return request
        self._runner.check_model(request.model)
        form, placement = self._runner.form, Placement.from_json(placed)
        preamble = form.fill_outlets(placement, filter(None, [request.system_message]))
        messages: list[Any] = form.weave(placement, preamble, request.messages)
        system = messages.pop(0) if messages and isinstance(messages[0], SystemMessage) else None
        return request.override(system_message=system, messages=messages)


def _schema(name: str) -> Any:
    private = NotRequired[Annotated[dict[str, Any], PrivateStateAttr]]
    return TypedDict("WorldInfoState", {name: private, f"{name}_turn": private})  # type: ignore[misc,operator,unused-ignore]
