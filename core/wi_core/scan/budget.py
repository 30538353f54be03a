"""The token budget, as each dialect counts it (D4)."""

import math

from wi_core.settings import Settings


def budget_of(settings: Settings) -> int:
    if settings.budget is not None:
        return settings.budget
    share = max(1, math.floor(settings.budget_percent * settings.max_context / 100 + 0.5))
    return min(share, settings.budget_cap or share)


class Budget:
    """Every activated entry counts, and the total never exceeds the limit."""

    def __init__(self, limit: int) -> None:
        self.limit, self.spent, self.overflowed = limit, 0, False

    def admits(self, tokens: int, *, exempt: bool) -> bool:
        if exempt:
            return True
        if self.spent + tokens > self.limit:
            self.overflowed = True
            return False
        self.spent += tokens
        return True

    def end_pass(self, fed_tokens: int) -> None:
        """Takes the cost of the pass's feed."""


class FeedBudget(Budget):
    """SillyTavern's: of earlier passes only the feeds count, so the total can exceed the limit."""

    _fed = 0

    def admits(self, tokens: int, *, exempt: bool) -> bool:
        self.spent += tokens
        if exempt or self.spent < self.limit:
            return True
        self.overflowed = True
        return False

    def end_pass(self, fed_tokens: int) -> None:
        self.spent = self._fed = self._fed + fed_tokens
