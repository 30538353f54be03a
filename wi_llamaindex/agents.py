"""Agents that get lore in every model call, alone or in an `AgentWorkflow`."""

import asyncio
import hashlib
import uuid
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from llama_index.core.agent.workflow import AgentInput, AgentOutput, FunctionAgent, ReActAgent
from llama_index.core.base.llms.types import ChatMessage
from llama_index.core.memory import BaseMemory
from pydantic import ConfigDict

from wi_core.adapter import Call, Placement, Recent, Scanned, Turn, model_of
from wi_llamaindex.memory import aundisturbed
from wi_llamaindex.messages import LlamaIndexMessages, cut_by_memory
from wi_llamaindex.runner import ChatOptions, arun

CALL_KEY, ONCE_KEY, TURN_KEY = "world_info_options", "world_info-once", "world_info-turn"
# Adds the lore to a prompt. It is told how many of the first messages are the agent's instructions,
# and which steps of the turn will follow the prompt.
Weaver = Callable[[list[ChatMessage], int, list[ChatMessage]], list[ChatMessage]]
_FOR_ONE_TURN = {"force", "trigger", "message_count"}
# The scans of the turns under way, by their ids. A `Context` is stored, so it holds no lore.
_turns: Recent[Scanned] = Recent(1000)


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
        await ctx.store.set(
            CALL_KEY, {name: options[name] for name in options.keys() - once.keys()}
        )
    elif is_resent or (has_begun and earlier.get("question") == _fingerprint(history)):
        once = earlier.get("options", {})
    if once or earlier:
        await ctx.store.set(ONCE_KEY, {"question": _fingerprint(history), "options": once})
    return Call.of({**options, **once})


class _AsSaid(LlamaIndexMessages):
    """A ReAct agent remembers its thoughts and its tools' results as part of its reply."""

    def read(self, message: ChatMessage) -> dict[str, Any]:
        steps, _, answer = (message.content or "").partition("\nAnswer: ")
        is_react = message.role == "assistant" and steps.startswith("Thought: ") and answer
        return {"role": "assistant", "content": answer} if is_react else super().read(message)


class _WithLore(ChatOptions):
    model_config = ConfigDict(extra="ignore")  # An agent hands its workflow's keywords on too.

    name: str

    @property
    def _key(self) -> str:
        """Each agent of a workflow has its own timers. A dot would be a path in the store."""
        return f"world_info_{self.name}".replace(".", "_")

    async def _placement(
        self, ctx: Any, history: list[ChatMessage], window: list[ChatMessage]
    ) -> Placement:
        """Scans at this agent's first step of a turn, which may follow a hand-off."""
        question, kept = _fingerprint(history), await ctx.store.get(self._key, default={})
        has_begun = await ctx.store.get("num_iterations", default=1)
        is_under_way = has_begun and kept.get("question") == question
        if is_under_way and "lore" in kept:  # Version 2 stored the turn's lore itself.
            return Placement.from_json(kept["lore"])
        call = await _call_in(ctx, history, has_begun=bool(has_begun))
        turn = Turn(self, _AsSaid(), history, call, history="stored", window=window)
        if not is_under_way:
            scanned = await arun(turn, kept.get("state"))
            kept = {"question": question, "id": uuid.uuid4().hex}
            await ctx.store.set(self._key, kept | {"state": scanned.state, "memo": scanned.memo})
        elif (known := _turns.get(kept["id"])) and known.engine is self.current_engine():
            scanned = known
        else:
            scanned = turn.resume(kept["state"], kept["memo"])
        _turns.put(kept["id"], scanned)
        await ctx.store.set(TURN_KEY, {"agent": self.name, "id": kept["id"]})
        return scanned.placement

    async def _weaver(
        self, ctx: Any, given: list[ChatMessage], tools: Sequence[Any], memory: BaseMemory
    ) -> Weaver:
        history = _up_to_the_question(await aundisturbed(memory, memory.aget_all))
        # After a reply that could not be parsed, the input goes on with the parser's complaint.
        asked = (end for end in range(len(given), 0, -1) if history[-1:] == [given[end - 1]])
        end = next(asked, len(given))
        is_retry = any(message.role == "user" for message in given[end:])
        retry = len(given) - end if is_retry else 0
        placement = await self._placement(ctx, history, given[:end])
        earlier, model = cut_by_memory(history, given[:end]), model_of(getattr(self, "llm", None))

        def weave(
            prompt: list[ChatMessage], own: int, steps: list[ChatMessage]
        ) -> list[ChatMessage]:
            chat, later = prompt[own : len(prompt) - retry], prompt[len(prompt) - retry :]
            beside = [
                *(tool.metadata.to_openai_tool(True) for tool in tools),
                *(step.blocks for step in later + steps),
            ]
            form = self.form(
                LlamaIndexMessages,
                model=replace(model, tools=beside, is_mid_turn=bool(later or steps)),
            )
            preamble = form.fill_outlets(placement, prompt[:own])
            return form.weave(placement, preamble, chat, earlier=earlier) + later

        return weave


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
        weave = await self._weaver(ctx, llm_input, tools, memory)
        steps = await ctx.store.get(self.scratchpad_key, default=[])
        prompt = await asyncio.to_thread(weave, llm_input, bool(self.system_prompt), steps)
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
        # Its tools are described in its system message, and are counted there.
        weave, formatter = await self._weaver(ctx, llm_input, (), memory), self.formatter

        class WithLore:
            """The formatter writes the system message, so lore has to come after it has."""

            @staticmethod
            def format(tools: Any, chat_history: list[ChatMessage], **steps: Any) -> Any:
                prompt, end = formatter.format(tools, chat_history, **steps), 1 + len(chat_history)
                return weave(prompt[:end], 1, prompt[end:]) + prompt[end:]

        for_this_step = self.model_copy(update={"formatter": WithLore})
        return await ReActAgent.take_step(
            for_this_step, _Discreet(ctx, llm_input), llm_input, tools, memory
        )


def _up_to_the_question(history: list[ChatMessage]) -> list[ChatMessage]:
    asked = (end for end in range(len(history), 0, -1) if history[end - 1].role == "user")
    return history[: next(asked, None)]


def _fingerprint(history: list[ChatMessage]) -> str:
    said = ascii([len(history), *(message.content for message in history[-3:])])
    return hashlib.sha256(said.encode()).hexdigest()[:16]
