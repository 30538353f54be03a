"""Entries as a framework's documents: for embedding, and as a scan's result."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from wi_core.engine import Engine
from wi_core.index.compiled import CompiledEntry
from wi_core.model.enums import Reason
from wi_core.model.macros.expand import unconditional
from wi_core.model.message import spoken
from wi_core.scan.outcome import Activation, Candidate, Outcome
from wi_core.scan.scores import HOP, Topic, age_of_question
from wi_core.scene import Scene, scene_or_empty
from wi_core.text.keys import LiteralKey
from wi_core.text.strings import encodable, joined

# Stored vectors are found by ids that derive from this.
_NAMESPACE = uuid.UUID("4d1f6a52-0c3b-4e7e-9b55-7b1f0e6c2a10")
_UNASKED = {Reason.CONSTANT: 0.1, Reason.DECORATOR: 0.1, Reason.STICKY: 0.5, Reason.LINGERING: 0.1}


@dataclass(frozen=True, slots=True, kw_only=True)
class Record:
    """An entry as a document. Its `metadata` is flat, and has the entry's id as `lore_id`.

    `score` ranks a scan's entries by how much the chat asked for them, under either selection.
    `twin` is the same entry as a vector store has it, by which a fusion can tell that the two are
    one.
    """

    id: str
    text: str
    metadata: dict[str, Any]
    score: float = 0
    twin: "Record | None" = None


def embeddable(
    engine: Engine, *, only_vectorized: bool = False, scene: Scene | None = None
) -> list[Record]:
    """The enabled entries, for a vector store. Ids are stable UUIDs; `scene` fills in macros.

    A store hands its texts to whoever searches it, and applies no rule. So the text of an entry
    that a rule hides is only its keys, and conditional text is left out of every entry.
    """
    scene = scene or Scene()
    records = (
        _record(entry, scene)
        for entry in engine._catalog.enabled
        if entry.content.strip() and (entry.fields.vectorized or not only_vectorized)
    )
    return [record for record in records if record.text]


def _record(entry: CompiledEntry, scene: Scene) -> Record:
    """Nothing but the title, keys and content goes in, so no other edit causes a re-embedding."""
    is_shown = _content(entry, scene).strip() and not _is_hidden(entry)
    text = text_to_embed(entry, scene) if is_shown else ", ".join(dict.fromkeys(_keys(entry)))
    stable_id = str(uuid.uuid5(_NAMESPACE, entry.id))
    return Record(id=stable_id, text=encodable(text), metadata={"lore_id": entry.id})


def text_to_embed(entry: CompiledEntry, scene: Scene | None = None) -> str:
    """Its title, its keys and its text. Only our own index, which shows none, embeds any entry."""
    heading = ", ".join(dict.fromkeys(filter(None, [entry.fields.comment, *_keys(entry)])))
    scene = scene_or_empty(scene)
    content = _content(entry, scene)
    return (
        encodable(joined(heading, content if content.strip() else entry.preview(scene).text)) or "…"
    )


def _keys(entry: CompiledEntry) -> list[str]:
    return [key.text for key in entry.keys if isinstance(key, LiteralKey)]


def _content(entry: CompiledEntry, scene: Scene) -> str:
    return unconditional(entry.content, scene) if entry.has_macros else entry.content


def _is_hidden(entry: CompiledEntry) -> bool:
    """A cooldown only paces an entry. Every other gate keeps it from someone, or for later."""
    is_gated = any(gate.reason is not Reason.COOLDOWN for gate in entry.gates)
    return bool(
        is_gated or entry.when or entry.fields.exact or entry.unrun_code or not entry.probability
    )


def scores_of(shown: Sequence[Activation], outcome: Outcome) -> list[float]:
    """The scores that selection by relevance gives, also for a scan that went by order.

    An entry that needs no key answers no question by that, so it has only its wording to rise by.
    """
    catalog, messages = outcome.catalog, outcome.shown.messages

    @cache
    def topic() -> Topic:
        texts, hits = list(map(spoken, messages)), map(catalog.__getitem__, outcome.similar)
        return Topic(catalog, texts, question=age_of_question(messages), hits=hits)

    def score(cause: Candidate) -> float:
        if cause.reason is Reason.AMENDS and cause.entry.fact:  # It belongs right after its entry.
            amended = outcome.admitted.get(catalog[cause.entry.fact["amends"]].id)
            return score(amended._cause) if amended else 0
        if cause.reason in _UNASKED:
            return topic().score(cause.entry, hop=_UNASKED[cause.reason])
        if cause.score is not None:
            return cause.score
        if cause.match and cause.match[1] and cause.match[1].kind == "entry":
            return topic().score(cause.entry, hop=HOP)
        return topic().score(cause.entry, cause.match, hop=cause.reason is Reason.FORCED)

    return [score(admitted._cause) for admitted in shown]


def twin_of(admitted: Activation, outcome: Outcome) -> Record | None:
    """What `embeddable` gives for the same entry, if that has all of its text."""
    twin = _record(admitted._compiled, outcome.situation.scene)
    return twin if admitted.content in twin.text else None
