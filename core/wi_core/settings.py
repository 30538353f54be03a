"""The options of an engine."""

import copy
import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import field
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, ValidationError, model_validator
from pydantic.dataclasses import dataclass
from pydantic_core import ArgsKwargs

from wi_core.errors import LorebookError, expect
from wi_core.lorebook import Lorebook
from wi_core.model.spelling import BOOK_SETTINGS
from wi_core.model.values import STRICT_NAMES, Count, Labels, Percent, Weight, complaints

# What the books may decide, or what changes its meaning, when the caller has not set it.
_AUTOMATIC = (
    "budget",
    "budget_percent",
    "budget_cap",
    "max_context",
    "recursive",
    "selection",
    "stemming",
)


def _snowball_languages(names: Sequence[str]) -> tuple[str, ...]:
    import Stemmer  # Only those who ask for stemming load it.

    languages = tuple(dict.fromkeys(name.lower() for name in names))
    if not set(languages) <= set(known := Stemmer.algorithms()):
        raise ValueError(f"expected any of {', '.join(known)}")
    return languages


@dataclass(frozen=True, slots=True, kw_only=True, config=STRICT_NAMES)
class Settings:
    """How an engine scans. docs/scan.md describes every field.

    `automatic` has the fields that you left for the books to decide. It fills itself in.
    """

    dialect: Literal["standard", "sillytavern"] = "standard"
    scan_depth: Count = 2
    max_context: Count = 8192
    budget_percent: Percent = 25
    budget_cap: Count = 0
    budget: Count | None = None
    recursive: bool = True
    max_recursion_steps: Count = 0
    min_activations: Count = 0
    min_activations_max_depth: Count = 0
    case_sensitive: bool = False
    match_whole_words: bool = True
    include_names: bool = True
    use_group_scoring: bool = False
    strategy: Literal["character_first", "global_first", "evenly"] = "character_first"
    max_similar: Count = 5
    seed: int | None = None
    randomness: bool = True
    selection: Literal["order", "relevance"] = "order"
    look_back: Count = 16
    score_floor: Weight = 0.25
    stemming: Annotated[Labels, AfterValidator(_snowball_languages)] = ()
    keep_variables: bool = True
    layout: Literal["positions", "tail", "append"] = "positions"
    linger_cap: Count | None = None
    recall_budget: Count | None = None
    automatic: Mapping[str, Any] = field(default_factory=dict, compare=False, repr=False)

    @model_validator(mode="before")
    @classmethod
    def _note_what_is_unset(cls, given: Any) -> Any:
        """It is noted in a field, so that a copy made by `dataclasses.replace` knows it too."""
        fields = (given.kwargs or {}) if isinstance(given, ArgsKwargs) else given
        if not isinstance(fields, Mapping):
            return given
        copied = {"budget": None, **fields.get("automatic", {})}
        fields = {k: v for k, v in fields.items() if k not in copied or v != copied[k]}
        defaults = {each.name: each.default for each in dataclasses.fields(cls)}
        fields["automatic"] = {name: defaults[name] for name in _AUTOMATIC if name not in fields}
        return ArgsKwargs(given.args, fields) if isinstance(given, ArgsKwargs) else fields

    def __post_init__(self) -> None:
        if self.selection == "relevance" and self.dialect == "sillytavern":
            raise ValueError("selection='relevance' needs the standard dialect, not 'sillytavern'")

    @classmethod
    def from_book(cls, book: Lorebook, **overrides: Any) -> Self:
        """The scan depth, budget, recursion and dialect that a book asks for. Keywords win."""
        expect(isinstance(book, Lorebook), "a Lorebook, as from Lorebook.load(path)", book)
        asked = {ours: book.extra.get(theirs) for theirs, ours in BOOK_SETTINGS.items()}
        given = {name: value for name, value in asked.items() if value not in (None, "")}
        if given.get("budget") in (0, "0"):  # Editors write 0 for "not set".
            del given["budget"]
        try:
            return cls(**given | overrides)
        except ValidationError as error:
            theirs = {ours: name for name, ours in BOOK_SETTINGS.items() if ours not in overrides}
            problems = "; ".join(complaints(error, theirs))
            raise LorebookError(f"settings of book {book.name!r}: {problems}") from None


def decided(settings: Settings, **values: Any) -> Settings:
    """A copy with these values in force, wherever the caller has not set their own."""
    values = {name: value for name, value in values.items() if name in settings.automatic}
    twin = copy.copy(settings)
    for name, value in {**values, "automatic": {**settings.automatic, **values}}.items():
        object.__setattr__(twin, name, value)
    return twin


def undecided(settings: Settings) -> Settings:
    """Another engine's settings, less what that engine's books decided."""
    return dataclasses.replace(settings)
