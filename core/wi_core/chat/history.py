"""The caller's messages, read from the newest and no further back than needed.

A long history must cost no more than a short one, so a message is converted only when it is read.
"""

from collections.abc import Callable, Sequence
from typing import Any

from wi_core.errors import brief
from wi_core.index.catalog import Catalog
from wi_core.model.message import CHAT_ROLES, Message, as_message, spoken


class History:
    """The user's messages and the assistant's final replies, among a list of any messages.

    A framework that stores the user's message before the model fails has it twice on a retry.
    With `has_resends`, only the later of the two counts. `roles` tells all the messages' roles
    sooner than converting them would.
    """

    def __init__(
        self,
        messages: Any,
        convert: Callable[[Any], Message] = as_message,
        *,
        has_resends: bool = False,
        roles: Callable[[Sequence[Any]], list[str]] | None = None,
    ) -> None:
        if isinstance(messages, str):
            messages = [messages]
        if not isinstance(messages, Sequence) or isinstance(messages, bytes):
            raise TypeError(f"messages must be a string or a list, not {brief(messages)}")
        self._items, self._convert, self._has_resends = messages, convert, has_resends
        self._roles = None if has_resends else roles
        self._unread = self.length = len(messages)
        self._newest_first: list[Message] = []
        self._places: list[int] = []  # of those, in the list

    def newest(self, count: int, *, skip: int = 0) -> list[Message]:
        """Up to `count` chat messages, newest first."""
        while self._unread and len(self._newest_first) < skip + count:
            self._read_one()
        return self._newest_first[skip : skip + count]

    def since(self, index: int) -> list[Message]:
        """The chat messages from this place in the list onwards, newest first."""
        while self._unread > index:
            self._read_one()
        count = len(self._places)
        while count and self._places[count - 1] < index:
            count -= 1
        return self._newest_first[:count]

    def count(self) -> tuple[int, int]:
        """How many chat messages there are, and how many of them are replies."""
        roles = self._roles(self._items) if self._roles else [m.role for m in self.since(0)]
        replies = roles.count("assistant")
        return roles.count("user") + replies, replies

    def query(self, catalog: Catalog, depth: int | None = None) -> str:
        """What a vector search should look for. It is empty if there is nothing."""
        if catalog.by_relevance and not depth:  # A reply would drown the question.
            return self.question()
        query = "\n".join(
            map(spoken, reversed(self.newest(depth or catalog.settings.scan_depth or 1)))
        )
        return query if query.strip() else ""

    def question(self) -> str:
        """The user's newest message, or else the newest."""
        return "".join(map(spoken, self.newest(1, skip=self.age_of_question() or 0))).strip()

    def opening(self) -> list[Message]:
        """The first chat message and whatever precedes it, oldest first."""
        opening = []
        for index in range(self.length):
            opening.append(self.at(index))
            if opening[-1].role in CHAT_ROLES:
                break
        return opening

    def at(self, index: int) -> Message:
        return self._convert(self._items[index])

    def place_of(self, age: int) -> int | None:
        """Where in the list the chat message of this age stands. The newest has the age 0."""
        return self._places[age] if self.newest(1, skip=age) else None

    def age_of_question(self) -> int | None:
        """The age of the user's newest message."""
        age = 0
        while (found := self.newest(1, skip=age)) and found[0].role != "user":
            age += 1
        return age if found else None

    def _read_one(self) -> None:
        self._unread -= 1
        message = self._convert(self._items[self._unread])
        is_resent = self._has_resends and self._newest_first[-1:] == [message]
        if message.role in CHAT_ROLES and not (is_resent and message.role == "user"):
            self._newest_first.append(message)
            self._places.append(self._unread)
