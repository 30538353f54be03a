"""Who is talking, and what else a scan may read."""

from collections.abc import Mapping
from dataclasses import field
from functools import cache
from pathlib import Path
from typing import Any, Self

from pydantic import ValidationError, model_validator
from pydantic.dataclasses import dataclass
from pydantic_core import ArgsKwargs

from wi_core.errors import LorebookError, errors_naming, expect
from wi_core.formats import PathLike
from wi_core.model.enums import Role
from wi_core.model.values import STRICT_NAMES, Count, Labels, Text, Texts, Variables, complaints
from wi_core.model.variables import as_text, is_scalar, scalar_of

NOTE_DEPTH = 4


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
    `variables` are JSON values, for conditions and `{{getvar::name}}`. A number or a flag among
    them reads back as its text, and is named in `typed_variables`, which the scene fills in itself.
    """

    user: Text | None = None
    char: Text | None = None
    tags: Labels = ()
    description: Text = ""
    personality: Text = ""
    scenario: Text = ""
    persona: Text = ""
    depth_prompt: Text = ""
    creator_notes: Text = ""
    scan_texts: Texts = ()
    variables: Variables = field(default_factory=dict, hash=False)
    authors_note: AuthorsNote | str | None = None
    typed_variables: Texts = field(default=(), compare=False, repr=False)

    @model_validator(mode="before")
    @classmethod
    def _note_types(cls, given: Any) -> Any:
        """It is a field, so that the types survive a checkpoint or `dataclasses.asdict`."""
        fields = (given.kwargs or {}) if isinstance(given, ArgsKwargs) else given
        if not (isinstance(fields, Mapping) and isinstance(fields.get("variables"), Mapping)):
            return given
        typed = [as_text(name) for name, value in fields["variables"].items() if is_scalar(value)]
        fields = {**fields, "typed_variables": sorted({*typed, *fields.get("typed_variables", ())})}
        return ArgsKwargs(given.args, fields) if isinstance(given, ArgsKwargs) else fields

    @classmethod
    def from_card(cls, path: PathLike, **overrides: Any) -> Self:
        """The scene of a character card (JSON, PNG or CHARX). Keywords set further fields."""
        from wi_core.formats.card import scene_fields
        from wi_core.formats.files import read_data

        with errors_naming(path):
            try:
                return cls(**scene_fields(read_data(Path(path))) | overrides)
            except ValidationError as error:
                raise LorebookError("; ".join(complaints(error))) from None


def note_of(scene: Scene) -> AuthorsNote | None:
    note = scene.authors_note
    return AuthorsNote(note) if isinstance(note, str) else note


def values_of(scene: Scene) -> dict[str, Any]:
    """Its variables as they were given."""
    typed = scene.variables.keys() & scene.typed_variables
    return {**scene.variables, **{name: scalar_of(scene.variables[name]) for name in typed}}


def scene_or_empty(scene: Scene | None) -> Scene:
    if scene is None:
        return _empty_scene()
    expect(isinstance(scene, Scene), "scene=Scene(…), as in Scene(user='Ada')", scene)
    return scene


_empty_scene = cache(Scene)
