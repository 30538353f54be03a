"""What a chat carries from one scan to the next, and how older versions of it are read.

The state is plain JSON that users store, so every version that was ever released must open. It
names entries by id and by checksum, and never holds their text, since it may reach a client.

Variables and the holders of groups are kept in an `Undoable`: their values now, and enough of their
past to undo a retry or a rewind.
"""

import json
from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING, Annotated, Any, NotRequired

from pydantic import Field, NonNegativeInt, ValidationError
from typing_extensions import TypedDict

from wi_core.errors import LorebookError, brief
from wi_core.model.values import complaints
from wi_core.text.strings import fingerprint

if TYPE_CHECKING:
    from pydantic import TypeAdapter

VERSION = 3  # Both earlier releases wrote 1.
DEEPEST_REWIND = 32  # messages, that the state can undo
_Identity = Annotated[list[int], Field(min_length=3, max_length=3)]


class Timer(TypedDict):
    activated: NonNegativeInt  # the clock when the entry activated
    released: NotRequired[NonNegativeInt]  # sillytavern: when a scan found its stickiness over
    identity: NotRequired[_Identity]  # of the entry that started it


class Ended(TypedDict):
    id: str
    timer: Timer


class Seen(TypedDict):
    """The list of messages that the last scan was given."""

    items: NonNegativeInt  # its length
    messages: NonNegativeInt  # the chat messages in it
    replies: NonNegativeInt  # the assistant's among those
    opening: int  # a fingerprint of the first chat message and all before it
    recent: list[int]  # fingerprints of the last few chat messages, newest first


class Unchanged(TypedDict):
    """The lore ahead of the newest message. Thinking from before a change cannot be sent again."""

    mark: int  # its fingerprint
    since: NonNegativeInt  # the clock when it last changed


class Checksum(TypedDict):
    id: str
    checksum: int  # of the text that was sent
    tied: NotRequired[bool]  # What brought it may not linger, so it stays only while it is active.


class Block(TypedDict):
    """The lore that stays with one of the user's messages."""

    n: NonNegativeInt  # that message's number, or 0 for the top of a chat that had none
    mark: int  # its fingerprint
    at: NonNegativeInt  # its place in the last list of messages
    pieces: list[Checksum]


class Lingering(TypedDict):
    """What the append layout has sent."""

    began: NonNegativeInt  # the clock on the layout's first turn
    top: list[str]  # the ids of the constants at the top
    blocks: list[Block]


class Change(TypedDict):
    n: NonNegativeInt
    was: dict[str, Any]  # None for a value that was not there


class Undoable(TypedDict):
    now: dict[str, Any]
    undo: list[Change]  # the last few changes, oldest first


class State(TypedDict):
    version: int
    n: NonNegativeInt  # the clock
    seed: int
    seen: Seen
    timers: dict[str, Timer]  # by entry id
    resting: dict[str, NonNegativeInt]  # regex keys that timed out, and the clock when they did
    ended: NotRequired[list[Ended]]  # timers that ran out lately
    variables: NotRequired[Undoable]
    holders: NotRequired[Undoable]  # by group, who stays until replaced and since when
    steady: NotRequired[Unchanged]
    lingering: NotRequired[Lingering]


@cache
def _schema() -> "TypeAdapter[State]":
    from pydantic import TypeAdapter  # A new chat does without it.

    return TypeAdapter(State)


def read_state(state: Mapping[str, Any] | None) -> State | None:
    """A checked copy, or None for a new chat."""
    if state is None or state == {}:
        return None
    if not isinstance(state, Mapping):
        raise LorebookError(f"the state must be a previous result.state, not {brief(state)}")
    version = state.get("version")
    if type(version) is int and version > VERSION:
        raise LorebookError(
            f"the state has version {version}, from a newer worldinfo; this one reads up to "
            f"version {VERSION}. Upgrade the package to continue the chat."
        )
    try:
        if version == 1:
            state = _from_version_1(state)
        elif version != VERSION:
            raise _damaged(f"field 'version' is {brief(version)}")
        return _schema().validate_python(state)
    except (KeyError, TypeError, AttributeError):
        raise _damaged("its lingering lore cannot be read") from None
    except ValidationError as error:
        raise _damaged("; ".join(complaints(error)[:5])) from None


def _from_version_1(state: Mapping[str, Any]) -> dict[str, Any]:
    """It held the text of the lingering lore, where a checksum now stands."""
    migrated = {**state, "version": VERSION}
    if lingering := state.get("lingering"):
        blocks = []
        for block in lingering["blocks"]:
            pieces = [{"id": p["id"], "checksum": fingerprint(p["text"])} for p in block["pieces"]]
            blocks.append({**block, "at": max(0, block["n"] - 1), "pieces": pieces})
        migrated["lingering"] = {**lingering, "blocks": blocks}
    return migrated


def _damaged(how: str) -> LorebookError:
    cure = "Pass state=None to rebuild it from the chat."
    return LorebookError(f"the state is damaged: {how}. {cure}")


MAX_CHARACTERS = 20_000


def rewound(kept: Undoable | None, n: int) -> Undoable:
    """As it was before the scan at message `n`, or as near to that as it can tell."""
    if not kept:
        return {"now": {}, "undo": []}
    now, undo = dict(kept["now"]), list(kept["undo"])
    while undo and undo[-1]["n"] >= n:
        now |= undo.pop()["was"]
    return {"now": {name: value for name, value in now.items() if value is not None}, "undo": undo}


def changed(kept: Undoable, n: int, values: Mapping[str, Any]) -> Undoable:
    """None removes a value. The newest change can always be undone."""
    was = {name: old for name, new in values.items() if _differs(old := kept["now"].get(name), new)}
    if not was:
        return kept
    now = {name: value for name, value in {**kept["now"], **values}.items() if value is not None}
    undo: list[Change] = [*kept["undo"][-DEEPEST_REWIND:], {"n": n, "was": was}]
    while undo[1:] and size_of(undo) > MAX_CHARACTERS:
        del undo[0]
    return {"now": now, "undo": undo}


def within_limit(kept: Undoable, values: Mapping[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """The values that there is room to keep, and the names of the rest."""
    now, fitting, refused = kept["now"], {}, []
    size = size_of(now) if values else 0
    for name, value in values.items():
        growth = size_of({name: value}) - (size_of({name: now[name]}) if name in now else 0)
        if size + growth <= MAX_CHARACTERS:
            size, fitting[name] = size + growth, value
        else:
            refused.append(name)
    return fitting, refused


def size_of(data: object) -> int:
    return len(json.dumps(data, ensure_ascii=False))


def _differs(old: object, new: object) -> bool:
    return old != new or type(old) is not type(new)
