"""What a chat's prompts would be billed by a provider that caches their opening."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache

from wi_core.chat.clock import Clock
from wi_core.chat.history import History
from wi_core.chat.sent import still_sent
from wi_core.model.message import Message
from wi_core.prompt.dicts import Dicts, as_dicts
from wi_core.prompt.layouts import LAYOUTS, lay_out
from wi_core.prompt.placement import place
from wi_core.scan.outcome import Outcome

CACHED_PRICE = 0.1  # of a fresh token's
Prompt = list[dict[str, str]]


def bills(outcomes: Sequence[Outcome], chat: Sequence[Message]) -> dict[str, int]:
    if not outcomes:
        return dict.fromkeys(LAYOUTS, 0)
    count = cache(outcomes[0].catalog.count_tokens)
    return {layout: _bill(_prompts(outcomes, chat, layout), count) for layout in LAYOUTS}


def _prompts(outcomes: Sequence[Outcome], chat: Sequence[Message], layout: str) -> Iterator[Prompt]:
    """No layout changes what fires, so one set of scans serves them all."""
    messages, lingering = as_dicts(chat), None
    for outcome in outcomes:
        n = outcome.situation.n
        sent = still_sent(History(chat[:n]), Clock(n, outcome.state["seen"]), lingering)
        placement, state = lay_out(outcome._replace(sent=sent), place(outcome), layout)
        lingering = state.get("lingering")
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
