"""Every way in which the two dialects differ. D1 to D10 are the rows of docs/sillytavern.md."""

from dataclasses import dataclass

from wi_core.matching.folding import AsciiFolding, Folding, UnicodeFolding
from wi_core.model import decorators
from wi_core.scan.budget import Budget, FeedBudget


@dataclass(frozen=True, slots=True)
class Dialect:
    lowest_order_overrides: bool  # D1
    delay_is_inclusive: bool  # D2
    timers_are_inclusive: bool  # D3
    budget: type[Budget]  # D4
    left_out_entries_feed: bool  # D4
    folding: Folding  # D5
    ties_in_scan_order: bool  # D6
    depth_zero_scans_other_sources: bool  # D7
    depth_overshoot: int  # D8
    forced_go_first: bool  # D9
    any_activation_recurses: bool  # D10
    levels_always_recurse: bool  # D10
    similar_are_forced: bool
    reads_priority: bool
    decorators: frozenset[str]


DIALECTS = {
    "standard": Dialect(
        lowest_order_overrides=True,
        delay_is_inclusive=True,
        timers_are_inclusive=True,
        budget=Budget,
        left_out_entries_feed=False,
        folding=UnicodeFolding(),
        ties_in_scan_order=True,
        depth_zero_scans_other_sources=True,
        depth_overshoot=0,
        forced_go_first=False,
        any_activation_recurses=True,
        levels_always_recurse=False,
        similar_are_forced=False,
        reads_priority=True,
        decorators=decorators.CARD_V3,
    ),
    "sillytavern": Dialect(
        lowest_order_overrides=False,
        delay_is_inclusive=False,
        timers_are_inclusive=False,
        budget=FeedBudget,
        left_out_entries_feed=True,
        folding=AsciiFolding(),
        ties_in_scan_order=False,
        depth_zero_scans_other_sources=False,
        depth_overshoot=1,
        forced_go_first=True,
        any_activation_recurses=False,
        levels_always_recurse=True,
        similar_are_forced=True,
        reads_priority=False,
        decorators=decorators.SILLYTAVERN,
    ),
}
