"""Reading and writing any framework's messages.

A `MessageFormat` knows three things about a framework's messages: how to read one, make one and
copy one with other content. All else is built from those. Content is a text or a list of blocks,
and a block keeps its own settings whatever is put beside it.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, Literal, NamedTuple, TypeVar

from wi_core.errors import brief
from wi_core.model.macros.syntax import OUTLET
from wi_core.model.message import (
    ANSWER,
    SUMMARY,
    Message,
    MessageLike,
    Messages,
    as_message,
    as_plain,
    field_of,
    is_roleless_item,
    role_named,
)
from wi_core.prompt.placement import Placement
from wi_core.prompt.providers import PROVIDERS, Model, Provider, ProviderName
from wi_core.text.strings import joined

if TYPE_CHECKING:
    from wi_core.prompt.whole import Prompt

M = TypeVar("M")
Dict = dict[str, Any]
SystemAtDepth = Literal["user", "system"]
CacheMark = bool | Literal["auto"] | ProviderName
_UNKNOWN = Model()
_SENT_AS = {SUMMARY: "user", ANSWER: "tool"}


class Parts(NamedTuple, Generic[M]):
    """The messages that lore is woven into.

    The `preamble` is the system text and the examples. `closing` are the prompt's own messages
    after the `chat`, such as a reminder. `placed` names what they have in them already: any of the
    placement's slots, or "context". `earlier` are the messages that a memory has cut from the chat,
    which may be recalled.
    """

    preamble: Sequence[M]
    chat: Sequence[M]
    closing: Sequence[M] = ()
    placed: Collection[str] = ()
    earlier: Sequence[M] = ()


@dataclass(frozen=True, kw_only=True)
class MessageFormat(ABC, Generic[M]):
    """Subclass it with `read`, `make` and `replace`, and it places lore in your messages.

    Its keywords are those of `ScanResult.prompt`, and `model`, from `model_of`.
    """

    system_at_depth: SystemAtDepth = "user"
    alternate: bool = False
    cache_mark: CacheMark = "auto"
    on_prompt: Callable[[Any], object] | None = None
    model: Model = _UNKNOWN

    def __post_init__(self) -> None:
        if (role := self.system_at_depth) not in ("user", "system"):
            raise ValueError(f"system_at_depth is 'user' or 'system', not {brief(role)}")
        if self.cache_mark not in (True, False, "auto", *PROVIDERS):
            choices = ", ".join(map(repr, ["auto", True, False, *PROVIDERS]))
            raise ValueError(f"cache_mark is one of {choices}, not {brief(self.cache_mark)}")

    @abstractmethod
    def read(self, message: M) -> Mapping[str, Any]:
        """The message as an OpenAI-style dict: its `role`, its `content` and any `name`.

        The role is "tool" for a tool's call or result, "answer" for a result that ends the turn,
        and "summary" for a digest of older messages that is sent as the user's. Any unknown role
        is a user. The content is a text or a list of blocks. Any `tool_calls` count in its size.
        """

    @abstractmethod
    def make(self, role: str, text: str) -> M:
        """A new message, whose role is "system", "user" or "assistant"."""

    @abstractmethod
    def replace(self, message: M, content: Any) -> M:
        """A copy of the message with other content, in the form that `read` gives."""

    def with_blocks(self, messages: Sequence[M]) -> list[int]:
        """The places of the messages whose content is a list of blocks.

        This visits a whole history, so override it if you can be quicker.
        """
        return [i for i, m in enumerate(messages) if isinstance(content_of(self, m), list)]

    def results(self, messages: Sequence[M]) -> Sequence[int]:
        """The places of the messages that may hold a tool's result. By default, any may."""
        return range(len(messages))

    def roles(self, messages: Sequence[M]) -> list[str]:
        """Each message's role. This visits a whole history, when a chat has no state."""
        return [role_of(self, message) for message in messages]

    def texts(self, messages: Sequence[M]) -> list[str]:
        """Each message's text. This visits a whole history too."""
        return [message_of(self, message).text for message in messages]

    def takes_a_mark(self, message: M, provider: Provider) -> bool:
        """Whether the framework would pass a cache mark on this message on to the provider."""
        return True

    def definition(self, tool: Any) -> Any:
        """One of the model's `tools`, as the JSON that is sent for it."""
        return tool

    def fill_outlets(self, placement: Placement, messages: Iterable[M]) -> list[M]:
        """Copies with each `{{outlet::name}}` filled, less any that have nothing in them.

        It is for a prompt's own messages, never for the chat's.
        """

        def fill(text: str) -> str:
            return OUTLET.sub(lambda macro: placement.outlets.get(macro[1].strip(), ""), text)

        filled = []
        for message in messages:
            content = with_text_changed(written := content_of(self, message), fill)
            if content not in ("", []) or role_of(self, message) == "tool":
                filled.append(message if content == written else self.replace(message, content))
        return filled

    def weave(
        self, placement: Placement, preamble: Sequence[M], chat: Sequence[M], **more: Any
    ) -> list[M]:
        """The messages of the `prompt`."""
        return self.prompt(placement, preamble, chat, **more).messages

    def prompt(
        self, placement: Placement, preamble: Sequence[M], chat: Sequence[M], **more: Any
    ) -> "Prompt[M]":
        """The whole prompt. The keywords are the other fields of `Parts`."""
        from wi_core.prompt.whole import whole_prompt  # It is built on this class.

        return whole_prompt(self, placement, lambda _: Parts(preamble, chat, **more))

    def marked(self, prompt: "Prompt[M]", messages: list[M]) -> list[M]:
        """The prompt's `messages`, with the cache marks of this format's model."""
        from wi_core.prompt.whole import marked

        return marked(self, prompt, messages)


def message_of(form: MessageFormat[M], item: M) -> Message:
    fields = form.read(item)
    role = fields.get("role")
    return as_message({**fields, "role": role_named(role)} if role else fields)


def role_of(form: MessageFormat[M], item: M) -> str:
    return message_of(form, item).role


def sent_role(form: MessageFormat[M], item: M) -> str:
    """As the provider sees it."""
    return _SENT_AS.get(form.read(item).get("role", "")) or role_of(form, item)


def content_of(form: MessageFormat[M], item: M) -> Any:
    return form.read(item).get("content")


def surrounded(
    form: MessageFormat[M], item: M, before: str, after: str, stays_ahead: Callable[[Any], bool]
) -> M:
    """A copy with text at either end. Blocks that `stays_ahead` picks keep their lead."""
    if not isinstance(content := content_of(form, item), list):
        return form.replace(item, joined(before, content, after))
    start = max((index + 1 for index, block in enumerate(content) if stays_ahead(block)), default=0)
    first, last = ([_text_block(text, content)] if text else [] for text in (before, after))
    return form.replace(item, [*content[:start], *first, *content[start:], *last])


def as_blocks(content: Any, kind: str | None = "text") -> list[Any]:
    parts = content if isinstance(content, list) else [content] * bool(content)
    typed = {"type": kind} if kind else {}
    return [{**typed, "text": part} if isinstance(part, str) else part for part in parts]


def _text_block(text: str, beside: list[Any]) -> Dict:
    """OpenAI's Responses API has its own names for a text block, and Bedrock has none."""
    if beside and all(isinstance(block, Mapping) and "type" not in block for block in beside):
        return {"text": text}
    for block in beside:
        kind = str(field_of(block, "type"))
        if kind in ("input_text", "input_image", "input_file"):
            return {"type": "input_text", "text": text}
        if kind == "output_text":
            return {"type": kind, "text": text, "annotations": []}
    return {"type": "text", "text": text}


def with_text_changed(content: Any, change: Callable[[str], str]) -> Any:
    if isinstance(content, list):
        return [with_text_changed(block, change) for block in content]
    if isinstance(content, Mapping):  # A tool's result holds blocks of its own.
        inner = content.keys() & {"text", "content", "toolResult"}
        return {**content, **{name: with_text_changed(content[name], change) for name in inner}}
    return change(content) if isinstance(content, str) else content


class Dicts(MessageFormat[Dict]):
    """OpenAI-style dicts, for `ScanResult.compose`."""

    def read(self, message: Dict) -> Dict:
        if "output" in message and "role" not in message:  # a tool's, in OpenAI's Responses API
            return {"type": message.get("type"), "content": message["output"]}
        return message

    def make(self, role: str, text: str) -> Dict:
        return {"role": role, "content": text}

    def replace(self, message: Dict, content: Any) -> Dict:
        return message | {"content" if "role" in message else "output": content}

    def with_blocks(self, messages: Sequence[Dict]) -> list[int]:
        return [i for i, message in enumerate(messages) if type(message.get("content")) is list]

    def results(self, messages: Sequence[Dict]) -> Sequence[int]:
        return [i for i, message in enumerate(messages) if message.get("role") == "tool"]

    def texts(self, messages: Sequence[Dict]) -> list[str]:
        return [
            text if type(text := m.get("content")) is str else as_message(m).text for m in messages
        ]


def as_dicts(messages: Messages) -> list[Dict]:
    items = [messages] if isinstance(messages, str) else messages
    return [dict(x) if type(x) is dict and "role" in x else _as_dict(x) for x in items]


def _as_dict(item: MessageLike) -> Dict:
    if isinstance(item, Mapping) and "role" in item:
        return dict(item)
    message = as_message(item)
    if isinstance(item, str | Message):
        name = {"name": message.name} if message.name else {}
        return {"role": message.role, "content": message.text, **name}
    fields = as_plain(item)
    if "stop_reason" in fields:  # It is Anthropic's whole response, which its API does not take.
        return {"role": fields["role"], "content": fields["content"]}
    role = {} if is_roleless_item(item) else {"role": field_of(item, "role") or "user"}
    return role | fields
