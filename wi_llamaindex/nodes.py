"""Entries as LlamaIndex nodes."""

from typing import Any

from llama_index.core.schema import NodeWithScore, TextNode

from wi_core import Engine, ScanResult, Scene
from wi_core.adapters.embedding import embeddables
from wi_core.adapters.request import lore_of
from wi_core.result import describe

LORE_SCORE = 1.0  # SimilarityPostprocessor drops a node that has none.


def to_nodes(
    engine: Engine, *, only_vectorized: bool = False, scene: Scene | None = None
) -> list[TextNode]:
    """The enabled entries, for embedding. Ids are stable, and `scene` fills in their macros."""
    items = embeddables(engine, only_vectorized=only_vectorized, scene=scene)
    return [_node(item.id, item.text, {"lore_id": item.lore_id}) for item in items]


def lore_nodes(result: ScanResult) -> list[NodeWithScore]:
    nodes = (_node(a.id, a.content, describe(a)) for a in lore_of(result))
    return [NodeWithScore(node=node, score=LORE_SCORE) for node in nodes]


def _node(node_id: str, text: str, metadata: dict[str, Any]) -> TextNode:
    return TextNode(
        id_=node_id,
        text=text,
        metadata=metadata,
        excluded_llm_metadata_keys=list(metadata),
        excluded_embed_metadata_keys=list(metadata),
    )
