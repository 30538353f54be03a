"""The scan order of several books' entries."""

from collections import Counter
from collections.abc import Iterator, Sequence

from wi_core.errors import LorebookError, brief
from wi_core.index.dialect import Dialect
from wi_core.lorebook import Lorebook, id_of
from wi_core.model.entry import Entry

_TIERS = {
    "character_first": [["chat"], ["persona"], ["character"], ["global"]],
    "global_first": [["chat"], ["persona"], ["global"], ["character"]],
    "evenly": [["chat"], ["persona"], ["global", "character"]],
}


def scan_order(
    books: Sequence[Lorebook], strategy: str, dialect: Dialect
) -> list[tuple[str, Entry]]:
    def importance(pair: tuple[str, Entry]) -> float:
        entry = pair[1]
        return (
            entry.order if entry.priority is None or not dialect.reads_priority else entry.priority
        )

    ordered = [
        pair
        for scopes in _TIERS[strategy]
        for pair in sorted(_entries(books, scopes), key=importance, reverse=True)
    ]
    _refuse_repeats([book.name for book in books], "two books are named")
    _refuse_repeats([entry_id for entry_id, _ in ordered], "two entries have the id")
    return ordered


def _entries(books: Sequence[Lorebook], scopes: list[str]) -> Iterator[tuple[str, Entry]]:
    for scope in scopes:
        for book in books:
            if book.scope == scope:
                yield from ((id_of(book, entry), entry) for entry in book.entries)


def _refuse_repeats(names: list[str], complaint: str) -> None:
    for name, count in Counter(names).most_common(1):
        if count > 1:
            raise LorebookError(f"{complaint} {brief(name)}; load one book with another name=")
