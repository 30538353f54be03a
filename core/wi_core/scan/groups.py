"""Inclusion groups: of the candidates that share a group, only one becomes active.

A `Contest` picks that one in each pass. In a group whose members have `until_replaced`, such as
the places where a party can be, the member that was named last wins, and stays from turn to turn
until another is named. `Succession` keeps track of that.
"""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from wi_core.index.catalog import Catalog
from wi_core.index.compiled import CompiledEntry
from wi_core.model.enums import Reason, SelectiveLogic
from wi_core.scan.outcome import Candidate, Defeat, Ledger, Refusal
from wi_core.scan.search import Match, ScanText
from wi_core.text.keys import LiteralKey

if TYPE_CHECKING:
    from wi_core.scan.scan import Scan

Members = list[CompiledEntry]
_NEVER = (-1, 0)


class Succession:
    """`held` has, by group, the id of the member that stays and the message that brought it."""

    def __init__(self, held: Mapping[str, Any], n: int, text: ScanText) -> None:
        self._held, self._n, self._text = held, n, text
        self._heirs: dict[str, Members] = {}

    def favourites(self, group: str, members: Sequence[Candidate]) -> tuple[Members, str]:
        """Those that were mentioned last, since the holder came, or else the holder."""
        holder_id, since = self._held.get(group, (None, 0))
        mentions = {candidate.entry: self._last_mention(candidate) for candidate in members}
        newest = max(mentions.values())
        if newest[0] > since:
            self._heirs[group] = [entry for entry in mentions if mentions[entry] == newest]
            return self._heirs[group], "was named last"
        holder = [entry for entry in mentions if entry.id == holder_id]
        return holder or list(mentions), "stays until it is replaced"

    def changes(self, ledger: Ledger, catalog: Catalog) -> dict[str, Any]:
        """The party has moved even if the budget cut the new place's lore."""
        cut = {
            group: heir
            for group, heirs in self._heirs.items()
            for heir in heirs
            if heir.id in ledger.refusals and ledger.refusals[heir.id].reason is Reason.BUDGET
        }
        return {
            group: [entry.id, self._n, *catalog.identity_of(entry)]
            if entry.fields.until_replaced
            else None
            for group, entry in (ledger.holders | cut).items()
            if group in catalog.lasting_groups and self._held.get(group, [None])[0] != entry.id
        }

    def _last_mention(self, candidate: Candidate) -> tuple[int, int]:
        """A message's number and a place in it. Being forced is newer than any message."""
        if candidate.reason is Reason.FORCED:
            return self._n + 1, 0
        return max(map(self._place, self._text.matches(candidate.entry)), default=_NEVER)

    def _place(self, match: Match) -> tuple[int, int]:
        key, source = match
        if source is None or source.kind != "message":
            return _NEVER
        if isinstance(key, LiteralKey):
            end = key.last_end(source.passage)
        else:
            end = found.end() if (found := self._text.allowance.search(key, source.text)) else 0
        return self._n - int(source.place), end


class Contest:
    def __init__(self, scan: "Scan") -> None:
        self._catalog, self._chance = scan.catalog, scan.chance
        self._sticky, self._succession = scan.moment.timers.sticky, scan.succession
        self._text, self._ledger = scan.text, scan.ledger
        self._defeats: dict[CompiledEntry, Defeat] = {}

    def winners(self, queue: list[Candidate]) -> list[Candidate]:
        """The queue of one pass, without those that lose in any of their groups."""
        if not (contested := self._contested(queue)):
            return queue
        defeats = self._defeats = {}
        candidates = {candidate.entry: candidate for candidate in queue}
        for group in filter(self._catalog.lasting_groups.__contains__, contested):
            self._favour_newest(group, [candidates[member] for member in contested[group]])
        for sweep in (self._favour_incumbents, self._favour_best_scores, self._pick_one):
            for group, members in contested.items():
                sweep(group, [member for member in members if member not in defeats])
        for loser, defeat in defeats.items():
            self._ledger.refuse(Refusal(Reason.GROUP, candidates.pop(loser), defeat))
        return list(candidates.values())

    def _contested(self, queue: list[Candidate]) -> dict[str, Members]:
        groups: dict[str, Members] = {}
        for candidate in queue:
            for group in candidate.entry.groups:
                groups.setdefault(group, []).append(candidate.entry)
        held, lasting = self._ledger.holders, self._catalog.lasting_groups
        return groups and {g: m for g, m in groups.items() if m[1:] or g in held or g in lasting}

    def _favour_newest(self, group: str, members: list[Candidate]) -> None:
        if self._succession and group not in self._ledger.holders:
            favourites, how = self._succession.favourites(group, members)
            losers = [member.entry for member in members if member.entry not in favourites]
            self._keep(favourites[0], losers, group, how)
            if favourites[0].probability == 100:  # Or else they get their turn if its roll fails.
                self._ledger.settled.update(losers)

    def _favour_incumbents(self, group: str, members: Members) -> None:
        if holder := self._ledger.holders.get(group):
            self._keep(holder, members, group, "was already active")
        elif sticky := next((member for member in members if member.id in self._sticky), None):
            self._keep(sticky, members, group, "is sticky")

    def _favour_best_scores(self, group: str, members: Members) -> None:
        scored = [member for member in members if self._uses_scoring(member)]
        if not scored or len(members) < 2:
            return
        scores = {member: self._score(member) for member in members}
        best = max(members, key=scores.__getitem__)
        for member in scored:
            if scores[member] < scores[best]:
                how = f"scored {scores[best]} against {scores[member]}"
                self._defeats[member] = Defeat(group, best, how)

    def _pick_one(self, group: str, members: Members) -> None:
        if len(members) < 2:
            return
        if overriding := [member for member in members if member.fields.group_override]:
            pick = min if self._catalog.dialect.lowest_order_overrides else max
            winner = pick(overriding, key=lambda member: member.fields.order)
            self._keep(winner, members, group, "has group_override")
        else:
            weights = [member.fields.group_weight for member in members]
            drawn = self._chance.weighted(weights, (f"{group}/{member.id}" for member in members))
            how = f"won the draw, with weight {weights[drawn]:g} of {sum(weights):g}"
            self._keep(members[drawn], members, group, how)

    def _keep(self, winner: CompiledEntry, members: Members, group: str, how: str) -> None:
        losers = (member for member in members if member is not winner)
        self._defeats.update(dict.fromkeys(losers, Defeat(group, winner, how)))

    def _uses_scoring(self, entry: CompiledEntry) -> bool:
        own = entry.fields.use_group_scoring
        return self._catalog.settings.use_group_scoring if own is None else own

    def _score(self, entry: CompiledEntry) -> int:
        """A key that is listed twice counts twice."""
        if not entry.keys:
            return 0
        primary = sum(bool(self._text.match(key, entry)) for key in entry.keys)
        found, logic = self._text.found(entry.secondary_keys, entry), entry.fields.selective_logic
        counts = logic is SelectiveLogic.AND_ANY or (
            logic is SelectiveLogic.AND_ALL and all(found.values())
        )
        return primary + counts * sum(found.get(key, 0) for key in entry.secondary_keys)
