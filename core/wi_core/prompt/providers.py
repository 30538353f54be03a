"""All that we know of the model providers: how to tell them, where they cache, what they refuse.

docs/caching.md has the same in words.
"""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

from wi_core.model.message import field_of

ProviderName = Literal["anthropic", "bedrock", "openai", "openai-responses"]
CACHED_PRICE, STORED_PRICE = 0.1, 1.25  # of a fresh token's
SMALLEST_CACHED = 1024  # tokens


class Provider(NamedTuple):
    """One that stores a prompt's opening only up to a mark."""

    field: str
    mark: dict[str, str]
    most_marks: int = 4
    is_own_block: bool = False  # The mark follows the block that it is for.
    marks_the_end: bool = False  # It puts a mark of its own at the end of every prompt.
    marks_replies: bool = True
    text_type: str = "text"


_OPENAI = Provider(
    "prompt_cache_breakpoint", {"mode": "explicit"}, 3, marks_the_end=True, marks_replies=False
)
PROVIDERS: dict[str, Provider] = {
    "anthropic": Provider("cache_control", {"type": "ephemeral"}),
    "bedrock": Provider("cachePoint", {"type": "default"}, is_own_block=True),
    "openai": _OPENAI,
    "openai-responses": _OPENAI._replace(text_type="input_text"),
}
# By the name of a framework's class: its provider, and the models there that take a mark.
_CLIENTS = {
    "ChatAnthropic": ("anthropic", ""),
    "ChatAnthropicVertex": ("anthropic", ""),
    "Anthropic": ("anthropic", ""),
    "ChatBedrockConverse": ("bedrock", _AT_BEDROCK := r"nova|claude-(3-7|3-5-haiku|[a-z]+-[4-9])"),
    "BedrockConverse": ("bedrock", _AT_BEDROCK),
    "BaseChatOpenAI": ("openai", r"^gpt-(5\.([6-9]|\d\d)|[6-9])"),
    "OpenAI": ("", ""),  # LlamaIndex's classes for OpenAI have no way to send a mark.
    "OpenAIResponses": ("", ""),
}
_LONGEST_REPLY = 4096  # tokens to leave for a reply whose limit the model does not say
_OTHER_TOKENIZER = 0.8  # The model may count a quarter more tokens than we do.


@dataclass(frozen=True)
class Model:
    """What an adapter can tell about the model that a prompt is for, and about its request."""

    provider: str | None = None  # "" is one that takes no mark, and None one that we do not know.
    context: int | None = None  # the tokens that the prompt may have
    tools: Sequence[Any] = ()  # their definitions, and whatever else is sent beside the messages
    marks_ahead: Sequence[Any] = ()  # on those
    mark_at_end: Any = None  # one that the request has beside its messages
    is_mid_turn: bool = False  # Tool calls will follow these messages.
    keeps_the_chat: bool = False  # The provider has the earlier messages, so none can be cut.

    def with_request(self, tools: Sequence[Any], settings: Mapping[str, Any]) -> "Model":
        """A copy that also knows these definitions of tools, and these arguments of the call."""
        marks = (field_of(tool, "cache_control") for tool in tools)
        return replace(
            self,
            tools=[*self.tools, *tools],
            marks_ahead=[*self.marks_ahead, *filter(None, marks)],
            mark_at_end=settings.get("cache_control") or self.mark_at_end,
        )


def model_of(client: Any) -> Model:
    """From a chat model of LangChain or LlamaIndex, which is known by its attributes."""
    bound: dict[str, Any] = {}
    while (inner := _wrapped_by(client)) is not None:
        client, bound = inner, {**_own(client).get("kwargs", {}), **bound}
    fields = {**_own(client), **(_own(client).get("model_kwargs") or {}), **bound}
    name = str(fields.get("model_name") or fields.get("model_id") or fields.get("model"))
    known = (_CLIENTS[kind.__name__] for kind in type(client).__mro__ if kind.__name__ in _CLIENTS)
    provider, models = next(known, (None, ""))
    is_chained = fields.get("use_previous_response_id") is True or (
        "runnable" in fields and model_of(fields["runnable"]).keeps_the_chat  # It has fallbacks.
    )
    model = Model(
        provider if re.search(models, name) else "",
        _context_of(client, fields),
        keeps_the_chat=is_chained,
    )
    tools = fields.get("tools")
    return model.with_request(tools if isinstance(tools, list) else (), fields)


def _wrapped_by(client: object) -> Any:
    """LangChain wraps a model to bind tools to it, to parse its output, or to configure it."""
    own = _own(client)
    inner = (
        own.get("bound"),
        own.get("first"),
        own.get("default"),
        own.get("steps__", {}).get("raw"),
    )
    return next((each for each in inner if each is not None), None)


def _own(client: object) -> dict[str, Any]:
    """A wrapper may pass any attribute on to what it wraps, so only its own are read."""
    return getattr(client, "__dict__", {})


def _context_of(client: Any, fields: dict[str, Any]) -> int | None:
    window = fields.get("num_ctx") or field_of(fields.get("profile"), "max_input_tokens")
    reply = fields.get("max_tokens")
    with suppress(ValueError, AttributeError):  # LlamaIndex raises for a model that it has not met.
        window, reply = window or client.metadata.context_window, client.metadata.num_output
    if "runnable" in fields:  # It has fallbacks, and the prompt has to fit any of them.
        sizes = (
            model_of(each).context for each in (fields["runnable"], *fields.get("fallbacks", ()))
        )
        return min(filter(None, sizes), default=None)
    if not isinstance(window, int) or window <= 0:
        return None
    if not isinstance(reply, int) or reply <= 0:
        reply = min(_LONGEST_REPLY, window // 8)
    return int((window - min(reply, window // 2)) * _OTHER_TOKENIZER)


def mark_on(block: Any) -> Any:
    """Any provider's. LangChain's standard blocks keep it among their `extras`."""
    holders = (block, field_of(block, "extras"))
    marks = (field_of(holder, each.field) for holder in holders for each in PROVIDERS.values())
    return next(filter(None, marks), None)


def is_thinking(block: Any) -> bool:
    """Claude's signed reasoning, as its SDK, Bedrock or LangChain keeps it."""
    kind = field_of(block, "type")
    is_signed = kind == "reasoning" and field_of(field_of(block, "extras"), "signature")
    is_named = kind in ("thinking", "redacted_thinking", "reasoning_content")
    return is_named or bool(is_signed or field_of(block, "reasoningContent"))


def provider_by_shape(messages: Sequence[dict[str, Any]]) -> str | None:
    """Bedrock's blocks have no type. Those of OpenAI's Responses API have types of their own."""
    for message in reversed(messages[-20:]):
        content = message.get("content")
        blocks = [b for b in content if not isinstance(b, str)] if type(content) is list else []
        kinds = [field_of(block, "type") for block in blocks]
        if None in kinds:
            return "bedrock"
        if "type" in message or any(
            str(k).startswith(("input_", "output_")) and k != "input_audio" for k in kinds
        ):
            return "openai-responses"
    return None
