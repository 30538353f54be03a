"""A bounded memory for what an adapter would rather not work out or store again."""

import threading
from collections import OrderedDict
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class Recent(Generic[T]):
    """The last `size` values that were put in. Threads may share it, and a copy of it is empty."""

    def __init__(self, size: int) -> None:
        self._size, self._lock = size, threading.Lock()
        self._values: OrderedDict[str, T] = OrderedDict()

    def get(self, key: str) -> T | None:
        """The value, unless it has been forgotten."""
        return self._values.get(key)

    def put(self, key: str, value: T) -> None:
        """Keeps the value, and forgets the oldest if there are too many."""
        with self._lock:
            self._values[key] = value
            self._values.move_to_end(key)
            if len(self._values) > self._size:
                self._values.popitem(last=False)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._size,)
