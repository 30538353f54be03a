"""A scan told as a story: what triggered what, and what nearly fired."""

from collections import defaultdict
from typing import NamedTuple

from wi_core.index.compiled import CompiledEntry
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


def near_misses(explainer: Explainer) -> list[Explanation]:
    """Entries that were called for but stopped, and those whose key all but matched."""
    outcome, hindsight = explainer.outcome, explainer.hindsight
    called_for = {*outcome.refusals, *outcome.forced, *outcome.similar}

    def came_near(entry: CompiledEntry) -> object:
        looks = (hindsight.match, hindsight.untried, hindsight.near_miss)
        return entry.id in called_for or any(look(entry) for look in looks)

    inactive = (entry for entry in outcome.catalog.entries if entry.id not in outcome.admitted)
    misses = map(explainer.explain, filter(came_near, inactive))
    return sorted(misses, key=lambda miss: (miss.via is not None, miss.reason is Reason.NO_MATCH))
