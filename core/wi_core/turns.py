"""A turn within the core: the state is read or rebuilt, the chat scanned, and the lore laid out.

Timers need no bookkeeping from the caller. When there is no state but the history is there, the
state is rebuilt by playing the earlier turns, so a store only saves time. An adapter's state that
is behind the history, as when another worker took some turns, catches up in the same way.

The work is bounded. The latest turns are all played, back to one at which no timer can have been
running. Of the older ones, only those are played that name an entry whose effect could still be
felt, such as a reward that is paid once.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Any

from wi_core.chat.calls import EXCHANGE, fingerprints
from wi_core.chat.history import History
from wi_core.chat.moment import Moment, moment_of
from wi_core.chat.state import DEEPEST_REWIND
from wi_core.index.catalog import Catalog
from wi_core.index.compiled import CompiledEntry, by_rank, sets_variables
from wi_core.model.message import Message
from wi_core.prompt.layouts import Layout, layout_of
from wi_core.prompt.placement import Placement
from wi_core.scan.facts import scan_with_facts
from wi_core.scan.request import Request
from wi_core.scan.run import run_scan
from wi_core.scan.search import ScanText
from wi_core.scene import Scene
from wi_core.text.allowance import Allowance
from wi_core.text.strings import fingerprint

LATEST_TURNS, OLDER_TURNS, MOST_IN_A_ROW = 100, 400, 2500
# The first of the latest turns moves in steps this large, so that lingering lore mostly stays put.
STEP = 50
State = Mapping[str, Any] | None


def scan_and_place(
    catalog: Catalog, request: Request, state: State
) -> tuple[Placement, Moment, list[str]]:
    """The lore, where the chat stood before the scan, and any warnings of the rebuilding."""
    history, trigger = request.history, request.trigger
    layout = layout_of(catalog, is_chained=request.is_chained)
    moment = moment_of(
        catalog, history, state, trigger, request.message_count, request.origin, request.seed
    )
    is_lost, warnings = state is None or _is_rewound_too_far(moment, catalog), list[str]()
    if is_lost or (request.may_lag and _has_missed_a_turn(moment, catalog)):
        start = None if is_lost else moment.before
        if rebuilt := _rebuilt(catalog, layout, moment, request, start, warnings):
            moment = moment_of(catalog, history, rebuilt, trigger, moment.clock.n)
    if journal := catalog.journal:
        outcome = scan_with_facts(catalog, journal, moment, request)
    else:
        outcome = run_scan(catalog, moment, request)
    return layout.lay_out(outcome, moment, request), moment, warnings


def _is_rewound_too_far(moment: Moment, catalog: Catalog) -> bool:
    """Further than the state can undo, in a chat that is all there to be played again."""
    clock, before = moment.clock, moment.before
    is_deep = clock.kind == "rewind" and before and before["n"] - clock.n > DEEPEST_REWIND
    is_whole = clock.n == clock.seen["messages"]
    return bool(is_deep) and is_whole and catalog.dialect.timers_are_inclusive


def _has_missed_a_turn(moment: Moment, catalog: Catalog) -> bool:
    """Whether the user has spoken and been answered since the state's last scan."""
    gap = moment.clock.n - moment.before["n"] if moment.before else 0
    if gap <= EXCHANGE or not catalog.dialect.timers_are_inclusive:
        return False
    return ("assistant", "user") in pairwise(said.role for said in moment.history.newest(gap))


def _rebuilt(
    catalog: Catalog, layout: Layout, now: Moment, given: Request, state: State, warnings: list[str]
) -> State:
    """The state that the turns since this one would have left, in the present scene."""
    if now.clock.seen["messages"] < 2 or not (layout.needs_state or catalog.lasting):
        return None
    messages = now.history.since(0)[::-1]
    unseen = now.clock.n - len(messages)  # They were trimmed away before the call.
    own = state["n"] - unseen if state else 0  # where the state's own turn ends
    first = max(1, 1 - unseen, own)
    ends = [end for end in range(first, len(messages)) if messages[end - 1].role == "user"]
    if state:  # A message that has had no reply was never a turn, and the state's own is done.
        done = own if _has_seen(state, messages[:own]) else 0
        ends = [end for end in ends if messages[end].role == "assistant" and end != done]
    # The opening exchange tells one chat from another, and stays the same as the chat grows.
    seed = now.seed if now.before else fingerprint("\n".join(m.text for m in messages[:3])) + 1
    then = Request(now.history, given.scene, rng=given.rng, chance=given.chance)
    then = then._replace(char_varies=given.char_varies, is_replayed=True)
    for end in _worth_playing(catalog, given.scene, messages, ends, warnings):
        history = History(messages[:end])
        moment = moment_of(catalog, history, state, message_count=unseen + end, first_seed=seed)
        state = layout.lay_out(run_scan(catalog, moment, then), moment, then)._state or {}
        del state["steady"]  # Playing a turn again does not show what was really sent then.
    return state


def _has_seen(state: Mapping[str, Any], messages: Sequence[Message]) -> bool:
    return fingerprints(messages[-1:]) == list(state["seen"]["recent"][:1])


def _worth_playing(
    catalog: Catalog, scene: Scene, messages: list[Message], ends: list[int], warnings: list[str]
) -> list[int]:
    start = max(0, len(ends) - LATEST_TURNS) // STEP * STEP
    if not start:
        return ends
    sighted = [_sighted(catalog, scene, messages, end) for end in ends[:start]]
    start = _quiet_turn(catalog, sighted, ends[: start + 1])
    # A reward is won at its first mention and a place at its last, so those turns matter most.
    enduring = _leading_to(catalog, filter(_endures, catalog.lasting))
    mentions = defaultdict(list)
    for end, entries in zip(ends[:start], sighted, strict=False):
        for entry in enduring & entries:
            mentions[entry].append(end)
    remoteness: dict[int, int] = {}
    for entry in sorted(mentions, key=by_rank):
        for place, end in enumerate(own := mentions[entry]):
            remoteness[end] = min(place, len(own) - 1 - place, remoteness.get(end, place))
    if (skipped := len(remoteness) - OLDER_TURNS) > 0:
        warnings.append(
            f"{skipped:,} old turns were not played again, so a counter may be low; "
            "keep the state for a chat this long"
        )
    return sorted(sorted(remoteness, key=remoteness.__getitem__)[:OLDER_TURNS]) + ends[start:]


def _sighted(
    catalog: Catalog, scene: Scene, messages: Sequence[Message], end: int
) -> set[CompiledEntry]:
    """The entries that this turn may have named."""
    if not catalog.lasting:
        return set()
    text = ScanText(catalog, scene, lambda key: None, Allowance())
    text.add_messages(messages[max(0, end - catalog.deepest_scan) : end])
    return text.take_sighted()


def _quiet_turn(catalog: Catalog, sighted: list[set[CompiledEntry]], ends: list[int]) -> int:
    """The place of the latest turn that no timer of an earlier one can have reached.

    To start in the middle of a cooldown would put all that entry's later ones out of step.
    """
    lengths: dict[int, list[CompiledEntry]] = defaultdict(list)
    for entry in catalog.lasting:
        if not _has_long_timer(entry):
            lengths[entry.fields.sticky + entry.fields.cooldown].append(entry)
    causes = {length: _leading_to(catalog, timed) for length, timed in lengths.items() if length}
    start, longest = len(sighted), max(causes, default=0)
    for turn in reversed(range(max(0, start - MOST_IN_A_ROW), start)):
        if (gap := ends[start] - ends[turn]) > longest:
            break
        called = sighted[turn].union(catalog.always_on)
        if any(length >= gap and called & entries for length, entries in causes.items()):
            start = turn
    return start


def _has_long_timer(entry: CompiledEntry) -> bool:
    return entry.fields.sticky + entry.fields.cooldown > LATEST_TURNS


def _endures(entry: CompiledEntry) -> bool:
    """Whether its effect outlasts the latest turns."""
    return sets_variables(entry) or entry.fields.until_replaced or _has_long_timer(entry)


def _leading_to(catalog: Catalog, entries: Iterable[CompiledEntry]) -> set[CompiledEntry]:
    """These entries, and all that can trigger one of them."""
    queue = list(found := set(entries))
    for entry in queue:
        causes = {cause for part in catalog.parts for cause in part.causes.get(entry, ())} - found
        found |= causes
        queue += causes
    return found
