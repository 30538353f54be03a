"""A scan told as a story: what triggered what, and what nearly fired."""

from collections import Counter, defaultdict
from typing import NamedTuple

from wi_core.index.compiled import CompiledEntry, by_rank
from wi_core.model.enums import Reason
from wi_core.scan.outcome import Activation
from wi_core.workbench.explain.explanation import Explainer, Explanation
from wi_core.workbench.explain.hindsight import Hindsight
from wi_core.workbench.explain.scores import Score, score_of

NEAR = 0.5  # of its floor. An entry that scores less is no near miss, unless a key called for it.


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
    """Those that were stopped, and those that all but matched. The nearest come first."""
    catalog, misses = explainer.outcome.catalog, stopped(explainer)
    known = {*explainer.outcome.admitted, *(miss.id for miss in misses)}
    others = [entry for entry in catalog.entries if entry.id not in known]
    hints = {entry: _how_near(entry, explainer.hindsight) for entry in others}
    almost = {explainer.explain(entry): hint for entry, hint in hints.items() if hint}
    misses += [*almost, *(explainer.explain(e) for e in others if _is_nearly_related(explainer, e))]
    # Forty entries may share a key, or be named by one entry. One of each speaks for the rest.
    seen: Counter[object] = Counter()
    places = {}
    for miss in dict.fromkeys(misses):
        seen[cause := almost.get(miss) or miss.via or miss.id] += 1
        place = (_is_faint(miss), seen[cause] > 1, *_remoteness(miss))
        places[miss] = (*_standing(score_of(explainer, catalog[miss.id]), any(place)), place)
    return sorted(places, key=places.__getitem__)


def _standing(score: Score | None, is_remote: bool) -> tuple[float, ...]:
    """What the chat named and a rule stopped, then what only lacked room, then the rest."""
    if score is None:
        return (2 if is_remote else 0), 0, 0
    return (1 if score.reach >= NEAR else 3), -score.reach, -score.value


def _is_nearly_related(explainer: Explainer, entry: CompiledEntry) -> bool:
    catalog = explainer.outcome.catalog
    least = NEAR * catalog.settings.score_floor  # This spares most entries their explanation.
    if not (catalog.by_relevance and explainer.guesses.wording(entry) > least):
        return False
    score = score_of(explainer, entry)
    return score is not None and score.reach >= NEAR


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
