"""What a scan found."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from wi_core.errors import brief
from wi_core.model.entry import Entry
from wi_core.model.enums import Position, Reason, Role
from wi_core.model.message import MessageLike, Messages
from wi_core.model.text import counted
from wi_core.prompt.dicts import Dicts, as_dicts
from wi_core.prompt.format import SystemAtDepth
from wi_core.prompt.placement import SLOTS, DepthLore, place
from wi_core.scan.outcome import Admitted, Outcome
from wi_core.tools.explain import Explainer, Explanation


@dataclass(slots=True)
class Activation:
    """An entry that fired.

    `content` has its macros expanded, and `tokens` is its cost. `position`, `depth` and `role`
    are where it goes, with its decorators applied. `score` is None under selection by order.
    """

    id: str
    entry: Entry
    content: str
    tokens: int
    reason: Reason
    position: Position
    depth: int
    role: Role
    score: float | None = None


class ScanResult:
    """The entries that fired, their text by position, and the state for the next scan.

    `activated` is in activation order. `tokens` is what it all costs, `ignore_budget` entries
    included. `state` is plain JSON. `warnings` names the keys, entries and ids that were skipped.
    `"Dragon" in result` says whether the entry with that id or title fired.
    """

    def __init__(self, outcome: Outcome) -> None:
        self._outcome, self._placement = outcome, place(outcome)
        self.activated: Sequence[Activation] = activations(outcome)
        self.at_depth: Sequence[DepthLore] = list(self._placement.at_depth)
        self.outlets: dict[str, str] = dict(outcome.outlets)
        self.state: dict[str, Any] = dict(outcome.state)
        self.tokens: int = sum([activation.tokens for activation in self.activated])
        self.budget: int = outcome.catalog.budget
        self.overflowed: bool = outcome.overflowed
        self.warnings: list[str] = list(outcome.warnings)

    def text(self, position: Position | str) -> str:
        """The lore of before, after, an_top, an_bottom, em_top or em_bottom."""
        if position not in SLOTS:
            raise ValueError(
                f"text() takes one of {', '.join(SLOTS)}, not {brief(position)}; "
                "the rest is in .at_depth and .outlets"
            )
        return self._placement.slots.get(Position(position), "")

    def explain(self, entry_id: str) -> Explanation:
        """Why the entry with this id or unique title fired, or what stopped it."""
        return self._explainer.explain(self._outcome.catalog[entry_id])

    def compose(
        self,
        history: Messages,
        *,
        system: str = "",
        examples: Sequence[MessageLike] = (),
        system_at_depth: SystemAtDepth = "user",
    ) -> list[dict[str, Any]]:
        """The whole prompt, as OpenAI-style dicts.

        `{{outlet::name}}` is filled in the system text and the examples. Lore with the system
        role that comes after other messages is sent in the role `system_at_depth`.
        """
        form = Dicts(system_at_depth=system_at_depth)
        own = [form.make("system", system), *as_dicts(examples)]
        return form.weave(
            self._placement, form.fill_outlets(self._placement, own), as_dicts(history)
        )

    def to_dict(self) -> dict[str, Any]:
        """What fired and why, as plain JSON, for logs and traces."""
        return {
            "message_count": self._outcome.situation.n,
            "activated": [
                {**describe(admitted), "why": self.explain(entry_id).detail}
                for entry_id, admitted in self._outcome.admitted.items()
            ],
            "tokens": self.tokens,
            "budget": self.budget,
            "overflowed": self.overflowed,
            "warnings": list(self.warnings),
        }

    def __contains__(self, entry_id: str) -> bool:
        active = self._outcome.admitted
        return entry_id in active or any(
            a.entry.fields.comment == entry_id for a in active.values()
        )

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_explainer"}

    def __repr__(self) -> str:
        names = brief([admitted.entry.label for admitted in self._outcome.admitted.values()])
        cost = f"{counted(self.tokens, 'token')}, budget {self.budget:,}"
        return f"<ScanResult {names}: {cost}{', overflowed' * self.overflowed}>"

    def _repr_html_(self) -> str:
        from wi_core.views.result import result_html

        return result_html(self)

    @cached_property
    def _explainer(self) -> Explainer:
        return Explainer(self._outcome)


def activations(outcome: Outcome) -> list[Activation]:
    listed = []
    for admitted in outcome.admitted.values():
        entry, cause, fields = admitted.entry, admitted.candidate, admitted.entry.fields
        listed.append(
            Activation(
                entry.id,
                entry.written,
                admitted.content,
                admitted.tokens,
                cause.reason,
                fields.position,
                admitted.depth,
                fields.role,
                cause.score,
            )
        )
    return listed


def describe(admitted: Admitted) -> dict[str, Any]:
    """Flat scalars only, since vector stores and traces take nothing else."""
    fields, score = admitted.entry.fields, admitted.candidate.score
    return {
        "lore_id": admitted.entry.id,
        "title": fields.comment,
        "reason": admitted.candidate.reason.value,
        "position": fields.position.value,
        "depth": admitted.depth,
        "role": fields.role.value,
        "tokens": admitted.tokens,
        **({} if score is None else {"score": round(score, 4)}),
    }
