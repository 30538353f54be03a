"""The user's chat template, taken apart so that lore can go between its messages."""

import reprlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from langchain_core.messages import BaseMessage
from langchain_core.prompts import (
    ChatPromptTemplate,
    HumanMessagePromptTemplate,
    MessagesPlaceholder,
)

from wi_core import Position
from wi_core.adapter import OUTLET, Parts, Placement
from wi_langchain.messages import LangChainMessages
from wi_langchain.outlets import Outlets

_SLOTS = set(Position) - {Position.AT_DEPTH, Position.OUTLET}
_SLOT_VARIABLES = {f"lore_{slot}": slot for slot in _SLOTS}


class Template:
    """Everything before the history, or else before the input, is the preamble.

    Everything after both of them closes the prompt, and is no part of the chat.
    """

    def __init__(self, template: ChatPromptTemplate, history_key: str, input_key: str) -> None:
        if not isinstance(template, ChatPromptTemplate):
            raise TypeError(f"expected a ChatPromptTemplate, not {reprlib.repr(template)}")
        self._outlets = Outlets()
        self._parts = [self._outlets.rewrite(part) for part in _flattened(template)]
        self._partials = _partials(template)
        self.variables = {name for part in self._parts for name in _variables(part)}
        self.slots = {slot for name, slot in _SLOT_VARIABLES.items() if name in self.variables}
        self._lore_variables = {*_SLOT_VARIABLES, *self._outlets.variables}
        self.required = {
            name
            for part in self._parts
            for name in getattr(part, "input_variables", ())
            if name not in self._lore_variables and name not in self._partials
        }
        self._check_keys(history_key, input_key)
        self._chat_start = self._find_chat(history_key, input_key)
        places = (i for i, p in enumerate(self._parts) if _variables(p) & {history_key, input_key})
        self._chat_end = max(places)

    def render(
        self, values: Mapping[str, Any], placement: Placement, context_key: str
    ) -> Parts[BaseMessage]:
        if placement.context or context_key in self.required | values.keys():
            values = {**values, context_key: placement.context}
        values = {
            **{name: each() if callable(each) else each for name, each in self._partials.items()},
            **values,
            **{name: placement.slots.get(slot, "") for name, slot in _SLOT_VARIABLES.items()},
            **{v: placement.outlets.get(name, "") for v, name in self._outlets.variables.items()},
        }
        thirds: tuple[list[BaseMessage], ...] = ([], [], [])
        for index, part in enumerate(self._parts):
            third = (index >= self._chat_start) + (index > self._chat_end)
            thirds[third].extend(self._messages(part, values, placement))
        preamble, chat, closing = thirds
        placed = [*self.slots, *["context"] * (context_key in self.variables)]
        return Parts(preamble, chat, closing, placed)

    def _messages(self, part: Any, values: dict[str, Any], lore: Placement) -> list[BaseMessage]:
        if isinstance(part, BaseMessage):
            if not OUTLET.search(part.text):
                return [part]
            messages = LangChainMessages().fill_outlets(lore, [part])
        else:
            messages = list(_formatted(part, values))
            if self._lore_variables.isdisjoint(part.input_variables):
                return messages
        return [message for message in messages if not _is_blank(message)]

    def _check_keys(self, history_key: str, input_key: str) -> None:
        """A wrong key would leave the user's words unscanned, and no lore would ever say so."""
        placeholders = [p.variable_name for p in self._parts if isinstance(p, MessagesPlaceholder)]
        histories = [name for name in placeholders if "history" in name or "messages" in name]
        if histories and history_key not in placeholders and input_key not in histories:
            cure = f"pass history_key={histories[0]!r}"
            raise ValueError(f"the template has no {history_key!r}; {cure}")
        last = self._parts[-1] if self._parts else None
        asks = isinstance(last, HumanMessagePromptTemplate) and _variables(last) & self.required
        if input_key not in self.variables and (asks or history_key not in placeholders):
            raise ValueError(
                f"the template has no {input_key!r}; pass input_key= to say which of "
                f"{sorted(self.required)} is the user's message"
            )

    def _find_chat(self, history_key: str, input_key: str) -> int:
        for index, part in enumerate(self._parts):
            if isinstance(part, MessagesPlaceholder) and part.variable_name == history_key:
                return index
        return max(i for i, part in enumerate(self._parts) if input_key in _variables(part))


def _formatted(part: Any, values: dict[str, Any]) -> Sequence[BaseMessage]:
    """A placeholder converts its messages one by one, which a long history of them can skip."""
    given = values.get(part.variable_name) if type(part) is MessagesPlaceholder else None
    is_whole = isinstance(given, list) and not part.n_messages
    if is_whole and all(issubclass(kind, BaseMessage) for kind in set(map(type, given or ()))):
        return given or ()
    return list(part.format_messages(**values))


def _flattened(template: ChatPromptTemplate) -> Iterator[Any]:
    for part in template.messages:
        yield from _flattened(part) if isinstance(part, ChatPromptTemplate) else [part]


def _partials(template: ChatPromptTemplate) -> dict[str, Any]:
    nested = (_partials(part) for part in template.messages if isinstance(part, ChatPromptTemplate))
    return {k: v for partials in (*nested, template.partial_variables) for k, v in partials.items()}


def _variables(part: Any) -> set[str]:
    if isinstance(part, MessagesPlaceholder):  # An optional one lists no variables.
        return {part.variable_name}
    return set(getattr(part, "input_variables", ()))


def _is_blank(message: BaseMessage) -> bool:
    return not (message.content.strip() if isinstance(message.content, str) else message.content)
