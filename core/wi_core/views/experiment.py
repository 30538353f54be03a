"""What an author is trying out: books, settings, a chat and variables, and their last two scans."""

import dataclasses
import json
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from pydantic import ValidationError

from wi_core.chance import SteadyChance
from wi_core.errors import LorebookError
from wi_core.index.catalog import Catalog
from wi_core.index.compiled import CompiledEntry
from wi_core.lorebook import id_of
from wi_core.model.directory import resembling
from wi_core.model.message import Message
from wi_core.model.values import complaints
from wi_core.model.variables import assignment
from wi_core.result import ScanResult
from wi_core.scene import Scene
from wi_core.tools.replay import played, turn_ends
from wi_core.tools.searching import Search
from wi_core.turns import searched_turn

KNOBS = ("budget", "scan_depth", "selection", "layout")


class Experiment:
    """A change that is refused leaves everything as it was."""

    def __init__(
        self, catalog: Catalog, chat: Sequence[Message], scene: Scene, semantic: Any = None
    ) -> None:
        self.catalog, self.chat, self.scene = catalog, chat, scene
        self._search = Search(semantic)
        self.result = self.previous = self._played()
        self.edited: dict[str, None] = {}  # the titles of the entries that were edited here
        self.last_change = ""
        self._burst: object = None
        self._now = self._before = self.inputs()

    @property
    def asked(self) -> Sequence[Message]:
        """The chat up to the user's last message, which is the last that a model was sent."""
        return self.chat[: max(turn_ends(self.chat), default=len(self.chat))]

    def inputs(self) -> dict[str, Any]:
        """As a form shows them."""
        values = self.scene.variables.items()
        return {
            **{name: str(getattr(self.catalog.settings, name)) for name in KNOBS},
            "budget": str(self.catalog.budget),
            "variables": "\n".join(f"{k}={json.dumps(v, ensure_ascii=False)}" for k, v in values),
            "chat": [dataclasses.asdict(message) for message in self.chat],
        }

    def change(self, inputs: Mapping[str, Any]) -> None:
        was = self.inputs()
        knobs = {name: inputs[name] for name in KNOBS if inputs[name] != was[name]}
        variables = dict(map(assignment, filter(str.strip, inputs["variables"].splitlines())))
        chat = [Message(**row) for row in inputs["chat"] if row["text"].strip()]
        try:
            catalog = self.catalog.tuned(**knobs) if knobs else self.catalog
            scene = dataclasses.replace(self.scene, variables=variables)
        except ValidationError as error:
            raise LorebookError("; ".join(complaints(error))) from None
        if knobs or chat != self.chat or scene.variables != self.scene.variables:
            self.catalog, self.chat, self.scene = catalog, chat, scene
            self._scan_again(inputs.get("burst"))

    def edit(self, entry_id: str, fields: Mapping[str, str]) -> None:
        """Keys come one to a line."""
        old, catalog = self.catalog[entry_id].written, self.catalog
        changes: dict[str, Any] = {
            name: _keys(fields[name], getattr(old, name)) for name in ("keys", "secondary_keys")
        }
        if fields["content"] != _as_a_form_has(old.content):
            changes["content"] = fields["content"]
        books = [
            book.edit(entry_id, **changes) if id_of(book, old) == entry_id else book
            for book in catalog.books
        ]
        self.catalog = Catalog(books, catalog.settings, catalog.count_tokens)
        self._scan_again()
        self.edited[title := self.catalog[entry_id].label] = None
        self.last_change = f"{title} was edited"

    def find(self, query: str) -> tuple[list[CompiledEntry], bool]:
        """By name or key first, and then by text. If none has it, those with a title like it."""
        typed, entries = query.strip().casefold(), self.catalog.entries
        named = [entry for entry in entries if typed in _names(entry)]
        named.sort(key=lambda entry: bool(typed) and entry.label.casefold() != typed)
        told = [entry for entry in entries if typed in entry.content.casefold()]
        if found := list(dict.fromkeys(named + told)):
            return found, True
        titles = resembling(query, [entry.label for entry in entries])
        return [entry for entry in entries if entry.label in titles], False

    def _scan_again(self, burst: object = None) -> None:
        """A burst of keystrokes is one change: 500 is compared with 2000, and not with 50."""
        inputs = self.inputs()
        if burst is None or burst != self._burst or inputs == self._before:
            self.previous, self._before = self.result, self._now
        self.result, self._burst, self._now = self._played(), burst, inputs
        self.last_change = ", ".join(_differences(self._before, inputs))

    def _played(self) -> ScanResult:
        scan = partial(
            searched_turn, self.catalog, self._search.similar, seed=1, chance=SteadyChance
        )
        return deque(
            played(scan, self.chat, self.scene, turn_ends(self.chat) or [len(self.chat)]), maxlen=1
        )[0]


def _differences(before: Mapping[str, Any], after: Mapping[str, Any]) -> Iterator[str]:
    for name in (name for name in after if before[name] != after[name]):
        if name in KNOBS:
            old, new = (f"{int(v):,}" if v.isdecimal() else v for v in (before[name], after[name]))
            yield f"{name.replace('_', ' ')} {old} → {new}"
        else:
            yield f"the {name} changed"


def _names(entry: CompiledEntry) -> str:
    return "\n".join(
        [entry.id, f"#{entry.written.uid}", entry.fields.comment, *entry.written.keys]
    ).casefold()


def _keys(typed: str, old: Sequence[str]) -> Sequence[str]:
    if typed == _as_a_form_has("\n".join(old)):
        return old
    return [key for line in typed.splitlines() if (key := line.strip())]


def _as_a_form_has(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")
