"""Entries as LangChain documents."""

from collections.abc import Iterable

from langchain_core.documents import Document

from wi_core import Engine, Scene
from wi_core.adapter import Record, embeddable


def to_documents(
    engine: Engine, *, only_vectorized: bool = False, scene: Scene | None = None
) -> list[Document]:
    """The enabled entries, for embedding. Ids are stable, and `scene` fills in their macros.

    An entry with a filter, a condition, a delay or `exact` gives nothing but its keys.
    """
    return documents_of(embeddable(engine, only_vectorized=only_vectorized, scene=scene))


def documents_of(records: Iterable[Record]) -> list[Document]:
    return [Document(record.text, id=record.id, metadata=record.metadata) for record in records]


def as_documents(context: object) -> list[Document]:
    """What a chain passes as retrieved context: documents, or text."""
    items = context if isinstance(context, list | tuple) else [context]
    return [item if isinstance(item, Document) else Document(str(item)) for item in items if item]
