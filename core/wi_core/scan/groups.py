"""Inclusion groups: of the candidates that share a group, one stays."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from wi_core.model.enums import SelectiveLogic
from wi_core.scan.buffer import Buffer
from wi_core.scan.filters import Candidate
from wi_core.scan.lore import Lore
from wi_core.scan.turn import Turn


class Defeat(NamedTuple):
    group: str
    winner: Lore
    how: str


class Contest:
    """The groups of one pass. `holders` has the entry that each group already has active."""

    def __init__(self, turn: Turn, buffer: Buffer, holders: Mapping[str, Lore]) -> None:
        self._turn, self._buffer, self._holders = turn, buffer, holders
        self._defeats: dict[Candidate, Defeat] = {}

    def losers(self, queue: list[Candidate]) -> dict[Candidate, Defeat]:
        groups: dict[str, list[Candidate]] = {}
        for candidate in queue:
            for group in candidate.lore.groups:
                groups.setdefault(group, []).append(candidate)
        contested = {
            g: members for g, members in groups.items() if members[1:] or g in self._holders
        }
        sweeps: list[Callable[[str, list[Candidate]], None]]
        sweeps = [self._favour_incumbents, self._favour_best_scores, self._pick_one]
        for sweep in sweeps:
            for group, members in contested.items():
                sweep(group, [member for member in members if member not in self._defeats])
        return self._defeats

    def _favour_incumbents(self, group: str, members: list[Candidate]) -> None:
        if group in self._holders:
            self._keep(self._holders[group], members, group, "was already active")
        elif sticky := next((member for member in members if member.is_sticky), None):
            self._keep(sticky.lore, members, group, "is sticky")

    def _favour_best_scores(self, group: str, members: list[Candidate]) -> None:
        scored = [member for member in members if self._uses_scoring(member.lore)]
        if not scored or len(members) < 2:
            return
        scores = {member: self._score(member.lore) for member in members}
        best = max(members, key=scores.__getitem__)
        for member in scored:
            if scores[member] < scores[best]:
                how = f"scored {scores[best]} against {scores[member]}"
                self._defeats[member] = Defeat(group, best.lore, how)

    def _pick_one(self, group: str, members: list[Candidate]) -> None:
        if len(members) < 2:
            return
        if overriding := [member.lore for member in members if member.lore.entry.group_override]:
            pick = min if self._turn.catalog.dialect.lowest_order_overrides else max
            winner = pick(overriding, key=lambda lore: lore.entry.order)
            self._keep(winner, members, group, "has group_override")
        else:
            weights = [member.lore.entry.group_weight for member in members]
            drawn = self._turn.chance.weighted(weights)
            how = f"won the draw, with weight {weights[drawn]:g} of {sum(weights):g}"
            self._keep(members[drawn].lore, members, group, how)

    def _keep(self, winner: Lore, members: list[Candidate], group: str, how: str) -> None:
        defeat = Defeat(group, winner, how)
        self._defeats |= {member: defeat for member in members if member.lore is not winner}

    def _uses_scoring(self, lore: Lore) -> bool:
        own = lore.entry.use_group_scoring
        return self._turn.catalog.settings.use_group_scoring if own is None else own

    def _score(self, lore: Lore) -> int:
        buffer, logic = self._buffer, lore.entry.selective_logic
        if not lore.keys:
            return 0
        primary = sum(bool(buffer.match(key, lore)) for key in lore.keys)
        secondary = [bool(buffer.match(key, lore)) for key in buffer.live_keys(lore.secondary_keys)]
        counts = logic is SelectiveLogic.AND_ANY or (
            logic is SelectiveLogic.AND_ALL and all(secondary)
        )
        return primary + (sum(secondary) if counts else 0)
