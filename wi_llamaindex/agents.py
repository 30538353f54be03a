"""Agents that get lore in every model call, alone or in an `AgentWorkflow`."""

import asyncio
import hashlib
import inspect
import uuid
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import partial
from types import SimpleNamespace
from typing import Any, ClassVar

from llama_index.core.agent.workflow import (
    AgentInput,
    AgentOutput,
    AgentStream,
    FunctionAgent,
    ReActAgent,
)
from llama_index.core.async_utils import asyncio_run
from llama_index.core.base.llms.types import ChatMessage
from llama_index.core.memory import BaseMemory
from pydantic import ConfigDict

from wi_core import Scene
from wi_core.adapter import (
    Call,
    Host,
    InState,
    Keeper,
    KeepsJournals,
    Parts,
    Placement,
    Scanned,
    Steps,
    Turn,
    UnderWay,
    Wait,
    arun,
    model_of,
)
from wi_llamaindex.memory import aundisturbed
from wi_llamaindex.messages import LlamaIndexMessages, cut_by_memory
from wi_llamaindex.runner import ChatOptions, Instrumented

CALL_KEY, ONCE_KEY, TURN_KEY = "world_info_options", "world_info-once", "world_info-turn"
_FOR_ONE_TURN = {"force", "trigger", "message_count"}
_turns = UnderWay(1000)
# The agent whose turn this task is ending, and that turn's lore
_closing: ContextVar[tuple[object, str]] = ContextVar("closing", default=(None, ""))


async def chat_of(ctx: Any) -> Scanned | Call:
    """For `lore_tool`: the turn of the agent that is calling it, or else the call's options."""
    current = await ctx.store.get(TURN_KEY, default={})
    caller = await ctx.store.get("current_agent_name", default=current.get("agent"))
    known = _turns.get(current["id"]) if current and current["agent"] == caller else None
    return known or Call.of(await ctx.store.get(CALL_KEY, default={}))


async def _call_in(ctx: Any, history: list[ChatMessage], *, has_begun: bool) -> Call:
    """The scene and the books hold until they are changed. The other options are for one turn.

    So they move to a key of their own, where an agent that is handed the turn still finds them.
    """
    options = await ctx.store.get(CALL_KEY, default={})
    Call.of(options, strict=True)
    once = {name: options[name] for name in options.keys() & _FOR_ONE_TURN}
    earlier = await ctx.store.get(ONCE_KEY, default={})
    is_resent = history[-2:-1] == history[-1:]  # The last run failed, and left its question.
    if once:
        lasting = {name: options[name] for name in options.keys() - once.keys()}
        await ctx.store.set(CALL_KEY, lasting)
    elif is_resent or (has_begun and earlier.get("question") == _fingerprint(history)):
        once = earlier.get("options", {})
    if once or earlier:
        await ctx.store.set(ONCE_KEY, {"question": _fingerprint(history), "options": once})
    return Call.of({**options, **once})


def _as_said(message: ChatMessage) -> ChatMessage:
    """A ReAct agent remembers its thoughts and its tools' results as part of its reply."""
    steps, _, answer = (message.content or "").partition("\nAnswer: ")
    is_react = message.role == "assistant" and steps.startswith("Thought: ") and answer
    return ChatMessage(role="assistant", content=answer) if is_react else message


@dataclass(frozen=True, kw_only=True)
class _WithSteps(LlamaIndexMessages):
    """A ReAct agent sends its tools' results as the user's messages."""

    steps: Sequence[ChatMessage] = ()

    def read(self, message: ChatMessage) -> dict[str, Any]:
        is_result = message.role == "user" and any(message is step for step in self.steps)
        return super().read(message) | ({"role": "tool"} if is_result else {})


def _awaiting(work: Callable[[], Awaitable[Any]]) -> Wait:
    return Wait(lambda: asyncio_run(work()), work)  # type: ignore[arg-type]


class _InContext(InState):
    """The journal in an agent's stored state, from outside any run."""

    def __init__(self, ctx: Any, key: str, char: str | None) -> None:
        super().__init__(Host(), char)
        self._store, self._state_key = ctx.store, key

    def read(self, names: Sequence[str]) -> Steps[Mapping[str, str | None]]:
        yield from self._fetch()
        return (yield from super().read(names))

    def write(self, texts: Mapping[str, str | None]) -> Steps[None]:
        kept = yield from self._fetch()
        yield from super().write(texts)
        yield _awaiting(
            partial(self._store.set, self._state_key, kept | {"state": self._holder.state})
        )

    def _fetch(self) -> Steps[dict[str, Any]]:
        kept = dict((yield _awaiting(partial(self._store.get, self._state_key, default={}))))
        self._holder.state = kept.get("state")
        return kept


class _WithLore(ChatOptions, KeepsJournals):
    _takes_a_scene_function: ClassVar[bool] = True
    model_config = ConfigDict(extra="ignore")  # An agent hands its workflow's keywords on too.
    name: str

    @property
    def _key(self) -> str:
        """Each agent of a workflow has its own timers. A dot would be a path in the store."""
        return f"world_info_{self.name}".replace(".", "_")

    def __getattribute__(self, name: str) -> Any:
        """LlamaIndex makes the call for `output_cls` itself, from the agent's `system_prompt`."""
        value = super().__getattribute__(name)
        if name == "system_prompt" and (closing := _closing.get())[0] is self:
            return "\n".join(filter(None, [value, closing[1]]))
        return value

    def _check_context(
        self,
        user_msg: Any = None,
        chat_history: Any = None,
        memory: Any = None,
        ctx: Any = None,
        *_: Any,
        **__: Any,
    ) -> None:
        """With a new `Context` for each turn, the same first messages would be read each time."""
        if self.learner is not None and ctx is None and (chat_history or memory is not None):
            raise ValueError("learn= keeps the journal in the Context, so pass the chat's own ctx=")

    async def _in_scene(self, call: Call, ctx: Any) -> Call:
        """A `Context` is read by awaiting it, so a `scene=` function may be async."""
        if not callable(self.scene):
            return call
        scene = self.scene(ctx)
        return call.over(await scene if inspect.isawaitable(scene) else scene)

    def _keeper(self, ctx: Any, *, char: str | None = None) -> Steps[Keeper]:
        async def keeper() -> Keeper:
            call, history = Call(scene=self.scene_for(char)), []
            if (memory := await ctx.store.get("memory", default=None)) is not None:
                history = list(map(_as_said, await aundisturbed(memory, memory.aget_all)))
                call = await self._in_scene(call, ctx)
            scene = call.scene or Scene()
            pages = _InContext(ctx, self._key, scene.char)
            return Keeper(self, pages, LlamaIndexMessages(), history, scene)

        return (yield _awaiting(keeper))  # type: ignore[no-any-return]

    async def _finalizing(self, ctx: Any) -> None:
        if isinstance(turn := await chat_of(ctx), Scanned):
            _closing.set((self, turn.text))

    async def _closed_early(self, ctx: Any, memory: BaseMemory) -> AgentOutput | None:
        """The answer of a run that is out of iterations. LlamaIndex's own would have no lore."""
        done = await ctx.store.get("num_iterations", 0)
        most = await ctx.store.get("max_iterations", 0)
        if await ctx.store.get("early_stopping_method", "") != "generate" or done + 1 < most:
            return None
        # The oldest LlamaIndex that we support has no early stopping, and so lacks this name.
        from llama_index.core.agent.workflow.prompts import DEFAULT_EARLY_STOPPING_PROMPT

        agent: Any = self
        system = [ChatMessage(role="system", content=agent.system_prompt or "")]
        last_word = DEFAULT_EARLY_STOPPING_PROMPT.format(max_iterations=most)
        chat = await aundisturbed(memory, memory.aget)
        given = [*chat, ChatMessage(role="system", content=last_word)]
        reply = await agent.llm.achat(await self._prompt(ctx, memory, system, given, ()))
        await aundisturbed(memory, partial(memory.aput, reply.message))
        await ctx.store.set(getattr(agent, "scratchpad_key", None) or agent.reasoning_key, [])
        await ctx.store.set("num_iterations", done - 1)  # So this counts as an ordinary answer.
        if agent.streaming:
            text = reply.message.content or ""
            event = AgentStream(delta=text, response=text, current_agent_name=self.name)
            ctx.write_event_to_stream(event)
        return AgentOutput(response=reply.message, raw=None, current_agent_name=self.name)

    async def _prompt(
        self,
        ctx: Any,
        memory: BaseMemory,
        system: Sequence[ChatMessage],
        given: Sequence[ChatMessage],
        steps: Sequence[ChatMessage],
        tools: Sequence[Any] = (),
    ) -> list[ChatMessage]:
        """One model call. `given` is the chat as the agent would send it, before the turn's steps.

        The scan is made at this agent's first call of a turn, which may follow a hand-off.
        """
        history = _up_to_the_question(await aundisturbed(memory, memory.aget_all))
        # After a reply that could not be parsed, the input goes on with the parser's complaint.
        asked = (end for end in range(len(given), 0, -1) if history[-1:] == [given[end - 1]])
        end = next(asked, len(given))
        window, closing = given[:end], [*given[end:], *steps]
        model = model_of(getattr(self, "llm", None)).with_request(tools, {})
        form = self.form(_WithSteps, model=model, steps=steps)
        earlier = cut_by_memory(history, window)

        def render(lore: Placement) -> Parts[ChatMessage]:
            return Parts(form.fill_outlets(lore, system), window, closing, earlier=earlier)

        question, kept = _fingerprint(history), await ctx.store.get(self._key, default={})
        has_begun = await ctx.store.get("num_iterations", default=1)
        is_under_way = has_begun and kept.get("question") == question
        if is_under_way and "lore" in kept:  # Version 2 stored the turn's lore itself.
            lore = Placement.from_json(kept["lore"])
            return form.weave(lore, **render(lore)._asdict())
        call = await self._in_scene(await _call_in(ctx, history, has_begun=bool(has_begun)), ctx)
        said = list(map(_as_said, history))
        turn = Turn(self, form, said, call, history="stored", window=window)
        host = Instrumented(kept.get("state"))
        if is_under_way:
            scanned = await arun(_turns.resume(kept["id"], turn, host, kept["memo"], render))
        else:
            scanned = await arun(turn.steps(host, render))
            kept = {"question": question, "id": uuid.uuid4().hex}
            _turns.put(kept["id"], replace(scanned, prompt=None))
        if not is_under_way or scanned.memo.get("scene") != kept["memo"].get("scene"):
            await ctx.store.set(self._key, kept | {"state": scanned.state, "memo": scanned.memo})
        prompt = scanned.prompt or await asyncio.to_thread(scanned.another_prompt, form, render)
        await ctx.store.set(TURN_KEY, {"agent": self.name, "id": kept["id"]})
        return prompt.messages


class _Discreet:
    """A context whose `AgentInput` event, which clients may be sent, has the chat but no lore.

    The turn's steps are in our prompt already, so the agent is shown none under `steps_key`, and
    what it then stores there is added to them.
    """

    def __init__(
        self, ctx: Any, chat: list[ChatMessage], steps_key: str = "", steps: Sequence[Any] = ()
    ) -> None:
        self._ctx, self._chat, self._steps_key, self._steps = ctx, chat, steps_key, steps
        self.store: Any = self

    def __getattr__(self, name: str) -> Any:
        return getattr(self._ctx, name)

    async def get(self, key: str, **default: Any) -> Any:
        return [] if key == self._steps_key else await self._ctx.store.get(key, **default)

    async def set(self, key: str, value: Any) -> None:
        await self._ctx.store.set(key, [*self._steps, *value] if key == self._steps_key else value)

    def write_event_to_stream(self, event: Any) -> None:
        if isinstance(event, AgentInput):
            event = AgentInput(input=self._chat, current_agent_name=event.current_agent_name)
        self._ctx.write_event_to_stream(event)


def _as_built(agent: Any) -> tuple[Any, ...]:
    """A workflow's runtime does not pickle, so a copy is built from the same arguments."""
    kind: Any = type(agent)
    arguments = {name: getattr(agent, name) for name in kind.model_fields}
    return partial(kind, **arguments, timeout=agent._timeout), ()


class WorldInfoFunctionAgent(FunctionAgent, _WithLore):
    """A `FunctionAgent` that takes `engine=` and the common options.

    Its timers and its journal are in the `Context`, and its memory gets no lore. `scene` may be a
    function of the `Context`, sync or async.
    """

    __reduce__ = _as_built

    def run(self, *arguments: Any, **keywords: Any) -> Any:
        """LlamaIndex's own. With `learn=`, a chat of several turns needs its `ctx`."""
        self._check_context(*arguments, **keywords)
        return super().run(*arguments, **keywords)

    async def take_step(
        self, ctx: Any, llm_input: list[ChatMessage], tools: Sequence[Any], memory: BaseMemory
    ) -> AgentOutput:
        """One model call, with the turn's lore."""
        own, key = int(bool(self.system_prompt)), self.scratchpad_key
        steps = await ctx.store.get(key, default=[])
        prompt = await self._prompt(ctx, memory, llm_input[:own], llm_input[own:], steps, tools)
        discreet = _Discreet(ctx, llm_input, key, steps)
        output = await super().take_step(discreet, prompt, tools, memory)
        return await self._closed_early(ctx, memory) or output

    async def finalize(self, ctx: Any, output: AgentOutput, memory: BaseMemory) -> AgentOutput:
        """Ends the turn, and gives its lore to the call for `output_cls`."""
        await self._finalizing(ctx)
        return await super().finalize(ctx, output, memory)


class WorldInfoReActAgent(ReActAgent, _WithLore):
    """A `ReActAgent` that takes `engine=` and the common options.

    Its timers and its journal are in the `Context`, and its memory gets no lore. `scene` may be a
    function of the `Context`, sync or async.
    """

    __reduce__ = _as_built

    def run(self, *arguments: Any, **keywords: Any) -> Any:
        """LlamaIndex's own. With `learn=`, a chat of several turns needs its `ctx`."""
        self._check_context(*arguments, **keywords)
        return super().run(*arguments, **keywords)

    async def take_step(
        self, ctx: Any, llm_input: list[ChatMessage], tools: Sequence[Any], memory: BaseMemory
    ) -> AgentOutput:
        """One model call, with the turn's lore."""
        # The formatter writes the system message, which describes the tools, and the turn's steps.
        chat = llm_input[llm_input[0].role == "system" :]
        reasoning = await ctx.store.get(self.reasoning_key, default=[])
        system, *rest = self.formatter.format(tools, chat, current_reasoning=reasoning)
        prompt = await self._prompt(ctx, memory, [system], chat, rest[len(chat) :])
        formatter = SimpleNamespace(format=lambda *given, **more: prompt)
        agent = self.model_copy(update={"formatter": formatter})
        discreet = _Discreet(ctx, llm_input)
        output = await ReActAgent.take_step(agent, discreet, llm_input, tools, memory)
        return await self._closed_early(ctx, memory) or output

    async def finalize(self, ctx: Any, output: AgentOutput, memory: BaseMemory) -> AgentOutput:
        """Ends the turn, and gives its lore to the call for `output_cls`."""
        await self._finalizing(ctx)
        return await super().finalize(ctx, output, memory)


def _up_to_the_question(history: list[ChatMessage]) -> list[ChatMessage]:
    asked = (end for end in range(len(history), 0, -1) if history[end - 1].role == "user")
    return history[: next(asked, None)]


def _fingerprint(history: list[ChatMessage]) -> str:
    said = ascii([len(history), *(message.content for message in history[-3:])])
    return hashlib.sha256(said.encode()).hexdigest()[:16]
