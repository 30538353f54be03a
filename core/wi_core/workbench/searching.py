"""One turn of a chat that a tool plays, with a vector search if it was given one."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

from wi_core.adapter.recent import Recent
from wi_core.adapter.search import (
    Found,
    check_search,
    is_model,
    query_of,
    search,
)
from wi_core.adapter.steps import run
from wi_core.chat.history import History
from wi_core.errors import expect
from wi_core.index.catalog import Catalog
from wi_core.index.joined import JoinedCatalog
from wi_core.journal.journal import Journal
from wi_core.model.message import Message
from wi_core.prompt.messages import Dicts, as_dicts
from wi_core.prompt.whole import MOST_WEIGHED, lore_that_fits, with_chat
from wi_core.result import ScanResult
from wi_core.scan.request import request_of
from wi_core.scene import Scene
from wi_core.turns import scan_and_place


class Searcher:
    """`semantic` is an embedding model or a retriever, of either framework, or None."""

    def __init__(
        self, semantic: Any, cutoff: float | None = None, journal: Journal | None = None
    ) -> None:
        expect(isinstance(journal, Journal | None), "journal= to be a Journal", journal)
        self._journal, self._joined = journal, lru_cache(4)(JoinedCatalog)
        check_search(semantic, cutoff)
        self._semantic, self._cutoff = semantic, cutoff
        # The widget plays the whole chat again after each keystroke. A model's vectors are kept.
        self._asked: Recent[Found] = Recent(1024)

    def __str__(self) -> str:
        if self._semantic is None:
            return "no vector search"
        names = (getattr(self._semantic, name, None) for name in ("model_name", "model"))
        name = next((x for x in names if isinstance(x, str)), type(self._semantic).__name__)
        cutoff = "" if self._cutoff is None else f", cutoff {self._cutoff:g}"
        return f"vector search by {name}{cutoff}"

    def scan(
        self,
        catalog: Catalog,
        chat: Sequence[Message],
        *,
        state: Mapping[str, Any] | None,
        scene: Scene,
        system: str = "",
        **more: Any,
    ) -> ScanResult:
        if self._journal and (facts := self._journal.book(chat)).entries:
            catalog = self._joined(catalog, (facts,))
        history = History(chat)
        found = self._found(catalog, history)
        request = request_of(
            catalog, history, scene, hits=found.hits, verdict=found.verdict, **more
        )
        placement, _, warnings = scan_and_place(catalog, request, state)
        if catalog.settings.max_context:  # As in an adapter, lore that gives way starts no timer.
            form, said = Dicts(), as_dicts(chat[-MOST_WEIGHED - 1 :])
            render = with_chat(form, [form.make("system", system)], said)
            placement = lore_that_fits(form, placement, render)
        return ScanResult(placement, warnings)

    def _found(self, catalog: Catalog, history: History) -> Found:
        if self._semantic is None or not (query := query_of(self._semantic, catalog, history)):
            return Found([], [])
        if is_model(self._semantic) or not (found := self._asked.get(query)):
            self._asked.put(
                query, found := run(search(self._semantic, catalog, query, self._cutoff))
            )
        return found
