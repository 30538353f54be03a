"""The last steps for a candidate: its roll, its macros, and the token budget.

An entry that gets through all three is active, and its text is handed on to the next pass, where
it can trigger other entries. The two dialects count the budget differently.
"""

from functools import partial
from typing import TYPE_CHECKING

from wi_core.index.catalog import LONGEST_CACHED, Catalog
from wi_core.index.compiled import CompiledEntry
from wi_core.model.enums import Reason
from wi_core.model.macros.expand import Expansion
from wi_core.model.macros.syntax import MacroError, MacroLimitError
from wi_core.scan.outcome import Activation, Candidate, Refusal, Shortfall
from wi_core.scan.search import Feed
from wi_core.text.strings import encodable

if TYPE_CHECKING:
    from wi_core.scan.scan import Scan


class Budget:
    """Every activated entry counts, and the total never exceeds the limit."""

    def __init__(self, limit: int) -> None:
        self.limit, self.spent = limit, 0

    def admits(self, tokens: int, exempt: bool) -> bool:
        if exempt:
            return True
        if self.spent + tokens > self.limit:
            return False
        self.spent += tokens
        return True

    def end_pass(self, fed_tokens: int) -> None:
        """Takes the cost of the pass's feed."""


class FeedBudget(Budget):
    """SillyTavern's: of earlier passes only the feeds count, so the total can exceed the limit."""

    _fed = 0

    def admits(self, tokens: int, exempt: bool) -> bool:
        self.spent += tokens
        return exempt or self.spent < self.limit

    def end_pass(self, fed_tokens: int) -> None:
        self.spent = self._fed = self._fed + fed_tokens


def new_budget(catalog: Catalog, limit: int) -> Budget:
    return (Budget if catalog.dialect.budget_counts_every_entry else FeedBudget)(limit)


class Admission:
    """With `stops_at_overflow`, nothing more gets in once one entry has not fitted."""

    def __init__(self, scan: "Scan", *, stops_at_overflow: bool) -> None:
        self.overflowed = self.is_full = False
        self.news = 0  # activations that give recursion cause
        self._catalog, self._moment, self._chance = scan.catalog, scan.moment, scan.chance
        self._macros, self._text, self._ledger = scan.macros, scan.text, scan.ledger
        self._budget = new_budget(scan.catalog, scan.budget)
        self._stops_at_overflow = stops_at_overflow
        self._feed: list[tuple[CompiledEntry, str]] = []
        self._fed_tokens = 0

    def consider(self, candidate: Candidate) -> None:
        entry = candidate.entry
        try:
            if self.is_full and not entry.fields.ignore_budget:
                self._pass_over(candidate)
            elif entry.probability < 100 and not self._wins_roll(entry):
                self._ledger.refuse(Refusal(Reason.PROBABILITY, candidate), for_good=True)
            elif entry.has_macros:
                self._offer_expanded(candidate)
            else:
                content = entry.content
                sent = entry.as_sent(content) if entry.is_plain_text else content
                self._offer(candidate, content, self._catalog.cost(sent), content)
        except MacroError as error:
            reason = Reason.MACRO_LIMIT if isinstance(error, MacroLimitError) else Reason.CONDITION
            self._ledger.refuse(Refusal(reason, candidate, str(error)), for_good=True)
            self._ledger.warnings.append(f"entry {entry.id!r} was left out: {error}")

    def end_pass(self) -> Feed:
        """What this pass hands on to the next."""
        feed, tokens = self._feed, self._fed_tokens
        self._feed, self._fed_tokens = [], 0
        self._budget.end_pass(tokens if tokens and has_text(feed) else 0)
        return feed

    def _wins_roll(self, entry: CompiledEntry) -> bool:
        is_sticky = entry.id in self._moment.timers.sticky
        return is_sticky or self._chance.passes(entry.probability, entry.id)

    def _expand(self, entry: CompiledEntry) -> Expansion:
        said = partial(self._text.has_said, entry)
        return self._macros.expand(entry.fields.content, entry.id, said=said)

    def _pass_over(self, candidate: Candidate) -> None:
        entry = candidate.entry
        self._ledger.refuse(Refusal(Reason.BUDGET, candidate))
        if self._catalog.dialect.left_out_entries_feed:
            self._hand_on(entry, self._expand(entry).feed if entry.has_macros else entry.content, 0)

    def _offer_expanded(self, candidate: Candidate) -> None:
        expansion, catalog = self._expand(candidate.entry), self._catalog
        content = encodable(expansion.text)
        cost = catalog.cost if len(content) <= LONGEST_CACHED else catalog.cost_afresh
        if self._offer(candidate, content, cost(candidate.entry.as_sent(content)), expansion.feed):
            self._macros.commit(expansion)

    def _offer(self, candidate: Candidate, content: str, tokens: int, fed: str) -> bool:
        entry, spent = candidate.entry, self._budget.spent
        if fits := self._budget.admits(tokens, entry.fields.ignore_budget):
            depth = entry.fields.depth
            if entry.reverse_depth is not None:
                depth = max(0, self._moment.clock.seen["messages"] - entry.reverse_depth)
            self._ledger.admit(Activation(entry, candidate, content, tokens, depth))
            if entry.unrun_code:  # Only the sillytavern dialect lets it get this far.
                self._ledger.warnings.append(
                    f"entry {entry.id!r} has {entry.unrun_code}, which is sent as it was typed"
                )
        else:
            self._overflow(candidate, Shortfall(tokens, max(0, self._budget.limit - spent)))
        if candidate.triggers_others and (fits or self._catalog.dialect.left_out_entries_feed):
            self.news += fits
            self._hand_on(entry, fed, tokens)
        return fits

    def _overflow(self, candidate: Candidate, shortfall: Shortfall) -> None:
        if self._catalog.dialect.skips_oversized and shortfall.needed > self._budget.limit:
            self._ledger.warnings.append(
                f"entry {candidate.entry.id!r} was left out: it needs {shortfall.needed:,} tokens, "
                f"and the whole budget is {self._budget.limit:,}"
            )
        else:
            self.overflowed, self.is_full = True, self._stops_at_overflow
        self._ledger.refuse(Refusal(Reason.BUDGET, candidate, shortfall), for_good=not self.is_full)

    def _hand_on(self, entry: CompiledEntry, text: str, tokens: int) -> None:
        if not (entry.fields.prevent_recursion or (entry.only_links_trigger and not entry.hidden)):
            self._feed.append((entry, entry.feed(text) if entry.hidden else text))
            self._fed_tokens += tokens


def has_text(feed: Feed) -> bool:
    """Its texts are joined by line breaks, so two empty ones make a text."""
    return len(feed) > 1 or bool(feed and feed[0][1])
