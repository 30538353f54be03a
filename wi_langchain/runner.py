"""One scan inside a LangChain run: the vector search before it, and the event after it."""

import asyncio
from collections.abc import Mapping
from operator import attrgetter
from typing import Any

from langchain_core.callbacks import adispatch_custom_event, dispatch_custom_event
from langchain_core.messages import BaseMessage
from langchain_core.runnables import RunnableConfig

from wi_core.adapter import Call, Options, Placement, Scanned, Turn
from wi_langchain.documents import as_documents
from wi_langchain.messages import LangChainMessages, chat_of

EVENT = "world_info"
State = dict[str, Any] | None
_text_of = attrgetter("page_content")


def turn_of(
    options: Options,
    values: Mapping[str, Any],
    call: Call,
    keys: tuple[str, str, str] = ("history", "input", "context"),
    **more: Any,
) -> Turn:
    """From a runnable's input. `keys` name its history, its new message and its documents."""
    earlier, said, documents = map(values.get, keys)
    origin: Any = "withheld" if earlier is None else "given"
    turn = Turn(
        options,
        LangChainMessages(),
        chat_of(earlier, said),
        call,
        history=origin,
        **more,
    )
    turn.add(as_documents(documents), _text_of)
    return turn


def for_chained_model(
    form: LangChainMessages,
    placement: Placement,
    prompt: list[BaseMessage],
    *,
    was_known: bool = True,
) -> list[BaseMessage]:
    """Such a model is sent only what follows its last reply, so lore for the top goes there."""
    start = next((i for i in range(len(prompt), 0, -1) if prompt[i - 1].type == "ai"), 0)
    if not (start and any(m.type == "human" for m in prompt[start:])):
        return prompt
    outlets = [form.make("system", text) for text in placement.outlets.values()]
    # If the scan knew of this model, the provider already has all the other lore.
    unsent = outlets if was_known else [*outlets, *prompt]
    return prompt[:start] + form.restore(placement, unsent, prompt[start:])


def run(turn: Turn, state: State, config: RunnableConfig | None) -> Scanned:
    if (semantic := turn.options.semantic) is not None and (query := turn.query):
        with turn.searching():
            turn.add(semantic.invoke(query, config), _text_of)
    scanned = turn.scan(state)
    if _is_watched(config):
        dispatch_custom_event(EVENT, scanned.result.to_dict(), config=config)
    return scanned


async def arun(turn: Turn, state: State, config: RunnableConfig | None) -> Scanned:
    if (semantic := turn.options.semantic) is not None and (query := turn.query):
        with turn.searching():
            turn.add(await semantic.ainvoke(query, config), _text_of)
    # A scan is quick, but a slow regex key or the tokenizer's first use is not.
    scanned = await asyncio.to_thread(turn.scan, state)
    if _is_watched(config):
        await adispatch_custom_event(EVENT, scanned.result.to_dict(), config=config)
    return scanned


def _is_watched(config: RunnableConfig | None) -> bool:
    """Whether there is a run for the event to belong to, and a handler to hear it."""
    callbacks = (config or {}).get("callbacks")
    return bool(getattr(callbacks, "handlers", None) and getattr(callbacks, "parent_run_id", None))
