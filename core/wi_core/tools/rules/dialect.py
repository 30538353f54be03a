"""Entries that the two dialects treat differently."""

from collections import defaultdict
from collections.abc import Iterator

from wi_core.lorebook import id_of
from wi_core.matching.folding import UnicodeFolding
from wi_core.matching.keys import LiteralKey
from wi_core.model.decorators import CARD_V3, SILLYTAVERN, in_effect
from wi_core.model.text import is_spaced_letter
from wi_core.scan.lore import Lore, wants_whole_words
from wi_core.tools.findings import Finding, finding
from wi_core.tools.survey import Survey

_FIXES = {
    "standard": 'if the book was tuned in SillyTavern, use Settings(dialect="sillytavern") or '
    "--dialect sillytavern; if not, put `dialect: standard` at the top of its file",
    "sillytavern": 'if the book was written for worldinfo, use Settings(dialect="standard") or '
    "--dialect standard; if not, put `dialect: sillytavern` at the top of its file",
}


def dialect(survey: Survey) -> Iterator[Finding]:
    """A book that says it was written for the dialect in use has nothing to be told."""
    in_use = survey.catalog.settings.dialect
    books = (book for book in survey.catalog.books if book.extra.get("dialect") == in_use)
    settled = {id_of(book, entry) for book in books for entry in book}
    contested = _contested_groups(survey)
    for lore in survey.entries:
        if lore.id not in settled:
            for difference in _differences(lore, contested, survey):
                message = f"in the sillytavern dialect, {difference}"
                yield finding("dialect", "info", lore, message, _FIXES[in_use])


def _contested_groups(survey: Survey) -> set[str]:
    orders = defaultdict(set)
    for lore in survey.entries:
        for group in lore.groups if lore.entry.group_override else ():
            orders[group].add(lore.entry.order)
    return {group for group, distinct in orders.items() if len(distinct) > 1}


def _differences(lore: Lore, contested: set[str], survey: Survey) -> Iterator[str]:
    entry = lore.written
    if entry.group_override and contested.intersection(lore.groups):
        yield "the highest order wins a group override, not the lowest"
    if entry.delay or entry.sticky or entry.cooldown:
        yield "delay, sticky and cooldown end a message sooner"
    if entry.scan_depth == 0:
        yield "scan depth 0 hides recursion and the scene too"
    if entry.priority not in (None, entry.order):
        yield "priority is ignored"
    if any(name not in SILLYTAVERN for name, _ in in_effect(entry.decorators, CARD_V3)):
        yield "Card V3 decorators are ignored"
    yield from _key_differences(lore, survey)


def _key_differences(lore: Lore, survey: Survey) -> Iterator[str]:
    texts = [key.text for key in lore.all_keys if isinstance(key, LiteralKey)]
    edges = (edge for text in texts for edge in (text[0], text[-1]) if not edge.isascii())
    if wants_whole_words(lore.entry, survey.catalog.settings) and any(map(is_spaced_letter, edges)):
        yield "only ASCII letters count for whole words"
    if any(UnicodeFolding.passage(text).caseless != text.lower() for text in texts):
        yield "keys are not normalised, so they match only as typed"
