"""What loading remarked on."""

from collections.abc import Iterator

from wi_core.lorebook import Lorebook, id_of
from wi_core.model.note import Note
from wi_core.model.spelling import BOOK_SETTINGS
from wi_core.tools.findings import Finding, Severity, finding, once
from wi_core.tools.survey import Survey


def load_note(survey: Survey) -> Iterator[Finding]:
    notes = ((book, note) for book in survey.catalog.books for note in book.notes)
    return once(_finding(*pair, survey) for pair in notes if _still_holds(*pair, survey))


def _still_holds(book: Lorebook, note: Note, survey: Survey) -> bool:
    if name := _setting_in(note):
        return bool(getattr(survey.catalog.settings, BOOK_SETTINGS[name]) != book.extra.get(name))
    return "its condition" not in note.text  # That has a finding of its own.


def _setting_in(note: Note) -> str | None:
    name = note.text.partition(" ")[0]
    return name if note.entry is None and name in BOOK_SETTINGS else None


def _finding(book: Lorebook, note: Note, survey: Survey) -> Finding:
    severity: Severity = "info"
    message, fix = note.text, "none is needed, unless you rely on it"
    if "did you mean" in message:
        severity, fix = "warning", "correct the field's name"
    elif name := _setting_in(note):
        message = f"its {message.rpartition(';')[0]}, which is not in force"
        fix = f"start from the book's own settings, or set {BOOK_SETTINGS[name]} yourself"
    if note.entry is None:
        return Finding("load-note", severity, None, book.name, message, fix)
    entry = survey.catalog[id_of(book, book[note.entry])]
    return finding("load-note", severity, entry, message, fix)
