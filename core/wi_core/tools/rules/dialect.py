"""Entries that the two dialects treat differently."""

from collections import defaultdict
from collections.abc import Iterator

from wi_core.index.compiled import CompiledEntry, wants_whole_words
from wi_core.lorebook import id_of
from wi_core.matching.folding import UnicodeFolding
from wi_core.matching.keys import LiteralKey
from wi_core.model.decorators import CARD_V3, SILLYTAVERN, in_effect
from wi_core.model.text import is_spaced_letter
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
    for entry in survey.entries:
        if entry.id not in settled:
            for difference in _differences(entry, contested, survey):
                message = f"in the sillytavern dialect, {difference}"
                yield finding("dialect", "info", entry, message, _FIXES[in_use])


def _contested_groups(survey: Survey) -> set[str]:
    orders = defaultdict(set)
    for entry in survey.entries:
        for group in entry.groups if entry.fields.group_override else ():
            orders[group].add(entry.fields.order)
    return {group for group, distinct in orders.items() if len(distinct) > 1}


def _differences(entry: CompiledEntry, contested: set[str], survey: Survey) -> Iterator[str]:
    fields = entry.written
    if fields.group_override and contested.intersection(entry.groups):
        yield "the highest order wins a group override, not the lowest"
    if fields.delay or fields.sticky or fields.cooldown:
        yield "delay, sticky and cooldown end a message sooner"
    if fields.scan_depth == 0:
        yield "scan depth 0 hides recursion and the scene too"
    if fields.priority not in (None, fields.order):
        yield "priority is ignored"
    if any(name not in SILLYTAVERN for name, _ in in_effect(fields.decorators, CARD_V3)):
        yield "Card V3 decorators are ignored"
    yield from _key_differences(entry, survey)


def _key_differences(entry: CompiledEntry, survey: Survey) -> Iterator[str]:
    texts = [key.text for key in entry.all_keys if isinstance(key, LiteralKey)]
    edges = (edge for text in texts for edge in (text[0], text[-1]) if not edge.isascii())
    if wants_whole_words(entry.fields, survey.catalog.settings) and any(
        map(is_spaced_letter, edges)
    ):
        yield "only ASCII letters count for whole words"
    if any(UnicodeFolding.passage(text).caseless != text.lower() for text in texts):
        yield "keys are not normalised, so they match only as typed"
