"""What the middleware keeps in an agent's state, and so in its checkpoints.

All of that state can be streamed to a client. The ids of entries and the kept variables may be a
game's secrets, so each of our values is shown as a `SecretStr`, which prints as stars.
"""

import hashlib
import json
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated, Any, NotRequired

from langchain.agents.middleware.types import PrivateStateAttr
from langgraph.channels import LastValue
from pydantic import SecretStr
from typing_extensions import TypedDict

from wi_core.adapter import Call, Pages, Scanned, Steps

AgentState = Mapping[str, Any]
_MAX_UNANSWERED = 50
# A journal's pages are spread over so many keys, as a checkpointer writes only those that change.
_SHELVES = 8


class _Veiled(LastValue[Any]):
    """Stores plain data, since checkpointers warn of any other type, or refuse it."""

    def update(self, values: Sequence[Any]) -> bool:
        return super().update([_shown(value) for value in values])

    def get(self) -> Any:
        return _hidden(super().get())


class _VeiledText(LastValue[Any]):
    """It is not parsed until it is needed. In a list, PostgreSQL's saver stores it only once."""

    def update(self, values: Sequence[Any]) -> bool:
        return super().update([[_text_of(value)] for value in values])

    def get(self) -> Any:
        return SecretStr(super().get()[0])


class InCheckpoint(Pages):
    """A character's journal in an agent's state. What is written is gathered in `update`."""

    def __init__(
        self, name: str, state: AgentState, char: str | None, update: dict[str, Any]
    ) -> None:
        self._name, self._state, self.update = name, state, update
        self._prefix = hashlib.sha256(ascii(char).encode()).hexdigest()[:12] + "."

    def read(self, names: Sequence[str]) -> Steps[Mapping[str, str | None]]:
        yield from ()
        shelves = {key: self._shelf(key) for key in set(map(self._key_of, names))}
        return {name: shelves[self._key_of(name)].get(self._prefix + name) for name in names}

    def write(self, texts: Mapping[str, str | None]) -> Steps[None]:
        yield from ()
        for name, text in texts.items():
            shelf = self._shelf(key := self._key_of(name)) | {self._prefix + name: text}
            self.update[key] = _hidden({name: x for name, x in shelf.items() if x is not None})

    def _shelf(self, key: str) -> dict[str, str | None]:
        return _shown(self.update.get(key) or self._state.get(key)) or {}

    def _key_of(self, name: str) -> str:
        _, _, page = name.partition(".")
        return _journal_keys(self._name)[1 + int(page) % _SHELVES if page else 0]


def _journal_keys(name: str) -> list[str]:
    return [f"{name}_journal", *(f"{name}_journal_{number}" for number in range(_SHELVES))]


@dataclass(frozen=True)
class Slots:
    """The chat's state is under `name`, with the current turn and its tool calls beside it.

    A turn has an `id`, the options of its `call`, and a `memo` once it has been scanned.
    """

    name: str
    has_journal: bool = False

    def schema(self) -> Any:
        veiled = NotRequired[Annotated[Any, _Veiled, PrivateStateAttr]]
        keys = dict.fromkeys([self.name, self._calls, self._turn, self._lingering], veiled)
        if self.has_journal:
            text = NotRequired[Annotated[Any, _VeiledText, PrivateStateAttr]]
            keys |= dict.fromkeys(_journal_keys(self.name), text)
        return TypedDict("WorldInfoState", keys)  # type: ignore[misc,operator,unused-ignore]

    def begin(self, state: AgentState, call: Call) -> dict[str, Any]:
        """The turn keeps its options, since a run that is resumed has no context."""
        seed = (self.turn(state) or {}).get("seed") or uuid.uuid4().int >> 80
        turn = {"id": uuid.uuid4().hex, "call": call.to_json(), "has_books": bool(call.books)}
        update = {self._turn: turn | {"seed": seed}}
        # Calls that were still on the way when a new turn began belong to a turn that failed.
        if (calls := self._tool_calls(state))["on_the_way"]:
            failed = [*calls["failed"], *calls["on_the_way"]][-_MAX_UNANSWERED:]
            update[self._calls] = {"failed": failed, "on_the_way": []}
        return _all_hidden(update)

    def turn(self, state: AgentState) -> dict[str, Any] | None:
        turn: dict[str, Any] | None = _shown(state.get(self._turn))
        if turn and "awaits_scan" in turn:  # Version 2 stored a turn that was yet to be scanned so.
            call = dict(turn["awaits_scan"] or {})
            turn_id = f"at {state['messages'][-1].id}"  # LangGraph gives every message a unique id.
            return {"id": turn_id, "has_books": call.pop("has_books", False), "call": call}
        return turn

    def scanned(self, turn: dict[str, Any], scanned: Scanned) -> dict[str, Any]:
        turn = turn | {"memo": scanned.memo}
        return _all_hidden({self.name: scanned.state, self._turn: turn, self._lingering: None})

    def after_step(self, state: AgentState, on_the_way: list[str]) -> dict[str, Any]:
        calls = self._tool_calls(state)
        is_news = on_the_way != calls["on_the_way"]
        return _all_hidden({self._calls: calls | {"on_the_way": on_the_way}} if is_news else {})

    def chat_state(self, state: AgentState) -> dict[str, Any] | None:
        """Version 2 kept the lingering lore under a key of its own."""
        stored, lingering = _shown(state.get(self.name)), _shown(state.get(self._lingering))
        return {**stored, "lingering": lingering} if stored and lingering else stored

    def journal_mark(self, state: AgentState) -> int:
        return hash(_text_of(state.get(_journal_keys(self.name)[0])))

    def answers(self, state: AgentState) -> frozenset[str]:
        """With `return_direct` or structured output, a turn ends on a tool's result."""
        last_results = [
            message.tool_call_id
            for message, following in pairwise(state["messages"])
            if message.type == "tool" and following.type == "human"
        ]
        return frozenset(last_results).difference(self._tool_calls(state)["failed"])

    def _tool_calls(self, state: AgentState) -> dict[str, list[str]]:
        return _shown(state.get(self._calls)) or {"failed": [], "on_the_way": []}

    @property
    def _turn(self) -> str:
        return f"{self.name}_turn"

    @property
    def _lingering(self) -> str:
        return f"{self.name}_lingering"

    @property
    def _calls(self) -> str:
        return f"{self.name}_calls"


def _all_hidden(update: Mapping[str, Any]) -> dict[str, Any]:
    return {key: _hidden(value) for key, value in update.items()}


def _hidden(data: Any) -> Any:
    return SecretStr(json.dumps(data)) if isinstance(data, dict) else data


def _shown(value: Any) -> Any:
    """A strict checkpointer gives back a write that was still pending as bare text."""
    text = _text_of(value)
    return json.loads(text) if isinstance(text, str) else text


def _text_of(value: Any) -> Any:
    return value.get_secret_value() if isinstance(value, SecretStr) else value
