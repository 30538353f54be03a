"""What a chat's prompts would be billed, by each provider's rules for its cache."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from typing import Any, Literal, get_args

from wi_core.chat.history import History
from wi_core.chat.moment import moment_of
from wi_core.errors import PromptTooLongError, brief
from wi_core.model.message import Message
from wi_core.prompt.layouts import LAYOUTS, Layout
from wi_core.prompt.messages import Dicts, as_dicts
from wi_core.prompt.providers import CACHED_PRICE, PROVIDERS, SMALLEST_CACHED, STORED_PRICE, Model
from wi_core.scan.outcome import Outcome
from wi_core.scan.request import Request

# "automatic" is any provider that reuses a common opening by itself, and charges nothing for it.
Billed = Literal["anthropic", "bedrock", "openai", "automatic"]
Prompt = list[dict[str, Any]]


def bills(
    outcomes: Sequence[Outcome], system: str, chat: Sequence[Message], provider: Billed
) -> dict[str, int]:
    if provider not in get_args(Billed):
        raise ValueError(f"the provider is one of {get_args(Billed)}, not {brief(provider)}")
    if not outcomes:
        return dict.fromkeys(LAYOUTS, 0)
    count, form = cache(outcomes[0].catalog.count_tokens), Dicts(model=Model(provider))
    return {
        name: round(bill(_prompts(outcomes, system, chat, layout, form), count, provider))
        for name, layout in LAYOUTS.items()
    }


def _prompts(
    outcomes: Sequence[Outcome], system: str, chat: Sequence[Message], layout: Layout, form: Dicts
) -> Iterator[Prompt]:
    """No layout changes what fires, so one set of scans serves them all."""
    messages = as_dicts(chat)
    state: Any = None
    for outcome in outcomes:
        n = outcome.situation.n
        request = Request(history := History(chat[:n]), outcome.situation.scene)
        moment = moment_of(outcome.catalog, history, state, message_count=n)
        state = (placement := layout.lay_out(outcome, moment, request))._state
        preamble = form.fill_outlets(placement, [form.make("system", system)])
        with suppress(PromptTooLongError):  # It would never be sent.
            yield form.weave(placement, preamble, messages[:n])


def bill(prompts: Iterable[Prompt], count: Callable[[str], int], provider: Billed) -> float:
    """In the price of one fresh token."""
    rules, total = PROVIDERS.get(provider), 0.0
    stored: set[int] = set()
    for prompt in prompts:
        opening, size, sizes, marks = 0, 0, {0: 0}, []
        for message in prompt:
            content = message["content"]
            for block in [{"text": content}] if type(content) is str else content:
                if "text" in block:
                    opening = hash((opening, message["role"], block["text"]))
                    sizes[opening] = size = size + count(block["text"])
                if not rules or rules.field in block:
                    marks.append(opening)
        marks += [opening] * bool(rules and rules.marks_the_end)
        marks = [mark for mark in marks if not rules or sizes[mark] >= SMALLEST_CACHED]
        end = sizes[marks[-1]] if marks else 0
        read = max((n for known, n in sizes.items() if known in stored and n <= end), default=0)
        stored.update(marks)
        total += CACHED_PRICE * read + (STORED_PRICE if rules else 1) * (end - read) + size - end
    return total
