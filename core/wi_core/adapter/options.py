"""The options that all adapters share: those set once, and those of one call."""

import dataclasses
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence, Set, ValuesView
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, Literal, Self, TypeVar, cast

from pydantic import BaseModel, ConfigDict, Field, PositiveInt, field_validator

from wi_core.adapter.search import check_search
from wi_core.chat.calls import SIDE_CALL, before_last_exchange
from wi_core.chat.history import History
from wi_core.engine import Engine, shelf_of
from wi_core.errors import expect
from wi_core.index.catalog import budget_for_facts
from wi_core.lorebook import Lorebook
from wi_core.prompt.layouts import layout_of
from wi_core.prompt.messages import CacheMark, MessageFormat, SystemAtDepth, message_of
from wi_core.result import ScanResult
from wi_core.scan.request import names_in
from wi_core.scene import Scene, overridden, scene_or_empty

M = TypeVar("M")
Format = TypeVar("Format", bound=MessageFormat[Any])


class Options(BaseModel):
    """The keywords that every adapter takes. An adapter that is a pydantic model inherits them.

    `semantic` is an embedding model or a retriever. docs/hybrid.md describes it, and the three
    options that follow it. `learn` is a chat model, which keeps a journal of each chat. Where the
    adapter has an input or a state to show it, `scene` may be a function of that.
    """

    model_config = ConfigDict(arbitrary_types_allowed=True, extra="forbid", populate_by_name=True)
    _takes_a_scene_function: ClassVar[bool] = False

    engine: Engine | Callable[[], Engine] = Field(exclude=True)
    scene: Scene | Callable[[Any], Any] | None = Field(default=None, exclude=True)
    on_scan: Callable[[ScanResult], object] | None = Field(default=None, exclude=True)
    semantic: Any = Field(default=None, exclude=True)
    scan_retrieved: bool = False
    on_semantic_error: Literal["raise", "warn"] = "raise"
    query_depth: PositiveInt | None = None
    learner: Any = Field(default=None, exclude=True, alias="learn")  # `learn` is also a method.

    @field_validator("engine", mode="before")
    @classmethod
    def _check_engine(cls, engine: object) -> object:
        is_engine = isinstance(engine, Engine) or callable(engine)
        expect(is_engine, "an Engine, as in Engine(book), or a function that gives one", engine)
        return engine

    @field_validator("semantic")
    @classmethod
    def _check_semantic(cls, semantic: object) -> object:
        check_search(semantic)
        return semantic

    @field_validator("learner")
    @classmethod
    def _check_learner(cls, model: object) -> object:
        is_model = (hasattr(model, "invoke") or hasattr(model, "achat")) and not isinstance(
            model, type
        )
        expect(model is None or is_model, "learn= to be a chat model of either framework", model)
        return model

    @field_validator("scene")
    @classmethod
    def _check_scene(cls, scene: object) -> object:
        wanted = "a Scene. This adapter has nothing to show a function, so pass scene= to each call"
        expect(cls._takes_a_scene_function or not callable(scene), wanted, scene)
        return scene

    @property
    def fixed_scene(self) -> Scene | None:
        """The `scene`, unless that is a function."""
        return self.scene if isinstance(self.scene, Scene) else None

    def scene_for(self, char: str | None) -> Scene:
        """The adapter's own scene, with the character that a call has named, if it has."""
        return overridden(self.fixed_scene, Scene(char=char))

    def current_engine(self) -> Engine:
        """The engine, or what the function gives now."""
        engine = self.engine if isinstance(self.engine, Engine) else self.engine()
        expect(isinstance(engine, Engine), "the function to give an Engine", engine)
        return engine

    @property
    def budget(self) -> int:
        """The tokens to leave free for lore. Under `append`, that includes what lingers."""
        catalog = self.current_engine()._catalog
        facts = 0 if self.learner is None else budget_for_facts(catalog.settings)
        return layout_of(catalog).room(catalog) + facts


class PromptOptions(Options):
    """The keywords of an adapter that builds messages. `on_prompt` gets each `Prompt`."""

    system_at_depth: SystemAtDepth = MessageFormat.system_at_depth
    alternate: bool = MessageFormat.alternate
    cache_mark: CacheMark = MessageFormat.cache_mark
    on_prompt: Callable[[Any], object] | None = Field(default=None, exclude=True)

    def form(self, kind: type[Format], **more: Any) -> Format:
        """Your `MessageFormat`, with these options."""
        names = PromptOptions.model_fields.keys() - Options.model_fields.keys()
        return kind(**{name: getattr(self, name) for name in names}, **more)


def _has_a_book(value: object) -> bool:
    items = value if isinstance(value, list | tuple | Set | ValuesView) else [value]
    return any(isinstance(item, Lorebook) for item in items)


def _is_names(value: object) -> bool:
    items = value if isinstance(value, list | tuple | Set) else [value]
    return all(isinstance(item, str) for item in items)


# Each option of a call, and whether a value is of its kind
_KINDS: dict[str, Callable[[object], bool]] = {
    "scene": lambda value: isinstance(value, Mapping),
    "trigger": lambda value: isinstance(value, str),
    "force": lambda value: _is_names(value) or isinstance(value, Iterator),
    "message_count": lambda value: type(value) is int or (type(value) is str and value == "auto"),
    "books": lambda value: isinstance(value, Iterator),
}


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
        scene = Scene.from_dict(given.scene) if isinstance(given.scene, Mapping) else given.scene
        object.__setattr__(self, "scene", scene and scene_or_empty(scene))
        object.__setattr__(self, "force", tuple(names_in(self.force, "force")))
        object.__setattr__(self, "books", shelf_of(self.books))

    def over(self, scene: object) -> Self:
        """With its own scene laid over the one that a `scene=` function gave."""
        expect(isinstance(scene, Scene | None), "the scene= function to give a Scene", scene)
        return dataclasses.replace(self, scene=overridden(cast(Scene | None, scene), self.scene))

    def to_json(self) -> dict[str, Any]:
        """For a checkpoint. The books are left out, since no stored state holds lore."""
        scene = self.scene and self.scene.to_dict()
        options = {"trigger": self.trigger, "message_count": self.message_count}
        return {"scene": scene, "force": list(self.force), **options}

    @classmethod
    def of(
        cls,
        values: object,
        *,
        strict: bool = False,
        shared: Collection[str] = (),
        engine: Callable[[], Engine] | None = None,
    ) -> Self:
        """From the keys of a mapping, or an object's attributes. `strict` refuses other keys.

        Otherwise the application may use the same names for data of its own, so a value counts only
        if it is of the option's kind. A lone text under `force` has to name an entry of the
        `engine`. Under a `shared` name, such as a template's variable, only a `Scene` or lorebooks
        count.
        """
        if strict and isinstance(values, Mapping) and (unknown := values.keys() - _KINDS.keys()):
            raise TypeError(f"unknown keywords {sorted(unknown)}; the known are {list(_KINDS)}")
        given = {}
        for name, is_of_kind in _KINDS.items():
            value = values.get(name) if isinstance(values, Mapping) else getattr(values, name, None)
            is_plainly_ours = strict or isinstance(value, Scene) or _has_a_book(value)
            if value is not None and (
                is_plainly_ours or (name not in shared and is_of_kind(value))
            ):
                given[name] = value
        call, force = cls(**given), given.get("force")
        if engine and isinstance(force, str) and not engine()._catalog_with(call.books).get(force):
            return dataclasses.replace(call, force=())
        return call

    @property
    def is_side_call(self) -> bool:
        """A summary or a title, say: neither the chat's state nor its history is to change."""
        return self.trigger == SIDE_CALL

    def history_before(self, said: str, history: Sequence[M], form: MessageFormat[M]) -> list[M]:
        """A stored history, less its last exchange if this call does that one again."""
        read = History(history, partial(message_of, form))
        return list(history[: before_last_exchange(read, said, self.trigger)])
