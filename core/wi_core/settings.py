"""The options of an engine."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, ValidationError
from pydantic.dataclasses import dataclass

from wi_core.errors import LorebookError, expect
from wi_core.lorebook import Lorebook
from wi_core.model.spelling import BOOK_SETTINGS
from wi_core.model.values import STRICT_NAMES, Count, Labels, Percent, Weight, complaints

USUAL_CONTEXT, USUAL_PERCENT = 8192, 25  # what sizes the budget when nothing else does


def _snowball_languages(names: Sequence[str]) -> tuple[str, ...]:
    import Stemmer  # Only those who ask for stemming load it.

    languages = tuple(dict.fromkeys(name.lower() for name in names))
    if not set(languages) <= set(known := Stemmer.algorithms()):
        raise ValueError(f"expected any of {', '.join(known)}")
    return languages


@dataclass(frozen=True, slots=True, kw_only=True, config=STRICT_NAMES)
class Settings:
    """How an engine scans. docs/reference/scan.md describes every field.

    A field that is None is left for the books and the model to decide.
    """

    dialect: Literal["standard", "sillytavern"] = "standard"
    scan_depth: Count = 2
    max_context: Count | None = None
    budget_percent: Percent | None = None
    budget_cap: Count | None = None
    budget: Count | None = None
    recursive: bool | None = None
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
    selection: Literal["order", "relevance"] | None = None
    look_back: Count = 16
    score_floor: Weight = 0.25
    stemming: Annotated[Labels, AfterValidator(_snowball_languages)] | None = None
    keep_variables: bool = True
    layout: Literal["positions", "tail", "append"] = "positions"
    linger_cap: Count | None = None
    recall_budget: Count | None = None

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


def has_budget(settings: Settings) -> bool:
    """Whether the caller has said how much lore there may be."""
    return (settings.budget, settings.budget_percent, settings.budget_cap) != (None, None, None)
