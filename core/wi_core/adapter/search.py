"""Asking a retriever of either framework. Both are known by their attributes."""

from collections.abc import Callable, Iterable
from functools import partial
from numbers import Real
from typing import Any

from wi_core.adapter.steps import Steps, calling, in_thread
from wi_core.errors import expect
from wi_core.scan.request import Hit


def check_search(semantic: Any, cutoff: object = None) -> None:
    is_retriever = hasattr(semantic, "retrieve") or hasattr(semantic, "invoke")
    expect(semantic is None or is_retriever, "semantic=store.as_retriever()", semantic)
    expect(isinstance(cutoff, Real | None), "similarity_cutoff to be a number", cutoff)
    if cutoff is not None and semantic is not None and not hasattr(semantic, "retrieve"):
        raise ValueError(
            "similarity_cutoff is for a LlamaIndex retriever; LangChain's gives no scores, "
            "so set its own score_threshold"
        )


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
) -> tuple[list[Hit], list[tuple[str, Any]]]:
    """The hits on lore, which has a `lore_id`, and the other documents, each after its text."""
    hits, others = [], []
    for document in documents:
        score = getattr(document, "score", None)
        if (lore_id := document.metadata.get("lore_id")) is None:
            others.append((read(document), document))
        elif cutoff is None or score is None or score >= cutoff:
            hits.append(Hit(str(lore_id), read(document)))
    return hits, others
