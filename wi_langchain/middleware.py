"""Lore for agents made by `create_agent`."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import replace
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

from wi_core import Engine, Lorebook, LorebookError, Prompt, Scene
from wi_core.adapter import (
    Call,
    Keeper,
    KeepsJournals,
    Model,
    Parts,
    Placement,
    Recent,
    Scanned,
    Steps,
    Turn,
    UnderWay,
    arun,
    calling,
    run,
)
from wi_langchain.checkpoints import Slots
from wi_langchain.journals import BetweenTurns, InAgent
from wi_langchain.messages import LangChainMessages
from wi_langchain.nesting import call_in, calling_a_tool
from wi_langchain.requests import Handed, check_lore, model_in, watched
from wi_langchain.runner import ChatOptions, in_scene

Request = ModelRequest[Any]
Response = ModelResponse[Any]
_RECENT_TURNS = 1000


class WorldInfoMiddleware(AgentMiddleware[Any, Any, Any], KeepsJournals):
    """Scans once for each user turn, and places the lore in every model call of that turn.

    The timers live in the agent's checkpointer, under `name`; the stored messages stay as they
    are. `scene`, `trigger`, `force`, `message_count` and `books` may be fields of the runtime
    context. It takes the `PromptOptions`, where `scene` may be a function of the agent's state, and
    `journal_per="user"`, for one journal across a user's chats, in the agent's store.
    """

    def __init__(
        self, engine: Engine | Callable[[], Engine], *, name: str = "world_info", **options: Any
    ) -> None:
        self._options = ChatOptions(engine=engine, **options)
        self._name, self._slots = name, Slots(name, self._options.learner is not None)
        self._unsaved: Recent[dict[str, Any]] = Recent(_RECENT_TURNS)  # of their journals
        self._scans = UnderWay(_RECENT_TURNS)
        self._books: Recent[Sequence[Lorebook]] = Recent(_RECENT_TURNS)  # No checkpoint has them.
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
        self._books.put((self._slots.turn(update) or {})["id"], call.books)
        return update

    async def abefore_agent(self, state: Any, runtime: Runtime[Any]) -> dict[str, Any]:
        """`before_agent`, for async runs."""
        return self.before_agent(state, runtime)

    def wrap_model_call(self, request: Request, handler: Callable[[Request], Response]) -> Any:
        """Places this turn's lore in the request."""
        sent, update = run(self._with_lore(request))
        return self._answer(sent, handler(sent), update)

    async def awrap_model_call(
        self, request: Request, handler: Callable[[Request], Awaitable[Response]]
    ) -> Any:
        """Places this turn's lore in the request."""
        sent, update = await arun(self._with_lore(request))
        return self._answer(sent, await handler(sent), update)

    def wrap_tool_call(self, request: Any, handler: Callable[[Any], Any]) -> Any:
        """Lets `lore_tool` answer under this turn's rules."""
        with calling_a_tool(request.runtime.context, run(self._scanned(request))):
            return handler(request)

    async def awrap_tool_call(self, request: Any, handler: Callable[[Any], Awaitable[Any]]) -> Any:
        """Lets `lore_tool` answer under this turn's rules."""
        with calling_a_tool(request.runtime.context, await arun(self._scanned(request))):
            return await handler(request)

    def forget(self, agent: Any, config: Any, *, char: str | None = None) -> None:
        """Erases what one chat has put in a journal. It goes with deleting a thread of a user's."""
        run(run(self._keeper(agent, config, char=char)).pages.erase())

    def _with_lore(self, request: Request) -> Steps[tuple[Request, dict[str, Any]]]:
        """The request to send, and what to store once the model has answered it."""
        if (stored := self._slots.turn(request.state)) is None:
            return request, {}  # The turn was begun before this middleware was added.
        form, update = self._form(request, model_in(request)), {}
        unmarked = replace(form, cache_mark=False)  # The request writes them, as it may change.

        def render(lore: Placement) -> Parts[Any]:
            system = form.fill_outlets(lore, filter(None, [request.system_message]))
            return Parts(system, request.messages)

        def make(model: Model) -> Prompt[Any]:
            if scanned:
                return scanned.another_prompt(replace(unmarked, model=model), render)
            lore = Placement.from_json(stored)  # Versions 1 and 2 stored the turn's lore itself.
            return replace(unmarked, model=model).prompt(lore, *render(lore)[:2])

        def mark(model: Model, prompt: Prompt[Any], messages: list[Any]) -> list[Any]:
            return replace(form, model=model).marked(prompt, messages)

        scanned = yield from self._scanned(request, unmarked, render)
        if "id" in stored and "memo" not in stored:
            # A retry of the turn's first call is not scanned again, unless its journal was edited.
            attempt = f"{stored['id']} {self._slots.journal_mark(request.state)}"
            if scanned is None or self._unsaved.get(attempt) is None:
                host = self._host(request.state, get_config(), request.runtime.store)
                scanned = yield from self._turn(request, stored, unmarked).steps(host, render)
                self._scans.put(stored["id"], replace(scanned, prompt=None))
                self._unsaved.put(attempt, host.update)
            update = self._slots.scanned(stored, scanned) | (self._unsaved.get(attempt) or {})
        elif scanned and scanned.memo.get("scene") != stored["memo"].get("scene"):
            update = self._slots.scanned(stored, scanned)
        prompt = (scanned and scanned.prompt) or make(form.model)
        lore = [each.content for each in scanned.result.activated] if scanned else []
        handed = Handed(prompt.messages, list(filter(str.strip, lore)), prompt, make, mark)
        return watched(request, handed), update

    def _scanned(
        self, request: Any, form: LangChainMessages | None = None, render: Any = None
    ) -> Steps[Scanned | None]:
        """The turn's scan, if it has had one."""
        stored = self._slots.turn(request.state)
        if stored is None or "memo" not in stored:
            return None if stored is None else self._scans.get(stored.get("id", ""))
        turn = self._turn(request, stored, form or self._form(request, Model()))
        host = self._host(request.state, get_config(), request.runtime.store)
        return (yield from self._scans.resume(stored["id"], turn, host, stored["memo"], render))

    def _host(self, state: Any, config: Any, store: Any) -> InAgent:
        return InAgent(self._options, self._slots, state, config, store)

    def _keeper(self, agent: Any, config: Any, *, char: str | None = None) -> Steps[Keeper]:
        state = {"messages": [], **(yield calling(agent, "get_state", config)).values}
        call = Call(scene=self._options.scene_for(char))
        scene = (
            in_scene(call, self._options, state) if state["messages"] else call
        ).scene or Scene()
        thread = {"configurable": {**config["configurable"], "checkpoint_ns": ""}}
        pages = self._host(state, thread, agent.store).pages(scene.char)
        if not pages.chat:
            pages = BetweenTurns(self._name, agent, config, scene.char)
        form = LangChainMessages(answers=self._slots.answers(state))
        return Keeper(self._options, pages, form, state["messages"], scene)

    def _turn(self, request: Any, stored: Mapping[str, Any], form: LangChainMessages) -> Turn:
        books = self._books.get(stored["id"])
        if books is None:
            books = call_in(request.runtime.context, self._options).books
        if stored["has_books"] and not books:
            raise LorebookError(
                "this turn began with `books`, which no checkpoint holds; "
                "pass the same context= to resume it"
            )
        call, said = Call(**stored["call"], books=books), request.state["messages"]
        call = in_scene(call, self._options, request.state)
        return Turn(self._options, form, said, call, history="stored", seed=stored.get("seed"))

    def _form(self, request: Any, model: Model) -> LangChainMessages:
        answers = self._slots.answers(request.state)
        return self._options.form(LangChainMessages, model=model, answers=answers)

    def _answer(self, request: Request, response: Response, update: dict[str, Any]) -> Any:
        check_lore(request)
        on_the_way = _calls_on_the_way(request, response)
        update = update | self._slots.after_step(request.state, on_the_way)
        return ExtendedModelResponse(response, Command(update=update)) if update else response


def _calls_on_the_way(request: Request, response: Response) -> list[str]:
    """The ids of the tool calls just made, unless their results will be the turn's answer."""
    calls = [call for message in response.result for call in getattr(message, "tool_calls", ())]
    direct = {tool.name for tool in request.tools if getattr(tool, "return_direct", False)}  # type: ignore[union-attr]
    is_final = response.structured_response is not None or all(c["name"] in direct for c in calls)
    return [] if is_final else [call["id"] for call in calls]
