"""An engine's catalog with a chat's own books added, at a cost that depends on those alone."""

import bisect
from collections import ChainMap
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any

from wi_core.errors import UnknownEntryError, brief
from wi_core.index.catalog import Catalog, SceneKeys, refuse_repeated_names, standing
from wi_core.index.compiled import SCENE_FIELDS, CompiledEntry, by_rank
from wi_core.lorebook import Lorebook
from wi_core.scene import Scene

if TYPE_CHECKING:
    from wi_core.text.ranking import Wording

CACHED_BOOKS = 64


class JoinedCatalog(Catalog):
    """Scans as one catalog of all the books would. The added keys have an index of their own."""

    def __init__(self, base: Catalog, books: tuple[Lorebook, ...]) -> None:
        refuse_repeated_names([*base.books, *books])
        self._base = base = base.beside(books)
        self._own = own = Catalog(books, base.settings, base.count_tokens, base.books)
        self._interleave()
        self.journal = own.journal or base.journal
        self.books, self.parts, self.size = (*base.books, *books), (base, own), base.size + own.size
        self.settings, self.dialect, self.matching = own.settings, base.dialect, base.matching
        self.by_relevance, self.languages = own.by_relevance, own.languages
        self.count_tokens, self.look_back = base.count_tokens, own.look_back
        self.read, self.cost, self.readings = base.read, base.cost, base.readings
        self._finder, self._plain_key = base._finder, base._plain_key
        self._for_authors = base._for_authors

        levels = {
            recursion for part in self.parts for recursion in part.recursions if recursion.level
        }
        self.recursions = sorted(levels) or base.recursions
        self.deepest_scan = max(base.deepest_scan, own.deepest_scan)
        self.scene_fields = [n for n in SCENE_FIELDS if n in base.scene_fields + own.scene_fields]
        self.has_scene_constants = base.has_scene_constants or own.has_scene_constants
        self.has_outlets = base.has_outlets or own.has_outlets
        self.always_on, self.unindexed = (
            base.always_on | own.always_on,
            base.unindexed | own.unindexed,
        )
        self.lasting_groups = base.lasting_groups | own.lasting_groups
        self.plain_constants = base.plain_constants | own.plain_constants
        self.triggers, self.warnings = base.triggers | own.triggers, base.warnings + own.warnings

    def __reduce__(self) -> tuple[Any, ...]:
        return JoinedCatalog, (self._base, self._own.books)

    def tuned(self, **changes: Any) -> Catalog:
        return JoinedCatalog(self._base.tuned(**changes), tuple(self._own.books))

    def __getitem__(self, name: str) -> CompiledEntry:
        if entry := self.get(name):
            return entry
        if self._own.get(name):
            raise UnknownEntryError(f"several entries are titled {brief(name)}; use an id")
        return self._base[name]

    def get(self, name: str) -> CompiledEntry | None:
        found = [entry for part in self.parts if (entry := part.get(name))]
        by_id = [entry for entry in found if entry.id == name]
        found = by_id or [entry for entry in found if not entry.fact] or found
        return found[0] if by_id or len(found) == 1 else None

    def scene_keys(self, scene: Scene) -> list[SceneKeys]:
        own_keys = SceneKeys(self._own._finder, [])
        return [*self._base.scene_keys(scene), *self._own.scene_keys(scene), own_keys]

    @cached_property
    def entries(self) -> list[CompiledEntry]:  # type: ignore[override]
        """Only the views walk them."""
        return sorted(self._base.entries + self._own.entries, key=by_rank)

    @cached_property
    def wording(self) -> "Wording[CompiledEntry]":
        return self._base.wording.joined(self._own.wording)

    @cached_property
    def scripted(self) -> ChainMap[CompiledEntry, str]:  # type: ignore[override]
        return ChainMap(self._own.scripted, self._base.scripted)

    @cached_property
    def passwords(self) -> ChainMap[CompiledEntry, None]:  # type: ignore[override]
        return ChainMap(self._own.passwords, self._base.passwords)

    def _interleave(self) -> None:
        """Each added entry takes a rank between two of the engine's."""

        def place(entry: CompiledEntry) -> tuple[float, ...]:
            return standing(entry.scope, entry.written, base.settings.strategy, base.dialect)

        base, own = self._base, self._own.entries
        for number, entry in enumerate(own, 1):
            ahead = bisect.bisect_right(base.entries, place(entry), key=place)
            entry.rank = ahead - 1 + number / (len(own) + 1)


class Joins:
    """Remembers the last few, since a chat brings the same books turn after turn."""

    def __init__(self, base: Catalog) -> None:
        self._base = base
        self._joined = lru_cache(CACHED_BOOKS)(lambda books: JoinedCatalog(base, books))

    def __reduce__(self) -> tuple[Any, ...]:
        return Joins, (self._base,)

    def __call__(self, books: Sequence[Lorebook]) -> Catalog:
        added = tuple(book for book in books if book not in self._base.books)
        return self._joined(added) if added else self._base
