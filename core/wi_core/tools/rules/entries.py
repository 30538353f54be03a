"""Entries whose fields defeat their purpose."""

from collections.abc import Iterator

from wi_core.errors import brief
from wi_core.lorebook import id_of
from wi_core.macros.syntax import MacroLimitError, macros_in, parse
from wi_core.model.enums import Position, SelectiveLogic
from wi_core.model.text import listed
from wi_core.scan.lore import Lore
from wi_core.tools.findings import Finding, finding
from wi_core.tools.survey import Survey


def never_fires(survey: Survey) -> Iterator[Finding]:
    for lore in survey.entries:
        is_divider = not (lore.entry.content.strip() or lore.keys)
        if not is_divider and (cause := _dead_end(lore, survey)):
            yield finding("never-fires", "error", lore, *cause)


def _dead_end(lore: Lore, survey: Survey) -> tuple[str, str] | None:
    entry, catalog = lore.entry, survey.catalog
    if entry.use_probability and entry.probability == 0:
        return "its probability is 0", "raise the probability, or disable the entry"
    if entry.delay_until_recursion and not catalog.settings.recursive:
        has_level_pass = catalog.dialect.levels_always_recurse and catalog.levels[1:]
        if not has_level_pass:
            return (
                "it waits for recursion, which is off",
                "clear delayUntilRecursion, or turn recursion on",
            )
    elif entry.delay_until_recursion and entry.exclude_recursion:
        return "it both waits for recursion and is excluded from it", "clear one of the two"
    if lore.is_always_on or entry.vectorized or lore.conditions.dont_activate:
        return None
    if not lore.keys:
        return (
            "it has no keys, so only force= or similar= brings it in",
            "add keys, or make it constant or vectorized",
        )
    if _blocks_itself(lore):
        return (
            "each of its keys is also a key that blocks it",
            "remove them from the secondary keys",
        )
    return None


def _blocks_itself(lore: Lore) -> bool:
    blockers = set(lore.conditions.exclude_keys)
    if lore.entry.selective and lore.entry.selective_logic is SelectiveLogic.NOT_ANY:
        blockers.update(lore.secondary_keys)
    return blockers.issuperset(lore.keys)


def idle_sticky(survey: Survey) -> Iterator[Finding]:
    """The user and the assistant take turns, so the next scan is two messages on."""
    least = 2 if survey.catalog.dialect.timers_are_inclusive else 3
    for lore in survey.entries:
        if 0 < lore.entry.sticky < least:
            message = (
                f"sticky={lore.entry.sticky} counts messages, and ends before the user's next turn"
            )
            fix = f"use sticky={least} for one more turn, and add 2 for each further turn"
            yield finding("idle-sticky", "warning", lore, message, fix)


def unnamed_outlet(survey: Survey) -> Iterator[Finding]:
    for lore in survey.entries:
        if lore.entry.position is Position.OUTLET and not lore.entry.outlet_name:
            message = "it is an outlet with no name, so its content goes nowhere"
            yield finding("unnamed-outlet", "error", lore, message, "set outletName")


def unknown_macro(survey: Survey) -> Iterator[Finding]:
    for lore in survey.entries:
        try:
            unknown = _unknown_macros(lore)
        except MacroLimitError as error:
            yield finding("macro-limit", "error", lore, str(error), "simplify the macros")
            continue
        if unknown:
            message = f"{listed(unknown, 3)} will stay as typed"
            fix = "correct the name, or ignore this if the braces are meant as text"
            yield finding("unknown-macro", "warning", lore, message, fix)


def _unknown_macros(lore: Lore) -> list[str]:
    """An outlet is read only by the prompt's own text and the Author's Note."""
    texts = [lore.entry.content, *(key.text for key in lore.all_keys)]
    macros = (macro for text in texts if "{{" in text for macro in macros_in(parse(text)))
    typed = (
        "{{" + str(m.body[0]) + "…" * bool(m.body[1:]) + "}}"
        for m in macros
        if m.name in (None, "outlet")
    )
    return [brief(text) for text in dict.fromkeys(typed)]


def load_note(survey: Survey) -> Iterator[Finding]:
    for book in survey.catalog.books:
        for note in book.notes:
            lore = None if note.entry is None else survey.catalog[id_of(book, book[note.entry])]
            if "did you mean" in note.text:
                yield finding("load-note", "warning", lore, note.text, "correct the field's name")
            else:
                yield finding(
                    "load-note", "info", lore, note.text, "none is needed, unless you rely on it"
                )
