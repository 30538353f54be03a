"""Notes on what a file holds that the engine does not act on."""

from collections.abc import Iterator, Mapping
from typing import Any

from wi_core.errors import brief, likely
from wi_core.formats.doubts import ODD_VALUES, rule_in
from wi_core.formats.draft import Row
from wi_core.model.decorators import parse_decorator
from wi_core.model.entry import FIELDS, FLAT_FILTER, Entry, field_for
from wi_core.model.metadata import METADATA, PASSAGE_OF, PLAIN_TEXT, TERM_OF
from wi_core.model.note import Note
from wi_core.model.spelling import BOOK_SETTINGS, SILLYTAVERN_NAMES, as_flag
from wi_core.text.strings import listed, squash

_MAX_GUESSES = 500  # Guessing is slow, and a file can have a million names.
_KNOWN = {squash(name): name for name in (*SILLYTAVERN_NAMES.values(), *FIELDS)}
_OTHER_APPS = {"keywords": "keys", "keyword": "keys", "text": "content"}


class Remarks:
    """Remarks on one file."""

    def __init__(self, *, is_plain_text: bool) -> None:
        self._is_plain_text = is_plain_text
        self._ordinary: dict[str, None] = {}  # Each note or row has them, so they get one remark.
        self._guesses: dict[str, str | None] = {}

    def on_book(self, extra: Mapping[str, Any]) -> Iterator[Note]:
        for name, value in extra.items():
            # The engine obeys a book's recursive_scanning without being asked.
            is_obeyed = name in ("include_names", "recursive_scanning", PLAIN_TEXT)
            if is_obeyed or (name, value) == ("dialect", "standard"):
                continue
            if name in BOOK_SETTINGS and value is not None:
                text = f"{name} is {brief(value)}; it applies only through Settings.from_book"
                yield Note(None, text, name)
            elif name not in ("name", "description") and not _is_empty(value):
                yield Note(None, f"the book's field {brief(name)} is kept but not acted on")

    def on_entry(self, entry: Entry, row: Row, live: Mapping[str, str]) -> Iterator[Note]:
        yield from (Note(entry.uid, note.text, note.code) for note in row.notes)
        for name, value in entry.extra.items():
            if name == METADATA and isinstance(value, Mapping):
                self._ordinary |= {own: None for own in value if field_for(own)[0] == "group"}
            elif not (
                _is_empty(value)
                or name in (ODD_VALUES, PASSAGE_OF, TERM_OF, *FLAT_FILTER)
                or (row.doubts and rule_in(name, value))
            ):
                yield from self._on_field(name, value, entry, row, live)
        for line in entry.decorators:
            if parse_decorator(line) is None:
                yield Note(entry.uid, f"decorator {brief(line)} is kept but not acted on")
        if entry.automation_id:
            yield Note(entry.uid, "field 'automationId' is kept but not acted on")

    def on_ordinary_fields(self) -> Iterator[Note]:
        if self._ordinary:
            names = listed(list(map(brief, self._ordinary)), 20)
            yield Note(None, f"these fields are kept as metadata, and set no rule: {names}")

    def _on_field(
        self, name: str, value: object, entry: Entry, row: Row, live: Mapping[str, str]
    ) -> Iterator[Note]:
        field = field_for(name)[0]
        if field and field in live:
            if not _twins_agree(field, value, entry, row.values[live[field]]):
                text = f"field {name!r} differs from {live[field]!r}, which is the one in use"
                yield Note(entry.uid, text)
        elif self._is_plain_text and (name in self._guesses or not self._guess(name)):
            self._ordinary[name] = None
        elif name != "use_regex":  # The reader of cards has dealt with it.
            guess = self._guess(name)
            hint = f"; did you mean {guess!r}?" if guess else ""
            text = f"field {brief(name)} is kept but not acted on{hint}"
            yield Note(entry.uid, text, "misspelt-field" if guess else "other")

    def _guess(self, name: str) -> str | None:
        if name not in self._guesses and len(self._guesses) < _MAX_GUESSES:
            near = likely(squash(name), _KNOWN)
            self._guesses[name] = _OTHER_APPS.get(name) or (_KNOWN[near] if near else None)
        return self._guesses.get(name)


def _is_empty(value: object) -> bool:
    return value is None or value in ("", [], {})


def _twins_agree(field: str, twin: object, entry: Entry, live: object) -> bool:
    if field == "enabled":
        return as_flag(twin) == entry.enabled
    return twin in (live, getattr(entry, field))
