"""A remark about a file that was read or written."""

from typing import Self


class Note(str):
    """A sentence about something kept but not acted on, repaired, or not held by a format.

    `entry` is the uid of the entry that it concerns, or None for the book itself, and `text` is
    the sentence without that prefix.
    """

    entry: int | str | None
    text: str

    def __new__(cls, entry: int | str | None, text: str) -> Self:
        note = super().__new__(cls, text if entry is None else f"entry {entry!r}: {text}")
        note.entry, note.text = entry, text
        return note

    def __reduce__(self) -> tuple[type[Self], tuple[int | str | None, str]]:
        return type(self), (self.entry, self.text)
