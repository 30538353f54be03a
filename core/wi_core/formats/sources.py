"""From a path to a draft, whichever kind of file or folder it is."""

from pathlib import Path

from wi_core.errors import LorebookError
from wi_core.formats.apps import packed
from wi_core.formats.detect import read_draft
from wi_core.formats.draft import Asked, Draft, check_count
from wi_core.formats.files import (
    NOTES,
    TABLES,
    data_of,
    decode,
    holds_a_book,
    parse_data,
    read_within_limit,
)


def read_path(path: Path, asked: Asked) -> Draft:
    """The readers of tables and notes are loaded by those who use them."""
    if path.is_dir():
        from wi_core.formats.documents.markdown import read_folder

        return read_folder(path, asked)
    if asked.exclude:
        raise LorebookError("exclude= is for a folder")
    with path.open("rb") as file:
        if not packed.may_be_archive(file):
            return _read_bytes(read_within_limit(file), path, asked)
        with packed.opened(file) as (archive, stream):
            if "xl/workbook.xml" not in archive.namelist():
                return within(read_draft(data_of(archive)), asked.max_entries)
            from wi_core.formats.tables.workbook import read_workbook

            return read_workbook(stream, asked.columns, asked.max_entries)


def within(draft: Draft, max_entries: int | None) -> Draft:
    check_count(len(draft.rows), max_entries)
    return draft


def _read_bytes(raw: bytes, path: Path, asked: Asked) -> Draft:
    suffix, columns, max_entries = path.suffix.lower(), asked.columns, asked.max_entries
    if raw.startswith(b"\xd0\xcf\x11\xe0"):
        raise LorebookError("it is an old or encrypted Office file; save it as plain .xlsx or .csv")
    if suffix not in TABLES + NOTES or holds_a_book(text := decode(raw), suffix):
        if columns:
            raise LorebookError("columns= is for a table, whose name ends in .csv, .tsv or .xlsx")
        return within(read_draft(parse_data(raw, suffix, max_entries)), max_entries)
    if suffix in NOTES:
        from wi_core.formats.documents.markdown import read_document

        return read_document(text, path, asked)
    from wi_core.formats.tables.csv_text import read_csv

    return read_csv(text, columns, max_entries)
