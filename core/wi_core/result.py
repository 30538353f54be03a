"""What a scan found."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from wi_core.errors import brief
from wi_core.model.enums import Position
from wi_core.model.message import MessageLike, Messages
from wi_core.model.text import counted
from wi_core.prompt import openai
from wi_core.prompt.placement import SLOTS, DepthLore, place
from wi_core.prompt.weave import SystemAtDepth, check_system_at_depth, weave
from wi_core.scan.admission import Activation
from wi_core.scan.explain import Explainer, Explanation
from wi_core.scan.run import Scan


class ScanResult:
    """The entries that fired, their text by position, and the state for the next scan.

    `activated` is in activation order. `tokens` is what it all costs, `ignore_budget` entries
    included. `state` is plain JSON. `warnings` names the keys, entries and ids that were skipped.
    """

    def __init__(self, scan: Scan) -> None:
        self._scan = scan
        self._placement = place(scan)
        self.activated: Sequence[Activation] = scan.admission.activations
        self.at_depth: Sequence[DepthLore] = self._placement.at_depth
        self.outlets: dict[str, str] = self._placement.outlets
        self.state: dict[str, Any] = dict(scan.state())
        self.tokens: int = sum([activation.tokens for activation in self.activated])
        self.budget: int = scan.admission.budget.limit
        self.overflowed: bool = scan.admission.budget.overflowed
        self.warnings: list[str] = list(dict.fromkeys(scan.turn.warnings))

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
        return self._explainer.explain(self._scan.turn.catalog[entry_id])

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
        check_system_at_depth(system_at_depth)
        fill = self._placement.fill_outlets
        own = [openai.KIT.make("system", system), *map(openai.as_dict, _listed(examples))]
        filled = [m | {"content": openai.change_text(m.get("content"), fill)} for m in own]
        preamble = [message for message in filled if message["content"] != ""]
        chat = [openai.as_dict(message) for message in _listed(history)]
        return weave(self._placement, preamble, chat, openai.KIT, system_at_depth=system_at_depth)

    def to_dict(self) -> dict[str, Any]:
        """What fired and why, as plain JSON, for logs and traces."""
        return {
            "message_count": self._scan.turn.clock.n,
            "activated": [
                {**describe(activation), "why": self.explain(activation.id).detail}
                for activation in self.activated
            ],
            "tokens": self.tokens,
            "budget": self.budget,
            "overflowed": self.overflowed,
            "warnings": list(self.warnings),
        }

    def __repr__(self) -> str:
        names = brief([activation.entry.comment or activation.id for activation in self.activated])
        cost = f"{counted(self.tokens, 'token')}, budget {self.budget:,}"
        return f"<ScanResult {names}: {cost}{', overflowed' * self.overflowed}>"

    def _repr_html_(self) -> str:
        from wi_core.views.result import result_html

        return result_html(self)

    @cached_property
    def _explainer(self) -> Explainer:
        return Explainer(self._scan)


def describe(activation: Activation) -> dict[str, Any]:
    """Flat scalars only, since vector stores and traces take nothing else."""
    return {
        "lore_id": activation.id,
        "title": activation.entry.comment,
        "reason": activation.reason.value,
        "position": activation.position.value,
        "depth": activation.depth,
        "role": activation.role.value,
        "tokens": activation.tokens,
    }


def _listed(messages: Messages) -> Sequence[MessageLike]:
    return [messages] if isinstance(messages, str) else messages
