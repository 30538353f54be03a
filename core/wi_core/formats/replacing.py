"""Writing a file, without destroying one of another kind."""

import os
import shutil
import uuid
from pathlib import Path

from wi_core.errors import LorebookError
from wi_core.formats.files import TABLES
from wi_core.formats.sources import read_path

BOOK, PAGE = "a lorebook", "a web page"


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
    with path.open("rb") as file:
        opening = file.read(200).lstrip(b"\xef\xbb\xbf \t\r\n").lower()
    if opening.startswith((b"<!doctype html", b"<html")):
        return PAGE
    try:
        draft = read_path(path, {}, None)
    except (LorebookError, RecursionError):
        return "another kind of file, or a damaged lorebook"
    # A glossary has columns, and notes a layout, that only their author's own file keeps.
    is_ours = not draft.is_plain_text or (path.suffix.lower() in TABLES and "name" in draft.extra)
    return (draft.container or BOOK) if is_ours else "a table or notes that we did not write"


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
