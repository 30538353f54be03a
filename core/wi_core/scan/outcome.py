"""What became of each entry: noted in a `Ledger` while a scan runs, and frozen as an `Outcome`.

An outcome knows nothing of prompts, and refers neither to the scan nor to the caller's lists.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from operator import attrgetter
from typing import Any, NamedTuple

from wi_core.chat.state import State
from wi_core.index.catalog import Catalog
from wi_core.index.compiled import CompiledEntry
from wi_core.index.gates import Found, KeyGate, Situation, World
from wi_core.model.entry import Entry
from wi_core.model.enums import Position, Reason, Role
from wi_core.model.message import Message
from wi_core.scan.passes import Pass
from wi_core.scan.request import Verdict
from wi_core.scan.search import Feed, Match
from wi_core.text.keys import MacroKey, PlainKey


@dataclass(slots=True)
class Candidate:
    """An entry that the chat calls for, and why."""

    entry: CompiledEntry
    reason: Reason
    match: Match | None = None
    score: float | None = None
    triggers_others: bool = True


@dataclass(slots=True, eq=False, repr=False)
class Activation:
    """An entry that fired.

    `content` has its macros expanded, and `tokens` is its cost. `position`, `depth` and `role`
    are where it goes, with its decorators applied.
    """

    _compiled: CompiledEntry
    _cause: Candidate
    content: str
    tokens: int
    depth: int

    @property
    def id(self) -> str:
        """The entry's id."""
        return self._compiled.id

    @property
    def entry(self) -> Entry:
        """The entry, as it was written."""
        return self._compiled.written

    @property
    def reason(self) -> Reason:
        """Why it is in the prompt."""
        return self._cause.reason

    @property
    def position(self) -> Position:
        """Where it goes."""
        return self._compiled.fields.position

    @property
    def role(self) -> Role:
        """Who speaks it, at a depth."""
        return self._compiled.fields.role

    @property
    def score(self) -> float | None:
        """How much the chat is about it. It is None under selection by order."""
        return self._cause.score

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Activation) and _SHOWN(self) == _SHOWN(other)

    def __repr__(self) -> str:
        return f"<Activation {self.id!r}: {self.reason}, {self.tokens:,} tokens>"


_SHOWN = attrgetter(
    "id", "entry", "content", "tokens", "reason", "position", "depth", "role", "score"
)


@dataclass(slots=True)
class ShutGate:
    gate: KeyGate
    found: Found


@dataclass(slots=True)
class Defeat:
    group: str
    winner: CompiledEntry
    how: str


@dataclass(slots=True)
class Shortfall:
    needed: int  # tokens
    left: int
    is_of_prompt: bool = False  # It fitted the budget, but not the whole prompt.


@dataclass(slots=True)
class Refusal:
    """What stopped a candidate, as things stood at the time."""

    reason: Reason
    candidate: Candidate
    evidence: ShutGate | World | Defeat | Shortfall | str | None = None

    @property
    def gave_way(self) -> bool:
        return isinstance(self.evidence, Shortfall) and self.evidence.is_of_prompt


class Shown(NamedTuple):
    """The texts of a scan, and its keys as they were, from which a miss can be explained."""

    messages: tuple[Message, ...]  # newest first, and a few past the scan depth
    scan_texts: tuple[str, ...]
    feeds: tuple[Feed, ...]  # The last may have gone unread.
    macro_keys: Mapping[MacroKey, PlainKey | None]
    skipped_keys: Mapping[str, str]  # by a key's text, why it was not tried


class Outcome(NamedTuple):
    catalog: Catalog
    situation: Situation
    sticky: Mapping[str, int]  # by id, the last message for which it stays so
    forced: frozenset[str]
    similar: tuple[str, ...]
    verdict: Verdict | None
    passes: tuple[Pass, ...]
    shown: Shown
    admitted: Mapping[str, Activation]  # by id, in order of activation
    by_order: tuple[Activation, ...]  # in the order that they take within one position
    refusals: Mapping[str, Refusal]
    budget: int
    overflowed: bool
    ended_by_budget: bool
    outlets: Mapping[str, str]
    variables: Mapping[str, Any]  # those that are kept
    note: str  # the Author's Note, expanded
    warnings: tuple[str, ...]
    state: State  # the scan's part of the next state
    # The scan of the journal. Its active facts are in `admitted` too, but have no position.
    facts: "Outcome | None" = None


class Ledger:
    def __init__(self) -> None:
        self.admitted: dict[str, Activation] = {}
        self.refusals: dict[str, Refusal] = {}
        self.holders: dict[str, CompiledEntry] = {}  # the active entry of each group
        self.settled: set[CompiledEntry] = set()  # No later pass considers these.
        self.warnings: list[str] = []

    def admit(self, admitted: Activation) -> None:
        entry = admitted._compiled
        self.admitted[entry.id] = admitted
        self.settled.add(entry)
        self.refusals.pop(entry.id, None)
        for group in entry.groups:
            self.holders[group] = entry

    def refuse(self, refusal: Refusal, *, for_good: bool = False) -> None:
        entry = refusal.candidate.entry
        if for_good:
            self.settled.add(entry)
        if not _is_same_defeat(self.refusals.get(entry.id), refusal):
            self.refusals[entry.id] = refusal


def _is_same_defeat(earlier: Refusal | None, later: Refusal) -> bool:
    """A group's loser loses again in each later pass, but the first defeat says why."""
    first, again = earlier and earlier.evidence, later.evidence
    return isinstance(first, Defeat) and isinstance(again, Defeat) and first.winner is again.winner


def without(outcome: Outcome, shortfalls: Mapping[str, Shortfall]) -> Outcome:
    """As if the budget had cut these entries. So they start no timer, and are not spent."""
    refusals, facts = dict(outcome.refusals), outcome.facts
    for entry_id, shortfall in shortfalls.items():
        if facts and entry_id in facts.admitted:
            facts = without(facts, {entry_id: shortfall})
            continue
        fired = outcome.admitted.get(entry_id)
        cause = fired._cause if fired else Candidate(outcome.catalog[entry_id], Reason.CONSTANT)
        refusals[entry_id] = Refusal(Reason.BUDGET, cause, shortfall)
    timers = {
        entry_id: timer
        for entry_id, timer in outcome.state["timers"].items()
        if entry_id not in shortfalls or timer["activated"] < outcome.situation.n
    }
    by_order = tuple(each for each in outcome.by_order if each.id not in shortfalls)
    return outcome._replace(
        admitted={name: each for name, each in outcome.admitted.items() if name not in shortfalls},
        by_order=by_order,
        outlets=outlets_of(by_order),
        refusals=refusals,
        overflowed=True,
        facts=facts,
        state={**outcome.state, "timers": timers},
    )


def outlets_of(by_order: Iterable[Activation]) -> dict[str, str]:
    named: dict[str, list[str]] = defaultdict(list)
    for admitted in by_order:
        fields = admitted._compiled.fields
        if fields.outlet_name and fields.position is Position.OUTLET and admitted.content:
            named[fields.outlet_name].append(admitted.content)
    return {name: "\n".join(texts) for name, texts in named.items()}
