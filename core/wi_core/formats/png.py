"""Cards and NovelAI books inside a PNG: base64 JSON in a text chunk."""

import base64
import binascii
import struct
import zlib
from collections.abc import Iterator

from wi_core.errors import LorebookError
from wi_core.formats.packed import MAX_UNPACKED, within_limit

SIGNATURE = b"\x89PNG\r\n\x1a\n"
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
    start = len(SIGNATURE)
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
