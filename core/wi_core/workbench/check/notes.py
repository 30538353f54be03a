"""What loading remarked on."""

from collections.abc import Iterator

from wi_core.lorebook import Lorebook, id_of
from wi_core.model.conditions.reasons import in_words
from wi_core.model.note import Note
from wi_core.model.spelling import BOOK_SETTINGS
from wi_core.workbench.check.findings import Finding, Severity, finding, once
from wi_core.workbench.check.survey import Survey


def load_note(survey: Survey) -> Iterator[Finding]:
    notes = ((book, note) for book in survey.catalog.books for note in book.notes)
    return once(_finding(*pair, survey) for pair in notes if _still_holds(*pair, survey))


def _still_holds(book: Lorebook, note: Note, survey: Survey) -> bool:
    if setting := BOOK_SETTINGS.get(note.code):
        in_force = getattr(survey.catalog.settings_in_force(), setting)
        return bool(in_force != book.extra.get(note.code))
    return note.code != "malformed-condition"  # That has a finding of its own.


def _finding(book: Lorebook, note: Note, survey: Survey) -> Finding:
    severity: Severity = "info"
    message, fix = note.text, "none is needed, unless you rely on it"
    if note.code == "misspelt-field":
        severity, fix = "warning", "correct the field's name"
    elif note.code == "unreadable-rule":
        severity, fix = "warning", "correct the rule"
    elif setting := BOOK_SETTINGS.get(note.code):
        message = f"its {note.code} is {in_words(book.extra.get(note.code))}, which is not in force"
        fix = f"start from the book's own settings, or set {setting} yourself"
    if note.entry is None:
        return Finding("load-note", severity, None, book.name, message, fix)
    entry = survey.catalog[id_of(book, book[note.entry])]
    return finding("load-note", severity, entry, message, fix)
