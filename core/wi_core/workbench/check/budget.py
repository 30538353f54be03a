"""Entries that crowd the others out of the budget."""

from collections import Counter
from collections.abc import Iterator

from wi_core.chat.history import History
from wi_core.chat.moment import moment_of
from wi_core.errors import brief
from wi_core.index.compiled import CompiledEntry
from wi_core.index.gates import ENDLESS
from wi_core.scan.admission import new_budget
from wi_core.scan.outcome import Outcome
from wi_core.scan.request import Request
from wi_core.scan.run import run_scan, selection_for
from wi_core.text.strings import counted
from wi_core.workbench.check.findings import Finding, Severity, finding, once
from wi_core.workbench.check.survey import Survey, is_open_at_first


class _EveryRollPasses:
    def random(self) -> float:
        return 0.0


def _trial(survey: Survey, *forced: CompiledEntry, after: Outcome | None = None) -> Outcome:
    """A real scan of an empty chat, late enough that no delay applies."""
    state = {**after.state, "timers": {}} if after else None  # Slow keys stay paused.
    moment = moment_of(survey.catalog, History([]), state, message_count=ENDLESS)
    request = Request(moment.history, survey.scene, forced=forced, rng=_EveryRollPasses())
    return run_scan(survey.catalog, moment, request)


def oversized_entry(survey: Survey) -> Iterator[Finding]:
    catalog = survey.catalog
    for entry, tokens in survey.tokens.items():
        if not new_budget(catalog, catalog.budget).admits(tokens, entry.fields.ignore_budget):
            message = f"it costs {tokens:,} tokens, and the whole budget is {catalog.budget:,}"
            fix = "split it, or raise the budget"
            yield finding("oversized-entry", "error", entry, message, fix)


def constant_budget(survey: Survey) -> Iterator[Finding]:
    budget = survey.catalog.budget
    constants = [entry for entry in survey.entries if _is_on_every_turn(entry)]
    total = sum(survey.tokens[entry] for entry in constants)
    if total > budget / 2:
        largest = max(constants, key=survey.tokens.__getitem__)
        severity: Severity = "error" if total > budget else "warning"
        message = (
            f"{_cost_among(constants, 'set to constant', survey)} "
            f"of a budget of {budget:,} on every turn"
        )
        fix = "give a constant entry keys instead, shorten it, or raise the budget"
        yield finding("constant-budget", severity, largest, message, fix)


def _cost_among(entries: list[CompiledEntry], which: str, survey: Survey) -> str:
    """What the largest costs by itself, and what they all do."""
    costs = [survey.tokens[entry] for entry in entries]
    if not costs[1:]:
        return f"it is the only entry {which}, and takes {counted(costs[0], 'token')}"
    return (
        f"at {counted(max(costs), 'token')}, it is the largest of {len(costs):,} entries {which}, "
        f"which together take {sum(costs):,}"
    )


def _is_on_every_turn(entry: CompiledEntry) -> bool:
    gates_open = all(gate.opens_for_good for gate in entry.gates)
    is_ungated = gates_open and not entry.when and is_open_at_first(entry)
    is_by_chance = entry.groups or entry.probability < 100
    return bool(entry.always_on) and is_ungated and not (is_by_chance or entry.fields.ignore_budget)


def cascade(survey: Survey) -> Iterator[Finding]:
    if not selection_for(survey.catalog).stops_at_overflow:
        return
    if sources := list(_overflowing(survey)):
        keys = Counter(key for s in sources for key in dict.fromkeys(survey.triggers[s].values()))
        named = ", ".join(f"{brief(key)} (in {count:,})" for key, count in keys.most_common(5))
        message = (
            f"the content of {counted(len(sources), 'entry', 'entries')} triggers so many others "
            f"that the budget overflows, most often by {named}"
        )
        field = survey.spelt("prevent_recursion", sources[0])
        fix = f"set {field} on the entries named here, or select by relevance"
        yield from once(finding("cascade", "warning", entry, message, fix) for entry in sources)


def _overflowing(survey: Survey) -> Iterator[CompiledEntry]:
    """The widest first: an overview that names everything is the usual cause."""
    sources = [entry for entry in survey.entries if survey.triggers[entry]]
    trial = quiet = _trial(survey)
    for entry in sorted(sources, key=lambda entry: -len(survey.triggers[entry])):
        if not quiet.overflowed:  # or else the constant entries are to blame
            trial = _trial(survey, entry, after=trial)
        if trial.overflowed and len(trial.passes) > 1 and entry.id in trial.admitted:
            yield entry  # It got in, and what it triggered did not.


def ignore_budget(survey: Survey) -> Iterator[Finding]:
    exempt = [entry for entry in survey.entries if entry.fields.ignore_budget]
    total, budget = sum(survey.tokens[entry] for entry in exempt), survey.catalog.budget
    if total > budget or len(exempt) > max(3, len(survey.entries) / 10):
        largest = max(exempt, key=survey.tokens.__getitem__)
        cost = _cost_among(exempt, f"with {survey.spelt('ignore_budget', largest)}", survey)
        message = f"{cost} on top of a budget of {budget:,}"
        fix = "keep it for a few vital entries"
        yield finding("ignore-budget", "warning", largest, message, fix)
