"""One scan, from its arguments to its outcome.

A selection decides in which order candidates meet the budget, and what follows when one does not
fit. The one here goes by the author's order, and `relevance` has the other.
"""

from collections.abc import Collection, Iterable, Iterator
from operator import attrgetter
from typing import Protocol

from wi_core.chat.calls import REMEMBERED
from wi_core.chat.moment import Moment
from wi_core.chat.state import MAX_CHARACTERS, VERSION, State, changed, within_limit
from wi_core.errors import brief
from wi_core.index.catalog import Catalog
from wi_core.index.dialect import Dialect
from wi_core.index.gates import NO_RECURSION
from wi_core.model.enums import Position, Reason
from wi_core.model.variables import from_text
from wi_core.scan.outcome import Activation, Candidate, Outcome, Shown, outlets_of
from wi_core.scan.passes import Stage
from wi_core.scan.request import Request
from wi_core.scan.scan import Scan
from wi_core.text.strings import encodable

_BY_ORDER = attrgetter("_compiled.fields.order")
_BY_ORDER_AND_RANK = attrgetter("_compiled.fields.order", "_compiled.rank")


class Selection(Protocol):
    stops_at_overflow: bool

    def queues(self, scan: Scan) -> Iterator[Iterable[Candidate]]:
        """One for each pass. Each is played before the next is asked for."""


def selection_for(catalog: Catalog) -> Selection:
    if not catalog.by_relevance:
        return ByOrder()
    from wi_core.scan.relevance import ByRelevance  # Those who do not use it do not load it.

    return ByRelevance()


class ByOrder:
    """The author's order decides, and the first entry that does not fit ends the scan."""

    stops_at_overflow = True

    def queues(self, scan: Scan) -> Iterator[Iterable[Candidate]]:
        yield _in_order(scan)
        while scan.next_pass():
            yield _in_order(scan)
        is_wanted = scan.given.similar and not scan.catalog.dialect.similar_are_forced
        if is_wanted and not scan.admission.is_full:
            scan.extra_pass(Stage.GUESSES)
            yield _similar(scan)
            while scan.next_pass():
                yield _in_order(scan)


def _in_order(scan: Scan) -> list[Candidate]:
    queue, sticky = scan.candidates(), scan.moment.timers.sticky
    if not queue:
        return queue
    if (scan.given.forced or scan.given.similar) and scan.catalog.dialect.forced_go_first:
        queue.sort(key=lambda candidate: candidate.reason not in (Reason.FORCED, Reason.SIMILAR))
    if scan.catalog.always_on and scan.catalog.dialect.favours_constants:
        queue.sort(key=lambda candidate: not candidate.entry.fields.constant)
    if sticky:
        queue.sort(key=lambda candidate: candidate.entry.id not in sticky)
    return scan.contest.winners(queue)


def _similar(scan: Scan) -> Iterator[Candidate]:
    """Best first, into what the keys have left: a guess displaces no match."""
    ledger, screening = scan.ledger, scan.screening
    enough = len(ledger.admitted) + scan.catalog.settings.max_similar
    for entry in scan.given.similar:
        if len(ledger.admitted) >= enough:
            return
        candidate = Candidate(entry, Reason.SIMILAR)
        is_open = entry not in ledger.settled and screening.lets_in(entry, NO_RECURSION)
        if is_open and screening.rest_agree(candidate, scan.text):
            yield from scan.contest.winners([candidate])


def run_scan(catalog: Catalog, moment: Moment, given: Request) -> Outcome:
    selection = selection_for(catalog)
    scan = Scan(catalog, moment, given, stops_at_overflow=selection.stops_at_overflow)
    for queue in selection.queues(scan):
        scan.play(queue)
    return _outcome(scan)


def _outcome(scan: Scan) -> Outcome:
    catalog, moment, given, ledger = scan.catalog, scan.moment, scan.given, scan.ledger
    by_order = _by_order(ledger.admitted.values(), catalog.dialect)
    outlets = outlets_of(by_order) if catalog.has_outlets else {}
    note, allowance = scan.note(outlets), scan.text.allowance
    state = _next_state(scan)
    warnings = (*catalog.warnings, *given.warnings, *ledger.warnings, *allowance.warnings.values())
    return Outcome(
        catalog=catalog,
        situation=scan.situation,
        sticky=moment.timers.sticky,
        forced=frozenset([entry.id for entry in given.forced]),
        similar=tuple([entry.id for entry in given.similar]),
        verdict=given.verdict,
        passes=tuple(scan.passes.so_far),
        shown=_shown(scan),
        admitted=ledger.admitted,
        by_order=by_order,
        refusals=ledger.refusals,
        budget=scan.budget,
        overflowed=scan.admission.overflowed,
        ended_by_budget=scan.admission.is_full,
        outlets=outlets,
        variables=state["variables"]["now"] if "variables" in state else {},
        note=note,
        warnings=tuple(dict.fromkeys(warnings)),
        state=state,
    )


def _next_state(scan: Scan) -> State:
    moment, ledger, n = scan.moment, scan.ledger, scan.situation.n
    activated = [admitted._compiled for admitted in ledger.admitted.values()]
    state: State = {
        "version": VERSION,
        "n": n,
        "seed": moment.seed,
        "seen": moment.clock.seen,
        "timers": moment.timers.records_after(activated),
        "resting": moment.paused_keys | dict.fromkeys(scan.text.allowance.timed_out, n),
    }
    if moment.timers.ended:
        state["ended"] = moment.timers.ended
    # A call that lacks a group's book leaves that group as it stood.
    moves = scan.succession.changes(ledger, scan.catalog) if scan.succession else {}
    holders = changed(moment.holders, n, moves) if moves else moment.holders
    if holders["undo"] or holders["now"]:
        state["holders"] = holders
    if moment.variables and (scan.macros.assigned or any(moment.variables.values())):
        assigned = {
            encodable(name): None if text is None else from_text(encodable(text))
            for name, text in scan.macros.assigned.items()
        }
        settled = moment.already_set()
        new = {name: v for name, v in assigned.items() if name not in settled}
        kept, refused = within_limit(moment.variables, new)
        state["variables"] = changed(moment.variables, n, kept)
        if refused:
            limit = f"kept variables are limited to {MAX_CHARACTERS:,} characters"
            ledger.warnings.append(f"{brief(refused)} will not last: {limit}")
    return state


def _shown(scan: Scan) -> Shown:
    depth = max(REMEMBERED, len(scan.text.messages), scan.catalog.look_back)
    messages = scan.moment.history.newest(depth)
    skipped = scan.text.allowance.warnings
    macro_keys = dict(scan.macro_keys)
    return Shown(tuple(messages), scan.scan_texts, tuple(scan.feeds), macro_keys, skipped)


def _by_order(admitted: Collection[Activation], dialect: Dialect) -> tuple[Activation, ...]:
    if dialect.ties_in_scan_order:
        return tuple(sorted(admitted, key=_BY_ORDER_AND_RANK))
    latest_first, outlet = [*admitted][::-1], Position.OUTLET
    ordered = sorted(latest_first, key=_BY_ORDER)
    outlets = [a for a in ordered if a._compiled.fields.position is outlet]
    if outlets:  # SillyTavern fills them in the reverse of its order for the other positions.
        ordered = [a for a in ordered if a._compiled.fields.position is not outlet] + outlets[::-1]
    return tuple(ordered)
