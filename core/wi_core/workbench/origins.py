"""Where an entry that was made from a note or a document came from."""

import re
from collections.abc import Mapping

from wi_core.model.entry import Entry
from wi_core.model.metadata import METADATA, PLACE

_FILE = re.compile(r".*?\.\w+(?=#|$)|[^#]*")  # Both a file's name and a heading may have a #.


def place_of(entry: Entry) -> str:
    """Its file, with any heading after a #. It is empty for an entry that an author wrote."""
    metadata = entry.extra.get(METADATA)
    return str(metadata.get(PLACE, "")) if isinstance(metadata, Mapping) else ""


def file_of(entry: Entry) -> str:
    return next(_FILE.finditer(place_of(entry)))[0]


def origin_of(entry: Entry, number: int, passages: int) -> str:
    """As in "refunds.md, passage 2 of 7"."""
    which = f"passage {number:,} of {passages:,}" if passages > 1 else ""
    return ", ".join(filter(None, [file_of(entry), which]))
