"""The state machine: INITIAL, then RECURSION and MIN_ACTIVATIONS passes until none is due."""

from dataclasses import dataclass
from enum import Enum, auto

from wi_core.index.catalog import Catalog
from wi_core.index.gates import NO_RECURSION, Recursion


class Stage(Enum):
    INITIAL = auto()
    RECURSION = auto()
    MIN_ACTIVATIONS = auto()
    GUESSES = auto()


# Every pass asks for these, and an enum's member is slow to look up.
RECURSING, DEEPENING = Stage.RECURSION, Stage.MIN_ACTIVATIONS


@dataclass(slots=True)
class Pass:
    stage: Stage
    depth: int  # messages that it scans
    recursion: Recursion = NO_RECURSION


class Passes:
    def __init__(self, catalog: Catalog, chat_length: int) -> None:
        self.current = Pass(Stage.INITIAL, catalog.settings.scan_depth)
        self.so_far = [self.current]
        self._settings, self._dialect = catalog.settings, catalog.dialect
        self._levels, self._level_index = catalog.recursions, 0
        self._chat_length = chat_length

    def enter(self, stage: Stage, *, deeper: int = 0) -> None:
        depth = self.current.depth + deeper
        recursion = self._levels[self._level_index] if stage is RECURSING else NO_RECURSION
        self.current = Pass(stage, depth, recursion)
        self.so_far.append(self.current)

    def advance(self, *, has_news: bool, has_feed: bool, is_full: bool, active: int) -> bool:
        """Moves on to the next pass, if one is due.

        `has_news` says that this pass gave recursion something to scan, `has_feed` that any did.
        """
        settings = self._settings
        if 0 < settings.max_recursion_steps <= len(self.so_far):
            return False
        may_recurse = settings.recursive is not False and not is_full
        has_levels_left = self._level_index + 1 < len(self._levels)
        if may_recurse and (has_news or (has_feed and self.current.stage is DEEPENING)):
            self.enter(RECURSING)
        elif not is_full and active < settings.min_activations and self._may_deepen():
            self.enter(DEEPENING, deeper=1)
        elif has_levels_left and (may_recurse or self._dialect.levels_always_recurse):
            self._level_index += 1
            self.enter(RECURSING)
        else:
            return False
        return True

    def _may_deepen(self) -> bool:
        depth, limit = self.current.depth, self._settings.min_activations_max_depth
        within_limit = not limit or depth < limit + self._dialect.depth_overshoot
        return within_limit and depth <= self._chat_length


def deepest_recursion(catalog: Catalog) -> Recursion | None:
    """As far as any scan with these books and settings can go."""
    has_level_pass = catalog.dialect.levels_always_recurse and catalog.recursions[1:]
    can_recurse = catalog.settings.recursive is not False or has_level_pass
    return catalog.recursions[-1] if can_recurse else None
