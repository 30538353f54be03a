"""One whole turn, as every adapter of either framework takes it. `Turn.steps` has its order."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from wi_core.adapter import search
from wi_core.adapter.keeper import BOOK_NAME, Keeper
from wi_core.adapter.options import Call, Options
from wi_core.adapter.pages import InState, Pages
from wi_core.adapter.recent import Recent
from wi_core.adapter.records import Record, scores_of, twin_of
from wi_core.adapter.speakers import JOURNAL_KEY, own_state, with_others
from wi_core.adapter.steps import Steps
from wi_core.chat.calls import MessageCount, Origin
from wi_core.chat.history import History
from wi_core.engine import Engine
from wi_core.prompt.documents import not_yet_sent
from wi_core.prompt.messages import MessageFormat, message_of
from wi_core.prompt.placement import Placement, in_prompt_order
from wi_core.prompt.whole import Meaning, Prompt, Render, whole_prompt
from wi_core.result import ScanResult, describe
from wi_core.scan.facts import active_facts, block_of
from wi_core.scan.outcome import Shortfall, without
from wi_core.scan.request import Hit, request_of, unknown_trigger
from wi_core.scene import overridden
from wi_core.text.strings import fingerprint, joined
from wi_core.turns import scan_and_place

State = dict[str, Any] | None


@dataclass(frozen=True, slots=True, kw_only=True)
class Scanned:
    """The answer to a `Turn`. Store `state` for the chat's next turn.

    `passages` are the retrieved documents that are not lore, as they were given. `memo` is plain
    JSON with no lore in it, from which `Turn.resume` finds the same lore in another process.
    `prompt` is there if the turn was asked to make one.
    """

    result: ScanResult
    state: State
    passages: list[Any]
    engine: Engine
    call: Call
    memo: dict[str, Any]
    prompt: Prompt[Any] | None = None
    _meaning: Meaning | None = None

    @property
    def placement(self) -> Placement:
        """Where the lore and the documents go. It is the one that `result.compose` uses."""
        return self.result._placement

    @property
    def text(self) -> str:
        """All the active lore and the documents in one text, for a call that has only one place."""
        outcome = self.result._outcome
        entries = (each for each in in_prompt_order(outcome) if not each._compiled.fact)
        lore = (each._compiled.as_sent(each.content) for each in entries)
        return joined(*lore, active_facts(outcome), self.placement.context)

    def another_prompt(self, form: MessageFormat[Any], render: Render[Any]) -> Prompt[Any]:
        """A prompt with the same lore, for a later model call of the turn."""
        return whole_prompt(form, self.placement, render, self._meaning)

    def records(
        self, limit: int | None = None, *, lingering: bool = False, ranked: bool = True
    ) -> list[Record]:
        """The first `limit` entries to activate, in prompt order, and then any that linger.

        But the passages of documents stand best first. Without `ranked` a record may have no
        `score` and no `twin`, which saves the work. A journal's facts come on top of the limit.
        """
        outcome = self.result._outcome
        kept = set(list(outcome.admitted)[:limit])
        shown = [
            each for each in in_prompt_order(outcome) if each.id in kept or each._compiled.fact
        ]
        shown += self.result.lingering if lingering else ()
        places = [place for place, each in enumerate(shown) if each._compiled.source]
        scores = scores_of(shown, outcome) if ranked or places else [0.0] * len(shown)
        pairs = list(zip(shown, scores, strict=True))
        best_first = sorted((pairs[place] for place in places), key=lambda pair: -pair[1])
        for place, pair in zip(places, best_first, strict=True):
            pairs[place] = pair
        return [
            Record(
                id=admitted.id,
                text=block_of([entry.as_sent(admitted.content)])
                if (entry := admitted._compiled).fact
                else admitted.content,
                metadata=describe(admitted),
                score=score,
                twin=twin_of(admitted, outcome) if ranked and not entry.fact else None,
            )
            for admitted, score in pairs
        ]


class Host:
    """What a turn needs of its framework. This one hands it a `state`, and stores nothing.

    A subclass may wait for a store or a callback, by yielding from `load`, `report` or `save`.
    """

    config: Any = None  # of a LangChain run, for its retriever

    def __init__(self, state: State = None) -> None:
        self.state = state

    def load(self) -> Steps[State]:
        """The state that the chat's last turn left."""
        yield from ()
        return self.state

    def pages(self, char: str | None) -> Pages | None:
        """Where this character's journal is kept. With None, it is a part of the state."""
        return None

    def report(self, scanned: Scanned) -> Steps[None]:
        """Tells the framework's listeners of the scan."""
        yield from ()

    def save(self, scanned: Scanned) -> Steps[None]:
        """Stores `scanned.state`. It is not called if that is the state which was loaded."""
        yield from ()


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
        self.options, self._form, self._call = options, form, call or Call()
        self._engine = options.current_engine()
        self._catalog = self._engine._catalog_with(self._call.books)
        self._scene = overridden(options.fixed_scene, self._call.scene)
        # What a function gave may change within the turn, and then the turn is scanned again.
        self._scene_mark = fingerprint(repr(self._scene)) if callable(options.scene) else None
        self._messages = messages
        self._char = self._scene.char if by_character else None
        read = partial(
            History,
            convert=partial(message_of, form),
            has_resends=history == "stored",
            roles=form.roles,
        )
        self._history = read(messages)
        is_cut = window is not None and len(window) < len(messages)
        self._known: dict[str, Any] = {
            "origin": history,
            "seed": seed,
            "window": read(window).count()[0] if is_cut else None,
            "is_chained": is_chained or form.model.keeps_the_chat,
        }
        self._cutoff = getattr(options, "similarity_cutoff", None)
        self._hits: list[Hit] = []
        self._passages: dict[str, Any] = {}  # by text, since two retrievers may share an index
        self._warnings: list[str] = []  # of the vector search
        self._remarks: list[str] = []  # of learning

    def steps(self, host: Host, render: Render[Any] | None = None) -> Steps[Scanned]:
        """The whole turn, for `run` or `arun`. `render` gives the `Parts` of a prompt to make."""
        state = stored = yield from host.load()
        if self.options.learner is not None:
            state = yield from self._open_journal(host, state, learns=not self._call.is_side_call)
        if self.options.semantic is not None and (query := self.query):
            with self.searching():
                yield from self._search(query, host.config)
        scanned = self.scan(state, render)
        yield from host.report(scanned)
        if scanned.state is not stored:
            yield from host.save(scanned)
        return scanned

    @property
    def query(self) -> str:
        """What a vector search should look for. It is empty if there is nothing."""
        options = self.options
        return search.query_of(options.semantic, self._catalog, self._history, options.query_depth)

    def searching(self) -> AbstractContextManager[None]:
        """Goes around the vector search, sync or async, and decides what its failure means."""
        return _searching(self.options, self._warnings)

    def add(self, documents: Iterable[Any], text_of: Callable[[Any], str] = search.text_of) -> None:
        """Takes one retriever's documents, best first. Lore has a `lore_id` in its `.metadata`."""
        self._take(search.sorted_out(documents, self._cutoff, text_of))

    def scan(self, state: State, render: Render[Any] | None = None) -> Scanned:
        """Scans, from the state that the last turn gave. It does no I/O, but can take a while."""
        for doubt in unknown_trigger(self._catalog, self._call.trigger):
            warnings.warn(doubt, stacklevel=2)
        return self._announced(self._scanned(state, self._call.message_count, render, {}))

    def resume(
        self, state: State, memo: Mapping[str, Any], render: Render[Any] | None = None
    ) -> Scanned:
        """A turn that was scanned before, from the `state` and the `memo` that it gave then.

        If a `scene=` function now gives another scene, this scan replaces that one, as a retry's
        would. Then it has another `memo`, and that and its state are to be stored.
        """
        self._hits = [Hit(name, is_one_passage=True) for name in memo["similar"]]
        self._passages = {text: text for text in memo["passages"]}
        self._known["seed"] = memo["seed"]
        if memo.get("scene") != self._scene_mark:
            return self._announced(self._scanned(state, memo["n"], render, {}))
        return self._scanned(state, memo["n"], None, memo.get("gave_way", {}))

    def _announced(self, scanned: Scanned) -> Scanned:
        if self.options.on_scan:
            self.options.on_scan(scanned.result)
        return scanned

    def _open_journal(self, host: Host, state: State, *, learns: bool) -> Steps[State]:
        """Adds its facts to the call's books. Gives the state, which may hold the journal."""
        holder, call = Host(state), self._call
        pages = host.pages(self._char) or InState(holder, self._char)
        keeper = Keeper(self.options, pages, self._form, self._messages, self._scene, call.books)
        steps = keeper._for_turn(self._known["origin"]) if learns else keeper._as_it_stands()
        if (book := (yield from steps).book(name=BOOK_NAME)).entries:
            self._call = replace(call, books=[*call.books, book])
            self._catalog = self._engine._catalog_with(self._call.books)
        self._remarks = keeper.remarks
        return holder.state

    def _search(self, query: str, config: Any) -> Steps[None]:
        semantic = self.options.semantic
        found = yield from search.search(semantic, self._catalog, query, self._cutoff, config)
        self._known["verdict"] = found.verdict
        self._take(found)

    def _take(self, found: search.Found) -> None:
        self._hits += found.hits
        for text, document in found.others:
            self._passages.setdefault(text, document)

    def _scanned(
        self,
        before: State,
        count: MessageCount,
        render: Render[Any] | None,
        gave_way: Iterable[str],
    ) -> Scanned:
        call, texts = self._call, list(self._passages)
        request = request_of(
            self._catalog,
            self._history,
            self._scene,
            call.trigger,
            call.force,
            self._hits,
            message_count=count,
            documents=tuple(texts),
            retrieved=tuple(texts) * self.options.scan_retrieved,
            may_lag=True,
            char_varies=bool(call.scene and call.scene.char),
            **self._known,
        )
        own = own_state(before, self._char)
        placement, moment, remarks = scan_and_place(self._catalog, request, own)
        if (outcome := placement._outcome) and placement._again and gave_way:
            cut = (each for name in gave_way if (each := outcome.admitted.get(name)))
            shortfalls = {each.id: Shortfall(each.tokens, 0, is_of_prompt=True) for each in cut}
            placement = placement._again(without(outcome, shortfalls))
        meaning = self._meaning()
        if prompt := whole_prompt(self._form, placement, render, meaning) if render else None:
            placement, gave_way = prompt._placement, prompt.gave_way
        result = ScanResult(placement, [*remarks, *self._remarks, *self._warnings])
        others = None if request.origin == "cleared" else before
        result.state = with_others(result.state, others, self._char)
        if before and JOURNAL_KEY in before:
            result.state[JOURNAL_KEY] = before[JOURNAL_KEY]
        similar = [entry.id for entry in request.similar]
        memo = {"n": moment.clock.n, "seed": moment.seed, "similar": similar, "passages": texts}
        if self._scene_mark is not None:
            memo["scene"] = self._scene_mark
        return Scanned(
            result=result,
            state=before if moment.clock.kind == "side call" else result.state,
            passages=[
                self._passages[text] for text in texts if not_yet_sent(text, result._outcome)
            ],
            engine=self._engine,
            call=call,
            memo=memo | {"gave_way": list(gave_way)} if gave_way else memo,
            prompt=prompt,
            _meaning=meaning,
        )

    def _meaning(self) -> Meaning | None:
        """If the search has just failed, the model is not asked again in this turn."""
        model, question = self.options.semantic, self._history.question
        if not search.is_model(model) or self._warnings:
            return None
        return _Meaning(model, question(), partial(_searching, self.options, self._warnings))


@contextmanager
def _searching(options: Options, remarks: list[str]) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if options.on_semantic_error == "raise":
            raise
        remarks.append(f"the vector search failed, so only keys were used: {error!r}")
        warnings.warn(remarks[-1], RuntimeWarning, stacklevel=3)


@dataclass
class _Meaning:
    """It asks the model only if history is cut, and once, so that a turn's prompts all agree."""

    model: Any
    question: str
    guarded: Callable[[], AbstractContextManager[None]]
    scores: list[float] | None = None

    def __call__(self, texts: Callable[[], Sequence[str]]) -> Sequence[float]:
        from wi_core.adapter.vectors import closeness

        if self.scores is None and self.question:
            self.scores = []
            with self.guarded():
                self.scores = closeness(self.model, self.question, texts())
        return self.scores or []


class UnderWay(Recent[Scanned]):
    """The scans of the turns that agents are in the middle of, by their ids.

    No checkpoint may hold their lore. So another worker, or this one after a reload, works a scan
    out again from its `memo`.
    """

    def resume(
        self,
        turn_id: str,
        turn: Turn,
        host: Host,
        memo: Mapping[str, Any],
        render: Render[Any] | None = None,
    ) -> Steps[Scanned]:
        """The turn's scan, for one of its later steps. See `Turn.resume`."""
        known = self.get(turn_id)
        if known and known.engine is turn._engine and known.memo.get("scene") == turn._scene_mark:
            return known
        state = yield from host.load()
        if turn.options.learner is not None:
            yield from turn._open_journal(host, state, learns=False)
        scanned = turn.resume(state, memo, render)
        self.put(turn_id, replace(scanned, prompt=None))
        if memo.get("scene") != turn._scene_mark:
            yield from host.report(scanned)
        return scanned
