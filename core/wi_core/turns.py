"""One whole turn: the state is read or rebuilt, the chat is scanned, and the lore is laid out.

Timers need no bookkeeping from the caller. When there is no state but the history is there, the
state is rebuilt by playing the earlier turns, so a store only saves time. An adapter's state that
is behind the history, as when another worker took some turns, catches up in the same way. The work
is bounded: the latest turns are all played, and of the older ones only those that name an entry
whose effect could still be felt, such as a reward that is paid once.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any, NamedTuple

from wi_core.chat.calls import EXCHANGE, MessageCount, Origin, fingerprints
from wi_core.chat.history import History
from wi_core.chat.moment import Moment, moment_of
from wi_core.chat.state import DEEPEST_REWIND
from wi_core.errors import PromptTooLongError
from wi_core.index.catalog import Catalog
from wi_core.index.compiled import CompiledEntry, by_rank, sets_variables
from wi_core.model.chance import Chance
from wi_core.model.message import Message
from wi_core.prompt.layouts import Chat, LaidOut, Layout, layout_of
from wi_core.result import ScanResult
from wi_core.scan.hits import Hit, ids_meant
from wi_core.scan.outcome import Outcome
from wi_core.scan.run import run_scan
from wi_core.scan.scan import Arguments, arguments_of
from wi_core.scan.search import ScanText
from wi_core.scene import Scene
from wi_core.settings import Settings
from wi_core.text.allowance import Allowance
from wi_core.text.strings import fingerprint

LATEST_TURNS, OLDER_TURNS = 100, 400
# The first of the latest turns moves in steps this large, so that lingering lore mostly stays put.
STEP = 50
State = Mapping[str, Any] | None


class Request(NamedTuple):
    """All that one turn is given, beside the catalog and the state."""

    history: History
    given: Arguments
    trigger: str = "normal"
    message_count: MessageCount = "auto"
    origin: Origin = "withheld"
    seed: int | None = None  # for a chat that has no state yet
    documents: str = ""
    window: int | None = None
    is_chained: bool = False
    is_adapters: bool = False  # It stores the state for the caller, and makes the prompt itself.


def take_turn(catalog: Catalog, request: Request, state: State) -> tuple[ScanResult, Moment]:
    history, trigger = request.history, request.trigger
    layout = layout_of(catalog, is_chained=request.is_chained)
    moment = moment_of(
        catalog, history, state, trigger, request.message_count, request.origin, request.seed
    )
    is_lost, warnings = state is None or _is_rewound_too_far(moment, catalog), list[str]()
    if is_lost or (request.is_adapters and _has_missed_a_turn(moment, catalog)):
        start = None if is_lost else moment.before
        if rebuilt := _rebuilt(catalog, layout, moment, request.given, start, warnings):
            moment = moment_of(catalog, history, rebuilt, trigger, moment.clock.n)
    chat = Chat(history, moment.before, request.documents, request.window)
    result = ScanResult(*_played(catalog, layout, moment, request.given, chat))
    result.warnings += warnings
    if not request.is_adapters and result._placement._room.context and result._inactive:
        with suppress(PromptTooLongError):  # Only a prompt shows which lingering lore has room.
            result.prompt(history.since(0)[::-1])
    return result, moment


def searched_turn(
    catalog: Catalog,
    search: Callable[[Sequence[Message], Settings], Sequence[Hit]],
    chat: Sequence[Message],
    *,
    state: State,
    scene: Scene,
    message_count: int,
    seed: int | None = None,
    chance: type[Chance] = Chance,
) -> ScanResult:
    """One turn of a chat that a tool plays. `search` gives the ids that a vector search finds."""
    similar = ids_meant(catalog, History(chat), search(chat, catalog.settings))
    given = arguments_of(catalog, "normal", scene, (), similar, None)
    request = Request(
        History(chat), given._replace(chance=chance), message_count=message_count, seed=seed
    )
    return take_turn(catalog, request, state)[0]


def _played(
    catalog: Catalog, layout: Layout, moment: Moment, given: Arguments, chat: Chat
) -> tuple[Outcome, LaidOut]:
    outcome = run_scan(catalog, moment, given)
    return outcome, layout.lay_out(outcome, chat)


def _is_rewound_too_far(moment: Moment, catalog: Catalog) -> bool:
    """Further than the state can undo, in a chat that is all there to be played again."""
    clock, before = moment.clock, moment.before
    is_deep = clock.kind == "rewind" and before and before["n"] - clock.n > DEEPEST_REWIND
    return (
        bool(is_deep) and clock.n == clock.seen["messages"] and catalog.dialect.timers_are_inclusive
    )


def _has_missed_a_turn(moment: Moment, catalog: Catalog) -> bool:
    """Whether the user has spoken and been answered since the state's last scan."""
    gap = moment.clock.n - moment.before["n"] if moment.before else 0
    if gap <= EXCHANGE or not catalog.dialect.timers_are_inclusive:
        return False
    return ("assistant", "user") in pairwise(said.role for said in moment.history.newest(gap))


def _rebuilt(
    catalog: Catalog,
    layout: Layout,
    now: Moment,
    given: Arguments,
    state: State,
    warnings: list[str],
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
    then = Arguments(given.scene, rng=given.rng, chance=given.chance)
    for end in _worth_playing(catalog, then, messages, ends, warnings):
        history = History(messages[:end])
        moment = moment_of(catalog, history, state, message_count=unseen + end, first_seed=seed)
        state = _played(catalog, layout, moment, then, Chat(history, moment.before))[1].state
        del state["steady"]  # Playing a turn again does not show what was really sent then.
    return state


def _has_seen(state: Mapping[str, Any], messages: Sequence[Message]) -> bool:
    return fingerprints(messages[-1:]) == list(state["seen"]["recent"][:1])


def _worth_playing(
    catalog: Catalog,
    given: Arguments,
    messages: Sequence[Message],
    ends: list[int],
    warnings: list[str],
) -> list[int]:
    start = max(0, len(ends) - LATEST_TURNS) // STEP * STEP
    # A reward is won at its first mention and a place at its last, so those turns matter most.
    remoteness: dict[int, int] = {}
    for mentions in _mentions(catalog, given, messages, ends[:start]):
        for place, end in enumerate(mentions):
            remoteness[end] = min(place, len(mentions) - 1 - place, remoteness.get(end, place))
    if (skipped := len(remoteness) - OLDER_TURNS) > 0:
        warnings.append(
            f"{skipped:,} old turns were not played again, so a counter may be low; "
            "keep the state for a chat this long"
        )
    return sorted(sorted(remoteness, key=remoteness.__getitem__)[:OLDER_TURNS]) + ends[start:]


def _mentions(
    catalog: Catalog, given: Arguments, messages: Sequence[Message], ends: list[int]
) -> list[list[int]]:
    """For each entry that leads to a long effect, the turns that name it."""
    sought = frozenset().union(*map(_leading_to_what_endures, catalog.parts if ends else ()))
    mentions = defaultdict(list)
    for end in ends if sought else ():
        text = ScanText(catalog, given.scene, lambda key: None, Allowance())
        text.add_messages(messages[max(0, end - catalog.deepest_scan) : end])
        for entry in sought.intersection(text.take_sighted()):
            mentions[entry].append(end)
    return [mentions[entry] for entry in sorted(mentions, key=by_rank)]


def _leading_to_what_endures(catalog: Catalog) -> frozenset[CompiledEntry]:
    """The entries whose effect outlasts the latest turns, and all that can trigger one of them."""
    found = [
        entry
        for entry in catalog.lasting
        if sets_variables(entry)
        or entry.fields.until_replaced
        or entry.fields.sticky + entry.fields.cooldown > LATEST_TURNS
    ]
    if not found:
        return frozenset()
    causes = defaultdict(list)
    for cause, (_, hits) in catalog.readings.items():
        for entry in (entry for _, entries in hits for entry in entries):
            causes[entry].append(cause)
    for entry in found:
        found += causes.pop(entry, ())
    return frozenset(found)
