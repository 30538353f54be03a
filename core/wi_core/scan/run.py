"""One scan, from its cues to its outcome."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from wi_core.chat import journal
from wi_core.chat.clock import REMEMBERED
from wi_core.chat.moment import Moment
from wi_core.chat.state import State
from wi_core.errors import brief
from wi_core.index.catalog import Catalog
from wi_core.index.dialect import Dialect
from wi_core.model.enums import Position
from wi_core.model.text import encodable
from wi_core.model.variables import from_text
from wi_core.scan.cues import Cues
from wi_core.scan.outcome import Admitted, Outcome, Shown
from wi_core.scan.scan import Scan
from wi_core.scan.selection import selection_for


def run_scan(catalog: Catalog, moment: Moment, cues: Cues) -> Outcome:
    selection = selection_for(catalog.settings)
    scan = Scan(catalog, moment, cues, stops_at_overflow=selection.stops_at_overflow)
    for queue in selection.queues(scan):
        scan.play(queue)
    return _outcome(scan)


def _outcome(scan: Scan) -> Outcome:
    catalog, moment, cues, ledger = scan.catalog, scan.moment, scan.cues, scan.ledger
    by_order = _by_order(ledger.admitted.values(), catalog.dialect)
    outlets = _outlets(by_order) if catalog.has_outlets else {}
    note, allowance = scan.note(outlets), scan.text.allowance
    state = _next_state(scan)
    warnings = (
        *catalog.warnings,
        *moment.warnings,
        *cues.warnings,
        *ledger.warnings,
        *allowance.warnings.values(),
    )
    return Outcome(
        catalog=catalog,
        situation=scan.situation,
        sticky=moment.timers.sticky,
        forced=frozenset([entry.id for entry in cues.forced]),
        similar=tuple([entry.id for entry in cues.similar]),
        passes=tuple(scan.passes.so_far),
        shown=_shown(scan),
        admitted=ledger.admitted,
        by_order=by_order,
        refusals=ledger.refusals,
        overflowed=scan.admission.overflowed,
        ended_by_budget=scan.admission.is_full,
        outlets=outlets,
        variables=state["variables"]["now"] if "variables" in state else {},
        note=note,
        warnings=tuple(dict.fromkeys(warnings)),
        state=state,
        steady=moment.steady,
        sent=moment.sent,
    )


def _next_state(scan: Scan) -> State:
    moment, ledger, n = scan.moment, scan.ledger, scan.situation.n
    activated = [admitted.entry for admitted in ledger.admitted.values()]
    state = moment.state_after(activated, scan.text.allowance.timed_out)
    if moment.holders and scan.succession:
        changes = scan.succession.changes(ledger, scan.catalog)
        state["holders"] = journal.changed(moment.holders, n, changes)
    if moment.variables:
        assigned = {
            encodable(name): None if text is None else from_text(encodable(text))
            for name, text in scan.macros.assigned.items()
        }
        settled = moment.already_set()
        new = {name: v for name, v in assigned.items() if name not in settled}
        kept, refused = journal.within_limit(moment.variables, new)
        state["variables"] = journal.changed(moment.variables, n, kept)
        if refused:
            limit = f"kept variables are limited to {journal.MAX_CHARACTERS:,} characters"
            ledger.warnings.append(f"{brief(refused)} will not last: {limit}")
    return state


def _shown(scan: Scan) -> Shown:
    depth = max(REMEMBERED, len(scan.text.messages), scan.catalog.look_back)
    messages = scan.moment.history.newest(depth)
    skipped = scan.text.allowance.warnings
    return Shown(
        tuple(messages), scan.scan_texts, tuple(scan.feeds), dict(scan.macro_keys), skipped
    )


def _by_order(admitted: Collection[Admitted], dialect: Dialect) -> tuple[Admitted, ...]:
    if dialect.ties_in_scan_order:
        return tuple(sorted(admitted, key=lambda a: (a.entry.fields.order, a.entry.rank)))
    latest_first, outlet = [*admitted][::-1], Position.OUTLET
    ordered = sorted(latest_first, key=lambda a: a.entry.fields.order)
    outlets = [a for a in ordered if a.entry.fields.position is outlet]
    if outlets:  # SillyTavern fills them in the reverse of its order for the other positions.
        ordered = [a for a in ordered if a.entry.fields.position is not outlet] + outlets[::-1]
    return tuple(ordered)


def _outlets(by_order: Iterable[Admitted]) -> dict[str, str]:
    named: dict[str, list[str]] = defaultdict(list)
    for admitted in by_order:
        fields = admitted.entry.fields
        if fields.outlet_name and fields.position is Position.OUTLET and admitted.content:
            named[fields.outlet_name].append(admitted.content)
    return {name: "\n".join(texts) for name, texts in named.items()}
