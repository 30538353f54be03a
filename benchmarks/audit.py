"""Counts the rules that a method's picks break. It shares no code with the scan."""

from collections import Counter

from wi_core import Entry, SelectiveLogic


class Audit:
    """Follows one chat, in a scene with no character."""

    def __init__(self, budget: int) -> None:
        self.violations: Counter[str] = Counter()
        self._budget = budget
        self._started: dict[object, int] = {}

    def turn(self, n: int, text: str, picks: list[tuple[Entry, int]]) -> None:
        """`picks` are the entries sent at message `n`, with their tokens."""
        groups = Counter(entry.group for entry, _ in picks if entry.group)
        self.violations["group"] += sum(count - 1 for count in groups.values())
        spent = sum(tokens for entry, tokens in picks if not entry.ignore_budget)
        self.violations["budget"] += spent > self._budget
        for entry, _ in picks:
            self.violations["delay"] += n <= entry.delay
            self.violations["cooldown"] += self._is_cooling(entry, n)
            self.violations["secondary keys"] += _is_blocked(entry, text)
            self.violations["filter"] += bool(entry.character_filter or entry.triggers)

    def _is_cooling(self, entry: Entry, n: int) -> bool:
        started = self._started.get(entry.uid)
        if started is None or n > started + entry.sticky + entry.cooldown:
            self._started[entry.uid] = n
            return False
        return n > started + entry.sticky


def _is_blocked(entry: Entry, text: str) -> bool:
    blocks = entry.selective_logic is SelectiveLogic.NOT_ANY
    return blocks and any(key in text for key in entry.secondary_keys)
