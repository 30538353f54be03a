"""What a provider needs of a finished prompt: its cache marks, no stale thinking, and its shape."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from wi_core.errors import brief
from wi_core.model.message import CHAT_ROLES, as_plain, field_of, role_named
from wi_core.prompt.messages import (
    Dict,
    M,
    MessageFormat,
    as_blocks,
    content_of,
    role_of,
    sent_role,
)
from wi_core.prompt.providers import PROVIDERS, Provider, is_thinking, mark_on
from wi_core.prompt.sizes import is_media
from wi_core.text.strings import joined


def without_stale_thinking(
    form: MessageFormat[M], chat: Sequence[M], unchanged_for: int
) -> Sequence[M]:
    """A thinking block is signed with all that came before it. The current turn's have to stay."""
    places = form.with_blocks(chat)
    thinkers = [i for i in places if any(map(is_thinking, content_of(form, chat[i])))]
    if not thinkers:
        return chat
    end, age = len(chat), 0
    while end and ((role := role_of(form, chat[end - 1])) != "user" or age < unchanged_for):
        end, age = end - 1, age + (role in CHAT_ROLES)
    kept = list(chat)
    for index in reversed([index for index in thinkers if index < end]):
        rest = [block for block in content_of(form, chat[index]) if not is_thinking(block)]
        is_needed = rest or role_of(form, chat[index]) == "tool"
        kept[index : index + 1] = [form.replace(chat[index], rest)] if is_needed else []
    return kept


def provider_to_mark(form: MessageFormat[M], *, is_worth_it: bool) -> Provider | None:
    """A mark pays only if the next prompt repeats this one, which the layout decides."""
    asked, seen = form.cache_mark, form.model.provider
    if asked is True:
        return PROVIDERS.get("anthropic" if seen is None else seen)
    if asked is False or not is_worth_it:
        return None
    is_seen = asked == "auto" or (asked, seen) == ("openai", "openai-responses")
    return PROVIDERS.get((seen or "") if is_seen else asked)


def with_cache_marks(
    form: MessageFormat[M], prompt: list[M], provider: Provider, fleeting: int
) -> list[M]:
    """The last `fleeting` messages will not open the next turn's prompt as they stand here."""
    model, prompt = form.model, list(prompt)
    marks = {
        index: list(filter(None, map(mark_on, content_of(form, prompt[index]))))
        for index in form.with_blocks(prompt)
    }
    if model.mark_at_end:
        marks.setdefault(len(prompt) - 1, []).append(model.mark_at_end)
    for index in _places_to_mark(form, prompt, provider, fleeting):
        if len(model.marks_ahead) + sum(map(len, marks.values())) >= provider.most_marks:
            break
        *blocks, last = as_blocks(content_of(form, prompt[index]), provider.text_type)
        if mark_on(last) or (model.mark_at_end and index == len(prompt) - 1):
            continue
        # A mark that lasts longer may not follow a shorter one, so ours is like its neighbour.
        later = [mark for place in sorted(marks) if place > index for mark in marks[place]]
        earlier = [*model.marks_ahead, *(m for p in sorted(marks) if p <= index for m in marks[p])]
        ttl = field_of(next(iter(later + earlier[::-1]), None), "ttl")
        lasting = {"ttl": ttl} if ttl and provider.takes_ttl else {}
        mark = {provider.field: provider.mark | lasting}
        blocks += [last, mark] if provider.is_own_block else [as_plain(last) | mark]
        prompt[index] = form.replace(prompt[index], blocks)
        marks.setdefault(index, []).append(mark[provider.field])
    return prompt


def _places_to_mark(
    form: MessageFormat[M], prompt: list[M], provider: Provider, fleeting: int
) -> list[int]:
    def newest_before(end: int) -> Iterator[int]:
        for index in reversed(range(end)):
            fields = form.read(message := prompt[index])
            last = (as_blocks(fields.get("content")) or [{"text": ""}])[-1]
            is_reply = fields.get("role") == "assistant" or fields.get("tool_calls")
            is_refused = is_thinking(last) or not str(field_of(last, "text")).strip()
            is_refused |= not provider.marks_media and is_media(last)
            is_refused |= not provider.marks_tools and sent_role(form, message) == "tool"
            may_mark = (provider.marks_replies or not is_reply) and "role" in fields
            if may_mark and not is_refused and form.takes_a_mark(message, provider):
                yield index

    if provider.marks_the_end:
        # It finds what it has stored only at a mark, so the last turn's mark is written again.
        return list(islice(newest_before(len(prompt) - max(1, fleeting)), 2))
    places = list(islice(newest_before(len(prompt) - fleeting), 1))
    if fleeting > 1 and role_of(form, prompt[-1]) == "tool":  # The next step repeats this one.
        places += islice(newest_before(len(prompt)), 1)
    return places


def for_anthropic(prompt: list[Dict], system_at_depth: str, *, is_bedrock: bool) -> Dict:
    """Its API takes the system text apart, and only a role and content in a message.

    So does Bedrock's, which also wants every text in a block.
    """
    roles = [role_named(message.get("role", "tool")) for message in prompt]
    start = next((index for index, role in enumerate(roles) if role != "system"), len(prompt))
    for message, role in zip(prompt, roles, strict=True):
        if role == "tool" or message.get("tool_calls"):
            raise ValueError(f"format='anthropic' needs tool calls in its shape: {brief(message)}")
    messages = [
        {"role": system_at_depth if role == "system" else role, "content": each.get("content", "")}
        for each, role in zip(prompt[start:], roles[start:], strict=True)
    ]
    parts = [message["content"] for message in prompt[:start]]
    if all(isinstance(part, str) for part in parts) and not is_bedrock:
        return {"system": joined(*parts), "messages": messages}
    kind = None if is_bedrock else "text"
    system = [block for part in parts for block in as_blocks(part, kind)]
    return {"system": system, "messages": messages}


def in_bedrocks_blocks(message: Dict) -> Dict:
    blocks: list[Any] = as_blocks(message.get("content"), None)
    bare = [{"text": block["text"]} if block.get("type") == "text" else block for block in blocks]
    return message | {"content": bare}
