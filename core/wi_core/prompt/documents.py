"""Documents in a prompt."""

import re

from wi_core.scan.outcome import Outcome

_SHORTEST_REPEAT = 40  # characters. A shorter paragraph may well stand in two places by chance.
_PROPERTIES = re.compile(r"(?:\w+: .*\n?)+")  # as LlamaIndex puts them ahead of a node's text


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
