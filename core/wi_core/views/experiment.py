"""What an author is trying out: books, settings, a chat and variables, and their last two scans."""

import dataclasses
import json
from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import ValidationError

from wi_core.chance import SteadyChance
from wi_core.chat.history import History
from wi_core.errors import LorebookError
from wi_core.index.catalog import Catalog
from wi_core.index.compiled import CompiledEntry
from wi_core.lorebook import id_of
from wi_core.model.directory import resembling
from wi_core.model.message import Message
from wi_core.model.values import complaints
from wi_core.model.variables import assignment
from wi_core.result import ScanResult
from wi_core.scan.scan import Arguments
from wi_core.scene import Scene
from wi_core.tools.replay import last_turn
from wi_core.turns import Request, take_turn

KNOBS = ("budget", "scan_depth", "selection", "layout")


class Experiment:
    """A change that is refused leaves everything as it was."""

    def __init__(self, catalog: Catalog, chat: Sequence[Message], scene: Scene) -> None:
        self.catalog, self.chat, self.scene = catalog, chat, scene
        self.result = self.previous = self._played()
        self._burst: object = None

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
        if burst is None or burst != self._burst:
            self.previous = self.result
        self.result, self._burst = self._played(), burst

    def _played(self) -> ScanResult:
        return last_turn(self._scan, self.chat, self.scene)

    def _scan(
        self, chat: Sequence[Message], *, state: Any, scene: Scene, message_count: int
    ) -> ScanResult:
        given = Arguments(scene, chance=SteadyChance)
        request = Request(History(chat), given, message_count=message_count, seed=1)
        return take_turn(self.catalog, request, state)[0]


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
