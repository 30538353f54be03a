"""A framework's history as the core's messages."""

from collections.abc import Callable, Sequence
from typing import Any, overload

from wi_core.model.message import Message


class Converted(Sequence[Message]):
    """Converts a message only when it is read, so a long history costs no more than a short one."""

    def __init__(self, items: Sequence[Any], convert: Callable[[Any], Message]) -> None:
        self._items, self._convert = items, convert

    def __len__(self) -> int:
        return len(self._items)

    @overload
    def __getitem__(self, index: int) -> Message: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Message]: ...
    def __getitem__(self, index: int | slice) -> Message | Sequence[Message]:
        if isinstance(index, slice):
            return Converted(self._items[index], self._convert)
        return self._convert(self._items[index])
