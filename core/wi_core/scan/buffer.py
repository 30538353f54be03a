"""The scan buffer: the texts that keys are sought in, and which of them an entry may see."""

import copy
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, Self

from wi_core.matching.allowance import Allowance
from wi_core.matching.folding import Passage
from wi_core.matching.index import Reading
from wi_core.matching.keys import Key, LiteralKey, MacroKey, RefusedKey, RegexKey
from wi_core.model.message import Message
from wi_core.scan.catalog import LONGEST_CACHED, refusal
from wi_core.scan.lore import Lore
from wi_core.scan.turn import Turn

SEPARATOR = "\n\x01"
SourceKind = Literal["message", "scene", "scan_text", "entry"]


@dataclass(slots=True, eq=False)
class Source:
    """One text in the buffer. `place` is a message's age, a scene field's name or an entry's id."""

    kind: SourceKind
    place: str | int
    passage: Passage

    def text(self) -> str:
        return self.passage.text


@dataclass(slots=True)
class Match:
    key: LiteralKey | RegexKey
    source: Source | None  # None for a regex match that no single source holds


class Buffer:
    def __init__(self, turn: Turn) -> None:
        self.depth = turn.catalog.settings.scan_depth
        self.shows_feeds = True
        self.woken: set[int] = set()  # entries with a primary key that was seen
        self.allowance = Allowance(turn.resting)
        self.sources: list[Source] = []
        self.messages: list[Source] = []  # newest first
        self._turn = turn
        self._scan_texts: Sequence[str] = ()
        self._feeds: list[str] = []
        self._sightings: dict[Key, list[Source]] = {}
        self._absent_before: dict[Key, int] = {}
        self._scene_index = None
        if indexed := turn.catalog.scene_index(turn.scene):
            self._scene_index, unindexed = indexed
            self.woken.update(unindexed)

    def copy(self) -> Self:
        """One that can take more texts, and run more keys, without changing this one."""
        twin = copy.copy(self)
        twin.woken, twin.sources, twin.messages = set(), self.sources[:], self.messages[:]
        twin._feeds, twin._absent_before = self._feeds[:], {}
        twin._sightings = {key: sources[:] for key, sources in self._sightings.items()}
        twin.allowance = Allowance([*self._turn.resting, *self.allowance.timed_out])
        return twin

    def add_messages(self, newest_first: Iterable[Message]) -> None:
        for message in newest_first:
            reading = self._turn.catalog.read_afresh(self._line(message))
            self.messages.append(self._add("message", len(self.messages), reading))

    def add_scene(self, scan_texts: Sequence[str]) -> None:
        for name in self._turn.catalog.scene_fields:
            if text := getattr(self._turn.scene, name):
                self._add("scene", name, self._read(text))
        for index, text in enumerate(scan_texts):
            self._add("scan_text", index, self._read(text))
        self._scan_texts = scan_texts

    def add_feed(self, feed: Sequence[tuple[Lore, str]]) -> None:
        self._feeds.append("\n".join([text for _, text in feed]))
        for lore, text in feed:
            read = self._read if lore.has_macros else self._turn.catalog.read
            self._add("entry", lore.id, lore.reading or read(text))

    def first_match(self, lore: Lore) -> Match | None:
        """The first of its primary keys that matches. The index has ruled most of them out."""
        for key in lore.keys:
            if (key in self._sightings or not key.needles) and (match := self.match(key, lore)):
                return match
        return None

    def match(self, key: Key | None, lore: Lore) -> Match | None:
        if isinstance(key, MacroKey):
            key = self._turn.catalog.resolve(key, self._turn.macros)
            if isinstance(key, RefusedKey):  # The catalog has reported those without macros.
                self.allowance.warnings[key.text] = refusal(key, lore)
        if isinstance(key, LiteralKey):
            return self._match_literal(key, lore)
        return self._match_regex(key, lore) if isinstance(key, RegexKey) else None

    def live_keys(self, keys: Iterable[Key]) -> list[Key]:
        """Without those whose macros come to nothing: a blank key is dropped."""
        resolve, macros = self._turn.catalog.resolve, self._turn.macros
        return [key for key in keys if not isinstance(key, MacroKey) or resolve(key, macros)]

    def shows(self, source: Source, lore: Lore) -> bool:
        depth = self.depth_for(lore)
        if source.kind == "message":
            return int(source.place) < depth
        if not depth and not self._turn.catalog.dialect.depth_zero_scans_other_sources:
            return False
        if source.kind == "entry":
            return self.shows_feeds
        return source.kind == "scan_text" or source.place in lore.scene_fields

    def depth_for(self, lore: Lore) -> int:
        return self.depth if lore.entry.scan_depth is None else lore.entry.scan_depth

    def scan_text(self, lore: Lore) -> str:
        """All that the entry may see, as the one text that its regex keys run on."""
        depth = self.depth_for(lore)
        if not depth and not self._turn.catalog.dialect.depth_zero_scans_other_sources:
            return ""
        chat = SEPARATOR.join([source.passage.text for source in self.messages[:depth]])
        fields = filter(None, (getattr(self._turn.scene, name) for name in lore.scene_fields))
        feeds = self._feeds if self.shows_feeds else ()
        return "\x01" + SEPARATOR.join([chat, *fields, *self._scan_texts, *feeds])

    def _match_literal(self, key: LiteralKey, lore: Lore) -> Match | None:
        if key in self._sightings:
            for source in self._sightings[key]:
                if self.shows(source, lore):
                    return Match(key, source)
            return None
        # Not a primary key, so not indexed. What is known to lack it is never searched again.
        start = self._absent_before.get(key, 0)
        for index in range(start, len(self.sources)):
            source = self.sources[index]
            if not key.find(source.passage):
                start += start == index
            elif self.shows(source, lore):
                self._absent_before[key] = start
                return Match(key, source)
        self._absent_before[key] = start
        return None

    def _match_regex(self, key: RegexKey, lore: Lore) -> Match | None:
        search = self.allowance.search
        if not key.needs_context:  # A short text is quicker to search than the whole.
            for source in self._sightings.get(key, ()):
                if self.shows(source, lore) and search(key, source.text):
                    return Match(key, source)
        found = search(key, lambda: self.scan_text(lore))
        return Match(key, self._source_of(found[0], key, lore)) if found else None

    def _source_of(self, matched: str, key: RegexKey, lore: Lore) -> Source | None:
        if not (matched := matched.strip(SEPARATOR)):
            return None
        visible = (s for s in self._sightings.get(key, self.sources) if self.shows(s, lore))
        return next((s for s in visible if matched in key.subject(s.passage.text)), None)

    def _line(self, message: Message) -> str:
        scene = self._turn.scene
        name = message.name or (scene.user if message.role == "user" else scene.char)
        is_named = name and self._turn.catalog.settings.include_names
        return (f"{name}: {message.text}" if is_named else message.text).strip()

    def _read(self, text: str) -> Reading:
        catalog = self._turn.catalog
        return catalog.read(text) if len(text) <= LONGEST_CACHED else catalog.read_afresh(text)

    def _add(self, kind: SourceKind, place: str | int, reading: Reading) -> Source:
        passage, hits = reading
        source = Source(kind, place, passage)
        self.sources.append(source)
        if self._scene_index:
            hits = hits + self._scene_index.search(passage)
        for key, ranks in hits:
            if key in self._sightings:
                self._sightings[key].append(source)
            else:
                self._sightings[key] = [source]
                self.woken.update(ranks)
        return source
