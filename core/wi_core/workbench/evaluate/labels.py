"""The entries that a case means by a name under `fires` or `does_not_fire`."""

from collections import defaultdict
from functools import cached_property

from wi_core.errors import UnknownEntryError, brief, likely
from wi_core.index.catalog import Catalog
from wi_core.index.compiled import CompiledEntry
from wi_core.workbench.origins import file_of, place_of

Meant = tuple[CompiledEntry, ...]  # Any one of them will do.


class Labels:
    """A label is an id or a title, or else a note's path as a view or a `source` shows it."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    def __getitem__(self, label: str) -> Meant:
        if not self._catalog.get(label) and (found := self._by_path.get(str(label))):
            if len({_book_of(entry) for entry in found}) > 1:
                ids = ", ".join({_book_of(e): brief(e.id) for e in reversed(found)}.values())
                raise UnknownEntryError(f"several books have {brief(label)}; use an id: {ids}")
            return tuple(found)
        try:
            return _with_its_passages(self._catalog[label])
        except UnknownEntryError:
            files = filter(None, {file_of(entry.written) for entry in self._catalog.entries})
            if "." in str(label) and (guess := likely(str(label), files)):
                problem = f"no note has the path {brief(label)}; did you mean {brief(guess)}?"
                raise UnknownEntryError(problem) from None
            raise

    @cached_property
    def _by_path(self) -> dict[str, list[CompiledEntry]]:
        by_path: dict[str, list[CompiledEntry]] = defaultdict(list)
        for entry in self._catalog.entries:
            if not (place := place_of(entry.written)):
                continue
            uid = str(entry.written.uid)
            # A title that several notes have stays an error, even if it is the uid of one.
            names = {place, file_of(entry.written), uid, f"#{uid}"} - {entry.fields.comment}
            for name in names:
                by_path[name] += _with_its_passages(entry) if name.lstrip("#") == uid else [entry]
        return {name: list(dict.fromkeys(entries)) for name, entries in by_path.items()}


def _with_its_passages(entry: CompiledEntry) -> Meant:
    """A note's id is that of its first passage, and stands for any of them."""
    return tuple(entry.passages) if entry.passages and entry.passages[0] is entry else (entry,)


def _book_of(entry: CompiledEntry) -> str:
    return entry.id.removesuffix(f".{entry.written.uid}")
