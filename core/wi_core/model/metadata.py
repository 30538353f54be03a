"""What a book keeps of the documents, notes, tables or journal that it was made from.

It all stands in `extra` fields, so that every format can save it.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from wi_core.model.entry import Entry

PLAIN_TEXT = "plain_text"  # of a book: nobody wrote rules for it
METADATA = "worldinfo_metadata"  # of an entry: values that must not become rules
PLACE = "worldinfo_place"  # among those: its file and its heading
PASSAGE_OF = "worldinfo_passage_of"  # of an entry: the uid of the note that it was cut from
TERM_OF = "worldinfo_term_of"  # of an entry: the uid of the glossary that defines it
JOURNAL = "worldinfo_journal"  # of a book: its entries are a journal's facts
FACT = "worldinfo_fact"  # of those: `amends`, `messages`, and all its `keys` and `earlier` texts


def metadata_of(entry: Entry, entry_id: str) -> dict[str, Any]:
    """Its plain values, since vector stores and traces take no others, and its `source`."""
    kept = entry.extra.get(METADATA)
    values = {**entry.extra, **kept} if isinstance(kept, Mapping) else entry.extra
    ours = (PASSAGE_OF, TERM_OF, PLACE)
    plain = {n: value for n, value in values.items() if is_plain_value(value) and n not in ours}
    named = {name.lower(): value for name, value in plain.items()}
    source = named.get("source") or named.get("url") or values.get(PLACE, entry_id)
    return plain | {"source": source}


def messages_in_words(messages: Sequence[int] | None) -> str:
    """Where a journal's fact came from, given the first and the last of its messages."""
    if not messages:
        return "the application"
    first, last = messages
    return f"message {last}" if first == last else f"messages {first} to {last}"


def is_plain_value(value: object) -> bool:
    return isinstance(value, str | int | float)
