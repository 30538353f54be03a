"""What a format's reader hands on: rows in names that `Entry` knows, not yet validated."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from wi_core.errors import LorebookError, brief
from wi_core.model.entry import Entry
from wi_core.model.note import LEFT_OUT, Note
from wi_core.model.progress import Progress
from wi_core.text.strings import fingerprint

MAX_ENTRIES = 500_000
OTHER_FILE = "file of another kind"
USE_A_LOADER = "for PDFs and web pages, give a loader's documents to Lorebook.from_documents"


@dataclass(slots=True)
class Row:
    """One entry of a file."""

    values: dict[str, Any]
    slot: str | None = None  # its key, in a file whose `entries` is an object
    file_names: dict[str, str] = field(default_factory=dict)  # for the names that we changed
    notes: tuple[Note, ...] = ()  # They get their entry's uid once it has one.
    errors: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()  # Each is a reason to switch the entry off, with its cure.
    place: str = ""  # such as "row 7", in a file that has no keys for its entries
    in_sillytavern: Mapping[str, Any] | None = None  # the fields that it would read otherwise
    lead: str = ""  # what its content is about, which the model has to be told

    @classmethod
    def of(cls, data: object, slot: str | None = None) -> Self:
        if not isinstance(data, Mapping):
            return cls({}, slot, errors=(f"it is {brief(data)}: expected an object of fields",))
        is_named = set(map(type, data)) <= {str}
        return cls(dict(data) if is_named else {str(n): value for n, value in data.items()}, slot)

    @property
    def is_no_entry(self) -> bool:
        return bool(self.errors) and not self.values

    def rename(self, names: Mapping[str, str]) -> Self:
        for theirs, ours in names.items():
            if theirs in self.values:
                self.put(ours, self.values.pop(theirs), theirs)
        return self

    def note(self, text: str, code: str = "other") -> None:
        self.notes += (Note(None, text, code),)

    def fault(self, *texts: str) -> None:
        self.errors += texts

    def put(self, name: str, value: object, file_name: str) -> None:
        self.values[name] = value
        self.file_names[name] = file_name


@dataclass(slots=True)
class Draft:
    """One book of a file. `extra` is what stands beside its entries."""

    rows: list[Row]
    extra: dict[str, Any]
    notes: list[str] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)  # how many of each kind of thing
    container: str = ""  # what the file is, if the book is only a part of it
    kind: str = ""  # the format of a book in JSON, as a message names it
    is_partial: bool = False  # The file has text that is in no row.
    is_foreign: bool = False  # Another program wrote it, so an odd value is no reason to refuse it.
    is_plain_text: bool = False  # It was not written for us, so what looks like a macro is none.
    is_handwritten: bool = False  # A field that is nearly a rule's name was meant as that rule.

    def leave_out(self, kind: str, why: str, count: int = 1) -> None:
        self.left_out[kind] += count
        self.notes.append(Note(None, why, LEFT_OUT))


class Asked(NamedTuple):
    """What the caller of `Lorebook.load` has said about the file or the folder."""

    columns: Mapping[str, str] = {}
    max_entries: int | None = None
    exclude: Sequence[str] = ()
    progress: Progress | None = None


class Origin(NamedTuple):
    """A row of a SillyTavern file and the entry that it gave, so that saving can write it alike."""

    row: Row
    entry: Entry


def rows_of(entries: object) -> list[Row]:
    if not isinstance(entries, list | tuple):
        raise LorebookError(f"field 'entries' is {brief(entries)}: expected a list of entries")
    check_count(len(entries))
    return [Row.of(entry) for entry in entries]


def check_count(entries: int, limit: int | None = None, *, is_all: bool = True) -> None:
    limit = MAX_ENTRIES if limit is None else min(limit, MAX_ENTRIES)
    if entries > limit:
        count = f"{entries:,}" if is_all else f"more than {limit:,}"
        raise LorebookError(f"it has {count} entries; the limit is {limit:,}")


def with_stable_uids(rows: list[Row]) -> list[Row]:
    """By title, or else by first key, and never by position: rows come and go."""
    taken = set()
    for row in rows:
        values = row.values
        if "uid" not in row.file_names and values:
            name = str(values.get("comment") or next(iter(values["keys"]), ""))
            mark = f"{fingerprint(str(values.get('content'))):08x}"
            values["uid"] = name if name and name not in taken else f"{name}-{mark}"
            taken.add(name)
    return rows


def without(data: Mapping[str, Any], *names: str) -> dict[str, Any]:
    return {str(name): value for name, value in data.items() if name not in names}


def child(data: object, name: str) -> Mapping[str, Any]:
    """A nested object that the file may lack."""
    value = data.get(name) if isinstance(data, Mapping) else None
    return value if isinstance(value, Mapping) else {}


def any_entry_has(entries: object, *names: str) -> bool:
    return isinstance(entries, list | tuple) and any(
        name in entry for entry in entries if isinstance(entry, Mapping) for name in names
    )
