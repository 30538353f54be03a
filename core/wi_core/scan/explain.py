"""Why an entry fired, or what stopped it. Worked out on request, so a scan pays nothing for it."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from wi_core.errors import brief
from wi_core.matching.keys import Key, LiteralKey, RefusedKey
from wi_core.model.enums import Reason, SelectiveLogic
from wi_core.model.text import counted, listed
from wi_core.scan import filters
from wi_core.scan.admission import Refusal
from wi_core.scan.buffer import Buffer, Match, Source
from wi_core.scan.filters import Candidate
from wi_core.scan.lore import ENDLESS, Lore
from wi_core.scan.run import Scan

_LOGIC = {
    SelectiveLogic.AND_ANY: "it also needs one of",
    SelectiveLogic.AND_ALL: "it also needs all of",
    SelectiveLogic.NOT_ANY: "it is blocked by any of",
    SelectiveLogic.NOT_ALL: "it is blocked by all of",
}
_GIVEN = {
    Reason.CONSTANT: "it is constant",
    Reason.FORCED: "the caller forced it",
    Reason.DECORATOR: "it has @@activate",
    Reason.DISABLED: "it is disabled",
    Reason.DONT_ACTIVATE: "it has @@dont_activate",
}


@dataclass(frozen=True, slots=True)
class Explanation:
    """What became of one entry. `str()` gives it as a sentence, and `detail` is its second half.

    If one of its keys matched, `key` is that key, and either `message` is the number of the
    message that had it or `via` is the id of the entry whose content did.
    """

    id: str
    title: str
    activated: bool
    reason: Reason
    detail: str
    key: str | None = None
    message: int | None = None
    via: str | None = None

    def __str__(self) -> str:
        outcome = "fired" if self.activated else "did not fire"
        return f"{self.title or self.id} {outcome}: {self.detail}."


class Explainer:
    def __init__(self, scan: Scan) -> None:
        self._scan, self._turn = scan, scan.turn
        self.buffer = _everything_said(scan)

    def explain(self, lore: Lore) -> Explanation:
        admission = self._scan.admission
        if candidate := admission.admitted.get(lore.rank):
            reason, match, detail = candidate.reason, candidate.match, self._cause(candidate)
        elif refusal := admission.refusals.get(lore.rank):
            reason, match = refusal.reason, refusal.candidate.match
            detail = f"{self._cause(refusal.candidate)}, but {self._obstacle(refusal)}"
        else:
            match = self.match_of(lore)
            reason, detail = self._never_a_candidate(lore, match)
        source = match.source if match else None
        return Explanation(
            id=lore.id,
            title=lore.entry.comment,
            activated=candidate is not None,
            reason=reason,
            detail=detail,
            key=match.key.text if match else None,
            message=self._number(source) if source and source.kind == "message" else None,
            via=str(source.place) if source and source.kind == "entry" else None,
        )

    def match_of(self, lore: Lore) -> Match | None:
        return next(filter(None, (self.buffer.match(key, lore) for key in lore.keys)), None)

    def _cause(self, candidate: Candidate) -> str:
        rank = candidate.lore.rank
        if candidate.match:
            return self._sighting(candidate.match)
        if candidate.reason is Reason.STICKY:
            return f"it is sticky {self._until(self._turn.timers.sticky[rank])}"
        if candidate.reason is Reason.SIMILAR:
            return f"the vector search ranked it number {self._turn.similar.index(rank) + 1}"
        return _GIVEN[candidate.reason]

    def _obstacle(self, refusal: Refusal) -> str:
        lore = refusal.candidate.lore
        if defeat := refusal.defeat:
            return f"in group {defeat.group!r}, {defeat.winner.label!r} {defeat.how}"
        if refusal.reason is Reason.SECONDARY_KEYS:
            return self._secondary_obstacle(lore)
        if refusal.reason is Reason.PROBABILITY:
            return f"it failed its {lore.entry.probability:g}% roll"
        return refusal.problem or self._budget_obstacle(refusal)

    def _budget_obstacle(self, refusal: Refusal) -> str:
        budget = self._turn.catalog.budget
        if refusal.needed is not None:
            needs = counted(refusal.needed, "token")
            return f"it needs {needs}, with {refusal.left:,} of {budget:,} left"
        needs = counted(self._turn.catalog.cost(refusal.candidate.lore.entry.content), "token")
        return f"it needs {needs} and an earlier entry had overflowed the budget of {budget:,}"

    def _secondary_obstacle(self, lore: Lore) -> str:
        def found(keys: Iterable[Key]) -> str:
            return _listed(key for key in keys if self.buffer.match(key, lore))

        if excluded := found(lore.conditions.exclude_keys):
            return f"@@exclude_keys blocks it on {excluded}"
        for keys in lore.conditions.additional_keys:
            if not found(keys):
                return f"@@additional_keys also needs one of {_listed(keys)}"
        rule, keys = _LOGIC[lore.entry.selective_logic], lore.secondary_keys
        return f"{rule} {_listed(keys)} (found: {found(keys) or 'none'})"

    def _never_a_candidate(self, lore: Lore, match: Match | None) -> tuple[Reason, str]:
        entry, is_similar = lore.entry, lore.rank in self._turn.similar
        if reason := filters.barred(lore, self._turn):
            return reason, _GIVEN.get(reason) or self._bar(lore, reason)
        level = entry.delay_until_recursion
        if level > self._scan.passes.highest_level or (level and is_similar and not match):
            return (
                Reason.AWAITING_RECURSION,
                f"only a recursion pass of level {level} can bring it in",
            )
        if entry.exclude_recursion and (level or (match and _is_in_feed(match))):
            seen = f"{self._sighting(match)}, but " if match else ""
            return Reason.EXCLUDED_FROM_RECURSION, f"{seen}it is excluded from recursion"
        if match:
            return self._unreached(self._sighting(match))
        if is_similar:
            return self._unreached("the vector search found it", by_similarity=True)
        return Reason.NO_MATCH, self._miss(lore)

    def _bar(self, lore: Lore, reason: Reason) -> str:
        entry, turn, conditions = lore.entry, self._turn, lore.conditions
        if reason is Reason.TRIGGER:
            return (
                f"it is only for {', '.join(entry.triggers)}, and the trigger is {turn.trigger!r}"
            )
        if reason is Reason.COOLDOWN:
            return f"it is cooling down {self._until(turn.timers.cooling[lore.rank])}"
        if reason is Reason.CHARACTER_FILTER:
            tags = list(turn.scene.tags)
            return f"its character filter rejects {turn.scene.char!r} with the tags {tags}"
        if entry.delay and turn.clock.n < (free := filters.first_free_message(entry, turn)):
            return f"it is delayed {self._until(free - 1)}"
        is_early = turn.clock.replies < conditions.after_replies
        due = (
            f"at least {conditions.after_replies}"
            if is_early
            else f"a multiple of {conditions.every_replies}"
        )
        return f"it needs {due} assistant messages, and there are {turn.clock.replies}"

    def _unreached(self, cause: str, *, by_similarity: bool = False) -> tuple[Reason, str]:
        settings = self._turn.catalog.settings
        if self._scan.admission.budget.overflowed and (settings.recursive or by_similarity):
            return Reason.BUDGET, f"{cause}, but the budget had overflowed, which ends the scan"
        if by_similarity:
            why = f"better hits filled max_similar={settings.max_similar}"
        elif not settings.recursive:
            why = "recursion is off"
        else:
            why = f"the scan ended after {counted(self._scan.passes.count, 'pass', 'passes')}"
        return Reason.NO_MATCH, f"{cause}, but {why}"

    def _miss(self, lore: Lore) -> str:
        if not lore.keys:
            return "it has no keys"
        depth = min(self.buffer.depth_for(lore), len(self.buffer.messages))
        window = "message" if depth == 1 else f"{depth:,} messages"
        miss = f"none of its keys ({_listed(lore.keys)}) is in the last {window}"
        hint = self.near_miss(lore) or self._withheld(lore)
        return f"{miss}; {hint}" if hint else f"{miss} or in the other scanned text"

    def near_miss(self, lore: Lore) -> str | None:
        """Where a key all but matched."""
        for key in lore.keys:
            if isinstance(key, RefusedKey):
                return f"{brief(key.text)} never matches, as {key.problem}"
            if key in self._scan.buffer.allowance.warnings:
                return self._scan.buffer.allowance.warnings[key]
            if isinstance(key, LiteralKey) and (hint := self._literal_near_miss(key, lore)):
                return hint
        return None

    def _literal_near_miss(self, key: LiteralKey, lore: Lore) -> str | None:
        for source in self.buffer.messages:
            if key.find(source.passage):
                return f"{brief(key.text)} is in {self._place(source)}, beyond the scan depth"
            if key.needles[0] in source.passage.loose and self.buffer.shows(source, lore):
                is_cased = key.case_sensitive and key.text not in source.passage.normal
                how = "in another case" if is_cased else "inside a longer word"
                return f"{brief(key.text)} is in {self._place(source)} only {how}"
        return None

    def _withheld(self, lore: Lore) -> str | None:
        """Where a key stands in the content of an active entry that triggers no others."""
        for source in self._withheld_sources:
            for key in lore.keys:
                if isinstance(key, LiteralKey) and key.find(source.passage):
                    place = self._place(source)
                    return f"{brief(key.text)} is in {place}, which prevents recursion"
        return None

    @cached_property
    def _withheld_sources(self) -> list[Source]:
        fold = self._turn.catalog.dialect.folding.passage
        return [
            Source("entry", active.id, fold(active.content))
            for active in self._scan.admission.activations
            if active.entry.prevent_recursion
        ]

    def _sighting(self, match: Match) -> str:
        place = self._place(match.source) if match.source else "the scan text"
        return f"key {brief(match.key.text)} matched in {place}"

    def _place(self, source: Source) -> str:
        match source.kind:
            case "message":
                return f"message {self._number(source)}"
            case "scene":
                return f"the scene's {source.place}"
            case "scan_text":
                return f"scan text {int(source.place) + 1}"
            case "entry":
                return f"the content of {self._turn.catalog[str(source.place)].label!r}"

    def _number(self, message: Source) -> int:
        return self._turn.clock.n - int(message.place)

    def _until(self, last: int) -> str:
        if last >= ENDLESS - 1:
            return "for the rest of the chat"
        left = counted(last - self._turn.clock.n + 1, "message")
        return f"through message {last} ({left} left, counting this one)"


def _everything_said(scan: Scan) -> Buffer:
    """A copy of the scan's buffer with what no pass read: the last feed, and older messages."""
    buffer = scan.buffer.copy()
    buffer.shows_feeds = True
    buffer.add_messages(scan.recent_messages[len(buffer.messages) :])
    if scan.unread_feed:
        buffer.add_feed(scan.unread_feed.texts)
    return buffer


def _is_in_feed(match: Match) -> bool:
    return match.source is None or match.source.kind == "entry"


def _listed(keys: Iterable[Key]) -> str:
    return listed([brief(key.text) for key in keys], 5)
