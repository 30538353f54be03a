"""Writing a file, without destroying anything that the new one cannot hold."""

import os
import shutil
import uuid
from pathlib import Path

from wi_core.errors import LorebookError
from wi_core.formats.apps import packed
from wi_core.formats.detect import HANDWRITTEN, WORLD
from wi_core.formats.draft import Asked, Draft
from wi_core.formats.files import TABLES, decode, read_bytes
from wi_core.formats.json_text import parse_json
from wi_core.formats.sources import read_path

PAGE = "a web page"
BOOKS = {"sillytavern": WORLD, "yaml": "a lorebook in YAML", "csv": "a lorebook in CSV"}


def write_file(path: Path, text: str, kind: str, *, overwrite: bool) -> None:
    if path.exists() and not path.is_file():
        raise LorebookError("it is a folder or a device, not a file")
    if not overwrite and path.exists() and path.stat().st_size and (old := _kind_of(path)) != kind:
        raise LorebookError(
            f"it is {old}, which writing {kind} would destroy; choose another name, "
            "or replace it with overwrite=True (--overwrite on the command line)"
        )
    _write_atomically(path, text)


def _kind_of(path: Path) -> str:
    """A book that holds more than loading gives is a kind of its own, which we never write."""
    with path.open("rb") as file:
        is_archive = packed.may_be_archive(file)
        file.seek(0)
        opening = file.read(200)
    if opening.lstrip(b"\xef\xbb\xbf \t\r\n").lower().startswith((b"<!doctype html", b"<html")):
        return PAGE
    try:
        draft = read_path(path, Asked())
    except (LorebookError, RecursionError):
        return "another kind of file, or a damaged lorebook"
    if draft.container or is_archive or opening.startswith(packed.PNG_SIGNATURE):
        return draft.container or "a workbook, an archive or a picture"
    if draft.is_partial or any(row.is_no_entry for row in draft.rows):
        return "a book with parts that loading leaves out"
    if draft.is_plain_text:
        # A glossary has columns, and notes a layout, that only their author's own file keeps.
        is_ours = path.suffix.lower() in TABLES and "name" in draft.extra
        return BOOKS["csv"] if is_ours else "a table or notes that we did not write"
    return _kind_of_text(decode(read_bytes(path)), draft)


def _kind_of_text(text: str, draft: Draft) -> str:
    try:
        parse_json(text)
    except LorebookError:
        from wi_core.formats.yaml_text import has_comments  # Most programs never need PyYAML.

        return "a lorebook in YAML with comments" if has_comments(text) else BOOKS["yaml"]
    # Programs start a new book as {"entries": []}, which has no layout to lose.
    return WORLD if draft.kind == HANDWRITTEN and not draft.rows else draft.kind


def _write_atomically(path: Path, text: str) -> None:
    """Readers see the old file or the new one, never a part."""
    target = path.resolve()
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        # A lone surrogate becomes \udXXX, which is JSON's own escape for it.
        with draft.open("x", encoding="utf-8", errors="backslashreplace", newline="\n") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
