"""Agents that get lore in every model call, alone or in an `AgentWorkflow`."""

import hashlib
import uuid
from collections import deque
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Literal

from llama_index.core.agent.workflow import AgentInput, AgentOutput, FunctionAgent, ReActAgent
from llama_index.core.base.llms.types import ChatMessage
from llama_index.core.memory import BaseMemory
from llama_index.core.retrievers import BaseRetriever
from pydantic import BaseModel, ConfigDict, Field, PositiveInt, PrivateAttr

from wi_core import Engine, ScanResult, Scene
from wi_core.adapter import Call, Options, Placement, Recent, Scanned, Turn
from wi_llamaindex.memory import aundisturbed
from wi_llamaindex.messages import LlamaIndexMessages
from wi_llamaindex.runner import Runner

CALL_KEY, TURN_KEY = "world_info_options", "world_info-turn"
# The scans of the turns under way, by their ids. A `Context` is stored, so it holds no lore.
_turns: Recent[tuple[Engine, Scanned]] = Recent(1000)


async def chat_of(ctx: Any) -> Scanned | Call:
    """For `lore_tool`: the turn of the agent that is calling it, or else the call's options."""
    current = await ctx.store.get(TURN_KEY, default={})
    caller = await ctx.store.get("current_agent_name", default=current.get("agent"))
    known = _turns.get(current["id"]) if current and current["agent"] == caller else None
    return known[1] if known else Call.of(await ctx.store.get(CALL_KEY, default={}))


class _WithLore(BaseModel):
    model_config = ConfigDict(arbitrary_types_allowed=True)

    name: str
    engine: Engine | Callable[[], Engine] = Field(exclude=True)
    scene: Scene | None = Field(default=None, exclude=True)
    semantic: BaseRetriever | None = Field(default=None, exclude=True)
    on_scan: Callable[[ScanResult], object] | None = Field(default=None, exclude=True)
    similarity_cutoff: float | None = None
    scan_retrieved: bool = False
    on_semantic_error: Literal["raise", "warn"] = "raise"
    query_depth: PositiveInt | None = None
    system_at_depth: Literal["user", "system"] = "user"
    alternate: bool = False
    cache_mark: bool = False
    _asked: deque[str] = PrivateAttr(default_factory=lambda: deque(maxlen=100))

    @property
    def _form(self) -> LlamaIndexMessages:
        return LlamaIndexMessages(
            system_at_depth=self.system_at_depth,
            alternate=self.alternate,
            cache_mark=self.cache_mark,
        )

    @property
    def _key(self) -> str:
        """Each agent of a workflow has its own timers. A dot would be a path in the store."""
        return f"world_info_{self.name}".replace(".", "_")

    async def _placement(
        self, ctx: Any, memory: BaseMemory, window: list[ChatMessage]
    ) -> Placement:
        """Scans at this agent's first step of a turn, which may follow a hand-off."""
        stored = await aundisturbed(memory, memory.aget_all)
        history, options = list(map(_as_said, _up_to_the_question(stored))), Options.of(self)
        question, kept = _fingerprint(history), await ctx.store.get(self._key, default={})
        has_begun = await ctx.store.get("num_iterations", default=1)
        is_under_way = has_begun and kept.get("question") == question
        if is_under_way and "lore" in kept:  # Version 2 stored the turn's lore itself.
            return Placement.from_json(kept["lore"])
        call = Call.of(await ctx.store.get(CALL_KEY, default={}), strict=True)
        turn = Turn(options, self._form, history, call, history="stored", window=window)
        engine = options.current_engine()
        if not is_under_way:
            self._check_context(history, is_new=not kept)
            scanned = await Runner(self.semantic, self.similarity_cutoff).arun(
                turn, kept.get("state")
            )
            kept = {"question": question, "id": uuid.uuid4().hex}
            await ctx.store.set(self._key, kept | {"state": scanned.state, "memo": scanned.memo})
        elif (known := _turns.get(kept["id"])) and known[0] is engine:
            scanned = known[1]
        else:
            scanned = turn.resume(kept["state"], kept["memo"])
        _turns.put(kept["id"], (engine, scanned))
        await ctx.store.set(TURN_KEY, {"agent": self.name, "id": kept["id"]})
        return scanned.placement

    def _check_context(self, history: list[ChatMessage], *, is_new: bool) -> None:
        """A new context, in a chat whose last turn this agent took, has lost that turn's state."""
        if (
            is_new
            and history[:-1]
            and _fingerprint(_up_to_the_question(history[:-1])) in self._asked
        ):
            Options.of(self).warn_of_lost_timers("pass the same ctx= to each run of a chat")
        self._asked.append(_fingerprint(history))

    def _woven(
        self, placement: Placement, prompt: list[ChatMessage], own: int
    ) -> list[ChatMessage]:
        """The first `own` messages are the agent's instructions."""
        form = self._form
        return form.weave(placement, form.fill_outlets(placement, prompt[:own]), prompt[own:])


class _Discreet:
    """A context whose `AgentInput` event, which clients may be sent, has the chat but no lore."""

    def __init__(self, ctx: Any, chat: list[ChatMessage]) -> None:
        self._ctx, self._chat = ctx, chat

    def __getattr__(self, name: str) -> Any:
        return getattr(self._ctx, name)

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

    It scans once a turn. Its timers are in the `Context`, and its memory gets no lore.
    """

    __reduce__ = _as_built

    async def take_step(
        self, ctx: Any, llm_input: list[ChatMessage], tools: Sequence[Any], memory: BaseMemory
    ) -> AgentOutput:
        """One model call, with the turn's lore."""
        placement = await self._placement(ctx, memory, llm_input)
        prompt = self._woven(placement, llm_input, own=bool(self.system_prompt))
        return await super().take_step(_Discreet(ctx, llm_input), prompt, tools, memory)


class WorldInfoReActAgent(ReActAgent, _WithLore):
    """A `ReActAgent` that takes `engine=` and the common options.

    It scans once a turn. Its timers are in the `Context`, and its memory gets no lore.
    """

    __reduce__ = _as_built

    async def take_step(
        self, ctx: Any, llm_input: list[ChatMessage], tools: Sequence[Any], memory: BaseMemory
    ) -> AgentOutput:
        """One model call, with the turn's lore."""
        placement, formatter = await self._placement(ctx, memory, llm_input), self.formatter

        class WithLore:
            """The formatter writes the system message, so lore has to come after it has."""

            @staticmethod
            def format(tools: Any, chat_history: list[ChatMessage], **steps: Any) -> Any:
                prompt, end = formatter.format(tools, chat_history, **steps), 1 + len(chat_history)
                return self._woven(placement, prompt[:end], own=1) + prompt[end:]

        for_this_step = self.model_copy(update={"formatter": WithLore})
        return await ReActAgent.take_step(
            for_this_step, _Discreet(ctx, llm_input), llm_input, tools, memory
        )


def _up_to_the_question(history: list[ChatMessage]) -> list[ChatMessage]:
    asked = [index for index, message in enumerate(history) if message.role == "user"]
    return history[: asked[-1] + 1] if asked else history


def _as_said(message: ChatMessage) -> ChatMessage:
    """A ReAct agent remembers its thoughts and its tools' results as part of its reply."""
    steps, _, answer = (message.content or "").partition("\nAnswer: ")
    is_react = message.role == "assistant" and steps.startswith("Thought: ") and answer
    return ChatMessage(role="assistant", content=answer) if is_react else message


def _fingerprint(history: list[ChatMessage]) -> str:
    said = ascii([len(history), *(message.content for message in history[-3:])])
    return hashlib.sha256(said.encode()).hexdigest()[:16]
