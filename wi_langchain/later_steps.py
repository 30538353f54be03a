"""Keeping lore in a prompt that a later step changes.

A middleware that is listed after ours may replace the system message or trim the history, and so
may a `trim_messages` that follows our prompt. Neither knows that the lore is there. So what we hand
on remembers its lore, and puts back any that such a step cuts.

In `step | prompt | model`, LangChain builds the chain without asking the prompt, and never tells
a step what follows it. There the prompt's value finishes the work when the next step reads it.
"""

import inspect
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Self

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage
from langchain_core.prompt_values import ChatPromptValue
from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda
from pydantic import PrivateAttr

from wi_core.adapter import Model, model_of

Restore = Callable[[Sequence[BaseMessage]], list[BaseMessage]]


class OpenPrompt(ChatPromptValue):
    """The prompt for a next step that is not known yet. The call stack shows it, once it reads."""

    _for_model: Callable[[Model], list[BaseMessage]] = PrivateAttr()
    _for_cutting: Callable[[], list[BaseMessage]] = PrivateAttr()
    _restore: Restore = PrivateAttr()
    _as_made: list[Any] | None = PrivateAttr(None)

    @classmethod
    def of(
        cls,
        messages: list[BaseMessage],
        for_model: Callable[[Model], list[BaseMessage]],
        for_cutting: Callable[[], list[BaseMessage]],
        restore: Restore,
    ) -> Self:
        prompt = cls(messages=messages)
        prompt._for_model, prompt._for_cutting, prompt._restore = for_model, for_cutting, restore
        prompt._as_made = _contents(messages)
        return prompt

    def to_messages(self) -> list[BaseMessage]:
        here = inspect.currentframe()
        # If a step has edited the messages, perhaps to redact them, they must not be made again.
        if here and (reader := here.f_back) and self._as_made == _contents(self.messages):
            if reader.f_code.co_name == "convert_to_messages":  # as `trim_messages` and its like do
                return self._for_cutting()
            if reader.f_code.co_name == "<listcomp>":  # Python 3.11 gives that a frame of its own.
                reader = reader.f_back or reader
            if isinstance(client := reader.f_locals.get("self"), BaseChatModel):
                return self._for_model(model_of(client.bind(**reader.f_locals.get("kwargs", {}))))
        return list(self.messages)

    @classmethod
    def lc_id(cls) -> list[str]:
        """It is stored and traced as the plain value, and so it is pickled."""
        return ChatPromptValue.lc_id()

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return partial(ChatPromptValue, messages=self.messages), ()


def _contents(messages: Sequence[BaseMessage]) -> list[Any]:
    return [text if isinstance(text := each.content, str) else repr(text) for each in messages]


def is_known(model: Model) -> bool:
    return bool(model.provider or model.context or model.tools or model.keeps_the_chat)


def is_in_chain(run_manager: Any) -> bool:
    return any(tag.startswith("seq:step:") for tag in run_manager.tags)


def cuts_messages(step: object) -> bool:
    return isinstance(step, RunnableLambda) and step.name in ("trim_messages", "filter_messages")


def keeping_lore(trimmer: Runnable[Any, Any]) -> Runnable[Any, Any]:
    def trim_messages(prompt: OpenPrompt, config: RunnableConfig) -> list[BaseMessage]:
        # A filter is often followed by a trimmer, whose cut we would not see.
        is_last_cut = trimmer.name == "trim_messages"
        trimmed = trimmer.invoke(prompt.messages if is_last_cut else prompt, config)
        if (restored := prompt._restore(trimmed)) == trimmed:
            return restored
        # The lore that was put back takes room, so the history is trimmed once more.
        trimmed = trimmer.invoke(restored, config)
        if prompt._restore(trimmed) != trimmed:
            raise ValueError(
                "trimming leaves no room for this turn's lore; "
                "raise its max_tokens, or lower the budget in the Settings"
            )
        return list(trimmed)

    return RunnableLambda(trim_messages)
