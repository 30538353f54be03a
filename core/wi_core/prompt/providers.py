"""All that we know of the model providers: how to tell them, where they cache, what they refuse.

docs/reference/providers.md has the same in words.
"""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

from wi_core.model.message import field_of

ProviderName = Literal["anthropic", "bedrock", "bedrock-nova", "openai", "openai-responses"]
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
    marks_media: bool = True  # A mark may follow a picture or a document.
    marks_tools: bool = True  # One may stand in a message with a tool's call or result.
    takes_ttl: bool = True
    text_type: str = "text"


_OPENAI = Provider(
    "prompt_cache_breakpoint", {"mode": "explicit"}, 3, marks_the_end=True, marks_replies=False
)
_BEDROCK = Provider("cachePoint", {"type": "default"}, is_own_block=True, marks_media=False)
PROVIDERS: dict[str, Provider] = {
    "anthropic": Provider("cache_control", {"type": "ephemeral"}),
    "bedrock": _BEDROCK,
    "bedrock-nova": _BEDROCK._replace(marks_tools=False, takes_ttl=False),
    "openai": _OPENAI,
    "openai-responses": _OPENAI._replace(text_type="input_text"),
}
_AT_BEDROCK = {"nova": "bedrock-nova", r"claude-(3-7|3-5-haiku|[a-z]+-[4-9])": "bedrock", "": ""}
# By the name of a framework's class, and then by a pattern for its model's name, the provider whose
# marks it takes. "" takes none. A model that no pattern fits is unknown.
_CLIENTS: dict[str, dict[str, str]] = {
    "ChatAnthropic": {"": "anthropic"},
    "ChatAnthropicVertex": {"": "anthropic"},
    "Anthropic": {"": "anthropic"},
    "ChatOpenRouter": {"claude": "anthropic"},
    "ChatBedrockConverse": _AT_BEDROCK,
    "BedrockConverse": _AT_BEDROCK,
    "BaseChatOpenAI": {r"^gpt-(5\.([6-9]|\d\d)|[6-9])": "openai", r"^(gpt-|chatgpt|o\d)": ""},
    "OpenAI": {"": ""},  # LlamaIndex's classes for OpenAI have no way to send a mark.
    "OpenAIResponses": {"": ""},
}
_LONGEST_REPLY = 4096  # tokens to leave for a reply whose limit the model does not say
# The share of a context that we fill, since the model may count more tokens than we do. Claude has
# counted up to 1.8 times as many since version 4.7.
_USUAL_SHARE, _NEWER_CLAUDES_SHARE = 0.8, 0.55
_CLAUDE = re.compile(r"claude-(?:[a-z]+-)?(\d+)(?:[-.](\d\d?)(?!\d))?")
_PLACEHOLDER = 3900  # what LlamaIndex says of any model that it does not know
# The arguments of a call that are sent to the model as text
_FORMATS = ("response_format", "format", "output_config", "output_format", "text_format")


@dataclass(frozen=True)
class Model:
    """What an adapter can tell about the model that a prompt is for, and about its request."""

    provider: str | None = None  # "" is one that takes no mark, and None one that we do not know.
    context: int | None = None  # an estimate of the tokens that the prompt may have
    tools: Sequence[Any] = ()  # their definitions, and whatever else is sent beside the messages
    marks_ahead: Sequence[Any] = ()  # on those
    mark_at_end: Any = None  # one that the request has beside its messages
    keeps_the_chat: bool = False  # The provider has the earlier messages, so none can be cut.

    def with_request(self, tools: Sequence[Any], settings: Mapping[str, Any]) -> "Model":
        """A copy that also knows these definitions of tools, and these arguments of the call."""
        marks = (field_of(field_of(tool, "extras") or tool, "cache_control") for tool in tools)
        return replace(
            self,
            tools=[*self.tools, *tools, *filter(None, map(settings.get, _FORMATS))],
            marks_ahead=[*self.marks_ahead, *filter(None, marks)],
            mark_at_end=settings.get("cache_control") or self.mark_at_end,
        )


def model_of(client: Any, config: Any = None) -> Model:
    """From a chat model of LangChain or LlamaIndex, which is known by its attributes.

    `config` is that of a LangChain run, by which a configurable model is chosen.
    """
    client, bound = unwrapped(client, config)
    fields = {**_own(client), **(_own(client).get("model_kwargs") or {}), **bound}
    if "runnable" in fields:  # It has fallbacks, and the prompt has to suit any of them.
        clients = (fields["runnable"], *fields.get("fallbacks", ()))
        first, *rest = (model_of(each, config) for each in clients)
        model = replace(
            first,
            provider=first.provider if all(m.provider == first.provider for m in rest) else "",
            context=min(filter(None, (m.context for m in (first, *rest))), default=None),
        )
    else:
        name = str(fields.get("model_name") or fields.get("model_id") or fields.get("model"))
        kinds = (kind.__name__ for kind in type(client).__mro__)
        known = next(filter(None, map(_CLIENTS.get, kinds)), {})
        model = Model(
            next((provider for part, provider in known.items() if re.search(part, name)), None),
            _context_of(client, name, fields),
            keeps_the_chat=fields.get("use_previous_response_id") is True,
        )
    tools = fields.get("tools")
    return model.with_request(tools if isinstance(tools, list) else (), fields)


def unwrapped(client: Any, config: Any = None) -> tuple[Any, dict[str, Any]]:
    """What is inside LangChain's wrappers, and the arguments that they bind."""
    bound: dict[str, Any] = {}
    while True:
        if "default" in (own := _own(client)) and hasattr(type(client), "prepare"):
            client, config = client.prepare(config)
        elif (inner := _wrapped_in(own)) is None:
            return client, bound
        else:
            if chosen := (own.get("config") or {}).get("configurable"):
                config = {"configurable": {**chosen, **(config or {}).get("configurable", {})}}
            client, bound = inner, {**own.get("kwargs", {}), **bound}


def _wrapped_in(own: dict[str, Any]) -> Any:
    """LangChain wraps a model to bind tools to it, to parse its output, or to retry it."""
    inner = (own.get("bound"), own.get("first"), own.get("steps__", {}).get("raw"))
    return next((each for each in inner if each is not None), None)


def _own(client: object) -> dict[str, Any]:
    """A wrapper may pass any attribute on to what it wraps, so only its own are read."""
    return getattr(client, "__dict__", {})


def _context_of(client: Any, name: str, fields: dict[str, Any]) -> int | None:
    for holder in ("additional_kwargs", "options"):  # Ollama's settings may be in either.
        fields = {**fields, **(fields[holder] if isinstance(fields.get(holder), dict) else {})}
    window = fields.get("num_ctx") or field_of(fields.get("profile"), "max_input_tokens")
    names = ("num_predict", "max_completion_tokens", "max_output_tokens", "max_tokens")
    reply = next(filter(None, map(fields.get, names)), None)
    with suppress(ValueError, AttributeError):  # LlamaIndex raises for a model that it has not met.
        said = window or client.metadata.context_window
        window = window or (None if said == _PLACEHOLDER else said)
        reply = reply or client.metadata.num_output
    if not isinstance(window, int) or window <= 0:
        return None
    if not isinstance(reply, int) or reply <= 0:
        reply = min(_LONGEST_REPLY, window // 8)
    claude = _CLAUDE.search(name)
    is_newer = claude and (int(claude[1]), int(claude[2] or 0)) >= (4, 7)
    share = _NEWER_CLAUDES_SHARE if is_newer else _USUAL_SHARE
    return int((window - min(reply, window // 2)) * share)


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
        names = (str(kind) for kind in kinds if kind != "input_audio")
        if "type" in message or any(name.startswith(("input_", "output_")) for name in names):
            return "openai-responses"
    return None
