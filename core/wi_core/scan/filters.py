"""The six layers that an entry must get through to become a candidate."""

from collections.abc import Sequence
from dataclasses import dataclass

from wi_core.matching.keys import Key
from wi_core.model.entry import CharacterFilter, Entry
from wi_core.model.enums import Reason, SelectiveLogic
from wi_core.scan.buffer import Buffer, Match
from wi_core.scan.lore import NO_CONDITIONS, Conditions, Lore
from wi_core.scan.passes import Passes
from wi_core.scan.turn import Turn
from wi_core.scene import Scene


@dataclass(slots=True, eq=False)
class Candidate:
    lore: Lore
    reason: Reason
    is_sticky: bool
    match: Match | None = None


def barred(lore: Lore, turn: Turn) -> Reason | None:
    """What keeps the entry out of this whole scan, whatever its texts say."""
    entry = lore.entry
    if not entry.enabled:
        return Reason.DISABLED
    if entry.triggers and turn.trigger not in entry.triggers:
        return Reason.TRIGGER
    if entry.character_filter and not _lets_in(entry.character_filter, turn.scene):
        return Reason.CHARACTER_FILTER
    if entry.delay and turn.clock.n < first_free_message(entry, turn):
        return Reason.DELAY
    if lore.conditions is not NO_CONDITIONS and not _is_due(lore.conditions, turn.clock.replies):
        return Reason.DELAY
    if lore.rank in turn.timers.cooling:
        return Reason.COOLDOWN
    return Reason.DONT_ACTIVATE if lore.conditions.dont_activate else None


def first_free_message(entry: Entry, turn: Turn) -> int:
    return entry.delay + turn.catalog.dialect.delay_is_inclusive


def _lets_in(rule: CharacterFilter, scene: Scene) -> bool:
    if rule.names and (scene.char in rule.names) == rule.is_exclude:
        return False
    return not rule.tags or any(tag in rule.tags for tag in scene.tags) != rule.is_exclude


def _is_due(conditions: Conditions, replies: int) -> bool:
    return replies >= conditions.after_replies and replies % (conditions.every_replies or 1) == 0


def held_back(entry: Entry, passes: Passes) -> Reason | None:
    """What keeps an entry that is not sticky out of this pass."""
    if entry.delay_until_recursion > passes.level:
        return Reason.AWAITING_RECURSION
    if entry.exclude_recursion and passes.is_recursion and passes.settings.recursive:
        return Reason.EXCLUDED_FROM_RECURSION
    return None


def needs_no_key(lore: Lore, turn: Turn) -> Reason | None:
    if lore.conditions.activate:
        return Reason.DECORATOR
    if lore.rank in turn.forced:
        return Reason.FORCED
    if lore.entry.constant:
        return Reason.CONSTANT
    return Reason.STICKY if lore.rank in turn.timers.sticky else None


def secondary_keys_agree(lore: Lore, buffer: Buffer) -> bool:
    if lore.conditions is not NO_CONDITIONS and not decorator_keys_agree(lore, buffer):
        return False
    if not (lore.secondary_keys and lore.entry.selective):
        return True
    keys = buffer.live_keys(lore.secondary_keys)
    matches = (buffer.match(key, lore) for key in keys)
    match lore.entry.selective_logic:
        case SelectiveLogic.AND_ANY:
            return not keys or any(matches)
        case SelectiveLogic.AND_ALL:
            return all(matches)
        case SelectiveLogic.NOT_ANY:
            return not any(matches)
        case SelectiveLogic.NOT_ALL:
            return not keys or not all(matches)


def decorator_keys_agree(lore: Lore, buffer: Buffer) -> bool:
    def any_matches(keys: Sequence[Key]) -> bool:
        return any(buffer.match(key, lore) for key in keys)

    conditions = lore.conditions
    is_excluded = any_matches(conditions.exclude_keys)
    return not is_excluded and all(map(any_matches, conditions.additional_keys))
