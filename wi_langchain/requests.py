"""An agent's request, as we hand it on to the middleware that is listed after ours.

That middleware has the last word, and nothing that it removes or edits is put back. But we watch
for three changes. If it drops active lore altogether, that is an error. If it changes only the
model, the prompt is made again for the new one. And if the model, the tools or the settings change,
our cache marks are taken off and written again, since those may have marks of their own.
"""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from langchain.agents.middleware.types import ModelRequest
from langchain.agents.structured_output import ToolStrategy
from langchain_core.messages import BaseMessage

from wi_core import Prompt
from wi_core.adapter import Model, model_of

Request = ModelRequest[Any]
Messages = list[BaseMessage]
_STRETCH = 20  # characters of a text that, if they are still there, show that it was only edited


class Handed(NamedTuple):
    """What the request held when we last saw it."""

    messages: Messages
    lore: Sequence[str]  # the texts that are active, of all our middlewares
    prompt: Prompt[BaseMessage]
    make: Callable[[Model], Prompt[BaseMessage]] | None  # None once the chat has been edited
    mark: Callable[[Model, Prompt[BaseMessage], Messages], Messages]
    unmarked: Sequence[tuple[BaseMessage, BaseMessage]] = ()  # each with our mark, and without
    model: Model | None = None
    has_edited_system: bool = False  # Then that message stays as it is, for any model.


@dataclasses.dataclass(init=False)
class _Watched(ModelRequest[Any]):
    """`override` and `dataclasses.replace` both make a new one from its fields."""

    handed: Handed | None = None

    def __init__(self, *, handed: Handed, **fields: Any) -> None:
        super().__init__(**fields)
        _follow(self, handed)

    def __setattr__(self, name: str, value: Any) -> None:
        """LangChain deprecates this way of changing a request, but still allows it."""
        super().__setattr__(name, value)
        if self.handed:
            _follow(self, self.handed)


def watched(request: Request, handed: Handed) -> Request:
    fields = {field.name: getattr(request, field.name) for field in dataclasses.fields(request)}
    if earlier := fields.pop("handed", None):  # Another of our middlewares came before this one.
        handed = handed._replace(lore=[*earlier.lore, *handed.lore], unmarked=earlier.unmarked)
    return _Watched(**fields | _fields_of(handed.messages), handed=handed)


def check_lore(request: Request) -> None:
    """For a later step that changed the list of messages in place."""
    if isinstance(request, _Watched) and request.handed:
        _refuse_lost_lore(request.handed, _messages_of(request))


def model_in(request: Request) -> Model:
    answer: Any = getattr(request.response_format, "schema", request.response_format)
    formats = [spec.json_schema for spec in ToolStrategy(answer).schema_specs] if answer else []
    return model_of(request.model).with_request([*request.tools, *formats], request.model_settings)


def _follow(request: Request, was: Handed) -> None:
    messages, model, prompt = _messages_of(request), model_in(request), was.prompt
    _refuse_lost_lore(was, messages)
    (system, chat), (our_system, our_chat) = _split(messages), _split(was.messages)
    make = was.make if list(map(_said, chat)) == list(map(_said, our_chat)) else None
    is_edited = was.has_edited_system or list(map(_said, system)) != list(map(_said, our_system))
    unmarked = was.unmarked
    if model != was.model:
        old = was.model or model
        if make and (model.context, model.keeps_the_chat) != (old.context, old.keeps_the_chat):
            messages = (prompt := make(model)).messages
            messages = [*system, *_split(messages)[1]] if is_edited else messages
        plain = {id(marked): message for marked, message in unmarked}
        bare = [plain.get(id(message), message) for message in messages]
        messages = was.mark(model, prompt, bare)
        unmarked = [pair for pair in zip(messages, bare, strict=True) if pair[0] is not pair[1]]
    handed = Handed(messages, was.lore, prompt, make, was.mark, unmarked, model, is_edited)
    vars(request).update(_fields_of(messages), handed=handed)


def _said(message: BaseMessage) -> tuple[Any, ...]:
    """All that a message says, whatever cache marks it has."""
    blocks = [message.content] if isinstance(message.content, str) else message.content
    parts = (
        block if isinstance(block, str) else block.get("text") or {**block, "cache_control": None}
        for block in blocks
        if isinstance(block, str) or "cachePoint" not in block
    )
    return message.type, message.name, getattr(message, "tool_calls", None), *filter(None, parts)


def _refuse_lost_lore(was: Handed, now: Messages) -> None:
    kept, earlier = set(map(id, now)), set(map(id, was.messages))
    if kept >= earlier:
        return
    new = "".join(f"\0{message.text}" for message in now if id(message) not in earlier).casefold()
    for text in (str(message.text) for message in was.messages if id(message) not in kept):
        lore = [each for each in was.lore if each in text]
        is_elsewhere = any(each in message.text for each in lore for message in now)
        if lore and not (is_elsewhere or any(_was_edited(each, text, new) for each in lore)):
            raise ValueError(
                "a later middleware dropped this turn's lore, as dynamic_prompt does when it "
                "replaces the system message. List WorldInfoMiddleware after it"
            )


def _was_edited(lore: str, message: str, new: str) -> bool:
    """Whether a stretch of it is left or, for a short text, its opening is where it was."""
    start, size = message.index(lore), max(1, min(_STRETCH, len(lore) // 2))
    starts = range(0, len(lore) - size + 1, 1 + len(lore) // 500)
    stretches = [lore[at : at + size] for at in starts]
    if size < _STRETCH:
        stretches.append(f"\0{message}"[max(0, start - 8) : start + 6])
    return any(stretch.casefold() in new for stretch in stretches)


def _messages_of(request: Request) -> Messages:
    return [*filter(None, [request.system_message]), *request.messages]


def _split(prompt: Messages) -> tuple[Messages, Messages]:
    """Its system message, if it has one, and the rest."""
    has_system = bool(prompt) and prompt[0].type == "system"
    return prompt[:has_system], prompt[has_system:]


def _fields_of(prompt: Messages) -> dict[str, Any]:
    system, chat = _split(prompt)
    return {"system_message": system[0] if system else None, "messages": chat}
