"""An agent's request that keeps its lore and its cache marks right, whatever later middleware does.

Such a middleware may trim the messages, change the model, or add marks of its own. So after each
change the lore is put back, and our marks are taken off and written again.
"""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

from langchain.agents.middleware.types import ModelRequest
from langchain_core.messages import BaseMessage
from langchain_core.tools import BaseTool

from wi_core.adapter import Model, model_of
from wi_langchain.later_steps import Restore

Mark = Callable[[ModelRequest[Any], list[BaseMessage]], list[BaseMessage]]
_PROMPT_FIELDS = {"messages", "system_message", "system_prompt"}
_WATCHED_FIELDS = _PROMPT_FIELDS | {"model", "tools", "model_settings"}


@dataclasses.dataclass(frozen=True)
class _Steps:
    restores: tuple[Restore, ...] = ()  # one for each of our middlewares
    mark: Mark = lambda request, messages: messages
    marked: tuple[tuple[BaseMessage, BaseMessage], ...] = ()  # each with its mark, and without

    def unmarked(self, prompt: Sequence[BaseMessage]) -> list[BaseMessage]:
        plain = {id(marked): message for marked, message in self.marked}
        return [plain.get(id(message), message) for message in prompt]


class _WithLore(ModelRequest[Any]):
    steps = _Steps()

    def override(self, **overrides: Any) -> ModelRequest[Any]:
        changed = super().override(**overrides)
        vars(changed)["steps"] = self.steps
        if overrides.keys() & _WATCHED_FIELDS:
            _mend(changed, is_prompt_changed=bool(overrides.keys() & _PROMPT_FIELDS))
        return changed

    def __setattr__(self, name: str, value: Any) -> None:
        """LangChain deprecates this way of changing a request, but still allows it."""
        super().__setattr__(name, value)
        if name in _WATCHED_FIELDS and "steps" in vars(self):  # Its own __init__ may set them too.
            _mend(self, is_prompt_changed=name in _PROMPT_FIELDS)


def model_in(request: ModelRequest[Any]) -> Model:
    tools = [
        {"name": tool.name, "about": tool.description, "args": tool.args, **(tool.extras or {})}
        if isinstance(tool, BaseTool)
        else tool
        for tool in request.tools
    ]
    return model_of(request.model).with_request(tools, request.model_settings)


def with_prompt(
    request: ModelRequest[Any], prompt: Sequence[BaseMessage], restore: Restore, mark: Mark
) -> ModelRequest[Any]:
    fields = {field.name: getattr(request, field.name) for field in dataclasses.fields(request)}
    ours, earlier = _WithLore(**fields | _fields_of(prompt)), getattr(request, "steps", _Steps())
    vars(ours)["steps"] = _Steps((*earlier.restores, restore), mark, earlier.marked)
    _mend(ours, is_prompt_changed=False)
    return ours


def _mend(request: Any, *, is_prompt_changed: bool) -> None:
    steps: _Steps = request.steps
    prompt = steps.unmarked([*filter(None, [request.system_message]), *request.messages])
    for restore in steps.restores if is_prompt_changed else ():
        prompt = restore(prompt)
    sent = steps.mark(request, prompt)
    marked = tuple(pair for pair in zip(sent, prompt, strict=True) if pair[0] is not pair[1])
    vars(request).update(_fields_of(sent), steps=dataclasses.replace(steps, marked=marked))


def _fields_of(prompt: Sequence[BaseMessage]) -> dict[str, Any]:
    has_system = bool(prompt) and prompt[0].type == "system"
    return {
        "system_message": prompt[0] if has_system else None,
        "messages": list(prompt[has_system:]),
    }
