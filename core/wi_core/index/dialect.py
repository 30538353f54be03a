"""Every way in which the two dialects differ. docs/sillytavern.md shows each with an example."""

from dataclasses import dataclass

from wi_core.model import decorators
from wi_core.text.keys import AsciiFolding, Folding, UnicodeFolding


@dataclass(frozen=True, slots=True)
class Dialect:
    lowest_order_overrides: bool  # in a group where several members have group_override
    delay_is_inclusive: bool
    timers_are_inclusive: bool
    budget_counts_every_entry: bool
    left_out_entries_feed: bool  # An entry that the budget cut still triggers others.
    folding: Folding
    ties_in_scan_order: bool  # within one position
    depth_zero_scans_other_sources: bool
    depth_overshoot: int  # messages past min_activations_max_depth
    forced_go_first: bool
    any_activation_recurses: bool  # even one that has prevent_recursion
    levels_always_recurse: bool  # even with recursion off, or after an overflow
    similar_are_forced: bool
    favours_constants: bool  # They go first, and come on top of the default budget.
    skips_oversized: bool  # An entry larger than the whole budget overflows nothing.
    obeys_books: bool  # in what they ask of the settings
    reads_priority: bool
    reads_conditions_strictly: bool  # Text whose branches cannot be worked out is not shown.
    reads_any_spelling: bool  # of a card's fields, and of a character filter
    decorators: frozenset[str]


DIALECTS = {
    "standard": Dialect(
        lowest_order_overrides=True,
        delay_is_inclusive=True,
        timers_are_inclusive=True,
        budget_counts_every_entry=True,
        left_out_entries_feed=False,
        folding=UnicodeFolding(),
        ties_in_scan_order=True,
        depth_zero_scans_other_sources=True,
        depth_overshoot=0,
        forced_go_first=False,
        any_activation_recurses=True,
        levels_always_recurse=False,
        similar_are_forced=False,
        favours_constants=True,
        skips_oversized=True,
        obeys_books=True,
        reads_priority=True,
        reads_conditions_strictly=True,
        reads_any_spelling=True,
        decorators=decorators.CARD_V3,
    ),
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
        decorators=decorators.SILLYTAVERN,
    ),
}
