"""Entries as LlamaIndex nodes."""

from typing import TypeVar

from llama_index.core.schema import NodeWithScore, TextNode
from pydantic import PrivateAttr

from wi_core import Engine, Scene
from wi_core.adapter import Record, Scanned, embeddable

Node = TypeVar("Node", bound=TextNode)


class LoreNode(TextNode):
    """An active entry. A fusion tells nodes apart by `hash`, so it has its stored twin's."""

    _twin_hash: str = PrivateAttr("")

    @property
    def hash(self) -> str:
        """That of the node that `to_nodes` makes of the same entry, if that says as much."""
        return self._twin_hash or super().hash


def to_nodes(
    engine: Engine, *, only_vectorized: bool = False, scene: Scene | None = None
) -> list[TextNode]:
    """The enabled entries, for embedding. Ids are stable, and `scene` fills in their macros.

    An entry with a filter, a condition, a delay or `exact` gives nothing but its keys.
    """
    records = embeddable(engine, only_vectorized=only_vectorized, scene=scene)
    return [_node(record, TextNode) for record in records]


def nodes_of(scanned: Scanned, *, lingering: bool = False) -> list[NodeWithScore]:
    """The retrieved nodes that are not lore, and then the lore."""
    return scanned.passages + list(map(_scored, scanned.records(lingering=lingering)))


def ranked_nodes(scanned: Scanned, limit: int | None) -> list[NodeWithScore]:
    """The lore that the question asked for most comes first. Other nodes follow the lore.

    A fact that amends an entry stays with that entry, even if that takes them past the limit.
    """
    best_first = sorted(scanned.records(), key=lambda record: -record.score)
    nodes = list(map(_scored, best_first)) + scanned.passages
    kept, cut = nodes[:limit], nodes[len(nodes[:limit]) :]
    scores = {node.score for node in kept}
    return kept + [n for n in cut if n.metadata.get("reason") == "amends" and n.score in scores]


def _scored(record: Record) -> NodeWithScore:
    node = _node(record, LoreNode)
    if record.twin:
        node._twin_hash = _node(record.twin, TextNode).hash
    return NodeWithScore(node=node, score=record.score)


def _node(record: Record, kind: type[Node]) -> Node:
    return kind(
        id_=record.id,
        text=record.text,
        metadata=record.metadata,
        excluded_llm_metadata_keys=list(record.metadata),
        excluded_embed_metadata_keys=list(record.metadata),
    )
