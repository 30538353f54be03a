"""Lore for agents made by `create_agent`."""

import dataclasses
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, Literal

from langchain.agents.middleware.types import (
    AgentMiddleware,
    ExtendedModelResponse,
    ModelRequest,
    ModelResponse,
)
from langchain_core.messages import SystemMessage
from langchain_core.retrievers import RetrieverLike
from langgraph.config import get_config
from langgraph.runtime import Runtime
from langgraph.types import Command

from wi_core import Engine, ScanResult, Scene
from wi_core.adapter import Call, Options, Turn
from wi_langchain.checkpoints import Slots, why_state_is_lost
from wi_langchain.messages import LangChainMessages
from wi_langchain.runner import Runner

Request = ModelRequest[Any]
Response = ModelResponse[Any]


class WorldInfoMiddleware(AgentMiddleware[Any, Any, Any]):
    """Scans once for each user turn, and places the lore in every model call of that turn.

    The timers live in the agent's checkpointer, under `name`; the stored messages stay as they
    are. `scene`, `trigger`, `force`, `message_count` and `books` may be fields of the runtime
    context. List it after any that replaces the system prompt. docs/langchain.md has the options.
    """

    def __init__(
        self,
        engine: Engine | Callable[[], Engine],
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
        self._name, self._slots = name, Slots(name)
        self._has_warned = False
        self.state_schema = self._slots.schema()

    def __getstate__(self) -> dict[str, Any]:
        """The schema is a class that pickle could not find by its name."""
        return {name: value for name, value in vars(self).items() if name != "state_schema"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, state_schema=state["_slots"].schema())

    @property
    def name(self) -> str:
        """The name of its node and its state key. Two in one agent need two names."""
        return self._name

    def before_agent(self, state: Any, runtime: Runtime[Any]) -> dict[str, Any]:
        """Scans the chat. With `semantic` or the append layout, that waits for the model call."""
        if self._waits_for_the_model():
            return self._begin(state, Call.of(runtime.context))
        begun = self._begin(state)
        return begun | self._scan({**state, **begun}, runtime)

    async def abefore_agent(self, state: Any, runtime: Runtime[Any]) -> dict[str, Any]:
        """`before_agent`, without blocking the event loop."""
        if self._waits_for_the_model():
            return self._begin(state, Call.of(runtime.context))
        begun = self._begin(state)
        return begun | await self._ascan({**state, **begun}, runtime)

    def wrap_model_call(self, request: Request, handler: Callable[[Request], Response]) -> Any:
        """Places this turn's lore in the request."""
        is_due = self._slots.awaits_scan(request.state)
        update = self._scan(request.state, request.runtime) if is_due else {}
        return self._answer(request, handler(self._with_lore(request, update)), update)

    async def awrap_model_call(
        self, request: Request, handler: Callable[[Request], Awaitable[Response]]
    ) -> Any:
        """Places this turn's lore in the request."""
        is_due = self._slots.awaits_scan(request.state)
        update = await self._ascan(request.state, request.runtime) if is_due else {}
        return self._answer(request, await handler(self._with_lore(request, update)), update)

    def _waits_for_the_model(self) -> bool:
        """Other middleware may redact the message that is searched for, or that lore stays with."""
        layout = self._runner.options.current_engine().settings.layout
        return self._runner.semantic is not None or layout == "append"

    def _begin(self, state: Mapping[str, Any], call: Call | None = None) -> dict[str, Any]:
        if not self._has_warned and (remedy := why_state_is_lost(get_config())):
            self._has_warned = True
            self._runner.options.warn_of_lost_timers(remedy)
        return self._slots.begin(state, call)

    def _scan(self, state: Mapping[str, Any], runtime: Runtime[Any]) -> dict[str, Any]:
        before = self._slots.chat_state(state)
        return self._slots.scanned(
            self._runner.run(self._turn(state, runtime), before, get_config())
        )

    async def _ascan(self, state: Mapping[str, Any], runtime: Runtime[Any]) -> dict[str, Any]:
        turn, before = self._turn(state, runtime), self._slots.chat_state(state)
        return self._slots.scanned(await self._runner.arun(turn, before, get_config()))

    def _turn(self, state: Mapping[str, Any], runtime: Runtime[Any]) -> Turn:
        return Turn(
            self._runner.options,
            self._form(state),
            state["messages"],
            self._slots.call(state, runtime.context),
            history="stored",
        )

    def _form(self, state: Mapping[str, Any]) -> LangChainMessages:
        return dataclasses.replace(self._runner.form, answers=self._slots.answers(state))

    def _with_lore(self, request: Request, update: dict[str, Any]) -> Request:
        placement = self._slots.placement({**request.state, **update})
        if placement is None:  # The turn was begun before this middleware was added.
            return request
        self._runner.check_model(request.model)
        form = self._form(request.state)
        preamble = form.fill_outlets(placement, filter(None, [request.system_message]))
        messages: list[Any] = form.weave(placement, preamble, request.messages)
        system = messages.pop(0) if messages and isinstance(messages[0], SystemMessage) else None
        return request.override(system_message=system, messages=messages)

    def _answer(self, request: Request, response: Response, update: dict[str, Any]) -> Any:
        update = update | self._slots.after_step(
            request.state, _calls_on_the_way(request, response)
        )
        return ExtendedModelResponse(response, Command(update=update)) if update else response


def _calls_on_the_way(request: Request, response: Response) -> list[str]:
    """The ids of the tool calls just made, unless their results will be the turn's answer."""
    calls = [call for message in response.result for call in getattr(message, "tool_calls", ())]
    direct = {tool.name for tool in request.tools if getattr(tool, "return_direct", False)}  # type: ignore[union-attr]
    is_final = response.structured_response is not None or all(c["name"] in direct for c in calls)
    return [] if is_final else [call["id"] for call in calls]
