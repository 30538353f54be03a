"""Cards and books that are packed into another file, with a limit on what they unpack to.

A PNG has base64 JSON in a text chunk. A CHARX is a zip archive with a `card.json`, and RisuAI puts
a JPEG in front of it.
"""

import base64
import binascii
import io
import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from wi_core.errors import LorebookError

MAX_UNPACKED = 16 * 2**20


def within_limit(unpacked: bytes) -> bytes:
    if len(unpacked) > MAX_UNPACKED:
        raise LorebookError(f"its card unpacks to more than the limit of {MAX_UNPACKED >> 20} MB")
    return unpacked


PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_KEYWORDS = (b"ccv3", b"chara", b"naidata")  # best first


def embedded_json(png: bytes) -> bytes:
    found = {}
    for kind, data in _chunks(png):
        keyword, _, body = data.partition(b"\0")
        if keyword.lower() in _KEYWORDS:
            found[keyword.lower()] = (kind, body)
    keyword = next((keyword for keyword in _KEYWORDS if keyword in found), b"")
    if not keyword:
        raise LorebookError("it is a PNG image with no character card or lorebook in it")
    try:
        return within_limit(base64.b64decode(_text(*found[keyword]) + b"=="))
    except (binascii.Error, zlib.error) as error:
        raise LorebookError(f"the PNG's {keyword.decode()} chunk is damaged: {error}") from None


def _chunks(png: bytes) -> Iterator[tuple[bytes, bytes]]:
    """The text chunks, wherever they stand."""
    start = len(PNG_SIGNATURE)
    while start + 8 <= len(png):
        length, kind = struct.unpack_from(">I4s", png, start)
        if kind == b"IEND":
            return
        if kind in (b"tEXt", b"zTXt", b"iTXt"):
            yield kind, png[start + 8 : start + 8 + length]
        start += length + 12
    raise LorebookError("the PNG is truncated")


def _text(kind: bytes, body: bytes) -> bytes:
    if kind == b"tEXt":
        return body
    packed = kind == b"zTXt" or body[:1] == b"\1"
    text = body[1:] if kind == b"zTXt" else body[2:].split(b"\0", 2)[-1]
    if not packed:
        return text
    inflater = zlib.decompressobj()
    text = inflater.decompress(text, MAX_UNPACKED * 2)
    return within_limit(text) if inflater.unconsumed_tail else text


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
