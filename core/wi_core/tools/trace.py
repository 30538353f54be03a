"""A scan told as a story: what triggered what, and what nearly fired."""

from collections import defaultdict
from typing import NamedTuple

from wi_core.model.enums import Reason
from wi_core.result import ScanResult
from wi_core.scan.admission import Activation
from wi_core.scan.explain import Explanation


class Link(NamedTuple):
    level: int  # of recursion
    activation: Activation
    why: Explanation


def trigger_chain(result: ScanResult) -> list[Link]:
    """Each activated entry, followed by those that its content brought in."""
    whys = {activation.id: result.explain(activation.id) for activation in result.activated}
    brought: dict[str | None, list[Activation]] = defaultdict(list)
    for activation in result.activated:
        via = whys[activation.id].via
        brought[via if via in whys else None].append(activation)
    chain, waiting = [], [(0, activation) for activation in reversed(brought[None])]
    while waiting:
        level, activation = waiting.pop()
        chain.append(Link(level, activation, whys[activation.id]))
        waiting += [(level + 1, child) for child in reversed(brought[activation.id])]
    return chain


def near_misses(result: ScanResult) -> list[Explanation]:
    """Entries that were called for but stopped, and those whose key all but matched."""
    scan, explainer = result._scan, result._explainer
    called_for = {*scan.admission.refusals, *scan.turn.forced, *scan.turn.similar}
    misses = [
        explainer.explain(lore)
        for lore in scan.turn.catalog.lore
        if lore.rank not in scan.admission.admitted
        and (lore.rank in called_for or explainer.match_of(lore) or explainer.near_miss(lore))
    ]
    return sorted(misses, key=lambda miss: (miss.via is not None, miss.reason is Reason.NO_MATCH))
