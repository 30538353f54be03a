"""One turn as every adapter runs it: search by meaning, scan, report."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

from wi_core.adapter.options import Call, Options
from wi_core.adapter.records import Record, scores_of, twin_of
from wi_core.adapter.speakers import own_state, with_others
from wi_core.chat.calls import MessageCount, Origin
from wi_core.chat.history import History
from wi_core.engine import Engine
from wi_core.prompt.messages import MessageFormat, message_of
from wi_core.prompt.placement import Placement, in_prompt_order
from wi_core.result import ScanResult, describe
from wi_core.scan.hits import Hit, ids_meant
from wi_core.scan.scan import arguments_of, unknown_trigger
from wi_core.scene import overridden
from wi_core.turns import Request, take_turn


@dataclass(frozen=True, slots=True, kw_only=True)
class Scanned:
    """The answer to a `Turn`. Store `state` for the chat's next turn.

    `passages` are the retrieved documents that are not lore, as they were given. `memo` is plain
    JSON with no lore in it, from which `Turn.resume` finds the same lore in another process.
    """

    result: ScanResult
    state: dict[str, Any] | None
    passages: list[Any]
    engine: Engine
    call: Call
    memo: dict[str, Any]

    @property
    def placement(self) -> Placement:
        """Where the lore and the documents go. It is the one that `result.compose` uses."""
        return self.result._placement

    def records(
        self, limit: int | None = None, *, lingering: bool = False, ranked: bool = True
    ) -> list[Record]:
        """The first `limit` entries to activate, in prompt order, and then any that linger.

        Without `ranked` they have no `score` and no `twin`, which saves the work.
        """
        outcome = self.result._outcome
        kept = set(list(outcome.admitted)[:limit])
        shown = [admitted for admitted in in_prompt_order(outcome) if admitted.entry.id in kept]
        shown += self.result._lingering * lingering
        scores = scores_of(shown, outcome) if ranked else [0.0] * len(shown)
        return [
            Record(
                id=admitted.entry.id,
                text=admitted.content,
                metadata=describe(admitted),
                score=score,
                twin=twin_of(admitted, outcome) if ranked else None,
            )
            for admitted, score in zip(shown, scores, strict=True)
        ]


class Turn:
    """One call for lore. `messages` end with what the user has just said.

    `history` says where the earlier ones come from: "given" by the caller, "withheld" by a caller
    who passes the newest message alone, "stored" by the framework, which may have kept a message
    whose reply failed, or "cleared", so that this is a chat's first turn. `window` is the part of
    the messages that the prompt will have, if that is not all of them. `seed` is for a chat that
    has no state yet, so that its first turn draws alike each time that it is tried. With
    `is_chained`, the model is sent only what follows its last reply, so the lore has to go there.
    Without `by_character`, all who speak in the chat share one state.
    """

    def __init__(
        self,
        options: Options,
        form: MessageFormat[Any],
        messages: Sequence[Any],
        call: Call | None = None,
        *,
        history: Origin = "given",
        window: Sequence[Any] | None = None,
        seed: int | None = None,
        is_chained: bool = False,
        by_character: bool = True,
    ) -> None:
        self.options, self._call, self._origin = options, call or Call(), history
        self._engine, self._seed, self._is_chained = options.current_engine(), seed, is_chained
        read = partial(
            History,
            convert=partial(message_of, form),
            has_resends=history == "stored",
            roles=form.roles,
        )
        self._history = read(messages)
        is_cut = window is not None and len(window) < len(messages)
        self._window = read(window).count()[0] if is_cut else None
        self._passages: list[tuple[str, Any]] = []
        self._hits: list[Hit] = []
        self._similar: list[str] = []
        self._by_character = by_character
        self._warnings: list[str] = []

    @property
    def query(self) -> str:
        """What a vector search should look for. It is empty if there is nothing."""
        settings = self._engine._catalog_with(self._call.books).settings
        return self._history.query(settings, self.options.query_depth)

    @contextmanager
    def searching(self) -> Iterator[None]:
        """Goes around the vector search, sync or async, and decides what its failure means."""
        try:
            yield
        except Exception as error:
            if self.options.on_semantic_error == "raise":
                raise
            self._warnings.append(f"the vector search failed, so only keys were used: {error!r}")
            warnings.warn(self._warnings[-1], RuntimeWarning, stacklevel=3)

    def add(self, documents: Iterable[Any], text_of: Callable[[Any], str]) -> None:
        """Takes one retriever's documents, best first. Lore has a `lore_id` in its `.metadata`."""
        known = {text for text, _ in self._passages}  # Two retrievers may share an index.
        for document in documents:
            if (lore_id := document.metadata.get("lore_id")) is not None:
                self._hits.append(Hit(str(lore_id), text_of(document)))
            elif (text := text_of(document)) not in known:
                self._passages.append((text, document))

    def scan(self, state: dict[str, Any] | None) -> Scanned:
        """Scans, from the state that the last turn gave. It does no I/O, but can take a while."""
        scanned = self._scanned(state, self._call.message_count)
        for doubt in unknown_trigger(scanned.result._outcome.catalog, self._call.trigger):
            warnings.warn(doubt, stacklevel=2)
        if self.options.on_scan:
            self.options.on_scan(scanned.result)
        return scanned

    def resume(self, state: dict[str, Any] | None, memo: Mapping[str, Any]) -> Scanned:
        """A turn that was scanned before, from the `state` and the `memo` that it gave then."""
        self._similar, self._passages = memo["similar"], [(text, text) for text in memo["passages"]]
        self._seed = memo["seed"]
        return self._scanned(state, memo["n"])

    def _scanned(self, before: dict[str, Any] | None, count: MessageCount) -> Scanned:
        call = self._call
        catalog = self._engine._catalog_with(call.books)
        scene = overridden(self.options.scene, call.scene)
        self._similar += ids_meant(catalog, self._history, self._hits)
        char = scene.char if self._by_character else None
        given = arguments_of(catalog, call.trigger, scene, call.force, self._similar, None)
        texts = [text for text, _ in self._passages]
        given = given._replace(retrieved=tuple(texts) * self.options.scan_retrieved)
        request = Request(
            self._history,
            given,
            call.trigger,
            count,
            self._origin,
            self._seed,
            "\n\n".join(texts),
            self._window,
            self._is_chained,
            is_adapters=True,
        )
        result, moment = take_turn(catalog, request, own_state(before, char))
        result.state = with_others(
            result.state, None if self._origin == "cleared" else before, char
        )
        result.warnings += self._warnings
        memo = {
            "n": moment.clock.n,
            "seed": moment.seed,
            "similar": self._similar,
            "passages": texts,
        }
        passages = [document for _, document in self._passages]
        return Scanned(
            result=result,
            state=before if moment.clock.kind == "side call" else result.state,
            passages=passages,
            engine=self._engine,
            call=call,
            memo=memo,
        )
