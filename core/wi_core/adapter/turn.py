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
from wi_core.model.message import Message
from wi_core.prompt.format import MessageFormat, kit_of
from wi_core.prompt.layouts import lay_out
from wi_core.prompt.placement import Placement, in_prompt_order, place
from wi_core.result import ScanResult, describe
from wi_core.scan.cues import unknown_trigger
from wi_core.scene import Scene


@dataclass(frozen=True, slots=True, kw_only=True)
class Scanned:
    """The answer to a `Turn`. Store `state` for the chat's next turn.

    `passages` are the retrieved documents that are not lore, as they were given.
    """

    result: ScanResult
    state: dict[str, Any] | None
    placement: Placement
    passages: list[Any]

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
    the messages that the prompt will have, if that is not all of them.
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
    ) -> None:
        self._options, self._call, self._history = options, call or Call(), history
        self._engine = options.current_engine()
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
            message.text for message in reversed(History(self._messages).newest(depth))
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
        call, before = self._call, retries.restarted(state) if self._history == "cleared" else state
        result = self._engine.scan(
            self._messages,
            state=before,
            scene=self._scene(),
            trigger=call.trigger,
            force=call.force,
            similar=self._similar,
            message_count=self._message_count(before),
            books=call.books,
        )
        for doubt in unknown_trigger(result._outcome.catalog, call.trigger):
            warnings.warn(doubt, stacklevel=2)
        result.warnings += self._warnings
        placement = self._placement(result)
        if self._options.on_scan:
            self._options.on_scan(result)
        return Scanned(
            result=result,
            state=state if call.is_side_call else result.state,
            placement=placement,
            passages=[document for _, document in self._passages],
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

    def _scene(self) -> Scene | None:
        given = self._options.scene if self._call.scene is None else self._call.scene
        scene = Scene(**given) if isinstance(given, Mapping) else given
        if not (self._options.scan_retrieved and self._passages):
            return scene
        scene = scene or Scene()
        texts = [*scene.scan_texts, *(text for text, _ in self._passages)]
        return dataclasses.replace(scene, scan_texts=texts)

    def _message_count(self, state: Mapping[str, Any] | None) -> MessageCount:
        if self._call.message_count != "auto" or self._history == "withheld":
            return self._call.message_count
        return retries.count_of_whole(self._messages, state)
