"""Entries as texts for a vector store."""

import uuid
from collections.abc import Iterator
from typing import NamedTuple

from wi_core.engine import Engine
from wi_core.macros.expand import preview
from wi_core.matching.keys import LiteralKey
from wi_core.model.text import encodable
from wi_core.prompt.weave import joined
from wi_core.scene import Scene

# Stored vectors are found by ids that derive from this.
_NAMESPACE = uuid.UUID("4d1f6a52-0c3b-4e7e-9b55-7b1f0e6c2a10")


class Embeddable(NamedTuple):
    id: str  # a UUID, since some stores take nothing else
    lore_id: str
    text: str


def embeddables(
    engine: Engine, *, only_vectorized: bool, scene: Scene | None
) -> Iterator[Embeddable]:
    """Nothing but the title, keys and content goes in, so no other edit causes a re-embedding."""
    scene = scene or Scene()
    for lore in engine._catalog.lore:
        entry = lore.entry
        if entry.enabled and entry.content.strip() and (entry.vectorized or not only_vectorized):
            keys = [key.text for key in lore.keys if isinstance(key, LiteralKey)]
            heading = ", ".join(dict.fromkeys(filter(None, [entry.comment, *keys])))
            text = encodable(joined(heading, preview(entry.content, scene).text))
            yield Embeddable(str(uuid.uuid5(_NAMESPACE, lore.id)), lore.id, text)
