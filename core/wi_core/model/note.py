"""A remark about a file that was read or written."""

from typing import Self

LEFT_OUT = "left-out"
# The codes of the notes that say why an entry stays off
UNREADABLE, MALFORMED = "unreadable-rule", "malformed-condition"


class Note(str):
    """A sentence about something kept but not acted on, repaired, or not held by a format.

    `entry` is the uid of the entry that it concerns, or None for the book itself, and `text` is
    the sentence without that prefix. `code` is for programs, as the wording may change. It is
    "unreadable-rule", "malformed-condition", "left-out", "misspelt-field", the name of a setting
    that the book has, such as "token_budget", or else "other".
    """

    entry: int | str | None
    text: str
    code: str

    def __new__(cls, entry: int | str | None, text: str, code: str = "other") -> Self:
        note = super().__new__(cls, text if entry is None else f"entry {entry!r}: {text}")
        note.entry, note.text, note.code = entry, text, code
        return note

    def __reduce__(self) -> tuple[type[Self], tuple[int | str | None, str, str]]:
        return type(self), (self.entry, self.text, self.code)
