"""The scan order of several books' entries."""

from collections import Counter
from collections.abc import Iterable, Sequence

from wi_core.errors import LorebookError, brief
from wi_core.index.dialect import Dialect
from wi_core.lorebook import Lorebook, Scope, as_sillytavern_reads, id_of
from wi_core.model.entry import Entry

_TIERS = {
    "character_first": {"chat": 0, "persona": 1, "character": 2, "global": 3},
    "global_first": {"chat": 0, "persona": 1, "global": 2, "character": 3},
    "evenly": {"chat": 0, "persona": 1, "global": 2, "character": 2},
}


def standing(scope: str, entry: Entry, strategy: str, dialect: Dialect) -> tuple[float, ...]:
    """Lower goes first. Entries that stand alike keep the order of their books and files."""
    has_priority = entry.priority is not None and dialect.reads_priority
    importance = (entry.priority if has_priority else entry.order) or 0
    return _TIERS[strategy][scope], -importance, scope == "character"


def scan_order(
    books: Sequence[Lorebook], strategy: str, dialect: Dialect
) -> list[tuple[str, Scope, Entry]]:
    """Each entry, after its id and its book's scope."""
    refuse_repeated_names(books)
    entries = [
        (id_of(book, entry), book.scope, entry)
        for book in books
        for entry in (book.entries if dialect.reads_any_spelling else as_sillytavern_reads(book))
    ]
    _refuse_repeats((entry_id for entry_id, _, _ in entries), "two entries have the id")
    return sorted(entries, key=lambda item: standing(item[1], item[2], strategy, dialect))


def refuse_repeated_names(books: Sequence[Lorebook]) -> None:
    _refuse_repeats((book.name for book in books), "two books are named")


def _refuse_repeats(names: Iterable[str], complaint: str) -> None:
    for name, count in Counter(names).most_common(1):
        if count > 1:
            raise LorebookError(f"{complaint} {brief(name)}; give one book another name=")
