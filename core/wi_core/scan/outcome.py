"""What became of each entry: noted in a `Ledger` while a scan runs, and frozen as an `Outcome`.

An outcome knows nothing of prompts, and refers neither to the scan nor to the caller's lists.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from wi_core.chat.state import State
from wi_core.index.catalog import Catalog
from wi_core.index.compiled import CompiledEntry
from wi_core.index.gates import Found, KeyGate, Situation, World
from wi_core.model.enums import Reason
from wi_core.model.message import Message
from wi_core.scan.passes import Pass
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


@dataclass(slots=True)
class Admitted:
    """A candidate that got in, with its macros expanded."""

    entry: CompiledEntry
    candidate: Candidate
    content: str
    tokens: int
    depth: int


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


@dataclass(slots=True)
class Refusal:
    """What stopped a candidate, as things stood at the time."""

    reason: Reason
    candidate: Candidate
    evidence: ShutGate | World | Defeat | Shortfall | str | None = None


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
    passes: tuple[Pass, ...]
    shown: Shown
    admitted: Mapping[str, Admitted]  # by id, in order of activation
    by_order: tuple[Admitted, ...]  # in the order that they take within one position
    refusals: Mapping[str, Refusal]
    budget: int
    overflowed: bool
    ended_by_budget: bool
    outlets: Mapping[str, str]
    variables: Mapping[str, Any]  # those that are kept
    note: str  # the Author's Note, expanded
    warnings: tuple[str, ...]
    state: State  # the scan's part of the next state


class Ledger:
    def __init__(self) -> None:
        self.admitted: dict[str, Admitted] = {}
        self.refusals: dict[str, Refusal] = {}
        self.holders: dict[str, CompiledEntry] = {}  # the active entry of each group
        self.settled: set[CompiledEntry] = set()  # No later pass considers these.
        self.warnings: list[str] = []

    def admit(self, admitted: Admitted) -> None:
        entry = admitted.entry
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
