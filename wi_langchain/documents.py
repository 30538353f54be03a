"""Entries as LangChain documents."""

from langchain_core.documents import Document

from wi_core import Engine, ScanResult, Scene
from wi_core.adapters.embedding import embeddables
from wi_core.adapters.request import lore_of
from wi_core.result import describe


def to_documents(
    engine: Engine, *, only_vectorized: bool = False, scene: Scene | None = None
) -> list[Document]:
    """The enabled entries, for embedding. Ids are stable, and `scene` fills in their macros."""
    return [
        Document(item.text, id=item.id, metadata={"lore_id": item.lore_id})
        for item in embeddables(engine, only_vectorized=only_vectorized, scene=scene)
    ]


def lore_documents(result: ScanResult, limit: int | None) -> list[Document]:
    return [Document(a.content, id=a.id, metadata=describe(a)) for a in lore_of(result, limit)]


def as_documents(context: object) -> list[Document]:
    """What a chain passes as retrieved context: documents, or text."""
    items = context if isinstance(context, list | tuple) else [context]
    return [item if isinstance(item, Document) else Document(str(item)) for item in items if item]
