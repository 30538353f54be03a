"""The front door."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from wi_core.chat.calls import MessageCount
from wi_core.chat.history import History
from wi_core.errors import brief, expect
from wi_core.formats import PathLike
from wi_core.index.catalog import Catalog
from wi_core.index.joined import Joins
from wi_core.lorebook import Lorebook
from wi_core.model.chance import Rng
from wi_core.model.message import MessageLike, Messages
from wi_core.result import ScanResult
from wi_core.scan.request import Hit, names_in, request_of
from wi_core.scene import Scene, scene_or_empty
from wi_core.settings import Settings
from wi_core.text.strings import counted
from wi_core.text.tokens import count_o200k
from wi_core.turns import scan_and_place

if TYPE_CHECKING:  # The tools are loaded when they are used.
    from wi_core.journal.journal import Journal
    from wi_core.model.progress import Progress
    from wi_core.scan.lookup import SearchHit
    from wi_core.workbench.check.findings import Report
    from wi_core.workbench.evaluate.cases import Cases
    from wi_core.workbench.evaluate.measure import Evaluation
    from wi_core.workbench.explore.widget import Explorer
    from wi_core.workbench.graph.edges import Graph
    from wi_core.workbench.replay.turns import Replay


class Engine:
    """One or more books, indexed for scanning.

    An engine never changes and holds no chat's state, so one serves every thread and chat.
    `count_tokens` replaces the built-in o200k_base count.
    """

    __slots__ = ("_catalog", "_with_books")

    def __init__(
        self,
        books: Lorebook | Iterable[Lorebook],
        *,
        settings: Settings | None = None,
        count_tokens: Callable[[str], int] | None = None,
    ) -> None:
        is_settings = settings is None or isinstance(settings, Settings)
        expect(is_settings, "settings=Settings(…), as in Settings(scan_depth=4)", settings)
        is_counter = count_tokens is None or callable(count_tokens)
        expect(is_counter, "count_tokens to be a function from a text to a number", count_tokens)
        self._catalog = Catalog(
            shelf_of(books), settings or Settings(), count_tokens or count_o200k
        )
        self._with_books = Joins(self._catalog)

    @property
    def books(self) -> tuple[Lorebook, ...]:
        """The books, as given. Identical ones count once."""
        return tuple(self._catalog.books)

    @property
    def settings(self) -> Settings:
        """The settings in force, with whatever the books have decided."""
        return self._catalog.settings_in_force()

    def scan(
        self,
        messages: Messages,
        *,
        state: Mapping[str, Any] | None = None,
        scene: Scene | None = None,
        trigger: str = "normal",
        force: Iterable[str] = (),
        similar: Iterable[str] = (),
        message_count: MessageCount = "auto",
        rng: Rng | None = None,
        books: Lorebook | Iterable[Lorebook] = (),
    ) -> ScanResult:
        """Finds the lore that a chat calls for.

        Args:
            messages: One string, or the chat so far, oldest first.
            state: The previous result's `state`, which carries the timers. Without it, they are
                rebuilt from the chat. `{}` says that none is running.
            scene: Names, card texts and the Author's Note.
            trigger: The kind of generation, for entries that have `triggers`.
            force: Ids or titles of entries that need no key this time.
            similar: Ids that a vector search found, best first.
            message_count: The chat's true length. "auto" follows it through trimming and summaries.
            rng: Anything with `random()`, in place of the chat's own seeded generator.
            books: This chat's own books, which compete with the engine's under the same rules.
        """
        catalog = self._catalog_with(books)
        expect(rng is None or hasattr(rng, "random"), "rng to be like random.Random(1)", rng)
        request = request_of(
            catalog,
            History(messages),
            scene_or_empty(scene),
            trigger,
            force,
            list(map(Hit, names_in(similar, "similar"))) if similar else (),
            message_count=message_count,
            rng=rng,
        )
        placement, _, warnings = scan_and_place(catalog, request, state)
        return ScanResult(placement, warnings)

    def search(
        self,
        query: str,
        k: int = 5,
        scene: Scene | None = None,
        *,
        books: Lorebook | Iterable[Lorebook] = (),
    ) -> "list[SearchHit]":
        """The `k` best entries for a query: by title or key first, and then by their wording.

        It leaves out disabled entries and those that the scene's filters reject. It moves no timer.
        The best facts of a journal follow the entries.
        """
        from wi_core.scan.lookup import Asker, facts_beside, look_up

        expect(isinstance(query, str), "the query to be a text", query)
        if type(k) is not int or k < 0:
            raise ValueError(f"k is a count, not {brief(k)}")
        asker = Asker(self._catalog_with(books), query.strip(), scene_or_empty(scene))
        return [*(hits := look_up(asker, k)), *facts_beside(asker, hits, k)]

    def count_tokens(self, text: str) -> int:
        """A text's tokens, as the budget and the fitting of a prompt count them."""
        expect(isinstance(text, str), "a text", text)
        return self._catalog.count_tokens(text)

    def replay(
        self,
        chat: Sequence[MessageLike] | PathLike,
        *,
        scene: Scene | None = None,
        semantic: Any = None,
        similarity_cutoff: float | None = None,
        journal: "Journal | None" = None,
        progress: "Progress | None" = None,
    ) -> "Replay":
        """Scans a whole chat, or a chat file, at each of the user's messages.

        Plain strings alternate between the speakers, and the last is the user's. `semantic` is an
        embedding model, or a retriever over the exported entries. `similarity_cutoff` drops a
        LlamaIndex retriever's hits that score below it. Each turn gets the facts of the
        `journal` that were in force then. `progress` is called with the turns done and their total.
        """
        from wi_core.workbench.replay.turns import replay
        from wi_core.workbench.searching import Searcher

        scan = partial(Searcher(semantic, similarity_cutoff, journal).scan, self._catalog)
        return replay(self._catalog, scan, chat, scene_or_empty(scene), progress)

    def evaluate(
        self,
        cases: "Cases",
        *,
        scene: Scene | None = None,
        semantic: Any = None,
        similarity_cutoff: float | None = None,
        progress: "Progress | None" = None,
        books: Lorebook | Iterable[Lorebook] = (),
    ) -> "Evaluation":
        """Measures how many of the entries that some chats call for fire, and at what cost.

        `cases` are those of `worldinfo test`: a file's path, or a list of dicts. An entry that
        lingers in the prompt counts as one that fired, and a note may be named by its path. `books`
        is as for `scan`, and the other arguments are as for `replay`.
        """
        from wi_core.workbench.evaluate.measure import evaluate
        from wi_core.workbench.searching import Searcher

        searcher = Searcher(semantic, similarity_cutoff)
        return evaluate(self._catalog_with(books), searcher, cases, scene_or_empty(scene), progress)

    def graph(self, around: str | None = None, *, scene: Scene | None = None) -> "Graph":
        """Which entries trigger which: all of them, or those around one id or title."""
        from wi_core.workbench.graph.edges import graph

        return graph(self._catalog, around, scene_or_empty(scene))

    def check(self, *, scene: Scene | None = None, progress: "Progress | None" = None) -> "Report":
        """Looks for mistakes in the books, under these settings. The report is a list of findings.

        `progress` is called with the rules done and their total.
        """
        from wi_core.workbench.check.run import check

        report = check(self._catalog, scene_or_empty(scene), progress)
        report._catalog = self._catalog
        return report

    def explore(
        self,
        chat: Messages = (),
        *,
        system: str = "",
        scene: Scene | None = None,
        semantic: Any = None,
        similarity_cutoff: float | None = None,
        journal: "Journal | None" = None,
    ) -> "Explorer":
        """A live notebook widget, in which to try chats, settings and edits.

        It needs the `notebook` extra. Its `book`, `books`, `settings` and `result` follow it.
        `system` is the prompt's system text, which system messages that open the chat add to.
        `semantic`, `similarity_cutoff` and `journal` are as for `replay`.
        """
        from wi_core.workbench.explore.experiment import Experiment
        from wi_core.workbench.explore.widget import Explorer
        from wi_core.workbench.replay.turns import dialogue
        from wi_core.workbench.searching import Searcher

        said = dialogue([chat] if isinstance(chat, str) else chat, system)
        search = Searcher(semantic, similarity_cutoff, journal)
        return Explorer(Experiment(self._catalog, said, scene_or_empty(scene), search))

    def _catalog_with(self, books: Lorebook | Iterable[Lorebook]) -> Catalog:
        return self._catalog if books == () else self._with_books(shelf_of(books))

    def __repr__(self) -> str:
        size = counted(len(self._catalog.entries), "entry", "entries")
        names = [book.name for book in self.books]
        return f"<Engine {names}: {size}, {self._catalog.settings.dialect}>"


def shelf_of(books: Lorebook | Iterable[Lorebook]) -> tuple[Lorebook, ...]:
    is_several = isinstance(books, Iterable) and not isinstance(books, Lorebook | str | Mapping)
    shelf: tuple[Any, ...] = tuple(books) if is_several else (books,)
    for book in shelf:
        expect(isinstance(book, Lorebook), "a Lorebook, as from Lorebook.load(path)", book)
    # Two cards may carry the same book.
    return tuple(book for index, book in enumerate(shelf) if book not in shelf[:index])
