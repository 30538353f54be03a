"""The activated entries' text, joined by where it goes (D6)."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from wi_core.macros.syntax import OUTLET
from wi_core.model.enums import Position, Role
from wi_core.scan.admission import Activation
from wi_core.scan.run import Scan
from wi_core.scene import AuthorsNote, note_of

SLOTS = tuple(p for p in Position if p not in (Position.AT_DEPTH, Position.OUTLET))
ROLES_IN_ORDER = (Role.ASSISTANT, Role.USER, Role.SYSTEM)
_NO_NOTE = AuthorsNote("")


class DepthLore(NamedTuple):
    """Text that goes into the chat with `depth` messages after it."""

    depth: int
    role: Role
    text: str


@dataclass(frozen=True, slots=True)
class Placement:
    slots: dict[Position, str]
    at_depth: list[DepthLore]
    outlets: dict[str, str]
    note: DepthLore

    def fill_outlets(self, text: str) -> str:
        return OUTLET.sub(lambda macro: self.outlets.get(macro[1].strip(), ""), text)

    def to_json(self) -> dict[str, Any]:
        """Checkpoints keep this between the steps of an agent's turn."""
        return {
            "slots": {position.value: text for position, text in self.slots.items()},
            "at_depth": [[depth, role.value, text] for depth, role, text in self.at_depth],
            "outlets": self.outlets,
            "note": [self.note.depth, self.note.role.value, self.note.text],
        }

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        note, *at_depth = (
            DepthLore(depth, Role(role), text)
            for depth, role, text in [data["note"], *data["at_depth"]]
        )
        slots = {Position(name): text for name, text in data["slots"].items()}
        return cls(slots, at_depth, data["outlets"], note)


def by_order(scan: Scan) -> list[Activation]:
    """The activations in the order that they take within one position."""
    activations = scan.admission.activations
    if scan.turn.catalog.dialect.ties_in_scan_order:
        ranked = dict(zip(scan.admission.admitted, activations, strict=True))
        return sorted([ranked[rank] for rank in sorted(ranked)], key=_order)
    latest_first = activations[::-1]
    ordered = sorted(latest_first, key=_order)
    outlets = [activation for activation in ordered if activation.position is Position.OUTLET]
    return [a for a in ordered if a.position is not Position.OUTLET] + outlets[::-1]


def _order(activation: Activation) -> float:
    return activation.entry.order


def place(scan: Scan) -> Placement:
    slots: dict[Position, list[str]] = defaultdict(list)
    depths: dict[tuple[int, Role], list[str]] = defaultdict(list)
    named: dict[str, list[str]] = defaultdict(list)
    for activation in by_order(scan):
        if not activation.content:
            continue
        if activation.position in SLOTS:
            slots[activation.position].append(activation.content)
        elif activation.position is Position.AT_DEPTH:
            depths[activation.depth, activation.role].append(activation.content)
        elif activation.entry.outlet_name:
            named[activation.entry.outlet_name].append(activation.content)
    outlets = {name: "\n".join(texts) for name, texts in named.items()}
    note = note_of(scan.turn.scene) or _NO_NOTE
    return Placement(
        slots={position: "\n".join(texts) for position, texts in slots.items()},
        at_depth=[DepthLore(*spot, "\n".join(depths[spot])) for spot in sorted(depths)],
        outlets=outlets,
        note=DepthLore(note.depth, note.role, scan.note_text(outlets)),
    )


def in_prompt_order(scan: Scan) -> list[Activation]:
    """The activations as a reader of the whole prompt meets them, with the outlets last."""
    note = note_of(scan.turn.scene) or _NO_NOTE

    def spot(activation: Activation) -> tuple[int, ...]:
        match position := activation.position:
            case Position.AN_TOP | Position.AN_BOTTOM:
                return 1, -note.depth, ROLES_IN_ORDER.index(note.role), position.number
            case Position.AT_DEPTH:
                return 1, -activation.depth, ROLES_IN_ORDER.index(activation.role), position.number
            case _:
                return 2 if position is Position.OUTLET else 0, position.number

    return sorted(by_order(scan), key=spot)
