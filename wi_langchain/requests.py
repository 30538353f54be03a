"""An agent's request that keeps its lore, whatever a later middleware does to its messages."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from langchain.agents.middleware.types import ModelRequest
from langchain_core.messages import BaseMessage

from wi_langchain.later_steps import Restore

_PROMPT_FIELDS = {"messages", "system_message", "system_prompt"}


class _WithLore(ModelRequest[Any]):
    restores: tuple[Restore, ...] = ()  # one for each of our middlewares

    def override(self, **overrides: Any) -> ModelRequest[Any]:
        changed = super().override(**overrides)
        vars(changed)["restores"] = self.restores
        if overrides.keys() & _PROMPT_FIELDS:
            _restore(changed)
        return changed

    def __setattr__(self, name: str, value: Any) -> None:
        """LangChain deprecates this way of changing a request, but still allows it."""
        super().__setattr__(name, value)
        if name in _PROMPT_FIELDS:
            _restore(self)


def with_prompt(
    request: ModelRequest[Any], prompt: Sequence[BaseMessage], restore: Restore
) -> ModelRequest[Any]:
    fields = {field.name: getattr(request, field.name) for field in dataclasses.fields(request)}
    ours = _WithLore(**fields | _fields_of(prompt))
    vars(ours)["restores"] = (*getattr(request, "restores", ()), restore)
    return ours


def _restore(request: Any) -> None:
    prompt = [*filter(None, [request.system_message]), *request.messages]
    for restore in request.restores:
        prompt = restore(prompt)
    vars(request).update(_fields_of(prompt))


def _fields_of(prompt: Sequence[BaseMessage]) -> dict[str, Any]:
    has_system = bool(prompt) and prompt[0].type == "system"
    return {
        "system_message": prompt[0] if has_system else None,
        "messages": list(prompt[has_system:]),
    }
