"""The limit on data unpacked from an image or an archive."""

from wi_core.errors import LorebookError

MAX_UNPACKED = 16 * 2**20


def within_limit(unpacked: bytes) -> bytes:
    if len(unpacked) > MAX_UNPACKED:
        raise LorebookError(f"its card unpacks to more than the limit of {MAX_UNPACKED >> 20} MB")
    return unpacked
