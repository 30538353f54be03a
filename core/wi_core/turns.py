"""One whole turn: the state is read or rebuilt, the chat is scanned, and the lore is laid out.

Timers need no bookkeeping from the caller. When there is no state but the history is there, the
state is rebuilt by playing the earlier turns, so a store only saves time. The work is bounded: the
latest turns are all played, and of the older ones only those that name an entry whose effect could
still be felt, such as a reward that is paid once.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from wi_core.chance import Chance
from wi_core.chat.calls import MessageCount, Origin
from wi_core.chat.history import History
from wi_core.chat.moment import Moment, moment_of
from wi_core.chat.state import DEEPEST_REWIND
from wi_core.index.catalog import Catalog
from wi_core.index.compiled import CompiledEntry, sets_variables
from wi_core.matching.allowance import Allowance
from wi_core.model.message import Message
from wi_core.model.text import fingerprint
from wi_core.prompt.layouts import Chat, LaidOut, Layout, layout_of
from wi_core.result import ScanResult
from wi_core.scan.outcome import Outcome
from wi_core.scan.run import run_scan
from wi_core.scan.scan import Arguments, arguments_of
from wi_core.scan.search import ScanText
from wi_core.scene import Scene
from wi_core.settings import Settings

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


def take_turn(catalog: Catalog, request: Request, state: State) -> tuple[ScanResult, Moment]:
    history, trigger = request.history, request.trigger
    layout = layout_of(catalog, is_chained=request.is_chained)
    moment = moment_of(
        catalog, history, state, trigger, request.message_count, request.origin, request.seed
    )
    is_lost = state is None or _is_rewound_too_far(moment, catalog)
    if is_lost and (rebuilt := _rebuilt(catalog, layout, moment, request.given)):
        moment = moment_of(catalog, history, rebuilt, trigger, moment.clock.n)
    chat = Chat(history, moment.before, request.documents, request.window)
    return ScanResult(*_played(catalog, layout, moment, request.given, chat)), moment


def searched_turn(
    catalog: Catalog,
    search: Callable[[Sequence[Message], Settings], Sequence[str]],
    chat: Sequence[Message],
    *,
    state: State,
    scene: Scene,
    message_count: int,
    seed: int | None = None,
    chance: type[Chance] = Chance,
) -> ScanResult:
    """One turn of a chat that a tool plays. `search` gives the ids that a vector search finds."""
    given = arguments_of(catalog, "normal", scene, (), search(chat, catalog.settings), None)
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


def _rebuilt(catalog: Catalog, layout: Layout, now: Moment, given: Arguments) -> State:
    """The state that the earlier turns would have left, in the present scene."""
    if now.clock.seen["messages"] < 2 or not (layout.needs_state or catalog.lasting):
        return None
    messages = now.history.since(0)[::-1]
    unseen = now.clock.n - len(messages)  # They were trimmed away before the call.
    ends = [
        end for end in range(max(1, 1 - unseen), len(messages)) if messages[end - 1].role == "user"
    ]
    # The opening exchange tells one chat from another, and stays the same as the chat grows.
    seed = now.seed if now.before else fingerprint("\n".join(m.text for m in messages[:3])) + 1
    then = Arguments(given.scene, rng=given.rng, chance=given.chance)
    state = None
    for end in _worth_playing(catalog, then, messages, ends):
        history = History(messages[:end])
        moment = moment_of(catalog, history, state, message_count=unseen + end, first_seed=seed)
        state = _played(catalog, layout, moment, then, Chat(history, moment.before))[1].state
        del state["steady"]  # Playing a turn again does not show what was really sent then.
    return state


def _worth_playing(
    catalog: Catalog, given: Arguments, messages: Sequence[Message], ends: list[int]
) -> list[int]:
    start = max(0, len(ends) - LATEST_TURNS) // STEP * STEP
    older = list(_naming_what_endures(catalog, given, messages, ends[:start])) if start else []
    if len(older) > OLDER_TURNS:  # A reward is won at its first mention, and a place at its last.
        del older[OLDER_TURNS // 2 : -OLDER_TURNS // 2]
    return older + ends[start:]


def _naming_what_endures(
    catalog: Catalog, given: Arguments, messages: Sequence[Message], ends: list[int]
) -> Iterator[int]:
    sought = frozenset().union(*map(_leading_to_what_endures, catalog.parts))
    for end in ends if sought else ():
        text = ScanText(catalog, given.scene, lambda key: None, Allowance())
        text.add_messages(messages[max(0, end - catalog.deepest_scan) : end])
        if not sought.isdisjoint(text.take_sighted()):
            yield end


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
