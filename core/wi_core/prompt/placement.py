"""A turn's lore, joined by where it goes. A layout decides it, and `assemble` carries it out."""

import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

from wi_core.model.enums import Position, Role
from wi_core.model.message import Message
from wi_core.prompt.documents import best_document_first
from wi_core.scan.outcome import Activation, Outcome
from wi_core.scene import NOTE_DEPTH, note_of
from wi_core.text.strings import fingerprint, joined

SLOTS = tuple(p for p in Position if p not in (Position.AT_DEPTH, Position.OUTLET))
_ROLES_IN_ORDER = (Role.ASSISTANT, Role.USER, Role.SYSTEM)


class DepthLore(NamedTuple):
    """Text that goes into the chat with `depth` messages after it."""

    depth: int
    role: Role
    text: str


class Attachment(NamedTuple):
    """Lore that stays with one of the user's messages."""

    back: int | None  # how many places before the user's newest it stands; None is the chat's top
    mark: int | None  # that message's fingerprint; None is the newest
    text: str
    active: str  # the part of the text that must be sent even if its message is not


_NO_NOTE = DepthLore(NOTE_DEPTH, Role.SYSTEM, "")


@dataclass(slots=True, kw_only=True, eq=False, repr=False)
class Placement:
    """One turn's lore, ready for `MessageFormat.weave`.

    `slots` has the text of the six fixed positions, `outlets` that of each outlet, and `context`
    that of the retrieved documents.
    """

    slots: Mapping[Position, str]
    outlets: Mapping[str, str]
    context: str = ""
    # The passages and facts that end `before`. They follow the system text, unless a template says.
    _passages: str = ""
    # Lore goes among the chat's messages either by depth or by message.
    _at_depth: Sequence[DepthLore] = ()
    _note: DepthLore = _NO_NOTE
    _by_message: bool = False
    _attachments: Sequence[Attachment] = ()
    _fleeting: str = ""  # for the newest message, this turn only
    _unchanged_for: int = 0  # messages since anything ahead of them may have changed
    _lingering: Sequence[Activation] = ()
    _room_to_vary: int = 0  # the most lore that may be there on one turn and gone on the next
    _is_chained: bool = False  # The provider has all the lore that earlier turns sent.
    # A placement that version 1 or 2 stored in the middle of a turn has none of these.
    _state: dict[str, Any] | None = None  # the whole of the chat's next state
    _outcome: Outcome | None = None
    _again: "Callable[[Outcome], Placement] | None" = None  # for the same turn with less lore

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        """Reads the lore that version 1 or 2 kept in the checkpoint of a turn under way."""
        lore = data["placement"]
        spots = [lore["note"], *lore["at_depth"]]
        note, *at_depth = (DepthLore(depth, Role(role), text) for depth, role, text in spots)
        age = lore.get("unchanged_for")  # Version 2 wrote None for "since the chat began".
        return cls(
            slots={Position(name): text for name, text in lore["slots"].items()},
            outlets=lore["outlets"],
            context=data["context"],
            _at_depth=at_depth,
            _note=note,
            _by_message=lore.get("by_message", False),
            _attachments=[Attachment(*fields) for fields in lore.get("attachments", ())],
            _fleeting=lore.get("fleeting", ""),
            _unchanged_for=sys.maxsize if age is None else age,
        )


def without_lingering(placement: Placement) -> Placement:
    """What is active goes with the newest message, and what only lingers goes."""
    if not placement._attachments:
        return placement
    fleeting = joined(*(each.active for each in placement._attachments), placement._fleeting)
    return replace(placement, _attachments=(), _fleeting=fleeting, _unchanged_for=0)


def after_last_reply(placement: Placement) -> Placement:
    """For a model that is sent only what follows its last reply, and so no system text."""
    outlets = placement.outlets.values()
    if placement._is_chained:
        return replace(placement, _fleeting=joined(*outlets, placement._fleeting))
    in_chat = (each.text for each in (placement._note, *placement._at_depth))
    fleeting = without_lingering(placement)._fleeting
    lore = joined(*placement.slots.values(), *outlets, *in_chat, fleeting)
    return Placement(
        slots={},
        outlets=placement.outlets,
        context=placement.context,
        _by_message=True,
        _fleeting=lore,
        _outcome=placement._outcome,
    )


def by_position(by_order: Iterable[Activation]) -> tuple[dict[Position, str], list[DepthLore]]:
    """The active lore where each entry's `position` says: in the six slots, and at depths."""
    slots: dict[Position, list[str]] = defaultdict(list)
    depths: dict[tuple[int, Role], list[str]] = defaultdict(list)
    in_chat = Position.AT_DEPTH  # An enum's member is slow to look up.
    for fired in by_order:
        fields, content = fired._compiled.fields, fired.content
        if content and fields.position is in_chat:
            depths[fired.depth, fields.role].append(content)
        elif content:
            slots[fields.position].append(content)
    at_depth = [DepthLore(*spot, "\n".join(depths[spot])) for spot in sorted(depths)]
    slots.pop(Position.OUTLET, None)
    return {position: "\n".join(contents) for position, contents in slots.items()}, at_depth


def in_prompt_order(outcome: Outcome) -> list[Activation]:
    """As a reader of the whole prompt meets them, but with outlets and a journal's facts last."""
    note = placed_note(outcome)
    passages = {each.id: n for n, each in enumerate(best_document_first(outcome.admitted.values()))}

    def spot(fired: Activation) -> tuple[int, ...]:
        if fired.id in passages:
            return 0, Position.AFTER.number, passages[fired.id]
        match position := fired.position:
            case Position.AN_TOP | Position.AN_BOTTOM:
                return 1, *reading_order(note.depth, note.role), position.number
            case Position.AT_DEPTH:
                return 1, *reading_order(fired.depth, fired.role), position.number
            case _:
                return 2 if position is Position.OUTLET else 0, position.number

    return [*sorted(outcome.by_order, key=spot), *(outcome.facts.by_order if outcome.facts else ())]


def is_question(message: Message, mark: int) -> bool:
    """Whether it is the user's message that has this fingerprint."""
    return message.role == "user" and fingerprint(message.text) == mark


def reading_order(depth: int, role: Role) -> tuple[int, int]:
    return -depth, _ROLES_IN_ORDER.index(role)


def placed_note(outcome: Outcome) -> DepthLore:
    note = note_of(outcome.situation.scene)
    return DepthLore(note.depth, note.role, outcome.note) if note else _NO_NOTE
