"""The search by meaning: with a retriever of either framework, or with an embedding model.

Each is known by its attributes.
"""

import importlib
from collections.abc import Callable, Iterable
from functools import partial
from numbers import Real
from typing import Any, NamedTuple

from wi_core.adapter.steps import Steps, calling, in_thread
from wi_core.chat.history import History
from wi_core.errors import expect
from wi_core.index.catalog import Catalog
from wi_core.scan.request import Hit, Verdict


class Found(NamedTuple):
    hits: list[Hit]
    others: list[tuple[str, Any]]  # the documents that are not lore, each after its text
    verdict: Verdict | None = None


def is_model(semantic: Any) -> bool:
    return hasattr(semantic, "embed_documents") or hasattr(semantic, "get_query_embedding")


def check_search(semantic: Any, cutoff: object = None) -> None:
    is_known = is_model(semantic) or hasattr(semantic, "retrieve") or hasattr(semantic, "invoke")
    wanted = "semantic= to be an embedding model, or store.as_retriever()"
    expect(semantic is None or (is_known and not isinstance(semantic, type)), wanted, semantic)
    expect(isinstance(cutoff, Real | None), "similarity_cutoff to be a number", cutoff)
    if cutoff is not None and semantic is not None and not hasattr(semantic, "retrieve"):
        raise ValueError(
            "similarity_cutoff is for a LlamaIndex retriever. An embedding model needs none, and "
            "LangChain's retriever gives no scores, so set its own score_threshold"
        )
    if is_model(semantic):
        importlib.import_module("wi_core.adapter.embedding")  # It names the extra if that lacks.


def query_of(semantic: Any, catalog: Catalog, history: History, depth: int | None = None) -> str:
    """A reply would drown the question, and would lift small talk over our own threshold."""
    return history.question() if is_model(semantic) and not depth else history.query(catalog, depth)


def search(
    semantic: Any, catalog: Catalog, query: str, cutoff: float | None, config: Any = None
) -> Steps[Found]:
    if not is_model(semantic):
        return sorted_out((yield from retrieved(semantic, query, config)), cutoff)._replace(
            verdict=_not_returned
        )
    from wi_core.adapter.vectors import searched  # It needs numpy.

    done = yield from searched(semantic, catalog, query)
    facts = (yield from searched(semantic, catalog.journal, query)) if catalog.journal else None
    hits = [hit for each in (done, facts) if each for hit in each.hits()]
    return Found(hits, [], done.verdict if done else None)


def _not_returned(entry: object) -> str:
    return "the vector search did not return it"


def retrieved(retriever: Any, query: str, config: Any = None) -> Steps[list[Any]]:
    """A retriever's documents. `config` is that of a LangChain run."""
    if not hasattr(retriever, "retrieve"):
        return list((yield calling(retriever, "invoke", query, *filter(None, [config]))))
    # A LlamaIndex retriever with no async form of its own would run its sync one on the event loop.
    async_form = getattr(retriever, "_aretrieve", None)
    if getattr(async_form, "__qualname__", "BaseRetriever.").startswith("BaseRetriever."):
        return list((yield in_thread(partial(retriever.retrieve, query))))
    return list((yield calling(retriever, "retrieve", query)))


def text_of(document: Any) -> str:
    is_node = hasattr(document, "get_content")
    return str(document.get_content("llm") if is_node else document.page_content)


def sorted_out(
    documents: Iterable[Any], cutoff: float | None, read: Callable[[Any], str] = text_of
) -> Found:
    """A document is lore if it has a `lore_id`."""
    hits, others = [], []
    for document in documents:
        score = getattr(document, "score", None)
        if (lore_id := document.metadata.get("lore_id")) is None:
            others.append((read(document), document))
        elif cutoff is None or score is None or score >= cutoff:
            hits.append(Hit(str(lore_id), read(document)))
    return Found(hits, others)
