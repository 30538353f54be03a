"""The front door."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from wi_core.chance import Rng
from wi_core.errors import brief
from wi_core.lorebook import Lorebook
from wi_core.model.message import Messages
from wi_core.model.text import counted
from wi_core.result import ScanResult
from wi_core.scan.catalog import Catalog
from wi_core.scan.chat import Chat
from wi_core.scan.clock import MessageCount
from wi_core.scan.run import Scan
from wi_core.scan.turn import begin_turn
from wi_core.scene import Scene
from wi_core.settings import Settings
from wi_core.tokens import count_o200k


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
        if scene is not None and not isinstance(scene, Scene):
            raise TypeError(f"scene must be a Scene, not {brief(scene)}")
        is_bare_string = message_count is None and isinstance(messages, str)
        chat = Chat(messages)
        scan = Scan(
            begin_turn(
                self._catalog,
                chat,
                state=state,
                scene=scene or _EMPTY_SCENE,
                trigger=trigger,
                force=force,
                similar=similar,
                message_count="auto" if is_bare_string else message_count,
                rng=rng,
            )
        )
        scan.run(chat)
        return ScanResult(scan)

    def __repr__(self) -> str:
        size = counted(len(self._catalog.lore), "entry", "entries")
        return f"<Engine {[book.name for book in self.books]}: {size}, {self.settings.dialect}>"


_EMPTY_SCENE = Scene()
