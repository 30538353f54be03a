"""The token budget, as each dialect counts it."""

from wi_core.index.catalog import Catalog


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


def new_budget(catalog: Catalog) -> Budget:
    return (Budget if catalog.dialect.budget_counts_every_entry else FeedBudget)(catalog.budget)
