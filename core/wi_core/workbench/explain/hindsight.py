"""Where keys stood in a finished scan's texts, those that no pass read included."""

import re
from collections.abc import Iterator
from functools import cached_property

from wi_core.errors import brief
from wi_core.index.compiled import CompiledEntry
from wi_core.model.chance import NoChance
from wi_core.model.macros.expand import Macros
from wi_core.scan.outcome import Outcome
from wi_core.scan.search import Match, ScanText, Source
from wi_core.text.allowance import Allowance, pause_id
from wi_core.text.keys import Key, LiteralKey, MacroKey, PlainKey, RefusedKey

_INSIDE = " only inside a longer word"


class Hindsight:
    def __init__(self, outcome: Outcome) -> None:
        self._outcome, self._catalog = outcome, outcome.catalog

    @cached_property
    def text(self) -> ScanText:
        outcome, shown = self._outcome, self._outcome.shown
        paused = set(map(pause_id, shown.skipped_keys))
        text = ScanText(self._catalog, outcome.situation.scene, self._resolve, Allowance(paused))
        text.add_messages(shown.messages)
        text.add_scene(shown.scan_texts)
        for feed in shown.feeds:
            text.add_feed(feed)
        text.show(outcome.passes[-1].depth)
        return text

    @cached_property
    def sighted(self) -> set[CompiledEntry]:
        """The entries that may have a primary key in some text."""
        return self.text.take_sighted()

    def matches(self, entry: CompiledEntry, keys: tuple[Key, ...]) -> Iterator[Match]:
        return filter(None, (self.text.match(key, entry) for key in keys))

    def match(self, entry: CompiledEntry) -> Match | None:
        return next(self.matches(entry, entry.keys), None)

    def untried(self, entry: CompiledEntry) -> str | None:
        """Why one of its keys was not tried, if so."""
        for key in self._plain_keys(entry):
            if isinstance(key, RefusedKey):
                return f"{brief(key.text)} never matches, as {key.problem}"
            if key.text in self._outcome.shown.skipped_keys:
                return self._outcome.shown.skipped_keys[key.text]
        return None

    def near_miss(self, entry: CompiledEntry, *, strictly: bool = False) -> str | None:
        """Where a key all but matched. `strictly` leaves out "ale" in "tale", but not in "ales"."""
        for key in self._literal_keys(entry):
            for source in self.text.messages:
                how = self._how_nearly(key, source, entry)
                if how and not (strictly and how is _INSIDE and _is_by_accident(key, source)):
                    return f"{brief(key.text)} is in {self.place(source)}{how}"
        return None

    def withheld(self, entry: CompiledEntry) -> str | None:
        """Where a key stands in the content of an active entry that triggers no others."""
        for source, why in self._withheld_sources:
            for key in self._literal_keys(entry):
                if key.is_in(source.passage):
                    return f"{brief(key.text)} is in {self.place(source)}, which {why}"
        return None

    def place(self, source: Source | None) -> str:
        if source is None:
            return "the scan text"
        match source.kind:
            case "message":
                return f"message {self.number(source)}"
            case "scene":
                return f"the scene's {source.place}"
            case "scan_text":
                return f"scan text {int(source.place) + 1}"
            case "entry":
                return f"the content of {self._catalog[str(source.place)].label!r}"

    def number(self, message: Source) -> int:
        return self._outcome.situation.n - int(message.place)

    def _how_nearly(self, key: LiteralKey, source: Source, entry: CompiledEntry) -> str | None:
        is_shown = self.text.shows(source, entry)
        if key.is_in(source.passage):
            return None if is_shown else ", beyond the scan depth"
        if not (is_shown and key.needles[0] in source.passage.normal.casefold()):
            return None
        is_cased = key.case_sensitive and key.text not in source.passage.normal
        return " only in another case" if is_cased else _INSIDE

    def _resolve(self, key: MacroKey) -> PlainKey | None:
        if key in self._outcome.shown.macro_keys:
            return self._outcome.shown.macro_keys[key]
        return self._catalog.resolve(key, Macros(self._outcome.situation.scene, NoChance()))

    def _plain_keys(self, entry: CompiledEntry) -> Iterator[PlainKey]:
        keys = (self._resolve(key) if isinstance(key, MacroKey) else key for key in entry.keys)
        return filter(None, keys)

    def _literal_keys(self, entry: CompiledEntry) -> Iterator[LiteralKey]:
        return (key for key in self._plain_keys(entry) if isinstance(key, LiteralKey))

    @cached_property
    def _withheld_sources(self) -> list[tuple[Source, str]]:
        fold, sources = self._catalog.matching.passage, []
        for entry_id, admitted in self._outcome.admitted.items():
            if admitted._compiled.fields.prevent_recursion:
                why = "prevents recursion"
            elif not admitted._cause.triggers_others:
                why = "is a guess, and so triggers nothing"
            else:
                continue
            sources.append((Source("entry", entry_id, fold(admitted.content)), why))
        return sources


def _is_by_accident(key: LiteralKey, source: Source) -> bool:
    """Another form of a word begins with it, and adds little."""
    ending = min(3, len(key.text) // 2)
    form = rf"\b{re.escape(key.needles[0])}\w{{1,{max(1, ending)}}}\b"
    return len(key.text) < 3 or not re.search(form, source.passage.normal.casefold())
