"""Which files of a folder are notes. All others are counted, unless they are assets."""

import os
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatch
from pathlib import Path

from wi_core.errors import LorebookError, brief, errors_naming
from wi_core.formats.draft import OTHER_FILE, USE_A_LOADER, Asked, Draft, check_count
from wi_core.formats.files import MARKDOWN, MAX_FILE, NOTES, decode, holds_a_book, read_bytes
from wi_core.text.strings import listed

_ASSET = re.compile(
    r".*\.(?:a?png|jpe?g|gif|svg|web[pm]|avif|bmp|ico|tiff?|heic|psd|eps|mp[34]|m4a|wav|og[gv]|flac"
    r"|mkv|mov|avi|s?css|sass|less|[cm]?js|map|woff2?|[ot]tf|eot|pyc|excalidraw|drawio)|thumbs\.db",
    re.IGNORECASE,
)
_LICENCE = re.compile(
    r"(licen[cs]e|copying)([-_.](mit|apache|l?gpl|bsd|cc|docs|code).*)?", re.IGNORECASE
)
_LEGAL_TEXT = re.compile(r"copyright|\blicen[cs]e,? +version|permission is hereby", re.IGNORECASE)


def texts_in(folder: Path, draft: Draft, asked: Asked) -> Iterator[tuple[str, str]]:
    """Each note's path in the folder, and its text."""
    for path in _paths_in(folder, draft, asked):
        place, suffix = path.relative_to(folder).as_posix(), path.suffix.lower()
        try:
            with errors_naming(place):
                text = decode(read_bytes(path), may_be_empty=True)
        except LorebookError as error:
            if suffix in MARKDOWN:
                raise
            # A stray log or an old read-me should not cost the whole folder.
            draft.leave_out("unreadable file", f"{error}. It was left out")
            continue
        if _is_licence(path, text):
            draft.leave_out("licence", f"{brief(place)} is a licence, and was left out")
        elif suffix not in MARKDOWN and holds_a_book(text, suffix):
            why = f"{brief(place)} holds a lorebook or other data, and was left out"
            draft.leave_out("data file", f"{why}; load a lorebook by its own path")
        else:
            yield place, text


def _paths_in(folder: Path, draft: Draft, asked: Asked) -> list[Path]:
    """It stops at a limit before any note is read."""
    paths, others, size = [], [], 0
    for path in _all_in(folder, asked.exclude):
        place = brief(path.relative_to(folder).as_posix())
        if path.is_dir():
            draft.leave_out("linked folder", f"{place} is a link to a folder, and was left out")
        elif path.suffix.lower() not in NOTES:
            others += [] if _ASSET.fullmatch(path.name) else [place]
        elif not (path.is_file() and path.resolve().is_relative_to(folder.resolve())):
            draft.leave_out("link", f"{place} leads outside the folder, and was left out")
        else:
            paths.append(path)
            check_count(len(paths), asked.max_entries, is_all=False)
            if (size := size + path.stat().st_size) > MAX_FILE:
                raise LorebookError(f"its notes are larger than the limit of {MAX_FILE >> 20} MB")
    if not paths:
        raise LorebookError(f"it is a directory with no notes ({', '.join(NOTES)}); {USE_A_LOADER}")
    if others:
        why = f"files of other kinds were left out: {listed(others, 10)}"
        draft.leave_out(OTHER_FILE, why, len(others))
    return paths


def _all_in(folder: Path, exclude: Sequence[str]) -> Iterator[Path]:
    """Its files, and its links to folders, which are not followed."""

    def is_wanted(parent: str, name: str) -> bool:
        place = Path("/", Path(parent, name).relative_to(folder)).as_posix()
        return not (name.startswith(".") or any(_matches(place, glob) for glob in exclude))

    for parent, folders, files in os.walk(folder):
        folders[:] = sorted(name for name in folders if is_wanted(parent, name))
        yield from (Path(parent, name) for name in sorted(files) if is_wanted(parent, name))
        yield from filter(Path.is_symlink, (Path(parent, name) for name in folders))


def _matches(place: str, glob: str) -> bool:
    """A pattern holds at any depth, unless it starts with a slash."""
    glob = glob.removeprefix("./").rstrip("/")
    glob = glob if glob.startswith("/") else f"*/{glob}"
    return fnmatch(place, glob) or fnmatch(place, glob.replace("**/", ""))


def _is_licence(path: Path, text: str) -> bool:
    """A manual may have a true page about licences, so a name is seldom enough."""
    is_legal = path.stem.isupper() or _LEGAL_TEXT.search(text[:500])
    return bool(_LICENCE.fullmatch(path.stem) and is_legal)
