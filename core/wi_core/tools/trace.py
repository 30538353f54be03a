"""A scan told as a story: what triggered what, and what nearly fired."""

from collections import defaultdict
from typing import NamedTuple

from wi_core.index.compiled import by_rank
from wi_core.model.enums import Reason
from wi_core.scan.outcome import Admitted
from wi_core.tools.explain import Explainer, Explanation


class Link(NamedTuple):
    level: int  # of recursion
    admitted: Admitted
    why: Explanation


def trigger_chain(explainer: Explainer) -> list[Link]:
    """Each activated entry, followed by those that its content brought in."""
    active = explainer.outcome.admitted
    brought: dict[str | None, list[Explanation]] = defaultdict(list)
    for admitted in active.values():
        why = explainer.explain(admitted.entry)
        brought[why.via if why.via in active else None].append(why)
    chain, waiting = [], [(0, why) for why in reversed(brought[None])]
    while waiting:
        level, why = waiting.pop()
        chain.append(Link(level, active[why.id], why))
        waiting += [(level + 1, child) for child in reversed(brought[why.id])]
    return chain


def stopped(explainer: Explainer) -> list[Explanation]:
    """Entries that were called for and did not get in. It costs what the turn's texts do."""
    outcome, hindsight, catalog = explainer.outcome, explainer.hindsight, explainer.outcome.catalog
    given = (*outcome.refusals, *outcome.forced, *outcome.similar, *outcome.sticky)
    called_for = {*filter(None, map(catalog.get, given)), *catalog.always_on}
    called_for.update(filter(hindsight.match, hindsight.sighted))
    inactive = (entry for entry in called_for if entry.id not in outcome.admitted)
    return sorted(map(explainer.explain, sorted(inactive, key=by_rank)), key=_remoteness)


def near_misses(explainer: Explainer) -> list[Explanation]:
    """Those that were stopped, and those whose key all but matched. The nearest come first."""
    hindsight, misses = explainer.hindsight, stopped(explainer)
    known = {*explainer.outcome.admitted, *(miss.id for miss in misses)}
    others = (entry for entry in explainer.outcome.catalog.entries if entry.id not in known)
    almost = (e for e in others if hindsight.untried(e) or hindsight.near_miss(e, strictly=True))
    return sorted([*misses, *map(explainer.explain, almost)], key=_remoteness)


def _remoteness(miss: Explanation) -> tuple[bool, ...]:
    """What the chat itself named matters most, and a disabled entry is off on purpose."""
    is_faint = miss.reason in (Reason.BELOW_FLOOR, Reason.EXCLUDED_FROM_RECURSION)
    return (
        miss.reason is Reason.DISABLED,
        is_faint,
        miss.via is not None,
        miss.reason is Reason.NO_MATCH,
        miss.message is None,
    )
