"""A turn's lore, joined by where it goes. A layout decides it, and `assemble` carries it out."""

import sys
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

from wi_core.model.enums import Position, Role
from wi_core.scan.outcome import Admitted, Outcome
from wi_core.scene import NOTE_DEPTH, note_of
from wi_core.text.strings import joined
from wi_core.text.tokens import count_o200k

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


class InChat(NamedTuple):
    """The lore that goes among the chat's messages: by depth, or else by message."""

    at_depth: Sequence[DepthLore] = ()
    note: DepthLore = DepthLore(NOTE_DEPTH, Role.SYSTEM, "")
    by_message: bool = False
    attachments: Sequence[Attachment] = ()
    fleeting: str = ""  # for the newest message, this turn only
    unchanged_for: int = 0  # messages since anything ahead of them may have changed


class Room(NamedTuple):
    """What the engine and the scene have to say about fitting a prompt."""

    count: Callable[[str], int] = count_o200k
    context: int | None = None  # if the caller has set it
    assumed_context: int = 8192
    recall_budget: int | None = None
    for_fleeting: int = 0  # the most lore that may be there on one turn and gone on the next
    languages: tuple[str, ...] = ()
    char: str | None = None
    speakers: Mapping[str, str] = {"user": "User", "assistant": "Assistant"}


_ANY_ROOM = Room()


@dataclass(frozen=True, slots=True, kw_only=True)
class Placement:
    """One turn's lore, ready for `MessageFormat.weave`.

    `slots` has the text of the six fixed positions, `outlets` that of each outlet, and `context`
    that of the retrieved documents.
    """

    slots: Mapping[Position, str]
    outlets: Mapping[str, str]
    context: str = ""
    _in_chat: InChat
    _room: Room = field(default=_ANY_ROOM, compare=False)
    # The attachments that the latest prompt had no room for. The scan's result reads it.
    _left_out: list[str] = field(default_factory=list, compare=False)

    def without_lingering(self) -> Self:
        """What is active goes with the newest message, and what only lingers goes."""
        lore = self._in_chat
        if not lore.attachments:
            return self
        fleeting = joined(*(each.active for each in lore.attachments), lore.fleeting)
        return replace(self, _in_chat=lore._replace(attachments=(), fleeting=fleeting))

    def to_json(self) -> dict[str, Any]:
        """For an agent's checkpoint, between the steps of one turn."""
        chat = self._in_chat
        note, *at_depth = ([d, role.value, text] for d, role, text in (chat.note, *chat.at_depth))
        lore = {
            "slots": {position.value: text for position, text in self.slots.items()},
            "outlets": dict(self.outlets),
            **chat._asdict(),
            "at_depth": at_depth,
            "note": note,
            "attachments": list(map(list, chat.attachments)),
        }
        return {"placement": lore, "context": self.context}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        """Reads what `to_json` gave, in this release or an earlier one."""
        lore = dict(data["placement"])
        slots = {Position(name): text for name, text in lore.pop("slots").items()}
        spots = [lore["note"], *lore["at_depth"]]
        lore["note"], *lore["at_depth"] = (DepthLore(d, Role(r), text) for d, r, text in spots)
        lore["attachments"] = [Attachment(*fields) for fields in lore.get("attachments", ())]
        if lore.get("unchanged_for") is None:  # Version 2 wrote this for "since the chat began".
            lore["unchanged_for"] = sys.maxsize
        outlets = lore.pop("outlets")
        return cls(slots=slots, outlets=outlets, context=data["context"], _in_chat=InChat(**lore))


def by_position(outcome: Outcome) -> tuple[dict[Position, str], InChat]:
    """The active lore where each entry's `position` says: in the six slots, and in the chat."""
    slots: dict[Position, list[str]] = defaultdict(list)
    depths: dict[tuple[int, Role], list[str]] = defaultdict(list)
    in_chat = Position.AT_DEPTH  # An enum's member is slow to look up.
    for admitted in outcome.by_order:
        fields, content = admitted.entry.fields, admitted.content
        if content and fields.position is in_chat:
            depths[admitted.depth, fields.role].append(content)
        elif content:
            slots[fields.position].append(content)
    at_depth = [DepthLore(*spot, "\n".join(depths[spot])) for spot in sorted(depths)]
    slots.pop(Position.OUTLET, None)
    texts = {position: "\n".join(contents) for position, contents in slots.items()}
    return texts, InChat(at_depth, DepthLore(*_note_spot(outcome), outcome.note))


def in_prompt_order(outcome: Outcome) -> list[Admitted]:
    """As a reader of the whole prompt meets them, with the outlets last."""

    def spot(admitted: Admitted) -> tuple[int, ...]:
        match position := admitted.entry.fields.position:
            case Position.AN_TOP | Position.AN_BOTTOM:
                return 1, *reading_order(*_note_spot(outcome)), position.number
            case Position.AT_DEPTH:
                return (
                    1,
                    *reading_order(admitted.depth, admitted.entry.fields.role),
                    position.number,
                )
            case _:
                return 2 if position is Position.OUTLET else 0, position.number

    return sorted(outcome.by_order, key=spot)


def reading_order(depth: int, role: Role) -> tuple[int, int]:
    return -depth, _ROLES_IN_ORDER.index(role)


def _note_spot(outcome: Outcome) -> tuple[int, Role]:
    note = note_of(outcome.situation.scene)
    return (note.depth, note.role) if note else (NOTE_DEPTH, Role.SYSTEM)
