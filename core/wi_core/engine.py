"""The front door."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from wi_core.chance import Rng
from wi_core.collector import collector_paused
from wi_core.errors import brief
from wi_core.formats.files import PathLike
from wi_core.lorebook import Lorebook
from wi_core.model.message import MessageLike, Messages
from wi_core.model.text import counted
from wi_core.result import ScanResult
from wi_core.scan.catalog import Catalog
from wi_core.scan.clock import MessageCount
from wi_core.scan.run import run_scan
from wi_core.scene import Scene
from wi_core.settings import Settings
from wi_core.tokens import count_o200k
from wi_core.tools.check import check
from wi_core.tools.findings import Report
from wi_core.tools.graph import Graph, graph
from wi_core.tools.progress import Progress
from wi_core.tools.replay import Replay, replay


class Engine:
    """One or more books, indexed for scanning.

    An engine never changes and holds no chat's state, so one serves every thread and chat.
    `count_tokens` replaces the built-in o200k_base count.
    """

    __slots__ = ("_catalog",)

    def __init__(
        self,
        books: Lorebook | Iterable[Lorebook],
        *,
        settings: Settings | None = None,
        count_tokens: Callable[[str], int] | None = None,
    ) -> None:
        shelf = (books,) if isinstance(books, Lorebook | str) else tuple(books)
        for book in shelf:
            if not isinstance(book, Lorebook):
                raise TypeError(f"expected a Lorebook, not {brief(book)}; see Lorebook.load")
        with collector_paused():
            self._catalog = Catalog(shelf, settings or Settings(), count_tokens or count_o200k)

    @property
    def books(self) -> tuple[Lorebook, ...]:
        """The books, as given."""
        return tuple(self._catalog.books)

    @property
    def settings(self) -> Settings:
        """The settings in force."""
        return self._catalog.settings

    def scan(
        self,
        messages: Messages,
        *,
        state: Mapping[str, Any] | None = None,
        scene: Scene | None = None,
        trigger: str = "normal",
        force: Iterable[str] = (),
        similar: Iterable[str] = (),
        message_count: MessageCount = None,
        rng: Rng | None = None,
    ) -> ScanResult:
        """Finds the lore that a chat calls for.

        Args:
            messages: One string, or the chat so far, oldest first.
            state: The previous result's `state`, which carries the timers.
            scene: Names, card texts and the Author's Note.
            trigger: The kind of generation, for entries that have `triggers`.
            force: Ids or titles of entries that need no key this time.
            similar: Ids that a vector search found, best first.
            message_count: The chat's true length. "auto" follows it through trimming and
                summaries; the default is the number of chat messages given.
            rng: Anything with `random()`, in place of the chat's own seeded generator.
        """
        is_bare_string = message_count is None and isinstance(messages, str)
        scan = run_scan(
            self._catalog,
            messages,
            state=state,
            scene=scene,
            trigger=trigger,
            force=force,
            similar=similar,
            message_count="auto" if is_bare_string else message_count,
            rng=rng,
        )
        return ScanResult(scan)

    def replay(
        self,
        chat: Sequence[MessageLike] | PathLike,
        *,
        scene: Scene | None = None,
        progress: Progress | None = None,
    ) -> Replay:
        """Scans a whole chat, or a chat file, at each of the user's messages.

        `progress` is called with the turns done and their total.
        """
        return replay(self._catalog, chat, scene, progress)

    def graph(self, around: str | None = None, *, scene: Scene | None = None) -> Graph:
        """Which entries trigger which: all of them, or those around one id or title."""
        return graph(self._catalog, around, scene)

    def check(self, *, scene: Scene | None = None, progress: Progress | None = None) -> Report:
        """Looks for mistakes in the books, under these settings. The report is a list of findings.

        `progress` is called with the rules done and their total.
        """
        return check(self._catalog, scene, progress)

    def __repr__(self) -> str:
        size = counted(len(self._catalog.lore), "entry", "entries")
        return f"<Engine {[book.name for book in self.books]}: {size}, {self.settings.dialect}>"
