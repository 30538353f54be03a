"""Groups whose active member stays until it is replaced, such as where the party is."""

from collections.abc import Mapping, Sequence
from typing import Any

from wi_core.index.catalog import Catalog
from wi_core.index.compiled import CompiledEntry
from wi_core.matching.keys import LiteralKey
from wi_core.model.enums import Reason
from wi_core.scan.ledger import Ledger
from wi_core.scan.outcome import Candidate
from wi_core.scan.search import Match, ScanText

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
