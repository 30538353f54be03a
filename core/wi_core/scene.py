"""Who is talking, and what else a scan may read."""

import dataclasses
import json
from collections.abc import Mapping
from dataclasses import field
from functools import cache
from pathlib import Path
from typing import Any, ClassVar, Self

from pydantic import ValidationError, model_validator
from pydantic.dataclasses import dataclass
from pydantic_core import ArgsKwargs

from wi_core.errors import LorebookError, errors_naming, expect
from wi_core.formats import PathLike
from wi_core.model.enums import Role
from wi_core.model.values import STRICT_NAMES, Count, Labels, Text, Texts, Variables, complaints

NOTE_DEPTH = 4
_VERSION = 2  # of a stored scene


@dataclass(frozen=True, slots=True, config=STRICT_NAMES)
class AuthorsNote:
    """Standing guidance, placed in the chat between the `an_top` and `an_bottom` lore.

    With `scan`, its text can trigger entries.
    """

    text: Text
    depth: Count = field(default=NOTE_DEPTH, kw_only=True)
    role: Role = field(default=Role.SYSTEM, kw_only=True)
    scan: bool = field(default=False, kw_only=True)


@dataclass(frozen=True, slots=True, kw_only=True, config=STRICT_NAMES)
class Scene:
    """The names, the character's card and the other texts around a chat.

    Every entry scans `scan_texts`; an entry scans the card's fields if its `match_*` flags ask.
    `variables` are JSON values, for conditions and `{{getvar::name}}`. In a call's scene, `tags=[]`
    clears the adapter's tags, and None keeps them.
    """

    user: Text | None = None
    char: Text | None = None
    tags: Labels | None = None
    description: Text = ""
    personality: Text = ""
    scenario: Text = ""
    persona: Text = ""
    depth_prompt: Text = ""
    creator_notes: Text = ""
    scan_texts: Texts = ()
    variables: Variables = field(default_factory=dict, hash=False)
    authors_note: AuthorsNote | str | None = None

    # LlamaIndex stores an object that has this name by calling its `to_dict` and `from_dict`.
    class_name: ClassVar[str] = "Scene"

    @model_validator(mode="before")
    @classmethod
    def _migrate(cls, given: Any) -> Any:
        """A checkpoint of version 2 holds numbers and flags as text, and lists their names."""
        fields = (given.kwargs or {}) if isinstance(given, ArgsKwargs) else given
        if not (isinstance(fields, Mapping) and "typed_variables" in fields):
            return given
        fields = dict(fields)
        typed, stored = fields.pop("typed_variables"), fields.get("variables", {})
        fields["variables"] = {
            name: json.loads(value or "null") if name in typed else value
            for name, value in stored.items()
        }
        return ArgsKwargs(given.args, fields) if isinstance(given, ArgsKwargs) else fields

    def to_dict(self) -> dict[str, Any]:
        """The scene as plain JSON."""
        return dict(json.loads(json.dumps(dataclasses.asdict(self))), version=_VERSION)

    @classmethod
    def from_dict(cls, fields: Mapping[str, Any]) -> Self:
        """Reads what `to_dict` gave, or any of its fields."""
        fields = dict(fields)
        is_old = fields.pop("version", None) is None and fields.keys() >= _FIELDS
        if is_old:  # It was stored whole, when no tags meant that none were given.
            fields["tags"] = fields["tags"] or None
        return cls(**fields)

    @classmethod
    def from_card(cls, path: PathLike, **overrides: Any) -> Self:
        """The scene of a character card (JSON, PNG or CHARX). Keywords set further fields."""
        from wi_core.formats.apps.card import scene_fields
        from wi_core.formats.files import read_data

        with errors_naming(path):
            try:
                return cls(**scene_fields(read_data(Path(path))) | overrides)
            except ValidationError as error:
                raise LorebookError("; ".join(complaints(error))) from None


_FIELDS = frozenset(field.name for field in dataclasses.fields(Scene))


def note_of(scene: Scene) -> AuthorsNote | None:
    note = scene.authors_note
    return AuthorsNote(note) if isinstance(note, str) else note


def overridden(base: Scene | None, call: Scene | None) -> Scene:
    """An adapter's scene, with whatever one call's scene sets.

    A field that the call leaves empty keeps the adapter's value, or else passing only variables
    would erase `char` and open every filter that excludes that character. A character's
    tags and texts, and a user's persona and variables, are never handed on to another.
    """
    if base is None or call is None:
        return scene_or_empty(base or call)
    kept = set(_FIELDS)
    if base.char and call.char not in (None, base.char):
        kept = {"user", "persona", "variables"}
    if base.user and call.user not in (None, base.user):
        kept -= {"persona", "variables"}
    # These two can be withdrawn, by an empty value.
    kept -= {name for name in ("tags", "authors_note") if getattr(call, name) is not None}
    fields = {name: getattr(call, name) or getattr(base, name) for name in kept}
    if "variables" in kept:
        fields["variables"] = {**base.variables, **call.variables}
    return dataclasses.replace(call, **fields)


def scene_or_empty(scene: Scene | None) -> Scene:
    if scene is None:
        return _empty_scene()
    expect(isinstance(scene, Scene), "scene=Scene(…), as in Scene(user='Ada')", scene)
    return scene


_empty_scene = cache(Scene)
