"""Cards inside images and archives."""

import base64
import io
import json
import struct
import zipfile
import zlib


def card(*entries, spec="chara_card_v2", **book):
    return {"spec": spec, "data": {"name": "Mira", "character_book": {"entries": entries, **book}}}


def chunk(kind, data=b""):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def text_chunk(keyword, data, kind=b"tEXt"):
    text = base64.b64encode(json.dumps(data).encode())
    body = {b"tEXt": text, b"zTXt": b"\0" + zlib.compress(text), b"iTXt": b"\0\0\0\0" + text}[kind]
    return chunk(kind, keyword + b"\0" + body)


def png(before=b"", after=b""):
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 1, 1, 8, 0, 0, 0, 0))
    pixels = chunk(b"IDAT", zlib.compress(b"\0\0"))
    return b"\x89PNG\r\n\x1a\n" + header + before + pixels + after + chunk(b"IEND")


def charx(text, name="card.json"):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(zipfile.ZipInfo(name), text, zipfile.ZIP_DEFLATED)
    return packed.getvalue()
