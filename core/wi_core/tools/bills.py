"""What a chat's prompts would be billed by a provider that caches their opening."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any

from wi_core.chat.history import History
from wi_core.model.message import Message
from wi_core.prompt.layouts import LAYOUTS, Chat, Layout
from wi_core.prompt.messages import Dicts, as_dicts
from wi_core.scan.outcome import Outcome

CACHED_PRICE = 0.1  # of a fresh token's
Prompt = list[dict[str, str]]


def bills(outcomes: Sequence[Outcome], chat: Sequence[Message]) -> dict[str, int]:
    if not outcomes:
        return dict.fromkeys(LAYOUTS, 0)
    count = cache(outcomes[0].catalog.count_tokens)
    return {name: _bill(_prompts(outcomes, chat, each), count) for name, each in LAYOUTS.items()}


def _prompts(
    outcomes: Sequence[Outcome], chat: Sequence[Message], layout: Layout
) -> Iterator[Prompt]:
    """No layout changes what fires, so one set of scans serves them all."""
    messages = as_dicts(chat)
    state: Any = None
    for outcome in outcomes:
        n = outcome.situation.n
        placement, _, state = layout.lay_out(outcome, Chat(History(chat[:n]), state))
        yield Dicts().weave(placement, [], messages[:n])


def _bill(prompts: Iterator[Prompt], count: Callable[[str], int]) -> int:
    total: float = 0
    before: Prompt = []
    for prompt in prompts:
        price = CACHED_PRICE
        for index, message in enumerate(prompt):
            if before[index : index + 1] != [message]:
                price = 1
            total += price * count(message["content"])
        before = prompt
    return round(total)
