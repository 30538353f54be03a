"""One scan: the chat, what triggered what, the near misses, the budget and the lore."""

from collections.abc import Iterator
from typing import Any

from wi_core.model.enums import Position
from wi_core.model.text import shortened
from wi_core.prompt.placement import SLOTS
from wi_core.result import ScanResult
from wi_core.tools.explain import Explainer
from wi_core.tools.trace import near_misses, trigger_chain
from wi_core.views.highlight import highlighted
from wi_core.views.render import render

MAX_MESSAGES = 20
MAX_CHARACTERS = 4000


def result_html(result: ScanResult) -> str:
    explainer = result._explainer
    misses, chain = near_misses(explainer), trigger_chain(explainer)
    counted = [a for a in explainer.outcome.admitted.values() if not a.entry.fields.ignore_budget]
    return render(
        "result",
        result=result,
        chat=list(_chat(explainer, [miss.id for miss in misses])),
        chain=chain,
        misses=misses,
        counted=counted,
        spent=sum(admitted.tokens for admitted in counted),
        places=list(_places(result)),
    )


def _chat(explainer: Explainer, missed: list[str]) -> Iterator[dict[str, Any]]:
    outcome, hindsight = explainer.outcome, explainer.hindsight
    styles = dict.fromkeys(outcome.admitted, "hit") | dict.fromkeys(missed, "near")
    keys = [
        (entry, key, styles[entry.id])
        for entry in map(outcome.catalog.__getitem__, styles)
        for key, _ in hindsight.matches(entry, entry.keys)
    ]
    for age, source in reversed(list(enumerate(hindsight.text.messages[:MAX_MESSAGES]))):
        visible = [
            (key, style) for entry, key, style in keys if hindsight.text.shows(source, entry)
        ]
        text = shortened(source.text(), MAX_CHARACTERS)
        pieces = highlighted(text, visible, outcome.catalog.matching)
        is_scanned = age < outcome.passes[-1].depth or len(pieces) > 1
        yield {"number": hindsight.number(source), "is_scanned": is_scanned, "pieces": pieces}


def _places(result: ScanResult) -> Iterator[tuple[str, str]]:
    for slot in sorted(SLOTS, key=lambda slot: slot in (Position.AN_TOP, Position.AN_BOTTOM)):
        if text := result.text(slot):
            yield slot.value, text
    for depth, role, text in reversed(result.at_depth):
        yield f"depth {depth}, {role}", text
    for name, text in result.outlets.items():
        yield f"outlet {name}", text
