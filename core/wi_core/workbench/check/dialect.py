"""Entries that the two dialects treat differently."""

from collections import defaultdict
from collections.abc import Iterator

from wi_core.index.compiled import CompiledEntry, key_style
from wi_core.lorebook import id_of
from wi_core.model.decorators import CARD_V3, SILLYTAVERN, in_effect
from wi_core.text.keys import LiteralKey, UnicodeFolding
from wi_core.text.strings import is_spaced_letter
from wi_core.workbench.check.findings import Finding, finding, once
from wi_core.workbench.check.survey import Survey

_FIXES = {
    "standard": "if the book was tuned in SillyTavern, set the dialect to sillytavern; "
    "either way, name the one that you use at the top of its file, as in `dialect: standard`",
    "sillytavern": "if the book was written for worldinfo, set the dialect to standard; "
    "either way, name the one that you use at the top of its file, as in `dialect: sillytavern`",
}


def dialect(survey: Survey) -> Iterator[Finding]:
    """A book that says it was written for the dialect in use has nothing to be told."""
    in_use = survey.catalog.settings.dialect
    books = (book for book in survey.catalog.books if book.extra.get("dialect") == in_use)
    settled = {id_of(book, entry) for book in books for entry in book}
    contested, ranked = _contested_groups(survey), _ranked_by_priority(survey)
    return once(
        finding("dialect", "info", entry, f"in the sillytavern dialect, {how}", _FIXES[in_use])
        for entry in survey.entries
        if entry.id not in settled
        for how in _differences(entry, contested, ranked, survey)
    )


def _ranked_by_priority(survey: Survey) -> bool:
    """Many editors give every entry the same priority, which then decides nothing."""
    fields = (entry.fields for entry in survey.entries)
    return len({f.order if f.priority is None else f.priority for f in fields}) > 1


def _contested_groups(survey: Survey) -> set[str]:
    orders = defaultdict(set)
    for entry in survey.entries:
        for group in entry.groups if entry.fields.group_override else ():
            orders[group].add(entry.fields.order)
    return {group for group, distinct in orders.items() if len(distinct) > 1}


def _differences(
    entry: CompiledEntry, contested: set[str], ranked: bool, survey: Survey
) -> Iterator[str]:
    fields = entry.written
    if fields.group_override and contested.intersection(entry.groups):
        yield "the highest order wins a group override, not the lowest"
    if fields.delay or fields.sticky or fields.cooldown:
        yield "delay, sticky and cooldown end a message sooner"
    if fields.scan_depth == 0:
        yield "scan depth 0 hides recursion and the scene too"
    if ranked and fields.priority not in (None, fields.order):
        yield "priority is ignored"
    if any(name not in SILLYTAVERN for name, _ in in_effect(fields.decorators, CARD_V3)):
        yield "Card V3 decorators are ignored"
    yield from _key_differences(entry, survey)


def _key_differences(entry: CompiledEntry, survey: Survey) -> Iterator[str]:
    texts = [key.text for key in entry.all_keys if isinstance(key, LiteralKey)]
    edges = (edge for text in texts for edge in (text[0], text[-1]) if not edge.isascii())
    if key_style(entry.fields, survey.catalog.settings)[1] and any(map(is_spaced_letter, edges)):
        yield "only ASCII letters count for whole words"
    if any(UnicodeFolding.passage(text).caseless != text.lower() for text in texts):
        yield "keys are not normalised, so they match only as typed"
