"""Documents in a prompt: the passages of our own books, and those that a retriever brought."""

import re
from collections.abc import Iterable

from wi_core.scan.outcome import Activation, Outcome

_SHORTEST_REPEAT = 40  # characters. A shorter paragraph may well stand in two places by chance.
_PROPERTIES = re.compile(r"(?:\w+: .*\n?)+")  # as LlamaIndex puts them ahead of a node's text


def best_document_first(active: Iterable[Activation]) -> list[Activation]:
    """The passages among these. A document's own stand together, in reading order."""
    documents: dict[int, list[Activation]] = {}
    passages = (each for each in active if each._compiled.source)
    for each in sorted(passages, key=lambda each: -(each.score or 0)):
        documents.setdefault(id(each._compiled.passages or each), []).append(each)
    in_order = (sorted(own, key=lambda each: each._compiled.rank) for own in documents.values())
    return [each for own in in_order for each in own]


def not_yet_sent(document: str, outcome: Outcome) -> str:
    """A retrieved document, less the paragraphs that are in the active lore."""
    lore = _words(" ".join(each.content for each in outcome.admitted.values()))
    paragraphs = [each for each in re.split(r"\n\s*\n", document) if each.strip()]
    is_sent = [f" {_words(each.lstrip('# '))} " in f" {lore} " for each in paragraphs]
    has_properties = any(is_sent) and _PROPERTIES.fullmatch(paragraphs[0]) is not None
    if all(is_sent[has_properties:]) and len(document) >= _SHORTEST_REPEAT // 2:
        return ""
    pairs = zip(paragraphs, is_sent, strict=True)
    kept = [each for each, sent in pairs if not sent or len(each) < _SHORTEST_REPEAT]
    return document if len(kept) == len(paragraphs) else "\n\n".join(kept)


def _words(text: str) -> str:
    return " ".join(text.split())
