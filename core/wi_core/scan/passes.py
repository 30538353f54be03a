"""The state machine: INITIAL, then RECURSION and MIN_ACTIVATIONS passes until none is due."""

from enum import Enum, auto

from wi_core.scan.catalog import Catalog


class Stage(Enum):
    INITIAL = auto()
    RECURSION = auto()
    MIN_ACTIVATIONS = auto()
    SIMILAR = auto()


class Passes:
    def __init__(self, catalog: Catalog, chat_length: int) -> None:
        self.settings = catalog.settings
        self.depth = catalog.settings.scan_depth
        self.count = 0
        self.highest_level = 0  # that any pass has reached
        self._dialect, self._levels = catalog.dialect, catalog.levels
        self._chat_length = chat_length
        self._level_index = 0
        self.enter(Stage.INITIAL)

    def enter(self, stage: Stage) -> None:
        self.stage, self.is_recursion = stage, stage is Stage.RECURSION
        # Entries whose `delay_until_recursion` is above this level have to wait.
        self.level = self._levels[self._level_index] if self.is_recursion and self._levels else 0
        self.highest_level = self.level or self.highest_level
        self.count += 1

    def advance(self, *, gave_cause: bool, has_feed: bool, overflowed: bool, active: int) -> bool:
        """Moves on to the next pass, if there is one."""
        if self.are_used_up:
            return False
        may_recurse = self.settings.recursive and not overflowed
        if may_recurse and (gave_cause or (has_feed and self.stage is Stage.MIN_ACTIVATIONS)):
            self.enter(Stage.RECURSION)
        elif not overflowed and active < self.settings.min_activations and self._may_deepen():
            self.depth += 1
            self.enter(Stage.MIN_ACTIVATIONS)
        elif self._levels_remain() and (may_recurse or self._dialect.levels_always_recurse):
            self._level_index += 1
            self.enter(Stage.RECURSION)
        else:
            return False
        return True

    @property
    def are_used_up(self) -> bool:
        return 0 < self.settings.max_recursion_steps <= self.count

    def _may_deepen(self) -> bool:
        limit = self.settings.min_activations_max_depth
        within_limit = not limit or self.depth < limit + self._dialect.depth_overshoot
        return within_limit and self.depth <= self._chat_length

    def _levels_remain(self) -> bool:
        return self._level_index + 1 < len(self._levels)
