"""Entries that crowd the others out of the budget."""

from collections.abc import Iterator
from itertools import islice

from wi_core.model.text import counted
from wi_core.scan.lore import ENDLESS, Lore
from wi_core.scan.run import Scan, run_scan
from wi_core.tools.findings import Finding, Severity, finding
from wi_core.tools.survey import Survey


class _EveryRollPasses:
    def random(self) -> float:
        return 0.0


def _trial(survey: Survey, *forced: Lore, after: Scan | None = None) -> Scan:
    """A real scan of an empty chat, late enough that no delay applies."""
    return run_scan(
        survey.catalog,
        [],
        state={**after.state(), "timers": {}} if after else None,  # Slow keys stay at rest.
        scene=survey.scene,
        force=[lore.id for lore in forced],
        message_count=ENDLESS,
        rng=_EveryRollPasses(),
    )


def oversized_entry(survey: Survey) -> Iterator[Finding]:
    catalog = survey.catalog
    for lore, tokens in survey.tokens.items():
        if not catalog.dialect.budget(catalog.budget).admits(
            tokens, exempt=lore.entry.ignore_budget
        ):
            message = f"it costs {tokens:,} tokens, and the whole budget is {catalog.budget:,}"
            yield finding(
                "oversized-entry", "error", lore, message, "split it, or raise the budget"
            )


def constant_budget(survey: Survey) -> Iterator[Finding]:
    budget = survey.catalog.budget
    constants = [lore for lore in survey.entries if _is_on_every_turn(lore)]
    total = sum(survey.tokens[lore] for lore in constants)
    if total > budget / 2:
        largest = max(constants, key=survey.tokens.__getitem__)
        severity: Severity = "error" if total > budget else "warning"
        message = (
            f"it is the largest of {counted(len(constants), 'constant')}, "
            f"taking {total:,} tokens of a budget of {budget:,} on every turn"
        )
        fix = "give some of them keys instead, or raise the budget"
        yield finding("constant-budget", severity, largest, message, fix)


def _is_on_every_turn(lore: Lore) -> bool:
    entry = lore.entry
    is_by_chance = lore.groups or (entry.use_probability and entry.probability < 100)
    is_conditional = entry.triggers or entry.cooldown or entry.delay_until_recursion
    is_filtered = entry.character_filter and (
        entry.character_filter.names or entry.character_filter.tags
    )
    is_off = lore.conditions.dont_activate or lore.conditions.every_replies > 1
    return lore.is_always_on and not (
        is_by_chance or is_conditional or is_filtered or is_off or entry.ignore_budget
    )


def cascade(survey: Survey) -> Iterator[Finding]:
    """The widest first: an overview that names everything is the usual cause."""
    sources = [lore for lore in survey.entries if survey.triggers[lore]]
    trial = quiet = _trial(survey)
    for lore in sorted(sources, key=lambda lore: -len(survey.triggers[lore])):
        if not quiet.admission.budget.overflowed:  # or else the constant entries are to blame
            trial = _trial(survey, lore, after=trial)
        if _overflows_by_recursion(trial, lore):
            targets = survey.triggers[lore]
            named = ", ".join(repr(target.label) for target in islice(targets, 2))
            message = (
                f"its content triggers {counted(len(targets), 'entry', 'entries')} ({named}"
                f"{', …' * (len(targets) > 2)}), and with what follows they overflow the budget"
            )
            yield finding(
                "cascade", "warning", lore, message, "set preventRecursion on the widest ones"
            )


def _overflows_by_recursion(scan: Scan, lore: Lore) -> bool:
    admission = scan.admission
    return admission.budget.overflowed and scan.passes.count > 1 and lore.rank in admission.admitted


def ignore_budget(survey: Survey) -> Iterator[Finding]:
    exempt = [lore for lore in survey.entries if lore.entry.ignore_budget]
    total, budget = sum(survey.tokens[lore] for lore in exempt), survey.catalog.budget
    if total > budget or len(exempt) > max(3, len(survey.entries) / 10):
        message = (
            f"it is the largest of {counted(len(exempt), 'entry', 'entries')} with ignoreBudget, "
            f"which can add {total:,} tokens on top of a budget of {budget:,}"
        )
        largest = max(exempt, key=survey.tokens.__getitem__)
        yield finding(
            "ignore-budget", "warning", largest, message, "keep it for a few vital entries"
        )
