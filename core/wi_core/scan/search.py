"""The texts that keys are sought in, and which of them an entry may see."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from wi_core.index.catalog import LONGEST_CACHED, Catalog, never_matches
from wi_core.index.compiled import CompiledEntry
from wi_core.model.message import Message, spoken
from wi_core.scene import Scene
from wi_core.text.allowance import Allowance
from wi_core.text.finder import Reading
from wi_core.text.keys import (
    MARK,
    Key,
    LiteralKey,
    MacroKey,
    Passage,
    PlainKey,
    RefusedKey,
    RegexKey,
)

_SEPARATOR = f"\n{MARK}"
SourceKind = Literal["message", "scene", "scan_text", "entry"]
Feed = Sequence[tuple[CompiledEntry, str]]  # the texts that one pass hands on to recursion


@dataclass(slots=True, eq=False)
class Source:
    """One text. `place` is a message's age, a scene field's name or an entry's id."""

    kind: SourceKind
    place: str | int
    passage: Passage

    def text(self) -> str:
        return self.passage.text


# The source is None for a regex match that no single source holds.
Match = tuple[LiteralKey | RegexKey, Source | None]


class ScanText:
    """`resolve` says what a key with macros is."""

    def __init__(
        self,
        catalog: Catalog,
        scene: Scene,
        resolve: Callable[[MacroKey], PlainKey | None],
        allowance: Allowance,
    ) -> None:
        self.allowance = allowance
        self.sources: list[Source] = []
        self.messages: list[Source] = []  # newest first
        self._catalog, self._scene, self._resolve = catalog, scene, resolve
        self._depth, self._shows_feeds = catalog.settings.scan_depth, True
        self._shows_all = self._has_fields = False
        self._scan_texts: Sequence[str] = ()
        self._feeds: list[Feed] = []
        self._sightings: dict[Key, list[Source]] = {}
        self._absent_before: dict[Key, int] = {}
        self._scene_keys = catalog.scene_keys(scene)
        self._sighted = catalog.unindexed.union(*[keys.unindexed for keys in self._scene_keys])

    def show(self, depth: int, *, feeds: bool = True) -> None:
        """Sets which of the texts added so far an entry sees, unless it has its own scan depth."""
        self._depth, self._shows_feeds = depth, feeds
        self._shows_all = feeds and max(1, len(self.messages)) <= depth and not self._has_fields

    def blank(self) -> "ScanText":
        """One for other texts of the same scan."""
        return ScanText(self._catalog, self._scene, self._resolve, self.allowance)

    def add_messages(self, newest_first: Iterable[Message], *, will_recur: bool = False) -> None:
        read = self._read if will_recur else self._catalog.read_afresh
        for message in newest_first:
            reading = read(self._line(message))
            self.messages.append(self._add("message", len(self.messages), reading))

    def add_scene(self, scan_texts: Sequence[str]) -> None:
        for name in self._catalog.scene_fields:
            if text := getattr(self._scene, name):
                self._add("scene", name, self._read(text))
                self._has_fields = True
        for index, text in enumerate(scan_texts):
            self._add("scan_text", index, self._read(text))
        self._scan_texts = scan_texts

    def add_feed(self, feed: Feed) -> None:
        self._feeds.append(feed)
        readings = self._catalog.readings
        for entry, text in feed:
            if not (reading := readings.get(entry)):
                reading = self._read(text) if entry.has_macros else self._catalog.read(text)
            self._add("entry", entry.id, reading)

    @property
    def keys_seen(self) -> int:
        return len(self._sightings)

    def take_sighted(self) -> set[CompiledEntry]:
        """The entries, since the last call, that may have a primary key in some text."""
        sighted, self._sighted = self._sighted, set()
        return sighted

    def first_match(self, entry: CompiledEntry) -> Match | None:
        """The first of its primary keys that matches. The index has ruled most of them out."""
        sees_all = self._shows_all and entry.scan_depth is None
        for key in entry.keys:
            sources = self._sightings.get(key)
            if sources and sees_all and type(key) is LiteralKey:
                return key, sources[0]
            if (sources or not key.needles) and (match := self.match(key, entry)):
                return match
        return None

    def matches(self, entry: CompiledEntry) -> list[Match]:
        """Each of its primary keys that matches, and for a plain key each text that has it."""
        matches: list[Match] = []
        sees_all = self._shows_all and entry.scan_depth is None
        for key in entry.keys:
            sources = self._sightings.get(key)
            if sources and isinstance(key, LiteralKey):
                matches += [(key, s) for s in sources if sees_all or self.shows(s, entry)]
            elif (sources or not key.needles) and (match := self.match(key, entry)):
                matches.append(match)
        return matches

    def match(self, key: Key, entry: CompiledEntry) -> Match | None:
        plain = self._resolve(key) if isinstance(key, MacroKey) else key
        if isinstance(plain, LiteralKey):
            return self._match_literal(plain, entry)
        if isinstance(plain, RefusedKey) and plain is not key:  # The catalog reports the others.
            self.allowance.warnings[plain.text] = never_matches(plain, entry)
        return self._match_regex(plain, entry) if isinstance(plain, RegexKey) else None

    def found(
        self, keys: Iterable[Key], entry: CompiledEntry, *, one_will_do: bool = False
    ) -> dict[Key, bool]:
        """Whether each key matches. One whose macros come to nothing is dropped."""
        found = {}
        for key in [key for key in keys if type(key) is not MacroKey or self._resolve(key)]:
            found[key] = self.match(key, entry) is not None
            if one_will_do and found[key]:
                break
        return found

    def has_said(self, entry: CompiledEntry, key: str) -> bool:
        """For `said("key")` in the entry's conditional text."""
        return self.match(self._catalog.key_for(entry, key), entry) is not None

    def shows(self, source: Source, entry: CompiledEntry) -> bool:
        depth = self.depth_for(entry)
        if source.kind == "message":
            return int(source.place) < depth
        if not depth and not self._catalog.dialect.depth_zero_scans_other_sources:
            return False
        if source.kind == "entry":
            return self._shows_feeds
        return source.kind == "scan_text" or source.place in entry.scene_fields

    def depth_for(self, entry: CompiledEntry) -> int:
        return self._depth if entry.scan_depth is None else entry.scan_depth

    def _joined(self, entry: CompiledEntry) -> str:
        """All that the entry may see, as the one text that its regex keys run on."""
        depth = self.depth_for(entry)
        if not depth and not self._catalog.dialect.depth_zero_scans_other_sources:
            return ""
        chat = _SEPARATOR.join([source.passage.text for source in self.messages[:depth]])
        fields = filter(None, (getattr(self._scene, name) for name in entry.scene_fields))
        shown = self._feeds if self._shows_feeds else ()
        feeds = ("\n".join([text for _, text in feed]) for feed in shown)
        return MARK + _SEPARATOR.join([chat, *fields, *self._scan_texts, *feeds])

    def _match_literal(self, key: LiteralKey, entry: CompiledEntry) -> Match | None:
        if key in self._sightings:
            for source in self._sightings[key]:
                if self.shows(source, entry):
                    return key, source
            return None
        # Not a primary key, so not indexed. What is known to lack it is never searched again.
        start = self._absent_before.get(key, 0)
        for index in range(start, len(self.sources)):
            source = self.sources[index]
            if not key.is_in(source.passage):
                start += start == index
            elif self.shows(source, entry):
                self._absent_before[key] = start
                return key, source
        self._absent_before[key] = start
        return None

    def _match_regex(self, key: RegexKey, entry: CompiledEntry) -> Match | None:
        search = self.allowance.search
        if not key.needs_context:  # A short text is quicker to search than the whole.
            for source in self._sightings.get(key, ()):
                if self.shows(source, entry) and search(key, source.text):
                    return key, source
        found = search(key, lambda: self._joined(entry))
        return (key, self._source_of(found[0], key, entry)) if found else None

    def _source_of(self, matched: str, key: RegexKey, entry: CompiledEntry) -> Source | None:
        if not (matched := matched.strip(_SEPARATOR)):
            return None
        visible = (s for s in self._sightings.get(key, self.sources) if self.shows(s, entry))
        return next((s for s in visible if matched in key.subject(s.passage.text)), None)

    def _line(self, message: Message) -> str:
        name = message.name or (self._scene.user if message.role == "user" else self._scene.char)
        is_named = name and self._catalog.settings.include_names
        return (f"{name}: {spoken(message)}" if is_named else spoken(message)).strip()

    def _read(self, text: str) -> Reading[CompiledEntry]:
        catalog = self._catalog
        return catalog.read(text) if len(text) <= LONGEST_CACHED else catalog.read_afresh(text)

    def _add(self, kind: SourceKind, place: str | int, reading: Reading[CompiledEntry]) -> Source:
        passage, hits = reading
        source = Source(kind, place, passage)
        self.sources.append(source)
        for keys in self._scene_keys:
            hits = [*hits, *keys.finder.search(passage)]
        for key, entries in hits:
            if key in self._sightings:
                self._sightings[key].append(source)
            else:
                self._sightings[key] = [source]
                self._sighted.update(entries)
        return source
