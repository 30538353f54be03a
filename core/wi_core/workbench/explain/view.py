"""One scan: the chat, what triggered what, the near misses, the budget and the lore."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from wi_core.model.enums import Position, Reason
from wi_core.prompt.placement import SLOTS
from wi_core.result import ScanResult
from wi_core.text.strings import shortened
from wi_core.workbench.explain.explanation import Explainer, Explanation
from wi_core.workbench.explain.highlight import highlighted
from wi_core.workbench.explain.trace import near_misses, scores_of_refused, trigger_chain
from wi_core.workbench.render import MAX_ROWS, MAX_TEXT, render, settings_line


def result_html(result: ScanResult, asked: Sequence[Explanation] = ()) -> str:
    explainer, scan = result._explainer, scan_data(result)
    catalog = explainer.outcome.catalog
    every = list(map(explainer.explain, islice(catalog.entries, MAX_ROWS)))
    return render(
        "result", catalog.books, scan=scan, asked=asked, everything=every, total=catalog.size
    )


def scan_data(result: ScanResult) -> dict[str, Any]:
    explainer = result._explainer
    misses = near_misses(explainer)
    active = explainer.outcome.admitted.values()
    counted = [each for each in active if not each._compiled.fields.ignore_budget]
    return {
        "result": result,
        "chat": list(_chat(explainer, [miss.id for miss in misses])),
        "chain": trigger_chain(explainer),
        "misses": [miss for miss in misses if miss.reason is not Reason.LINGERING],
        "lingering": [(explainer.explain(entry), n) for entry, n in explainer.lingering.items()],
        "scores": scores_of_refused(explainer),
        "settings": settings_line(explainer.outcome.catalog),
        "counted": counted,
        "spent": sum(admitted.tokens for admitted in counted),
        "places": list(_places(result)),
    }


def _chat(explainer: Explainer, missed: list[str]) -> Iterator[dict[str, Any]]:
    outcome, hindsight = explainer.outcome, explainer.hindsight
    styles = dict.fromkeys(outcome.admitted, "hit") | dict.fromkeys(missed, "near")
    matched = [a._cause.match for a in outcome.admitted.values() if a._cause.match]
    keys = [
        (entry, key, styles[entry.id])
        for entry in map(outcome.catalog.__getitem__, styles)
        for key, _ in hindsight.matches(entry, entry.keys)
    ]
    for age, source in reversed(list(enumerate(hindsight.text.messages))):
        causes = [
            (key, "hit") for key, at in matched if at and (at.kind, at.place) == ("message", age)
        ]
        seen = [(key, style) for entry, key, style in keys if hindsight.text.shows(source, entry)]
        text = shortened(whole := source.text(), MAX_TEXT)
        pieces = highlighted(text, dict.fromkeys(causes + seen), outcome.catalog.matching)
        is_scanned = age < outcome.passes[-1].depth or len(pieces) > 1
        number, is_cut = hindsight.number(source), len(whole) > MAX_TEXT
        yield {"number": number, "is_scanned": is_scanned, "pieces": pieces, "is_cut": is_cut}


def _places(result: ScanResult) -> Iterator[tuple[str, str]]:
    for slot in sorted(SLOTS, key=lambda slot: slot in (Position.AN_TOP, Position.AN_BOTTOM)):
        if text := result.text(slot):
            yield slot.value, text
    for depth, role, text in reversed(result.at_depth):
        yield f"depth {depth}, {role}", text
    for name, text in result.outlets.items():
        yield f"outlet {name}", text
