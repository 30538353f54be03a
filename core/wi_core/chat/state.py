"""What a chat carries from one scan to the next. It is plain JSON, and stored by users."""

from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING, Annotated, Any, NotRequired

from pydantic import Field, NonNegativeInt, ValidationError
from typing_extensions import TypedDict

from wi_core.errors import LorebookError, brief
from wi_core.model.values import complaints

if TYPE_CHECKING:
    from pydantic import TypeAdapter

VERSION = 1


class Timer(TypedDict):
    activated: NonNegativeInt  # the clock when the entry activated
    released: NotRequired[NonNegativeInt]  # sillytavern: when a scan found its stickiness over
    identity: NotRequired[
        Annotated[list[int], Field(min_length=3, max_length=3)]
    ]  # of the entry that started it


class Seen(TypedDict):
    """The list of messages that the last scan was given."""

    items: NonNegativeInt  # its length
    messages: NonNegativeInt  # the chat messages in it
    replies: NonNegativeInt  # the assistant's among those
    opening: int  # a fingerprint of the first chat message and all before it
    recent: list[int]  # fingerprints of the last few chat messages, newest first


class Steady(TypedDict):
    """The lore ahead of the newest message. Thinking from before a change cannot be sent again."""

    mark: int  # its fingerprint
    since: NonNegativeInt  # the clock when it last changed


class Piece(TypedDict):
    id: str
    text: str
    tokens: NonNegativeInt


class Block(TypedDict):
    """The lore that stays with one of the user's messages."""

    n: NonNegativeInt
    mark: int  # that message's fingerprint
    pieces: list[Piece]


class Lingering(TypedDict):
    """What the append layout has sent."""

    began: NonNegativeInt
    top: list[str]  # the ids of the constants at the top
    blocks: list[Block]


class Change(TypedDict):
    n: NonNegativeInt
    was: dict[str, Any]  # None for a value that was not there


class Journal(TypedDict):
    now: dict[str, Any]
    undo: list[Change]  # the last few changes, oldest first


class State(TypedDict):
    version: int
    n: NonNegativeInt  # the clock
    seed: int
    seen: Seen
    timers: dict[str, Timer]  # by entry id
    resting: dict[str, NonNegativeInt]  # regex keys that timed out, and the clock when they did
    variables: NotRequired[Journal]
    holders: NotRequired[Journal]  # by group, who stays until replaced and since when
    steady: NotRequired[Steady]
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
        if version != VERSION:
            raise _damaged(f"field 'version' is {brief(version)}")
        return _schema().validate_python(state)
    except ValidationError as error:
        raise _damaged("; ".join(complaints(error)[:5])) from None


def _damaged(how: str) -> LorebookError:
    return LorebookError(f"the state is damaged: {how}. Pass state=None to start its timers anew.")
