"""What the enabled entries cost and trigger, outside any chat."""

from collections.abc import Iterator
from functools import cached_property

from wi_core.chance import NoChance
from wi_core.macros.expand import Expansion, Macros, preview
from wi_core.matching.allowance import Allowance
from wi_core.matching.index import Hit, KeyIndex
from wi_core.matching.keys import Key, LiteralKey, MacroKey, PlainKey, RegexKey
from wi_core.scan.catalog import Catalog
from wi_core.scan.lore import Lore
from wi_core.scene import Scene

_MAX_TIMEOUTS = 20  # Each costs a quarter of a second.


class Survey:
    def __init__(self, catalog: Catalog, scene: Scene | None) -> None:
        self.catalog, self.scene = catalog, scene or Scene()
        self.entries = [lore for lore in catalog.lore if lore.entry.enabled]
        self._timed_out: set[str] = set()

    @cached_property
    def tokens(self) -> dict[Lore, int]:
        return {lore: self.catalog.cost_afresh(text.text) for lore, text in self._contents.items()}

    @cached_property
    def triggers(self) -> dict[Lore, dict[Lore, str]]:
        """For each entry, those that its content can bring in, and by which key."""
        return {lore: dict(self._triggered_by(lore)) for lore in self.entries}

    def plain(self, key: Key) -> PlainKey | None:
        if isinstance(key, MacroKey):
            return self.catalog.resolve(key, Macros(self.scene, NoChance()))
        return key

    def matches(self, key: PlainKey | None, text: str) -> bool:
        if isinstance(key, LiteralKey):
            return key.find(self.catalog.read(text)[0]) is not None
        if not isinstance(key, RegexKey) or len(self._timed_out) >= _MAX_TIMEOUTS:
            return False
        allowance = Allowance(self._timed_out)
        found = allowance.search(key, lambda: f"\x01{text}")
        self._timed_out.update(allowance.timed_out)
        return found is not None

    @cached_property
    def _contents(self) -> dict[Lore, Expansion]:
        return {lore: preview(lore.entry.content, self.scene) for lore in self.entries}

    @cached_property
    def _reachable(self) -> tuple[KeyIndex, list[Hit]]:
        """The keys that recursion can match: an index, and those that it cannot hold."""
        owners: dict[Key, list[int]] = {}
        for lore in filter(_can_be_triggered, self.entries):
            for key in filter(None, map(self.plain, lore.keys)):
                owners.setdefault(key, []).append(lore.rank)
        return KeyIndex(owners), [hit for hit in owners.items() if not hit[0].needles]

    def _triggered_by(self, source: Lore) -> Iterator[tuple[Lore, str]]:
        if source.entry.prevent_recursion or not self.catalog.settings.recursive:
            return
        (index, unindexed), text = self._reachable, self._contents[source].feed
        hits = index.search(self.catalog.dialect.folding.passage(text)) + unindexed
        for key, ranks in sorted(hits, key=lambda hit: (hit[1][0], hit[0].text)):
            if isinstance(key, LiteralKey) or self.matches(self.plain(key), text):
                targets = (self.catalog.lore[rank] for rank in ranks if rank != source.rank)
                yield from ((target, key.text) for target in targets)


def _can_be_triggered(lore: Lore) -> bool:
    is_on_already = lore.is_always_on and not lore.entry.delay_until_recursion
    return not (is_on_already or lore.entry.exclude_recursion or lore.conditions.dont_activate)
