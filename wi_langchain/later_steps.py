"""Keeping lore in a prompt that a later step changes.

A middleware that is listed after ours may replace the system message or trim the history, and so
may a `trim_messages` that follows our prompt. Neither knows that the lore is there. So what we hand
on remembers its lore, and puts back any that such a step cuts.
"""

from collections.abc import Callable, Sequence
from typing import Any

from langchain_core.messages import BaseMessage
from langchain_core.prompt_values import ChatPromptValue
from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda
from pydantic import PrivateAttr

Restore = Callable[[Sequence[BaseMessage]], list[BaseMessage]]


class RestorablePrompt(ChatPromptValue):
    _restore: Restore = PrivateAttr()


def cuts_messages(step: object) -> bool:
    return isinstance(step, RunnableLambda) and step.name in ("trim_messages", "filter_messages")


def keeping_lore(trimmer: Runnable[Any, Any]) -> Runnable[Any, Any]:
    def trim_messages(prompt: RestorablePrompt, config: RunnableConfig) -> list[BaseMessage]:
        trimmed = trimmer.invoke(prompt, config)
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
