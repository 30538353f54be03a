"""The options that all adapters share: those set once, and those of one call."""

import dataclasses
import warnings
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self, TypeVar

from wi_core.adapter.history import Converted
from wi_core.chat import retries
from wi_core.engine import Engine, shelf_of
from wi_core.errors import brief, expect
from wi_core.lorebook import Lorebook
from wi_core.prompt.format import MessageFormat, kit_of
from wi_core.prompt.lingering import linger_cap
from wi_core.result import ScanResult
from wi_core.scan.cues import TRIGGERS, names_in
from wi_core.scene import Scene, scene_or_empty

M = TypeVar("M")


@dataclass(frozen=True, kw_only=True)
class Options:
    """The keywords that every adapter takes. docs/hybrid.md describes those for vector search."""

    engine: Engine | Callable[[], Engine]
    scene: Scene | None = None
    scan_retrieved: bool = False
    on_scan: Callable[[ScanResult], object] | None = None
    on_semantic_error: Literal["raise", "warn"] = "raise"
    query_depth: int | None = None

    def __post_init__(self) -> None:
        is_engine = isinstance(self.engine, Engine) or callable(self.engine)
        expect(
            is_engine, "an Engine, as in Engine(book), or a function that gives one", self.engine
        )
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

    def current_engine(self) -> Engine:
        """The engine, or what the function gives now."""
        engine = self.engine if isinstance(self.engine, Engine) else self.engine()
        expect(isinstance(engine, Engine), "the function to give an Engine", engine)
        return engine

    @property
    def budget(self) -> int:
        """The tokens to leave free for lore. Under `append`, that includes what lingers."""
        catalog = self.current_engine()._catalog
        if catalog.settings.layout == "append":
            return max(catalog.budget, linger_cap(catalog))
        return catalog.budget

    def warn_of_lost_timers(self, remedy: str) -> None:
        """Call it when you have nowhere to keep a chat's state. It warns if that matters."""
        if needs := self.current_engine()._catalog.needs_state:
            warnings.warn(f"{needs} cannot work where no state is kept: {remedy}", stacklevel=2)


@dataclass(frozen=True, kw_only=True)
class Call:
    """The options of one call, as `Engine.scan` takes them. A scene may be a dict, as from JSON."""

    scene: Scene | None = None
    trigger: str = "normal"
    force: Sequence[str] = ()
    message_count: int | Literal["auto"] = "auto"
    books: Sequence[Lorebook] = ()

    def __post_init__(self) -> None:
        """Takes each option in any form that `Engine.scan` does, and holds it in one."""
        given: Any = self
        scene = Scene(**given.scene) if isinstance(given.scene, Mapping) else given.scene
        object.__setattr__(self, "scene", scene and scene_or_empty(scene))
        object.__setattr__(self, "force", tuple(names_in(self.force, "force")))
        object.__setattr__(self, "books", shelf_of(self.books))

    def to_json(self) -> dict[str, Any]:
        """For a checkpoint. The books are left out, since no stored state holds lore."""
        scene = self.scene and self.scene.to_dict()
        options = {"trigger": self.trigger, "message_count": self.message_count}
        return {"scene": scene, "force": list(self.force), **options}

    @classmethod
    def of(cls, values: object, *, strict: bool = False, shared: Collection[str] = ()) -> Self:
        """From the keys of a mapping, or an object's attributes. `strict` refuses other keys.

        `shared` are names that the application uses for data of its own, such as a template's
        variables. Their values count only if they are plainly options.
        """
        known = [field.name for field in dataclasses.fields(cls)]
        if strict and isinstance(values, Mapping) and (unknown := values.keys() - set(known)):
            raise TypeError(f"unknown keywords {sorted(unknown)}; the known are {known}")
        # An application may have had `books` of its own before that was an option.
        doubtful = {*shared, *([] if strict else ["books"])}
        given = _given(cls, values).items()
        return cls(**{n: v for n, v in given if n not in doubtful or _is_plainly_option(n, v)})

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


def _is_plainly_option(name: str, value: object) -> bool:
    if name == "books" and isinstance(value, list | tuple):
        return any(isinstance(book, Lorebook) for book in value)
    if name == "trigger":
        return value in TRIGGERS
    kinds = {"scene": Scene, "force": list, "message_count": int, "books": Lorebook}
    return isinstance(value, kinds[name])


def _given(cls: type, source: object) -> dict[str, Any]:
    def value(name: str) -> Any:
        return source.get(name) if isinstance(source, Mapping) else getattr(source, name, None)

    values = {field.name: value(field.name) for field in dataclasses.fields(cls)}
    return {name: value for name, value in values.items() if value is not None}
