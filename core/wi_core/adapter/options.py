"""The options that all adapters share: those set once, and those of one call."""

import dataclasses
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self, TypeVar

from wi_core.adapter.history import Converted
from wi_core.chat import retries
from wi_core.engine import Engine
from wi_core.errors import brief, expect
from wi_core.prompt.format import MessageFormat, kit_of
from wi_core.result import ScanResult
from wi_core.scene import Scene

M = TypeVar("M")


@dataclass(frozen=True, kw_only=True)
class Options:
    """The keywords that every adapter takes. docs/hybrid.md describes those for vector search."""

    engine: Engine
    scene: Scene | None = None
    scan_retrieved: bool = False
    on_scan: Callable[[ScanResult], object] | None = None
    on_semantic_error: Literal["raise", "warn"] = "raise"
    query_depth: int | None = None

    def __post_init__(self) -> None:
        expect(isinstance(self.engine, Engine), "an Engine, as in Engine(book)", self.engine)
        is_callback = self.on_scan is None or callable(self.on_scan)
        expect(is_callback, "on_scan to be a function of the result", self.on_scan)
        if (choice := self.on_semantic_error) not in ("raise", "warn"):
            raise ValueError(f"on_semantic_error is 'raise' or 'warn', not {brief(choice)}")
        if self.query_depth is not None and self.query_depth < 1:
            raise ValueError(f"query_depth is at least 1, not {self.query_depth!r}")

    @classmethod
    def of(cls, adapter: object) -> Self:
        """From an adapter that has them as attributes."""
        return cls(**_given(cls, adapter))

    @property
    def budget(self) -> int:
        """The tokens to leave free for lore."""
        return self.engine._catalog.budget

    def warn_of_lost_timers(self, remedy: str) -> None:
        """Call it when you have nowhere to keep a chat's state. It warns if that matters."""
        if self.engine._catalog.has_timers:
            warnings.warn(
                f"sticky and cooldown cannot work for a chat with no id: {remedy}", stacklevel=2
            )


@dataclass(frozen=True, kw_only=True)
class Call:
    """The options of one call, as `Engine.scan` takes them. A scene may be a dict, as from JSON."""

    scene: Scene | Mapping[str, Any] | None = None
    trigger: str = "normal"
    force: Iterable[str] = ()
    message_count: int | Literal["auto"] = "auto"

    @classmethod
    def of(cls, values: object, *, strict: bool = False) -> Self:
        """From the keys of a mapping, or an object's attributes. `strict` refuses other keys."""
        known = [field.name for field in dataclasses.fields(cls)]
        if strict and isinstance(values, Mapping) and (unknown := values.keys() - set(known)):
            raise TypeError(f"unknown keywords {sorted(unknown)}; the known are {known}")
        return cls(**_given(cls, values))

    @property
    def is_side_call(self) -> bool:
        """A summary or a title, say: neither the chat's state nor its history is to change."""
        return self.trigger == retries.SIDE_CALL

    def history_before(self, said: str, history: Sequence[M], form: MessageFormat[M]) -> list[M]:
        """A stored history, less its last exchange if this call does that one again."""
        if self.trigger not in retries.REDO:
            return list(history)
        messages = Converted(history, kit_of(form).message)
        return list(history[: retries.before_last_exchange(messages, said)])


def _given(cls: type, source: object) -> dict[str, Any]:
    def value(name: str) -> Any:
        return source.get(name) if isinstance(source, Mapping) else getattr(source, name, None)

    values = {field.name: value(field.name) for field in dataclasses.fields(cls)}
    return {name: value for name, value in values.items() if value is not None}
