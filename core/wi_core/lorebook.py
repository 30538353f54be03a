"""A named, immutable list of entries: loading it, editing it and saving it."""

import copy
import dataclasses
import os
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self, get_args

from pydantic import ValidationError

from wi_core.errors import LorebookError, brief, errors_naming, expect
from wi_core.formats import PathLike
from wi_core.model.directory import Directory, assign_uids
from wi_core.model.entry import Entry, edited
from wi_core.model.metadata import JOURNAL
from wi_core.model.note import Note
from wi_core.model.progress import Progress
from wi_core.model.values import complaints
from wi_core.text.strings import counted, encodable

if TYPE_CHECKING:  # The readers and writers are loaded when a file is.
    from wi_core.formats.draft import Draft, Origin

_OWN_SCOPE = "worldinfoScope"
Scope = Literal["global", "character", "persona", "chat"]


@dataclass(frozen=True, kw_only=True, repr=False)
class Lorebook:
    """A book of entries. Every edit gives a new book.

    An entry's id is `"<name>.<uid>"`. `scope` decides the book's place in the scan order, `extra`
    holds the file's other top-level fields, and `notes` says what loading kept without acting on
    it, or had to repair.
    """

    name: str = "world"
    entries: Sequence[Entry] = ()
    scope: Scope = "global"
    extra: Mapping[str, Any] = field(default_factory=dict, hash=False)
    notes: Sequence[Note] = field(default=(), compare=False)
    _origins: Mapping[object, "Origin"] = field(default_factory=dict, compare=False, init=False)
    _in_sillytavern: Mapping[object, Any] = field(default_factory=dict, compare=False, init=False)

    # LlamaIndex stores an object that has this name by calling its `to_dict` and `from_dict`.
    class_name: ClassVar[str] = "Lorebook"

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name.strip():
            raise LorebookError(f"a book needs a name, not {brief(self.name)}")
        if self.scope not in get_args(Scope):
            raise LorebookError(f"scope is one of {get_args(Scope)}, not {brief(self.scope)}")
        expect(isinstance(self.entries, Iterable), "a list of entries", self.entries)
        object.__setattr__(self, "name", encodable(self.name.strip()))
        object.__setattr__(self, "entries", _with_uids(tuple(self.entries)))
        object.__setattr__(self, "notes", tuple(self.notes))
        object.__setattr__(self, "extra", copy.deepcopy(dict(self.extra)))

    @classmethod
    def load(
        cls,
        path: PathLike,
        *,
        name: str | None = None,
        scope: Scope = "global",
        columns: Mapping[str, str] | Mapping[int, str] | None = None,
        literal: bool = True,
        exclude: str | Iterable[str] = (),
        max_entries: int | None = None,
        progress: Progress | None = None,
    ) -> Self:
        """Reads a file in any known format, or a folder of Markdown, MDX, reST and text files.

        The name is the book's own, or else the file's stem. `columns` maps a table's headings to
        fields, or its columns' numbers if it has no header. Tables and notes are `literal`: what
        looks like a macro or a regex in them is text. `exclude` has glob patterns for the files and
        folders to pass over. A book with more than `max_entries` is refused. `progress` is called
        with a folder's notes done and their total.
        """
        from wi_core.formats.draft import Asked
        from wi_core.formats.sources import read_path

        is_path = isinstance(path, str | os.PathLike)
        expect(is_path, "a file's path (Lorebook.from_dict takes parsed JSON)", path)
        with errors_naming(path):
            asked = {str(column): meaning for column, meaning in (columns or {}).items()}
            globs = [exclude] if isinstance(exclude, str) else list(map(str, exclude))
            draft = read_path(Path(path), Asked(asked, max_entries, globs, progress))
            stem = Path(path).resolve().name if Path(path).is_dir() else Path(path).stem
            return cls._of(draft, name, stem, scope, literal)

    @classmethod
    def from_dict(
        cls,
        data: Any,
        *,
        name: str | None = None,
        scope: Scope | None = None,
        max_entries: int | None = None,
    ) -> Self:
        """Reads parsed JSON in any known format.

        The name and the scope are the book's own, or else "world" and "global".
        """
        from wi_core.formats.detect import read_draft
        from wi_core.formats.sources import within

        with errors_naming(f"book {brief(name)}" if name else "book"):
            if max_entries is not None:  # before the copy, which takes longer
                within(read_draft(data), max_entries)
            draft = read_draft(copy.deepcopy(data))
            own_scope = draft.extra.pop(_OWN_SCOPE, "global")
            return cls._of(draft, name, "world", scope or own_scope)

    def to_dict(self) -> dict[str, Any]:
        """The book as plain JSON in SillyTavern's format, which `from_dict` reads back."""
        from wi_core.formats.apps.sillytavern import write

        scope = {} if self.scope == "global" else {_OWN_SCOPE: self.scope}
        entries = write(self.entries, self._origins)
        return copy.deepcopy({"name": self.name, **self.extra, **scope, "entries": entries})

    @classmethod
    def from_records(
        cls,
        records: Iterable[Mapping[str, Any]],
        *,
        name: str | None = None,
        scope: Scope = "global",
        columns: Mapping[str, str] | None = None,
        literal: bool = True,
        max_entries: int | None = None,
    ) -> Self:
        """Reads a table's rows as dicts, from a database or a `DataFrame`. See `load`."""
        from wi_core.formats.tables.table import read_records

        rows = records.to_dict("records") if hasattr(records, "to_dict") else records
        with errors_naming(f"book {brief(name)}" if name else "book"):
            asked = {str(column): meaning for column, meaning in (columns or {}).items()}
            draft = read_records(rows, asked, max_entries)
            return cls._of(draft, name, "world", scope, literal)

    @classmethod
    def from_documents(
        cls,
        documents: Iterable[Any],
        *,
        name: str = "documents",
        scope: Scope = "global",
        max_entries: int | None = None,
    ) -> Self:
        """Reads LangChain's documents, LlamaIndex's documents and nodes, or strings.

        A long one is split into passages. Its text stays text, and its metadata sets no rule.
        Comments are left out of one whose source is a Markdown or MDX file, as are imports.
        """
        from wi_core.formats.documents.loaded import read_documents

        is_one = isinstance(documents, str) or hasattr(documents, "metadata")
        with errors_naming(f"book {brief(name)}"):
            draft = read_documents([documents] if is_one else documents, max_entries)
            return cls._of(draft, name, "documents", scope)

    @classmethod
    def _of(
        cls, draft: "Draft", name: str | None, unnamed: str, scope: Scope, literal: bool = True
    ) -> Self:
        from wi_core.formats.loading import load

        loaded = load(draft, literal=literal)
        book = cls(
            name=name or loaded.name or unnamed,
            entries=loaded.entries,
            scope=scope,
            extra=loaded.extra,
            notes=loaded.notes,
        )
        vars(book).update(_origins=loaded.origins, _in_sillytavern=loaded.in_sillytavern)
        if loaded.losses:
            message = f"book {brief(book.name)}: {loaded.losses}. Its .notes have the details"
            warnings.warn(message, stacklevel=3)
        return book

    def save(
        self,
        path: PathLike,
        *,
        format: Literal["sillytavern", "yaml", "csv"] | None = None,  # noqa: A002
        overwrite: bool = False,
    ) -> list[Note]:
        """Writes the book atomically, and returns notes on what the format cannot hold.

        The format is "sillytavern" unless the path ends in .yaml, .yml or .csv, and an ending such
        as .xlsx is refused. A file in another format, or one that holds more than its book, such
        as comments, is replaced only with `overwrite`.
        """
        from wi_core.formats import saving
        from wi_core.formats.replacing import BOOKS, write_file

        with errors_naming(path):
            file_format = format or saving.format_for(Path(path).suffix)
            heading, entries = {"name": self.name, **self.extra}, self.entries
            if heading.pop(JOURNAL, None):  # Its facts become entries for an author to work on.
                entries = [edited(entry, extra={}) for entry in entries]
            text, notes = saving.render(file_format, heading, entries, self._origins)
            write_file(Path(path), text, BOOKS[file_format], overwrite=overwrite)
        return notes

    def add(self, entry: Entry) -> Self:
        """A book with this entry at the end."""
        return self._with([*self.entries, entry])

    def edit(self, entry_id: int | str, /, **changes: Any) -> Self:
        """A book in which one entry has these fields changed."""
        place, entries = self._place(entry_id), list(self.entries)
        try:
            entries[place] = edited(entries[place], **changes)
        except ValidationError as error:
            raise LorebookError(f"entry {entry_id!r}: {'; '.join(complaints(error))}") from None
        return self._with(entries)

    def remove(self, entry_id: int | str, /) -> Self:
        """A book without this entry. The others keep their ids."""
        place = self._place(entry_id)
        return self._with([*self.entries[:place], *self.entries[place + 1 :]])

    def __getitem__(self, entry_id: int | str) -> Entry:
        """The entry with this id, uid or unique title."""
        return self.entries[self._place(entry_id)]

    def __contains__(self, entry_id: int | str) -> bool:
        return self._directory.get(self._qualified(entry_id)) is not None

    def __iter__(self) -> Iterator[Entry]:
        return iter(self.entries)

    def __hash__(self) -> int:
        """A chat's own books are looked up by it on every turn, so it reads only one entry."""
        return hash((self.name, len(self.entries), *self.entries[-1:]))

    def __len__(self) -> int:
        return len(self.entries)

    def __repr__(self) -> str:
        size = counted(len(self), "entry", "entries")
        return f"<Lorebook {self.name!r}: {size}, {counted(len(self.notes), 'note')}>"

    def _repr_html_(self) -> str:
        from wi_core.workbench.book import book_html

        return book_html(self)

    @cached_property
    def _directory(self) -> Directory:
        return Directory((id_of(self, entry), entry.comment) for entry in self.entries)

    def _qualified(self, entry_id: int | str) -> str:
        by_uid = f"{self.name}.{entry_id}"
        return by_uid if self._directory.get(by_uid) is not None else str(entry_id)

    def _place(self, entry_id: int | str) -> int:
        return self._directory[self._qualified(entry_id)]

    def _with(self, entries: list[Entry]) -> Self:
        uids = {None, *(entry.uid for entry in entries if isinstance(entry, Entry))}
        notes = [note for note in self.notes if note.entry in uids]
        book = dataclasses.replace(self, entries=entries, notes=notes)
        vars(book).update(_origins=self._origins, _in_sillytavern=self._in_sillytavern)
        return book


def id_of(book: Lorebook, entry: Entry) -> str:
    return f"{book.name}.{entry.uid}"


def as_sillytavern_reads(book: Lorebook) -> Sequence[Entry]:
    """A card may spell a field in a way that SillyTavern does not know. An edit settles it."""

    def read(entry: Entry) -> Entry:
        pairs = book._in_sillytavern.get(entry.uid, {}).items()
        changes = {name: theirs for name, (ours, theirs) in pairs if getattr(entry, name) == ours}
        return edited(entry, **changes) if changes else entry

    return list(map(read, book.entries)) if book._in_sillytavern else book.entries


def _with_uids(entries: tuple[Entry, ...]) -> tuple[Entry, ...]:
    for entry in entries:
        if not isinstance(entry, Entry):
            hint = "Lorebook.from_dict takes dicts"
            raise TypeError(f"expected an Entry, not {brief(entry)}; {hint}")
    counts = Counter(entry.uid for entry in entries)
    if repeated := [uid for uid, count in counts.items() if count > 1 and uid is not None]:
        raise LorebookError(f"two entries have the uid {brief(repeated[0])}")
    if None not in counts:
        return entries
    uids = assign_uids([entry.uid for entry in entries], [entry.comment for entry in entries])
    return tuple(
        edited(entry, uid=uid) if entry.uid is None else entry
        for entry, uid in zip(entries, uids, strict=True)
    )
