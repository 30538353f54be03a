"""One turn as every adapter runs it: search by meaning, scan, report."""

import dataclasses
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal

from wi_core.adapter.history import Converted
from wi_core.adapter.options import Call, Options
from wi_core.adapter.records import Record, standing_of
from wi_core.chat import retries
from wi_core.chat.clock import MessageCount
from wi_core.chat.history import History
from wi_core.chat.moment import moment_of
from wi_core.model.message import Message, spoken
from wi_core.prompt.format import MessageFormat, kit_of
from wi_core.prompt.layouts import lay_out
from wi_core.prompt.placement import Placement, in_prompt_order, place
from wi_core.result import ScanResult, describe
from wi_core.scan.cues import cues_of, unknown_trigger
from wi_core.scan.run import run_scan
from wi_core.scene import Scene, overridden


@dataclass(frozen=True, slots=True, kw_only=True)
class Scanned:
    """The answer to a `Turn`. Store `state` for the chat's next turn.

    `passages` are the retrieved documents that are not lore, as they were given. `memo` is plain
    JSON with no lore in it, from which `Turn.resume` finds the same lore in another process.
    """

    result: ScanResult
    state: dict[str, Any] | None
    placement: Placement
    passages: list[Any]
    call: Call
    memo: dict[str, Any]

    def records(self, limit: int | None = None) -> list[Record]:
        """The first `limit` entries to activate, in prompt order."""
        outcome = self.result._outcome
        kept = set(list(outcome.admitted)[:limit])
        return [
            Record(
                id=admitted.entry.id,
                text=admitted.content,
                metadata=describe(admitted),
                score=standing_of(admitted, outcome),
            )
            for admitted in in_prompt_order(outcome)
            if admitted.entry.id in kept
        ]


class Turn:
    """One call for lore. `messages` end with what the user has just said.

    `history` says where the earlier ones come from: "given" by the caller, "withheld" by a caller
    who passes the newest message alone, "stored" by the framework, which may have kept a message
    whose reply failed, or "cleared", so that this is a chat's first turn. `window` is the part of
    the messages that the prompt will have, if that is not all of them. `seed` is for a chat that
    has no state yet, so that its first turn draws alike each time that it is tried.
    """

    def __init__(
        self,
        options: Options,
        form: MessageFormat[Any],
        messages: Sequence[Any],
        call: Call | None = None,
        *,
        history: Literal["given", "withheld", "stored", "cleared"] = "given",
        window: Sequence[Any] | None = None,
        seed: int | None = None,
    ) -> None:
        self._options, self._call, self._history = options, call or Call(), history
        self._engine, self._seed = options.current_engine(), seed
        self._messages: Sequence[Message] = Converted(messages, kit_of(form).message)
        if history == "stored":
            self._messages = retries.without_resends(self._messages)
        self._window = None if window is None else Converted(window, kit_of(form).message)
        self._passages: list[tuple[str, Any]] = []
        self._similar: list[str] = []
        self._warnings: list[str] = []

    @property
    def query(self) -> str:
        """What a vector search should look for. It is empty if there is nothing."""
        depth = self._options.query_depth or self._engine.settings.scan_depth or 1
        query = "\n".join(
            spoken(message) for message in reversed(History(self._messages).newest(depth))
        )
        return query if query.strip() else ""

    @contextmanager
    def searching(self) -> Iterator[None]:
        """Goes around the vector search, sync or async, and decides what its failure means."""
        try:
            yield
        except Exception as error:
            if self._options.on_semantic_error == "raise":
                raise
            self._warnings.append(f"the vector search failed, so only keys were used: {error!r}")
            warnings.warn(self._warnings[-1], RuntimeWarning, stacklevel=3)

    def add(self, documents: Iterable[Any], text_of: Callable[[Any], str]) -> None:
        """Takes one retriever's documents, best first. Lore has a `lore_id` in its `.metadata`."""
        known = {text for text, _ in self._passages}  # Two retrievers may share an index.
        for document in documents:
            if (lore_id := document.metadata.get("lore_id")) is not None:
                self._similar.append(str(lore_id))
            elif (text := text_of(document)) not in known:
                self._passages.append((text, document))

    def scan(self, state: dict[str, Any] | None) -> Scanned:
        """Scans, from the state that the last turn gave. It does no I/O, but can take a while."""
        before = retries.restarted(state) if self._history == "cleared" else state
        scanned = self._scanned(before, self._message_count(before))
        for doubt in unknown_trigger(scanned.result._outcome.catalog, self._call.trigger):
            warnings.warn(doubt, stacklevel=2)
        if self._options.on_scan:
            self._options.on_scan(scanned.result)
        return dataclasses.replace(scanned, state=state) if self._call.is_side_call else scanned

    def resume(self, state: dict[str, Any] | None, memo: Mapping[str, Any]) -> Scanned:
        """A turn that was scanned before, from the `state` and the `memo` that it gave then."""
        self._similar, self._passages = memo["similar"], [(text, text) for text in memo["passages"]]
        self._seed = memo["seed"]
        return self._scanned(state, memo["n"])

    def _scanned(self, before: dict[str, Any] | None, count: MessageCount) -> Scanned:
        call = self._call
        catalog = self._engine._catalog_with(call.books)
        cues = cues_of(catalog, call.trigger, self._scene(), call.force, self._similar, None)
        moment = moment_of(catalog, self._messages, before, call.trigger, count, self._seed)
        result = ScanResult(run_scan(catalog, moment, cues))
        result.warnings += self._warnings
        placement = self._placement(result)
        texts = [text for text, _ in self._passages]
        return Scanned(
            result=result,
            state=result.state,
            placement=placement,
            passages=[document for _, document in self._passages],
            call=call,
            memo={
                "n": moment.clock.n,
                "seed": moment.seed,
                "similar": self._similar,
                "passages": texts,
            },
        )

    def _placement(self, result: ScanResult) -> Placement:
        """The engine has laid the lore out knowing neither the documents nor the window."""
        outcome, context = result._outcome, "\n\n".join(text for text, _ in self._passages)
        if outcome.sent and self._window is not None:
            oldest = outcome.situation.n - len(History(self._window).since(0))
            blocks = [block for block in outcome.sent.blocks if block["n"] > oldest or not oldest]
            outcome = outcome._replace(sent=outcome.sent._replace(blocks=blocks))
        elif not context:
            return result._placement
        layout = outcome.catalog.settings.layout
        placement, result.state = lay_out(outcome, place(outcome, context), layout)
        return placement

    def _scene(self) -> Scene:
        scene = overridden(self._options.scene, self._call.scene)
        if not (self._options.scan_retrieved and self._passages):
            return scene
        texts = [*scene.scan_texts, *(text for text, _ in self._passages)]
        return dataclasses.replace(scene, scan_texts=texts)

    def _message_count(self, state: Mapping[str, Any] | None) -> MessageCount:
        if self._call.message_count != "auto" or self._history == "withheld":
            return self._call.message_count
        return retries.count_of_whole(self._messages, state)
