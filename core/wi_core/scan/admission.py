"""The last gates, the roll and the budget, and the record of who got through."""

from dataclasses import dataclass
from typing import NamedTuple

from wi_core.macros.expand import Expansion
from wi_core.macros.syntax import MacroLimitError
from wi_core.model.entry import Entry
from wi_core.model.enums import Position, Reason, Role
from wi_core.model.text import encodable
from wi_core.scan.catalog import LONGEST_CACHED
from wi_core.scan.filters import Candidate
from wi_core.scan.groups import Defeat
from wi_core.scan.lore import Lore
from wi_core.scan.turn import Turn


@dataclass(slots=True)
class Activation:
    """An entry that fired.

    `content` has its macros expanded, and `tokens` is its cost. `position`, `depth` and `role`
    are where it goes, with its decorators applied.
    """

    id: str
    entry: Entry
    content: str
    tokens: int
    reason: Reason
    position: Position
    depth: int
    role: Role


class Refusal(NamedTuple):
    """What stopped a candidate."""

    reason: Reason
    candidate: Candidate
    defeat: Defeat | None = None
    needed: int | None = None  # tokens
    left: int = 0
    problem: str = ""


class Feed:
    """What one pass hands on to the next."""

    __slots__ = ("texts", "tokens")

    def __init__(self) -> None:
        self.texts: list[tuple[Lore, str]] = []
        self.tokens = 0

    def is_empty(self) -> bool:
        return len(self.texts) < 2 and not (self.texts and self.texts[0][1])


class Admission:
    def __init__(self, turn: Turn) -> None:
        self.budget = turn.catalog.dialect.budget(turn.catalog.budget)
        self.activations: list[Activation] = []
        self.admitted: dict[int, Candidate] = {}  # by rank, in the same order
        self.refusals: dict[int, Refusal] = {}
        self.holders: dict[str, Lore] = {}  # the active entry of each group
        self.settled: set[int] = set()  # entries that no later pass may consider
        self._turn = turn

    def consider(self, candidate: Candidate, feed: Feed) -> None:
        lore = candidate.lore
        try:
            if self.budget.overflowed and not lore.entry.ignore_budget:
                self._skip(candidate, feed)
            elif self._fails_roll(candidate):
                self.settled.add(lore.rank)
                self.refuse(Refusal(Reason.PROBABILITY, candidate))
            else:
                self._meet_budget(candidate, feed)
        except MacroLimitError as error:
            self.settled.add(lore.rank)
            self.refuse(Refusal(Reason.MACRO_LIMIT, candidate, problem=str(error)))
            self._turn.warnings.append(f"entry {lore.id!r} was left out: {error}")

    def refuse(self, refusal: Refusal) -> None:
        """A group's loser loses again in each later pass, but the first defeat says why."""
        rank = refusal.candidate.lore.rank
        earlier = self.refusals[rank].defeat if rank in self.refusals else None
        if not (earlier and refusal.defeat and earlier.winner is refusal.defeat.winner):
            self.refusals[rank] = refusal

    def _fails_roll(self, candidate: Candidate) -> bool:
        entry = candidate.lore.entry
        rolls = entry.probability < 100 and entry.use_probability and not candidate.is_sticky
        return rolls and not self._turn.chance.passes(entry.probability)

    def _skip(self, candidate: Candidate, feed: Feed) -> None:
        self.refuse(Refusal(Reason.BUDGET, candidate))
        if self._turn.catalog.dialect.left_out_entries_feed:
            _add_to(feed, candidate.lore, *self._content(candidate.lore), tokens=0)

    def _meet_budget(self, candidate: Candidate, feed: Feed) -> None:
        lore, catalog = candidate.lore, self._turn.catalog
        content, expansion = self._content(lore)
        is_one_off = expansion and len(content) > LONGEST_CACHED
        tokens = catalog.cost_afresh(content) if is_one_off else catalog.cost(content)
        left = self.budget.limit - self.budget.spent
        if self.budget.admits(tokens, exempt=lore.entry.ignore_budget):
            self._activate(candidate, content, tokens)
            if expansion:
                self._turn.macros.commit(expansion)
        else:
            self.refuse(Refusal(Reason.BUDGET, candidate, needed=tokens, left=max(0, left)))
            if not catalog.dialect.left_out_entries_feed:
                return
        _add_to(feed, lore, content, expansion, tokens=tokens)

    def _content(self, lore: Lore) -> tuple[str, Expansion | None]:
        if not lore.has_macros:
            return lore.content, None
        expansion = self._turn.macros.expand(lore.entry.content, lore.id)
        return encodable(expansion.text), expansion

    def _activate(self, candidate: Candidate, content: str, tokens: int) -> None:
        lore, entry = candidate.lore, candidate.lore.entry
        depth, from_oldest = entry.depth, lore.conditions.reverse_depth
        if from_oldest is not None:
            depth = max(0, self._turn.clock.seen["messages"] - from_oldest)
        self.activations.append(
            Activation(
                lore.id,
                lore.written,
                content,
                tokens,
                candidate.reason,
                entry.position,
                depth,
                entry.role,
            )
        )
        self.admitted[lore.rank] = candidate
        self.settled.add(lore.rank)
        for group in lore.groups:
            self.holders[group] = lore


def _add_to(
    feed: Feed, lore: Lore, content: str, expansion: Expansion | None, *, tokens: int
) -> None:
    if not lore.entry.prevent_recursion:
        feed.texts.append((lore, expansion.feed if expansion else content))
        feed.tokens += tokens
