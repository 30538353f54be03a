"""What an engine prepares once, so that no scan has to visit every entry."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache, lru_cache
from itertools import takewhile
from typing import Any, TypeVar

from wi_core.chance import NoChance
from wi_core.errors import brief
from wi_core.lorebook import Lorebook
from wi_core.macros.expand import Macros
from wi_core.macros.syntax import SCENE_MACROS, MacroLimitError
from wi_core.matching.index import KeyIndex, Reading
from wi_core.matching.keys import Key, MacroKey, PlainKey, RefusedKey, make_key, plain_key
from wi_core.model.directory import Directory
from wi_core.scan.budget import budget_of
from wi_core.scan.dialect import DIALECTS
from wi_core.scan.lore import SCENE_FIELDS, Lore, prepare
from wi_core.scan.order import scan_order
from wi_core.scene import Scene
from wi_core.settings import Settings

CACHED_TEXTS = 2048
CACHED_SCENES = 64
LONGEST_CACHED = 20_000  # for a text that may never be needed again
MAX_REPORTED = 20
READ_AHEAD_SECONDS = 1.0
COMPILE_AHEAD_SECONDS = 0.04
T = TypeVar("T")


class Catalog:
    def __init__(
        self, books: Sequence[Lorebook], settings: Settings, count_tokens: Callable[[str], int]
    ) -> None:
        self.books, self.settings, self.count_tokens = books, settings, count_tokens
        self.dialect = DIALECTS[settings.dialect]
        self.budget = budget_of(settings)
        self.lore = self._prepare_entries()
        self.directory = Directory((lore.id, lore.entry.comment) for lore in self.lore)
        # SillyTavern counts the levels of disabled entries too.
        self.levels = sorted({lore.entry.delay_until_recursion for lore in self.lore} - {0})

        enabled = [lore for lore in self.lore if lore.entry.enabled]
        self.deepest_scan = max([settings.scan_depth, *(x.entry.scan_depth or 0 for x in enabled)])
        asked_for = {name for lore in enabled for name in lore.scene_fields}
        self.scene_fields = [name for name in SCENE_FIELDS if name in asked_for]
        self.has_timers = any(lore.entry.sticky or lore.entry.cooldown for lore in enabled)
        self.warnings = _refusals(enabled)
        self._index_keys(enabled)
        self._work_ahead(enabled)

        self.read = lru_cache(CACHED_TEXTS)(self.read_afresh)
        self.cost = lru_cache(CACHED_TEXTS)(self.cost_afresh)
        self._plain_key = lru_cache(CACHED_TEXTS)(plain_key)
        self._index_for = lru_cache(CACHED_SCENES)(self._build_scene_index)

    def __reduce__(self) -> tuple[Any, ...]:
        """The automaton does not pickle, so a copy builds its own."""
        return Catalog, (self.books, self.settings, self.count_tokens)

    def __getitem__(self, name: str) -> Lore:
        return self.lore[self.directory[name]]

    def read_afresh(self, text: str) -> Reading:
        passage = self.dialect.folding.passage(text)
        return passage, self._index.search(passage)

    def cost_afresh(self, content: str) -> int:
        return self.count_tokens(content + "\n")

    def resolve(self, key: MacroKey, macros: Macros) -> PlainKey | None:
        """What a key with macros is in one scan. None if it comes to nothing."""
        try:
            text = macros.expand(key.text, owner=key.text).text.strip()
        except MacroLimitError as error:
            return RefusedKey(key.text, str(error))
        if not text:
            return None
        return self._plain_key(text, self.dialect.folding, key.case_sensitive, key.whole_words)

    def scene_index(self, scene: Scene) -> tuple[KeyIndex, list[int]] | None:
        """An index of the keys that name the scene, and the entries that it cannot find."""
        if not self._scene_keys:
            return None
        return self._index_for(*(getattr(scene, name) for name in SCENE_MACROS))

    def _prepare_entries(self) -> list[Lore]:
        settings, dialect = self.settings, self.dialect

        @cache  # Entries that share a key share its object, so the index reports it once.
        def key(text: str, case_sensitive: bool, whole_words: bool) -> Key:
            return make_key(text, dialect.folding, case_sensitive, whole_words)

        ordered = enumerate(scan_order(self.books, settings.strategy, dialect))
        return [prepare(rank, *pair, settings, dialect, key) for rank, pair in ordered]

    def _index_keys(self, enabled: list[Lore]) -> None:
        owners: dict[Key, list[int]] = defaultdict(list)
        for lore in enabled:
            for key in lore.keys:
                owners[key].append(lore.rank)
        self._index = KeyIndex(owners)
        self._scene_keys = {
            key: ranks
            for key, ranks in owners.items()
            if isinstance(key, MacroKey) and not key.is_volatile
        }
        unindexed = (
            ranks
            for key, ranks in owners.items()
            if not (key.needles or key in self._scene_keys or isinstance(key, RefusedKey))
        )
        keyless = (lore.rank for lore in enabled if lore.is_always_on)
        self.always_considered = frozenset(keyless).union(*unindexed)

    def _work_ahead(self, enabled: list[Lore]) -> None:
        """Spares the first scans some work. Whatever the time does not allow, they do."""
        for lore in _for_at_most(READ_AHEAD_SECONDS, enabled if self.settings.recursive else ()):
            is_fed_as_written = not (lore.has_macros or lore.entry.prevent_recursion)
            if is_fed_as_written and len(lore.content) <= LONGEST_CACHED:
                lore.reading = self.read_afresh(lore.content)
        for key in _for_at_most(COMPILE_AHEAD_SECONDS, self._index.regexes):
            key.compiled()

    def _build_scene_index(self, *values: Any) -> tuple[KeyIndex, list[int]]:
        macros = Macros(Scene(**dict(zip(SCENE_MACROS, values, strict=True))), NoChance())
        owners: dict[Key, list[int]] = defaultdict(list)
        for key, ranks in self._scene_keys.items():
            if resolved := self.resolve(key, macros):
                owners[resolved] += ranks
        unindexed = [rank for key, ranks in owners.items() if not key.needles for rank in ranks]
        return KeyIndex(owners), unindexed


def _for_at_most(seconds: float, items: Iterable[T]) -> Iterable[T]:
    deadline = time.monotonic() + seconds
    return takewhile(lambda _: time.monotonic() < deadline, items)


def refusal(key: RefusedKey, lore: Lore) -> str:
    return f"key {brief(key.text)} of {lore.id!r} never matches: {key.problem}"


def _refusals(enabled: Iterable[Lore]) -> tuple[str, ...]:
    found = [refusal(k, lore) for lore in enabled for k in lore.all_keys if type(k) is RefusedKey]
    rest = len(found) - MAX_REPORTED
    return (*found[:MAX_REPORTED], *([f"and {rest:,} more keys never match"] if rest > 0 else []))
