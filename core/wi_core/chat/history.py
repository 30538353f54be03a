"""The caller's messages, read from the newest and no further back than needed."""

from collections.abc import Sequence

from wi_core.errors import brief
from wi_core.model.message import CHAT_ROLES, Message, MessageLike, Messages, as_message


class History:
    """The user's messages and the assistant's final replies, among a list of any messages."""

    def __init__(self, messages: Messages) -> None:
        if isinstance(messages, str):
            messages = [messages]
        if not isinstance(messages, Sequence) or isinstance(messages, bytes):
            raise TypeError(f"messages must be a string or a list, not {brief(messages)}")
        self._items: Sequence[MessageLike] = messages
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

    def opening(self) -> list[Message]:
        """The first chat message and whatever precedes it, oldest first."""
        opening = []
        for index in range(self.length):
            opening.append(as_message(self._items[index]))
            if opening[-1].role in CHAT_ROLES:
                break
        return opening

    def _read_one(self) -> None:
        self._unread -= 1
        message = as_message(self._items[self._unread])
        if message.role in CHAT_ROLES:
            self._newest_first.append(message)
            self._places.append(self._unread)
