"""A scan told as a story: what triggered what, and what nearly fired."""

from collections import Counter, defaultdict
from typing import NamedTuple

from wi_core.index.compiled import CompiledEntry, by_rank
from wi_core.model.enums import Reason
from wi_core.scan.outcome import Activation
from wi_core.workbench.explain.explanation import Explainer, Explanation
from wi_core.workbench.explain.hindsight import Hindsight


class Link(NamedTuple):
    level: int  # of recursion
    admitted: Activation
    why: Explanation


def trigger_chain(explainer: Explainer) -> list[Link]:
    """Each activated entry, followed by those that its content brought in."""
    active = explainer.outcome.admitted
    brought: dict[str | None, list[Explanation]] = defaultdict(list)
    for admitted in active.values():
        why = explainer.explain(admitted._compiled)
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
    hints = {entry: _how_near(entry, hindsight) for entry in others}
    almost = {explainer.explain(entry): hint for entry, hint in hints.items() if hint}
    # Forty entries may share a key, or be named by one entry. One of each speaks for the rest.
    seen: Counter[object] = Counter()
    places, scores = {}, scores_of_refused(explainer)
    for miss in [*misses, *almost]:
        seen[cause := almost.get(miss) or miss.via or miss.id] += 1
        place = (_is_faint(miss), seen[cause] > 1, *_remoteness(miss))
        # Those with a score go by it, after any that the chat named and a rule stopped.
        tier = 1 if miss.id in scores else 2 if any(place) else 0
        places[miss] = (tier, -scores.get(miss.id, 0), place)
    return sorted(places, key=places.__getitem__)


def scores_of_refused(explainer: Explainer) -> dict[str, float]:
    """By id. Under selection by order there are none."""
    refusals = explainer.outcome.refusals.items()
    return {i: score for i, each in refusals if (score := each.candidate.score) is not None}


def _how_near(entry: CompiledEntry, hindsight: Hindsight) -> object:
    if not entry.fields.enabled:  # It is in no index.
        return hindsight.match(entry)
    return hindsight.untried(entry) or hindsight.near_miss(entry, strictly=True)


def _remoteness(miss: Explanation) -> tuple[bool, ...]:
    """What the chat itself named, and a rule then stopped, matters most."""
    is_unmatched = miss.reason is Reason.NO_MATCH
    return _is_faint(miss), is_unmatched, miss.via is not None, miss.message is None


def _is_faint(miss: Explanation) -> bool:
    """The author meant these to stay out."""
    return miss.reason in (Reason.DISABLED, Reason.BELOW_FLOOR, Reason.EXCLUDED_FROM_RECURSION)
