"""What an author is trying out: books, settings, a chat and variables, and their last two scans."""

import dataclasses
import json
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from pydantic import ValidationError

from wi_core.adapter.search import is_model
from wi_core.errors import LorebookError
from wi_core.index.catalog import Catalog
from wi_core.index.compiled import CompiledEntry
from wi_core.lorebook import id_of
from wi_core.model.chance import SteadyChance
from wi_core.model.directory import resembling
from wi_core.model.message import Message
from wi_core.model.values import complaints
from wi_core.model.variables import assignment
from wi_core.prompt.messages import Dicts, as_dicts
from wi_core.prompt.whole import Prompt, whole_prompt, with_chat
from wi_core.result import ScanResult
from wi_core.scene import Scene
from wi_core.workbench.explore.editor import changes_to
from wi_core.workbench.replay.turns import Dialogue, played, turn_ends
from wi_core.workbench.searching import Searcher

KNOBS = ("budget", "max_context", "scan_depth", "selection", "layout")


class _Tried(NamedTuple):
    inputs: dict[str, Any]
    result: ScanResult


class Experiment:
    """A change that is refused, or whose scan fails, leaves everything as it was."""

    def __init__(self, catalog: Catalog, said: Dialogue, scene: Scene, search: Searcher) -> None:
        self.catalog, self.scene = catalog, scene
        self.system, self.chat, self.others = said
        self._search = search
        self.result = self.previous = self._played(catalog, self.system, self.chat, scene)
        self.edited: dict[str, None] = {}  # the titles of the entries that were edited here
        self.last_change = ""
        self._burst: object = None
        self._tried = [_Tried(self.inputs(), self.result)]  # before the burst, and then during it

    @property
    def asked(self) -> Sequence[Message]:
        """The chat up to the user's last message, which is the last that a model was sent."""
        return self.chat[: max(turn_ends(self.chat), default=len(self.chat))]

    def prompt(self) -> Prompt[dict[str, Any]]:
        """As an adapter makes it, so with an embedding model it recalls by meaning too."""
        form = Dicts()
        render = with_chat(form, [form.make("system", self.system)], as_dicts(self.asked))
        meaning = self._closeness if is_model(self._search._semantic) else None
        return whole_prompt(form, self.result._placement, render, meaning)

    def _closeness(self, texts: Callable[[], Sequence[str]]) -> Sequence[float]:
        from wi_core.adapter.vectors import closeness  # It needs numpy.

        return closeness(self._search._semantic, self.asked[-1].text, texts())

    def inputs(self) -> dict[str, Any]:
        """As a form shows them. A setting that is not set is blank."""
        knobs = {name: getattr(self.catalog.settings, name) for name in KNOBS}
        values = self.scene.variables.items()
        return {
            **{name: "" if value is None else str(value) for name, value in knobs.items()},
            "selection": "relevance" if self.catalog.by_relevance else "order",
            "system": self.system,
            "variables": "\n".join(f"{k}={json.dumps(v, ensure_ascii=False)}" for k, v in values),
            "chat": [dataclasses.asdict(message) for message in self.chat],
        }

    def change(self, inputs: Mapping[str, Any]) -> None:
        was = self.inputs()
        knobs = {name: inputs[name] or None for name in KNOBS if inputs[name] != was[name]}
        variables = dict(map(assignment, filter(str.strip, inputs["variables"].splitlines())))
        chat = [Message(**row) for row in inputs["chat"] if row["text"].strip()]
        try:
            catalog = self.catalog.tuned(**knobs) if knobs else self.catalog
            scene = dataclasses.replace(self.scene, variables=variables)
        except ValidationError as error:
            raise LorebookError("; ".join(complaints(error))) from None
        system = inputs["system"]
        if knobs or (system, chat, scene.variables) != (
            self.system,
            self.chat,
            self.scene.variables,
        ):
            self._adopt(catalog, system, chat, scene, inputs.get("burst"))

    def edit(self, entry_id: str, fields: Mapping[str, str]) -> None:
        old, catalog = self.catalog[entry_id].written, self.catalog
        changes = changes_to(old, fields)
        books = [
            book.edit(entry_id, **changes) if id_of(book, old) == entry_id else book
            for book in catalog.books
        ]
        catalog = Catalog(books, catalog.settings, catalog.count_tokens)
        self._adopt(catalog, self.system, self.chat, self.scene)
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

    def _adopt(
        self, catalog: Catalog, system: str, chat: list[Message], scene: Scene, burst: object = None
    ) -> None:
        """A burst of keystrokes is one change: 500 is compared with 2000, and not with 50."""
        self.result = self._played(catalog, system, chat, scene)
        self.catalog, self.system, self.chat, self.scene = catalog, system, chat, scene
        if burst is None or burst != self._burst:
            del self._tried[:-1]
        now, before = _Tried(self.inputs(), self.result), self._tried[0]
        if self._tried[1:] and now.inputs == before.inputs:
            # It went there and back, so it is compared with the furthest that it went.
            before = max([now, *self._tried], key=lambda then: _distance(then.inputs, now.inputs))
        self._tried.append(now)
        self.previous, self._burst = before.result, burst
        self.last_change = ", ".join(_differences(before.inputs, now.inputs))

    def _played(
        self, catalog: Catalog, system: str, chat: Sequence[Message], scene: Scene
    ) -> ScanResult:
        scan = partial(self._search.scan, catalog, system=system, seed=1, chance=SteadyChance)
        return deque(played(scan, chat, scene, turn_ends(chat) or [len(chat)]), maxlen=1)[0]


def _distance(then: Mapping[str, Any], now: Mapping[str, Any]) -> int:
    """The length of the values that were not merely on the way here, as 204 is to 2048."""
    pairs = ((_typed(then[name]), _typed(now[name])) for name in now)
    return sum(len(old) for old, new in pairs if not new.startswith(old))


def _typed(value: str | list[dict[str, str]]) -> str:
    return value if isinstance(value, str) else "\n".join(row["text"] for row in value)


def _differences(before: Mapping[str, Any], after: Mapping[str, Any]) -> Iterator[str]:
    for name in (name for name in after if before[name] != after[name]):
        if name in KNOBS:
            old, new = (
                f"{int(v):,}" if v.isdecimal() else v or "not set"
                for v in (before[name], after[name])
            )
            yield f"{name.replace('_', ' ')} {old} → {new}"
        else:
            yield f"the {'system text' if name == 'system' else name} changed"


def _names(entry: CompiledEntry) -> str:
    names = [entry.id, f"#{entry.written.uid}", entry.fields.comment, *entry.written.keys]
    return "\n".join(names).casefold()
