"""Entries as a framework's documents: for embedding, and as a scan's result."""

import uuid
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from wi_core.engine import Engine
from wi_core.index.compiled import CompiledEntry
from wi_core.macros.expand import unconditional
from wi_core.matching.keys import LiteralKey
from wi_core.model.enums import Reason
from wi_core.model.text import cut_to, encodable, joined
from wi_core.scan import scores
from wi_core.scan.outcome import Admitted, Outcome
from wi_core.scene import Scene

# Stored vectors are found by ids that derive from this.
_NAMESPACE = uuid.UUID("4d1f6a52-0c3b-4e7e-9b55-7b1f0e6c2a10")
# In tokens. LlamaIndex's splitters refuse metadata that nearly fills their chunks.
_LONGEST_SECRET = 400
_UNASKED = {Reason.CONSTANT: 0.1, Reason.DECORATOR: 0.1, Reason.STICKY: 0.5, Reason.LINGERING: 0.1}


@dataclass(frozen=True, slots=True, kw_only=True)
class Record:
    """An entry as a document. Its `metadata` is flat, and has the entry's id as `lore_id`.

    `score` ranks a scan's entries by how much the chat asked for them, under either selection.
    `secret` may be embedded with the text, but must never be shown to a model or a user.
    """

    id: str
    text: str
    metadata: dict[str, Any]
    score: float = 0
    secret: str = ""


def embeddable(
    engine: Engine, *, only_vectorized: bool = False, scene: Scene | None = None
) -> list[Record]:
    """The enabled entries, for a vector store. Ids are stable UUIDs; `scene` fills in macros.

    A store hands its texts to whoever searches it, and applies no rule. So the text of an entry
    that a rule hides is only its keys, and conditional text is left out of every entry.
    """
    scene = scene or Scene()
    return [
        _record(entry, scene, engine._catalog.count_tokens)
        for entry in engine._catalog.enabled
        if entry.content.strip() and (entry.fields.vectorized or not only_vectorized)
    ]


def _record(entry: CompiledEntry, scene: Scene, count: Callable[[str], int]) -> Record:
    """Nothing but the title, keys and content goes in, so no other edit causes a re-embedding."""
    keys = [key.text for key in entry.keys if isinstance(key, LiteralKey)]
    content = unconditional(entry.content, scene) if entry.has_macros else entry.content
    heading = ", ".join(dict.fromkeys(filter(None, [entry.fields.comment, *keys])))
    text, secret = encodable(joined(heading, content)), ""
    if _is_hidden(entry) or not content.strip():
        whole = encodable(joined(heading, entry.preview(scene).text))
        text, secret = (
            encodable(", ".join(dict.fromkeys(keys))),
            cut_to(whole, _LONGEST_SECRET, count),
        )
    stable_id = str(uuid.uuid5(_NAMESPACE, entry.id))
    return Record(id=stable_id, text=text, metadata={"lore_id": entry.id}, secret=secret)


def _is_hidden(entry: CompiledEntry) -> bool:
    """A cooldown only paces an entry. Every other gate keeps it from someone, or for later."""
    is_gated = any(gate.reason is not Reason.COOLDOWN for gate in entry.gates)
    return bool(
        is_gated or entry.when or entry.fields.exact or entry.unrun_code or not entry.probability
    )


def standing_of(admitted: Admitted, outcome: Outcome) -> float:
    """An entry that is always on answers no question, so it comes last."""
    cause, entry = admitted.candidate, admitted.entry
    if cause.score is not None and not entry.always_on:
        return cause.score
    if cause.reason is Reason.SIMILAR:
        return scores.LEAST_FOR_A_HIT + scores.vector_hit(outcome.similar.index(entry.id))
    if cause.match is None:
        return _UNASKED.get(cause.reason, 1)
    key, source = cause.match
    if source is None or source.kind == "entry":
        return scores.HOP
    age = int(source.place) if source.kind == "message" else 0
    return scores.mention(age) + scores.FIRST_KEY * (key is entry.keys[0])
