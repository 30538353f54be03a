"""Lore for agents made by `create_agent`."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from langchain.agents.middleware.types import (
    AgentMiddleware,
    ExtendedModelResponse,
    ModelRequest,
    ModelResponse,
)
from langgraph.config import get_config
from langgraph.runtime import Runtime
from langgraph.types import Command

from wi_core import Engine, LorebookError
from wi_core.adapter import Call, Placement, PromptOptions, Recent, Scanned, Turn, model_of
from wi_langchain.checkpoints import Slots
from wi_langchain.messages import LangChainMessages
from wi_langchain.nesting import call_in, calling_a_tool
from wi_langchain.requests import model_in, with_prompt
from wi_langchain.runner import arun, for_chained_model, run

Request = ModelRequest[Any]
Response = ModelResponse[Any]
_RECENT_TURNS = 1000


class WorldInfoMiddleware(AgentMiddleware[Any, Any, Any]):
    """Scans once for each user turn, and places the lore in every model call of that turn.

    The timers live in the agent's checkpointer, under `name`; the stored messages stay as they
    are. `scene`, `trigger`, `force`, `message_count` and `books` may be fields of the runtime
    context. It takes the `PromptOptions`.
    """

    def __init__(
        self, engine: Engine | Callable[[], Engine], *, name: str = "world_info", **options: Any
    ) -> None:
        self._options = PromptOptions(engine=engine, **options)
        self._name, self._slots = name, Slots(name)
        # What no checkpoint may hold of a turn: its books, and its lore once it has been scanned.
        self._turns: Recent[Call | Scanned] = Recent(_RECENT_TURNS)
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
        """Begins a turn. The scan waits for the model call, as middleware may redact the chat."""
        update = self._slots.begin(state, call := call_in(runtime.context, self._options))
        self._turns.put((self._slots.turn(update) or {})["id"], call)
        return update

    async def abefore_agent(self, state: Any, runtime: Runtime[Any]) -> dict[str, Any]:
        """`before_agent`, for async runs."""
        return self.before_agent(state, runtime)

    def wrap_model_call(self, request: Request, handler: Callable[[Request], Response]) -> Any:
        """Places this turn's lore in the request."""
        if turn := self._unscanned(request):
            before = self._slots.chat_state(request.state)
            self._remember(request, run(turn, before, get_config()))
        with_lore, update = self._with_lore(request)
        return self._answer(request, handler(with_lore), update)

    async def awrap_model_call(
        self, request: Request, handler: Callable[[Request], Awaitable[Response]]
    ) -> Any:
        """Places this turn's lore in the request."""
        if turn := self._unscanned(request):
            before = self._slots.chat_state(request.state)
            self._remember(request, await arun(turn, before, get_config()))
        with_lore, update = await asyncio.to_thread(self._with_lore, request)
        return self._answer(request, await handler(with_lore), update)

    def wrap_tool_call(self, request: Any, handler: Callable[[Any], Any]) -> Any:
        """Lets `lore_tool` answer under this turn's rules."""
        with calling_a_tool(request.runtime.context, self._scanned(request)):
            return handler(request)

    async def awrap_tool_call(self, request: Any, handler: Callable[[Any], Awaitable[Any]]) -> Any:
        """Lets `lore_tool` answer under this turn's rules."""
        with calling_a_tool(request.runtime.context, self._scanned(request)):
            return await handler(request)

    def _unscanned(self, request: Request) -> Turn | None:
        stored = self._slots.turn(request.state)
        if stored is None or "id" not in stored or "memo" in stored:
            return None
        return self._turn(request, stored)

    def _remember(self, request: Any, scanned: Scanned) -> None:
        self._turns.put((self._slots.turn(request.state) or {})["id"], scanned)

    def _scanned(self, request: Any) -> Scanned | None:
        """The turn's scan. Another worker, or this one after a reload, works it out again."""
        stored = self._slots.turn(request.state)
        if stored is None or "id" not in stored:
            return None
        known = self._turns.get(stored["id"])
        if isinstance(known, Scanned) and (
            known.engine is self._options.current_engine() or "memo" not in stored
        ):
            return known
        if "memo" not in stored:
            return None
        state = self._slots.chat_state(request.state)
        scanned = self._turn(request, stored).resume(state, stored["memo"])
        self._remember(request, scanned)
        return scanned

    def _turn(self, request: Any, stored: Mapping[str, Any]) -> Turn:
        known = self._turns.get(stored["id"])
        call = known.call if isinstance(known, Scanned) else known
        books = (call or call_in(request.runtime.context, self._options)).books
        if stored["has_books"] and not books:
            raise LorebookError(
                "this turn began with `books`, which no checkpoint holds; "
                "pass the same context= to resume it"
            )
        return Turn(
            self._options,
            self._form(request.state),
            request.state["messages"],
            Call(**stored["call"], books=books),
            history="stored",
            seed=stored.get("seed"),
            is_chained=model_of(getattr(request, "model", None)).keeps_the_chat,
        )

    def _form(self, state: Mapping[str, Any]) -> LangChainMessages:
        return self._options.form(LangChainMessages, answers=self._slots.answers(state))

    def _with_lore(self, request: Request) -> tuple[Request, dict[str, Any]]:
        """The request to send, and what to store once the model has answered it."""
        stored, scanned = self._slots.turn(request.state), self._scanned(request)
        if stored is None:  # The turn was begun before this middleware was added.
            return request, {}
        # Versions 1 and 2 stored the turn's lore itself.
        placement = scanned.placement if scanned else Placement.from_json(stored)
        form = replace(self._form(request.state), model=model_in(request))
        preamble = form.fill_outlets(placement, filter(None, [request.system_message]))
        whole = replace(form, cache_mark=False).prompt(placement, preamble, request.messages)
        prompt = whole.messages
        if form.model.keeps_the_chat:
            prompt = for_chained_model(form, placement, prompt)

        def mark(final: Request, messages: list[Any]) -> list[Any]:
            return replace(form, model=model_in(final)).marked(whole, messages)

        update = self._slots.scanned(stored, scanned) if scanned and "memo" not in stored else {}
        return with_prompt(
            request, prompt, partial(_restored, form, placement, prompt), mark
        ), update

    def _answer(self, request: Request, response: Response, update: dict[str, Any]) -> Any:
        update = update | self._slots.after_step(
            request.state, _calls_on_the_way(request, response)
        )
        return ExtendedModelResponse(response, Command(update=update)) if update else response


def _restored(
    form: LangChainMessages, placement: Placement, ours: list[Any], theirs: Sequence[Any]
) -> list[Any]:
    """A later middleware's own system text may have outlets too."""
    own = int(bool(theirs) and theirs[0].type == "system" and theirs[0] is not ours[0])
    return form.restore(
        placement, ours, [*form.fill_outlets(placement, theirs[:own]), *theirs[own:]]
    )


def _calls_on_the_way(request: Request, response: Response) -> list[str]:
    """The ids of the tool calls just made, unless their results will be the turn's answer."""
    calls = [call for message in response.result for call in getattr(message, "tool_calls", ())]
    direct = {tool.name for tool in request.tools if getattr(tool, "return_direct", False)}  # type: ignore[union-attr]
    is_final = response.structured_response is not None or all(c["name"] in direct for c in calls)
    return [] if is_final else [call["id"] for call in calls]
