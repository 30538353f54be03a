"""What an engine prepares once, so that no scan has to visit every entry.

A `Catalog` holds the compiled entries of some books in scan order, one index of all their keys,
and the keys that each entry's own content would trigger.
"""

import dataclasses
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeVar

from wi_core.errors import LorebookError, brief
from wi_core.index.compiled import (
    SCENE_FIELDS,
    CompiledEntry,
    Compiler,
    asks_for_relevance,
    forbids_recursion,
    has_timer,
    is_journal,
    is_password,
    is_plain_constant,
    is_switched_off,
    key_style,
    script_of,
    sets_variables,
    wording_of,
)
from wi_core.index.dialect import DIALECTS, Dialect
from wi_core.index.gates import Recursion, UnrunCode
from wi_core.index.identity import Identities, Identity
from wi_core.lorebook import Lorebook, as_sillytavern_reads, id_of
from wi_core.model.chance import NoChance
from wi_core.model.conditions.syntax import Malformed
from wi_core.model.directory import Directory
from wi_core.model.entry import Entry
from wi_core.model.macros.expand import Macros
from wi_core.model.macros.syntax import SCENE_MACROS, MacroError
from wi_core.model.metadata import PASSAGE_OF, TERM_OF
from wi_core.scene import Scene
from wi_core.settings import USUAL_CONTEXT, USUAL_PERCENT, Settings, has_budget
from wi_core.text.finder import KeyIndex, Reading
from wi_core.text.keys import (
    AsWritten,
    Key,
    MacroKey,
    Matching,
    PlainKey,
    RefusedKey,
    plain_key,
)
from wi_core.text.strings import listed

_TIERS = {
    "character_first": {"chat": 0, "persona": 1, "character": 2, "global": 3},
    "global_first": {"chat": 0, "persona": 1, "global": 2, "character": 3},
    "evenly": {"chat": 0, "persona": 1, "global": 2, "character": 2},
}


def standing(scope: str, entry: Entry, strategy: str, dialect: Dialect) -> tuple[float, ...]:
    """Lower goes first. Entries that stand alike keep the order of their books and files."""
    has_priority = entry.priority is not None and dialect.reads_priority
    importance = (entry.priority if has_priority else entry.order) or 0
    return _TIERS[strategy][scope], -importance, scope == "character"


def scan_order(
    books: Sequence[Lorebook], strategy: str, dialect: Dialect
) -> list[tuple[str, Lorebook, Entry]]:
    """Each entry, after its id and its book."""
    refuse_repeated_names(books)
    entries = [
        (id_of(book, entry), book, entry)
        for book in books
        for entry in (book.entries if dialect.reads_any_spelling else as_sillytavern_reads(book))
    ]
    _refuse_repeats((entry_id for entry_id, _, _ in entries), "two entries have the id")
    return sorted(entries, key=lambda item: standing(item[1].scope, item[2], strategy, dialect))


def refuse_repeated_names(books: Sequence[Lorebook]) -> None:
    _refuse_repeats((book.name for book in books), "two books are named")


def _refuse_repeats(names: Iterable[str], complaint: str) -> None:
    for name, count in Counter(names).most_common(1):
        if count > 1:
            raise LorebookError(f"{complaint} {brief(name)}; give one book another name=")


if TYPE_CHECKING:
    from wi_core.text.ranking import Wording
    from wi_core.text.words import Term

CACHED_TEXTS = 2048
CACHED_SCENES = 64
LONGEST_CACHED = 20_000  # characters, of a text that may never be needed again
MAX_REPORTED = 20
# The build spares the first scans this much work, in characters. They do the rest.
READ_AHEAD = 24_000_000
COMPILE_AHEAD = 700
CACHED_STEMMINGS = 4
_RESTS_ON_SETTINGS = ("budget", "lasting", "_stemmed", "journal")
LEAST_FOR_FACTS, MOST_FOR_FACTS = 256, 1024  # tokens
T = TypeVar("T")


class SceneKeys(NamedTuple):
    """The keys that name the scene, such as `{{user}}`, as they are in one scene."""

    finder: KeyIndex[CompiledEntry]
    unindexed: list[CompiledEntry]


class Catalog:
    holds_facts = False

    def __init__(
        self,
        books: Sequence[Lorebook],
        settings: Settings,
        count_tokens: Callable[[str], int],
        beside: Sequence[Lorebook] = (),
    ) -> None:
        """The books `beside` these will be scanned with them, and have a say in the settings."""
        self.books, self.count_tokens = books, count_tokens
        self.settings = settings
        books = [book for book in books if is_journal(book) == self.holds_facts]
        self.by_relevance = _by_relevance(settings, [*beside, *books])
        self._stemming = self.languages, same_word = self._stemming_for([*beside, *books])
        self.dialect = DIALECTS[settings.dialect]
        self.matching, self._stem = _matching(self.languages, same_word, self.dialect)
        compiler = Compiler(settings, self.dialect, self.matching, is_guessing=self.by_relevance)
        self._for_authors = compiler.for_authors
        ordered = enumerate(scan_order(books, settings.strategy, self.dialect))
        self.entries = [compiler.compile(rank, *pair) for rank, pair in ordered]
        self.size = len(self.entries)
        self.parts: tuple[Catalog, ...] = (self,)
        self.enabled = [entry for entry in self.entries if entry.fields.enabled]
        self._directory = Directory((entry.id, entry.fields.comment) for entry in self.entries)

        self.read = lru_cache(CACHED_TEXTS)(self.read_afresh)
        self.cost = lru_cache(CACHED_TEXTS)(self.cost_afresh)
        self._plain_key = lru_cache(CACHED_TEXTS)(plain_key)
        self._scene_keys = lru_cache(CACHED_SCENES)(self._index_scene_keys)
        self._summarise()
        self._index_keys()
        self._work_ahead()

    def __reduce__(self) -> tuple[Any, ...]:
        """The automaton does not pickle, so a copy builds its own."""
        return type(self), (self.books, self.settings, self.count_tokens)

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def tuned(self, **changes: Any) -> "Catalog":
        """One with the same index, under other values of the settings that it does not rest on."""
        twin = Catalog.__new__(Catalog)
        vars(twin).update(
            (name, x) for name, x in vars(self).items() if name not in _RESTS_ON_SETTINGS
        )
        twin.settings = dataclasses.replace(self.settings, **changes)
        twin.by_relevance = _by_relevance(twin.settings, self.books)
        twin.parts = (twin,)
        twin._summarise()
        return twin

    def beside(self, books: Sequence[Lorebook]) -> "Catalog":
        """As it would be in an engine with these too. A book of documents changes the stemming."""
        stemming = self._stemming_for([*self.books, *books])
        if stemming == self._stemming:
            return self
        kept = self._stemmed
        if stemming not in kept:
            kept = dict(list(kept.items())[1 - CACHED_STEMMINGS :])
            kept[stemming] = Catalog(self.books, self.settings, self.count_tokens, books)
            self._stemmed = kept  # Other threads may be reading the old one.
        return kept[stemming]

    @cached_property
    def _stemmed(self) -> dict[tuple[tuple[str, ...], bool], "Catalog"]:
        return {}

    def _stemming_for(self, books: Sequence[Lorebook]) -> tuple[tuple[str, ...], bool]:
        return _stemming(self.settings, [b for b in books if is_journal(b) == self.holds_facts])

    @cached_property
    def journal(self) -> "FactCatalog | None":
        """A journal's facts have an index and a budget of their own, and so displace no entry."""
        if self.holds_facts or not (
            books := [b for b in self.books if is_journal(b) and b.entries]
        ):
            return None
        # Most facts name a speaker, so a speaker's name says nothing of which are wanted.
        budget = budget_for_facts(self.settings)
        settings = Settings(selection="relevance", budget=budget, include_names=False)
        return FactCatalog(books, settings, self.count_tokens)

    def __getitem__(self, name: str) -> CompiledEntry:
        return self.get(name) or self.entries[self._directory[name]]

    def get(self, name: str) -> CompiledEntry | None:
        if (place := self._directory.get(name)) is not None:
            return self.entries[place]
        return self.journal.get(name) if self.journal else None

    def identity_of(self, entry: CompiledEntry) -> list[int]:
        """What a chat's state keeps beside the entry's id, so that `find` can tell it again."""
        return self.parts[0]._identities.of(entry) or self.parts[-1]._identities.of(entry)

    def find(self, entry_id: str, identity: Identity | None) -> CompiledEntry | None:
        """The entry that a state means. One from version 1 or 2 has nothing but the id."""
        if identity is None:
            return self.get(entry_id)
        found = (part._identities.find(entry_id, identity) for part in self.parts)
        return next(filter(None, found), None)

    @cached_property
    def _identities(self) -> Identities:
        return Identities(self.entries)

    def read_afresh(self, text: str) -> Reading[CompiledEntry]:
        passage = self.matching.passage(text)
        return passage, self._finder.search(passage)

    def cost_afresh(self, content: str) -> int:
        return self.count_tokens(content + "\n")

    def resolve(self, key: MacroKey, macros: Macros) -> PlainKey | None:
        """What a key with macros is in one scan. None if it comes to nothing."""
        try:
            text = macros.expand(key.text, owner=key.text).text.strip()
        except MacroError as error:
            return RefusedKey(key.text, str(error))
        if not text:
            return None
        return self._plain_key(text, self._for_authors, key.case_sensitive, key.whole_words)

    def key_for(self, entry: CompiledEntry, text: str) -> PlainKey:
        """A text as it would match if it were one of that entry's keys."""
        return self._plain_key(text, self.matching, *key_style(entry.fields, self.settings))

    def scene_keys(self, scene: Scene) -> list[SceneKeys]:
        """The keys that `read` does not look for."""
        if not self._scene_key_owners:
            return []
        return [self._scene_keys(*(getattr(scene, name) for name in SCENE_MACROS))]

    def with_scene_keys(self) -> set[CompiledEntry]:
        return set().union(*self._scene_key_owners.values())

    @cached_property
    def wording(self) -> "Wording[CompiledEntry]":
        """Built with the engine if it selects by relevance, and otherwise by its first search."""
        from wi_core.text.ranking import Wording

        return Wording.of(self.enabled, wording_of, self._stem)

    @cached_property
    def wholes(self) -> dict[str, list[CompiledEntry]]:
        """By the id of a note or a glossary that was split, the entries that it became."""
        wholes = defaultdict(list)
        for entry in self.enabled:
            book = entry.id.removesuffix(str(entry.written.uid))
            for name in entry.written.extra.keys() & {PASSAGE_OF, TERM_OF}:
                wholes[f"{book}{entry.written.extra[name]}"].append(entry)
        return dict(wholes)

    @cached_property
    def causes(self) -> dict[CompiledEntry, list[CompiledEntry]]:
        """For each entry, those whose content has one of its keys."""
        causes = defaultdict(list)
        for cause, (_, hits) in self.readings.items():
            for entry in (entry for _, entries in hits for entry in entries):
                causes[entry].append(cause)
        return dict(causes)

    @cached_property
    def scripted(self) -> dict[CompiledEntry, str]:
        return {
            entry: script for entry in self.enabled if (script := script_of(entry, self.settings))
        }

    @cached_property
    def passwords(self) -> dict[CompiledEntry, None]:
        return dict.fromkeys(entry for entry in self.enabled if is_password(entry, self.matching))

    @cached_property
    def lasting(self) -> frozenset[CompiledEntry]:
        """The entries that leave something in a chat's state when they fire."""
        if self.parts[1:]:
            return frozenset().union(*(part.lasting for part in self.parts))
        keeps = self.settings.keep_variables
        return frozenset(e for e in self.enabled if has_timer(e) or (keeps and sets_variables(e)))

    @cached_property
    def budget(self) -> int:
        """It is worked out on first use, since counting the constants loads the tokenizer."""
        return self.budget_in(Scene())

    def budget_in(self, scene: Scene) -> int:
        """Unless the caller has sized the budget, the constants come on top of the default."""
        settings = self.settings
        is_sized = has_budget(settings) or settings.max_context is not None
        if is_sized or not self.dialect.favours_constants:
            return _share(settings)
        dearest: dict[object, int] = {}  # Only one member of a group can be active.
        for entry in self.always_on:
            if not (entry.fields.ignore_budget or is_switched_off(entry)):
                # A text as it is written has every branch, but not the scene's own texts.
                texts = entry.content, entry.preview(scene).text
                cost = max(self.cost(entry.as_sent(text)) for text in texts)
                rivals = entry.groups[0] if entry.groups else entry
                dearest[rivals] = max(cost, dearest.get(rivals, 0))
        return _share(settings) + sum(dearest.values())

    def settings_in_force(self) -> Settings:
        settings = self.settings
        books = [book for book in self.books if not is_journal(book)]
        forbidden = {forbids_recursion(book, settings) for book in books} or {False}
        # Where it holds only for some books, or only for links, no one value would say so.
        is_mixed = len(forbidden) > 1 or any(asks_for_relevance(b, settings) for b in self.books)
        recursive = settings.recursive
        if recursive is None and not is_mixed:
            recursive = forbidden == {False}
        is_raised = self.always_on and self.budget != Catalog([], settings, len).budget
        return dataclasses.replace(
            settings,
            budget=self.budget if is_raised else settings.budget,
            recursive=recursive,
            selection="relevance" if self.by_relevance else "order",
            stemming=self.languages,
        )

    @cached_property
    def titles(self) -> KeyIndex[CompiledEntry]:
        """Each title as if it were a key."""
        titled = (entry for entry in self.enabled if entry.fields.comment)
        return KeyIndex({self.matching.key(e.fields.comment, False, True): [e] for e in titled})

    def _summarise(self) -> None:
        enabled = self.enabled
        # SillyTavern counts the levels of disabled entries too.
        levels = {entry.fields.delay_until_recursion for entry in self.entries} - {0}
        self.recursions = [Recursion(True, level) for level in sorted(levels or [0])]
        depths = (entry.fields.scan_depth or 0 for entry in enabled)
        self.deepest_scan = max([self.settings.scan_depth, *depths])
        self.look_back = max(self.settings.look_back, self.settings.scan_depth) * self.by_relevance
        asked_for = {name for entry in enabled for name in entry.scene_fields}
        self.scene_fields = [name for name in SCENE_FIELDS if name in asked_for]
        self.triggers = {trigger for entry in self.entries for trigger in entry.fields.triggers}
        self.has_outlets = any(entry.fields.outlet_name for entry in enabled)
        self.always_on = {entry: entry.always_on for entry in enabled if entry.always_on}
        self.has_scene_constants = any(entry.has_macros for entry in self.always_on)
        self.plain_constants = {entry.id for entry in self.always_on if is_plain_constant(entry)}
        lasting = (entry for entry in enabled if entry.fields.until_replaced)
        self.lasting_groups = {group for entry in lasting for group in entry.groups}
        self.warnings = _refused_keys(enabled) + _left_out(enabled)

    def _index_keys(self) -> None:
        owners = _owners(self.enabled)
        self._finder = KeyIndex(owners)
        self._scene_key_owners: dict[MacroKey, Sequence[CompiledEntry]] = {}
        self.unindexed: set[CompiledEntry] = set()  # Every scan has to try their keys.
        for key, entries in owners.items():
            if isinstance(key, MacroKey) and not key.is_volatile:
                self._scene_key_owners[key] = entries
            elif not (key.needles or isinstance(key, RefusedKey)):
                self.unindexed.update(entries)

    def _work_ahead(self) -> None:
        fed = filter(_is_fed_as_written, () if self.settings.recursive is False else self.enabled)
        self.readings = {
            entry: self.read_afresh(entry.feed(entry.content))
            for entry in _within(READ_AHEAD, fed, lambda entry: len(entry.content))
        }
        for key in _within(COMPILE_AHEAD, self._finder.regexes, lambda key: key.size):
            key.compiled()
        if any(map(has_timer, self.enabled)):
            _ = self._identities
        if self.by_relevance:
            _ = self.wording.coverage, self.scripted, self.passwords

    def _index_scene_keys(self, *values: Any) -> SceneKeys:
        macros = Macros(Scene(**dict(zip(SCENE_MACROS, values, strict=True))), NoChance())
        owners: dict[Key, list[CompiledEntry]] = defaultdict(list)
        for key, entries in self._scene_key_owners.items():
            if resolved := self.resolve(key, macros):
                owners[resolved] += entries
        unindexed = [entry for key in owners if not key.needles for entry in owners[key]]
        return SceneKeys(KeyIndex(owners), unindexed)


class FactCatalog(Catalog):
    holds_facts = True

    def amending(self, entry: CompiledEntry) -> list[CompiledEntry]:
        names = dict.fromkeys([entry.id, entry.fields.comment])
        return [fact for name in names for fact in self._amendments.get(name, ())]

    def replacing(self, text: str) -> list[CompiledEntry]:
        """The facts of which an earlier version has most of its words in this text."""
        terms = self.wording.words(text).rarities if self._replaced else ()
        shared = Counter(version for term in terms for version in self._replaced.get(term, ()))
        return [fact for (fact, _, size), count in shared.items() if count > size / 2]

    @cached_property
    def _replaced(self) -> "dict[Term, list[tuple[CompiledEntry, int, int]]]":
        """By a word, the earlier versions that have it: their fact, number and count of words."""
        versions = defaultdict(list)
        for entry in self.enabled:
            for number, text in enumerate(entry.fact["earlier"] if entry.fact else ()):
                for term in (terms := self.wording.words(text).rarities):
                    versions[term].append((entry, number, len(terms)))
        return dict(versions)

    @cached_property
    def _amendments(self) -> dict[str, list[CompiledEntry]]:
        """By the id or the title of an entry, the facts that amend it."""
        amendments = defaultdict(list)
        for entry in self.enabled:
            if entry.fact and entry.fact["amends"]:
                amendments[entry.fact["amends"]].append(entry)
        return dict(amendments)


def budget_for_facts(settings: Settings) -> int:
    return max(LEAST_FOR_FACTS, min(MOST_FOR_FACTS, _share(settings) // 2))


def _share(settings: Settings) -> int:
    if settings.budget is not None:
        return settings.budget
    percent = USUAL_PERCENT if settings.budget_percent is None else settings.budget_percent
    context = USUAL_CONTEXT if settings.max_context is None else settings.max_context
    share = max(1, math.floor(percent * context / 100 + 0.5))
    return min(share, settings.budget_cap or share)


def _by_relevance(settings: Settings, books: Iterable[Lorebook]) -> bool:
    has_documents = any(asks_for_relevance(book, settings) for book in books)
    return settings.selection == "relevance" if settings.selection else has_documents


def _stemming(settings: Settings, books: Sequence[Lorebook]) -> tuple[tuple[str, ...], bool]:
    """The languages to stem, and whether a key matches only the forms of its own word.

    An author who asks for stemming gets all of it. Nobody chose the keys of documents.
    """
    documents = [book for book in books if asks_for_relevance(book, settings) or is_journal(book)]
    if settings.stemming is not None or not documents:
        return tuple(settings.stemming or ()), bool(settings.stemming) and documents == books
    from wi_core.text.languages import MOST_SAMPLED, in_full, languages_of

    languages: set[str] = set()
    for book in documents:
        sample = book.entries[:: len(book.entries) // MOST_SAMPLED + 1]
        languages.update(in_full(languages_of(entry.content for entry in sample)))
    return in_full(languages), True


def _matching(
    languages: tuple[str, ...], same_word: bool, dialect: Dialect
) -> tuple[Matching, Callable[[str], str] | None]:
    if not languages:
        return AsWritten(dialect.folding), None
    from wi_core.text.stems import Stemming

    stemming = Stemming(dialect.folding, languages, same_word)
    return stemming, lru_cache(50_000)(stemming.term)


def never_matches(key: RefusedKey, entry: CompiledEntry) -> str:
    return f"key {brief(key.text)} of {entry.id!r} never matches: {key.problem}"


def _owners(entries: Iterable[CompiledEntry]) -> dict[Key, Sequence[CompiledEntry]]:
    """The entries that have each key. Those keys that are one entry's alone share one tuple."""
    owners: dict[Key, Sequence[CompiledEntry]] = {}
    shared: dict[Key, list[CompiledEntry]] = {}
    for entry in entries:
        alone = (entry,)
        for key in entry.keys:
            if (first := owners.setdefault(key, alone)) is not alone:
                shared.setdefault(key, [first[0]]).append(entry)
    owners.update(shared)
    return owners


def _is_fed_as_written(entry: CompiledEntry) -> bool:
    is_fed = not entry.fields.prevent_recursion
    return is_fed and not entry.has_macros and len(entry.content) <= LONGEST_CACHED


def _within(allowed: int, items: Iterable[T], size: Callable[[T], int]) -> Iterator[T]:
    for item in items:
        if (allowed := allowed - size(item)) < 0:
            return
        yield item


def _refused_keys(entries: Iterable[CompiledEntry]) -> tuple[str, ...]:
    found = [
        never_matches(key, entry)
        for entry in entries
        for key in (
            entry.all_keys if entry.secondary_keys or entry.key_gates or entry.when else entry.keys
        )
        if type(key) is RefusedKey
    ]
    rest = len(found) - MAX_REPORTED
    return (*found[:MAX_REPORTED], *([f"and {rest:,} more keys never match"] if rest > 0 else []))


def _left_out(entries: Sequence[CompiledEntry]) -> tuple[str, ...]:
    """Entries that stay off on every turn, because their rules cannot be worked out."""
    causes = {
        "a malformed condition": [e for e in entries if isinstance(e.fields.when, Malformed)],
        "code that cannot be run": [
            e for e in entries if e.unrun_code and UnrunCode(e.unrun_code) in e.gates
        ],
    }
    return tuple(
        f"left out, for {cause}: {listed([brief(entry.id) for entry in found], MAX_REPORTED)}"
        for cause, found in causes.items()
        if found
    )
