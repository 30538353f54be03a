"""Every way in which the two dialects differ.

docs/reference/sillytavern.md shows each with an example.
"""

from dataclasses import dataclass, field

from wi_core.model.decorators import CARD_V3, SILLYTAVERN
from wi_core.text.keys import AsciiFolding, Folding, UnicodeFolding


@dataclass(frozen=True, slots=True)
class Dialect:
    """The defaults are those of the standard dialect."""

    lowest_order_overrides: bool = True  # in a group where several members have group_override
    delay_is_inclusive: bool = True
    timers_are_inclusive: bool = True
    budget_counts_every_entry: bool = True
    left_out_entries_feed: bool = False  # An entry that the budget cut still triggers others.
    folding: Folding = field(default_factory=UnicodeFolding)
    ties_in_scan_order: bool = True  # within one position
    depth_zero_scans_other_sources: bool = True
    depth_overshoot: int = 0  # messages past min_activations_max_depth
    forced_go_first: bool = False
    any_activation_recurses: bool = True  # even one that has prevent_recursion
    levels_always_recurse: bool = False  # even with recursion off, or after an overflow
    similar_are_forced: bool = False
    favours_constants: bool = True  # They go first, and come on top of the default budget.
    skips_oversized: bool = True  # An entry larger than the whole budget overflows nothing.
    obeys_books: bool = True  # in what they ask of the settings
    reads_priority: bool = True
    reads_conditions_strictly: bool = True  # Text whose branches cannot be worked out is not shown.
    reads_any_spelling: bool = True  # of a card's fields, and of a character filter
    decorators: frozenset[str] = CARD_V3


DIALECTS = {
    "standard": Dialect(),
    "sillytavern": Dialect(
        lowest_order_overrides=False,
        delay_is_inclusive=False,
        timers_are_inclusive=False,
        budget_counts_every_entry=False,
        left_out_entries_feed=True,
        folding=AsciiFolding(),
        ties_in_scan_order=False,
        depth_zero_scans_other_sources=False,
        depth_overshoot=1,
        forced_go_first=True,
        any_activation_recurses=False,
        levels_always_recurse=True,
        similar_are_forced=True,
        favours_constants=False,
        skips_oversized=False,
        obeys_books=False,
        reads_priority=False,
        reads_conditions_strictly=False,
        reads_any_spelling=False,
        decorators=SILLYTAVERN,
    ),
}
