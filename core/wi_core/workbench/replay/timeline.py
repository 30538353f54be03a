"""What became of each entry on each turn of a replay."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from wi_core.model.enums import Reason
from wi_core.workbench.explain.explanation import Explainer, Explanation
from wi_core.workbench.explain.trace import stopped

SIGNS = {"fired": "●", "sticky": "◆", "lingering": "◇", "cooling": "○", "cut": "✕", "blocked": "−"}
LEGEND = {status: status for status in SIGNS} | {
    "lingering": "still in the prompt",
    "cut": "cut by the budget",
    "blocked": "blocked by another rule",
}
_UNMARKED = (Reason.DISABLED, Reason.NO_MATCH, Reason.LINGERING)


class Mark(NamedTuple):
    status: str
    why: Explanation
    tokens: int = 0


class Track(NamedTuple):
    """One entry's marks, by turn."""

    id: str
    title: str
    marks: dict[int, Mark]

    def has_fired(self) -> bool:
        return any(mark.why.activated for mark in self.marks.values())


def marks(explainer: Explainer) -> Iterator[Mark]:
    outcome, cooling = explainer.outcome, explainer.outcome.situation.cooling
    for admitted in explainer.active.values():
        why = explainer.explain(admitted._compiled)
        yield Mark("sticky" if why.reason is Reason.STICKY else "fired", why, admitted.tokens)
    for entry, tokens in explainer.lingering.items():
        yield Mark("lingering", explainer.explain(entry), tokens)
    for entry_id in cooling:
        yield Mark("cooling", explainer.explain(outcome.catalog[entry_id]))
    for why in stopped(explainer):
        if why.id not in cooling and why.reason not in _UNMARKED:
            yield Mark("cut" if why.reason is Reason.BUDGET else "blocked", why)


def tracks(turns: Sequence[Sequence[Mark]]) -> list[Track]:
    """In order of first appearance."""
    found: dict[str, Track] = {}
    for turn, own in enumerate(turns, 1):
        for mark in own:
            why = mark.why
            found.setdefault(why.id, Track(why.id, why.title, {})).marks[turn] = mark
    return list(found.values())
