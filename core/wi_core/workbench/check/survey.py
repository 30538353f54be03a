"""What the enabled entries cost and trigger, outside any chat."""

from collections.abc import Iterator
from functools import cached_property

from wi_core.index.catalog import Catalog
from wi_core.index.compiled import CompiledEntry, is_switched_off
from wi_core.index.gates import NO_RECURSION, first_shut
from wi_core.lorebook import id_of
from wi_core.model.chance import NoChance
from wi_core.model.macros.expand import Expansion, Macros
from wi_core.model.spelling import SILLYTAVERN_NAMES
from wi_core.scan.passes import deepest_recursion
from wi_core.scene import Scene
from wi_core.text.allowance import Allowance
from wi_core.text.finder import Hit, KeyIndex
from wi_core.text.keys import MARK, Key, LiteralKey, MacroKey, PlainKey, RegexKey

_MAX_TIMEOUTS = 20  # Each costs a quarter of a second.


class Survey:
    def __init__(self, catalog: Catalog, scene: Scene) -> None:
        self.catalog, self.scene = catalog, scene
        self.entries = catalog.enabled
        self.recursion = deepest_recursion(catalog)
        self._timed_out: set[str] = set()

    @cached_property
    def tokens(self) -> dict[CompiledEntry, int]:
        cost = self.catalog.cost_afresh
        return {entry: cost(content.text) for entry, content in self._contents.items()}

    @cached_property
    def triggers(self) -> dict[CompiledEntry, dict[CompiledEntry, str]]:
        """For each entry, those that its content can bring in, and by which key."""
        return {entry: dict(self._triggered_by(entry)) for entry in self.entries}

    def plain(self, key: Key) -> PlainKey | None:
        if isinstance(key, MacroKey):
            return self.catalog.resolve(key, Macros(self.scene, NoChance()))
        return key

    def matches(self, key: PlainKey | None, text: str) -> bool:
        if isinstance(key, LiteralKey):
            return key.is_in(self.catalog.read(text)[0])
        if not isinstance(key, RegexKey) or len(self._timed_out) >= _MAX_TIMEOUTS:
            return False
        allowance = Allowance(self._timed_out)
        found = allowance.search(key, lambda: MARK + text)
        self._timed_out.update(allowance.timed_out)
        return found is not None

    def spelt(self, field: str, entry: CompiledEntry) -> str:
        """A field's name as the entry's own file has it. Only SillyTavern's differs from ours."""
        return SILLYTAVERN_NAMES[field] if entry.id in self._from_sillytavern else field

    def is_open_in_recursion(self, entry: CompiledEntry) -> bool:
        return bool(self.recursion and not first_shut(entry.recursion_gates, self.recursion))

    @cached_property
    def _from_sillytavern(self) -> set[str]:
        origins = (
            (book, origin) for book in self.catalog.books for origin in book._origins.values()
        )
        return {id_of(book, origin.entry) for book, origin in origins if "key" in origin.row.values}

    @cached_property
    def _contents(self) -> dict[CompiledEntry, Expansion]:
        return {entry: entry.preview(self.scene) for entry in self.entries}

    @cached_property
    def _reachable(self) -> tuple[KeyIndex[CompiledEntry], list[Hit[CompiledEntry]]]:
        """The keys that recursion can match: an index, and those that it cannot hold."""
        owners: dict[Key, list[CompiledEntry]] = {}
        for entry in filter(self._can_be_triggered, self.entries):
            for key in filter(None, map(self.plain, entry.keys)):
                owners.setdefault(key, []).append(entry)
        return KeyIndex(owners), [hit for hit in owners.items() if not hit[0].needles]

    def _triggered_by(self, source: CompiledEntry) -> Iterator[tuple[CompiledEntry, str]]:
        if source.fields.prevent_recursion or self.catalog.settings.recursive is False:
            return
        (index, unindexed), text = self._reachable, source.feed(self._contents[source].feed)
        hits = index.search(self.catalog.matching.passage(text)) + unindexed
        for key, targets in sorted(hits, key=lambda hit: (hit[1][0].rank, hit[0].text)):
            if isinstance(key, LiteralKey) or self.matches(self.plain(key), text):
                yield from ((target, key.text) for target in targets if target is not source)

    def _can_be_triggered(self, entry: CompiledEntry) -> bool:
        is_on_already = entry.always_on and is_open_at_first(entry)
        return self.is_open_in_recursion(entry) and not (is_on_already or is_switched_off(entry))


def is_open_at_first(entry: CompiledEntry) -> bool:
    return not first_shut(entry.recursion_gates, NO_RECURSION)
