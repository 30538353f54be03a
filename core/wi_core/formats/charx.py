"""CHARX: a zip archive with a character card in `card.json`."""

import io
import zipfile
import zlib

from wi_core.errors import LorebookError
from wi_core.formats.packed import MAX_UNPACKED, within_limit

SIGNATURE = b"PK\x03\x04"
# What zipfile raises for a damaged, encrypted or exotic archive.
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OverflowError, ValueError)


def card_json(charx: bytes) -> bytes:
    try:
        unpacked = _unpack(charx)
    except KeyError:
        raise LorebookError("it is a zip archive with no card.json, so not a CHARX card") from None
    except _DAMAGE as error:
        raise LorebookError(f"the CHARX archive is truncated or damaged: {error}") from None
    return within_limit(unpacked)


def _unpack(charx: bytes) -> bytes:
    with zipfile.ZipFile(io.BytesIO(charx)) as archive:
        card = archive.getinfo("card.json")
        if card.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            # zipfile unpacks the other methods with no bound on memory.
            raise zipfile.BadZipFile("card.json is neither stored nor deflated")
        with archive.open(card) as file:
            return file.read(MAX_UNPACKED + 1)
