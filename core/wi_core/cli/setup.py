"""The arguments that the commands share: books, settings and the scene."""

import dataclasses
import functools
import inspect
import typing
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer
from pydantic import ValidationError

from wi_core.engine import Engine
from wi_core.errors import LorebookError
from wi_core.formats.files import NOTES, TABLES
from wi_core.lorebook import Lorebook
from wi_core.model.values import complaints
from wi_core.model.variables import assignment
from wi_core.scene import Scene
from wi_core.settings import Settings

_SETTING_HELP = {
    "dialect": "Whose rules to follow.",
    "scan_depth": "Messages to scan.",
    "max_context": "The most tokens that a prompt may have.",
    "budget_percent": "The lore's share of the context. [default: 25, of 8192]",
    "budget_cap": "A ceiling on that share, in tokens; 0 is none.",
    "budget": "The budget in tokens, in place of the three above.",
    "recursive": "Let entries trigger entries. [default: true]",
    "max_recursion_steps": "A limit on passes; 0 is none.",
    "min_activations": "Scan deeper until this many entries fire.",
    "min_activations_max_depth": "How deep that may go; 0 is no limit.",
    "case_sensitive": "Match keys in their own case.",
    "match_whole_words": "Do not match inside words.",
    "include_names": "Scan the speakers' names too.",
    "use_group_scoring": "Let the best match win its group.",
    "strategy": "The scan order of character and global books.",
    "max_similar": "Vector hits to admit.",
    "seed": "Make rolls repeatable.",
    "randomness": "Roll for probabilities and groups.",
    "selection": "Give the budget out by the author's order, or by what the chat is about.",
    "look_back": "Messages that relevance may guess from.",
    "score_floor": "The lowest score of a guess.",
    "stemming": "Match other forms of a word, in these languages, as in english,german.",
    "keep_variables": "Keep what entries set, from turn to turn.",
    "layout": "Where lore that changes goes in the prompt.",
    "linger_cap": "Tokens that may linger under append. [default: three budgets]",
    "recall_budget": "Tokens for old messages that were cut. [default: an eighth of the context]",
}


Columns = Annotated[
    list[str] | None, typer.Option(metavar="HEADING=FIELD", help="What a table's column means.")
]


Exclude = Annotated[
    list[str] | None, typer.Option(metavar="GLOB", help="What to pass over in a folder.")
]


def load_book(path: Path, columns: list[str] | None, exclude: list[str] | None) -> Lorebook:
    is_table = path.suffix.lower() in (*TABLES, *NOTES, ".xlsx") or path.is_dir()
    pairs = (column.rpartition("=") for column in (columns or ()) if is_table)
    meanings = {heading: field for heading, _, field in pairs}
    return Lorebook.load(path, columns=meanings, exclude=(exclude or []) * path.is_dir())


class Setup(NamedTuple):
    engine: Engine
    scene: Scene


def _build(
    books: Annotated[list[Path], typer.Argument(metavar="BOOK...", help="In any known format.")],
    card: Annotated[Path | None, typer.Option(help="A character card, for the scene.")] = None,
    user: Annotated[str | None, typer.Option(help="The user's name.")] = None,
    char: Annotated[str | None, typer.Option(help="The character's name.")] = None,
    var: Annotated[
        list[str] | None, typer.Option(metavar="NAME=VALUE", help="A variable: JSON, or else text.")
    ] = None,
    column: Columns = None,
    exclude: Exclude = None,
    book_settings: Annotated[
        bool, typer.Option("--book-settings", help="Start from the first book's own settings.")
    ] = False,
    **flags: Any,
) -> Setup:
    shelf = [load_book(path, column, exclude) for path in books]
    given = {name: value for name, value in flags.items() if value is not None}
    try:
        settings = Settings.from_book(shelf[0], **given) if book_settings else Settings(**given)
    except ValidationError as error:
        options = {name: "--" + name.replace("_", "-") for name in given}
        raise LorebookError("; ".join(complaints(error, options))) from None
    names: dict[str, Any] = {key: name for key, name in (("user", user), ("char", char)) if name}
    names["variables"] = dict(map(assignment, var or ()))
    scene = Scene.from_card(card, **names) if card else Scene(**names)
    return Setup(Engine(shelf, settings=settings), scene)


def _setting_flags() -> list[inspect.Parameter]:
    """Made from the fields of `Settings`, so that none can lack a flag."""
    types = typing.get_type_hints(Settings) | {"stemming": str}
    flags = []
    for field in dataclasses.fields(Settings):
        default = "" if field.default in (None, ()) else f" [default: {str(field.default).lower()}]"
        option = typer.Option(help=_SETTING_HELP[field.name] + default)
        optional = types[field.name] | None
        annotation = Annotated[optional, option]  # type: ignore[valid-type]
        kind = inspect.Parameter.KEYWORD_ONLY
        flags.append(inspect.Parameter(field.name, kind, default=None, annotation=annotation))
    return flags


def with_setup(command: Callable[..., None]) -> Callable[..., None]:
    """Shows typer the shared arguments in place of the command's first parameter, a `Setup`."""
    own = list(inspect.signature(command).parameters.values())[1:]
    books, *scene_flags, _ = inspect.signature(_build).parameters.values()

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        for_command = {parameter.name: arguments.pop(parameter.name) for parameter in own}
        command(_build(**arguments), **for_command)

    shown = [books, *own, *scene_flags, *_setting_flags()]
    parameters = [parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY) for parameter in shown]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
