"""Zip archives. A CHARX has a character card in `card.json`, and RisuAI puts a JPEG in front."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from wi_core.errors import LorebookError
from wi_core.formats.packed import MAX_UNPACKED, within_limit

_ZIP, _JPEG = b"PK\x03\x04", b"\xff\xd8\xff"
_FROM_A_PIPE = 128 * 2**20
# What zipfile raises for a damaged, encrypted or exotic archive.
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OverflowError, ValueError)


def may_be_archive(file: io.BufferedReader) -> bool:
    return file.peek(4).startswith((_ZIP, _JPEG))


@contextmanager
def opened(file: io.BufferedReader) -> Iterator[tuple[zipfile.ZipFile, IO[bytes]]]:
    """It is read in place, so pictures that nobody asks for cost nothing."""
    is_picture = file.peek(4).startswith(_JPEG)
    stream = file if file.seekable() else io.BytesIO(file.read(_FROM_A_PIPE))
    if is_picture and not zipfile.is_zipfile(stream):
        raise LorebookError("it is a JPEG image with no character card in it")
    try:
        with zipfile.ZipFile(stream) as archive:
            yield archive, stream
    except (LorebookError, RecursionError):
        raise
    except _DAMAGE as error:
        raise LorebookError(f"the archive is truncated or damaged: {error}") from None


def card_json(archive: zipfile.ZipFile) -> bytes:
    if "card.json" not in archive.namelist():
        raise LorebookError("it is a zip archive with no card.json, so not a CHARX card")
    return within_limit(read_part(archive, archive.getinfo("card.json"), MAX_UNPACKED + 1))


def read_part(archive: zipfile.ZipFile, part: zipfile.ZipInfo, most: int) -> bytes:
    if part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        # zipfile unpacks the other methods with no bound on memory.
        raise zipfile.BadZipFile(f"{part.filename} is neither stored nor deflated")
    with archive.open(part) as file:
        return file.read(most)
