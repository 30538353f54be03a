"""One scan: the chat, what triggered what, the near misses, the budget and the lore."""

from collections.abc import Iterator
from typing import Any

from wi_core.model.enums import Position
from wi_core.model.text import shortened
from wi_core.prompt.placement import SLOTS
from wi_core.result import ScanResult
from wi_core.tools.trace import near_misses, trigger_chain
from wi_core.views.highlight import highlighted
from wi_core.views.render import render

MAX_MESSAGES = 20
MAX_CHARACTERS = 4000


def result_html(result: ScanResult) -> str:
    misses = near_misses(result)
    counted = [activation for activation in result.activated if not activation.entry.ignore_budget]
    return render(
        "result",
        result=result,
        chat=list(_chat(result, [miss.id for miss in misses])),
        chain=trigger_chain(result),
        misses=misses,
        counted=counted,
        spent=sum(activation.tokens for activation in counted),
        places=list(_places(result)),
    )


def _chat(result: ScanResult, missed: list[str]) -> Iterator[dict[str, Any]]:
    scan, buffer = result._scan, result._explainer.buffer
    catalog = scan.turn.catalog
    styled = [(catalog[activation.id], "hit") for activation in result.activated]
    styled += [(catalog[entry_id], "near") for entry_id in missed]
    keys = [
        (lore, match.key, style)
        for lore, style in styled
        for key in lore.keys
        if (match := buffer.match(key, lore))
    ]
    for age, source in reversed(list(enumerate(buffer.messages[:MAX_MESSAGES]))):
        visible = [(key, style) for lore, key, style in keys if buffer.shows(source, lore)]
        text = shortened(source.text(), MAX_CHARACTERS)
        pieces = highlighted(text, visible, catalog.dialect.folding)
        is_scanned = age < buffer.depth or len(pieces) > 1
        yield {"number": scan.turn.clock.n - age, "is_scanned": is_scanned, "pieces": pieces}


def _places(result: ScanResult) -> Iterator[tuple[str, str]]:
    for slot in sorted(SLOTS, key=lambda slot: slot in (Position.AN_TOP, Position.AN_BOTTOM)):
        if text := result.text(slot):
            yield slot.value, text
    for depth, role, text in reversed(result.at_depth):
        yield f"depth {depth}, {role}", text
    for name, text in result.outlets.items():
        yield f"outlet {name}", text
