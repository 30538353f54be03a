"""What a lookup tool answers."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from wi_core.adapter.options import Options
from wi_core.engine import Engine
from wi_core.lorebook import Lorebook
from wi_core.scene import Scene

NOTHING = "Nothing is known about that."


@dataclass(frozen=True, kw_only=True)
class Lookup:
    """A function from a model's query to an answer of at most `k` entries and `max_tokens`.

    `scene` says who is asking, so that character filters hold. `books` are a chat's own.
    """

    engine: Engine | Callable[[], Engine]
    scene: Scene | None = None
    books: Iterable[Lorebook] | Callable[[], Iterable[Lorebook]] = ()
    k: int = 3
    max_tokens: int = 1000

    def __post_init__(self) -> None:
        Options(engine=self.engine)
        if isinstance(self.books, Iterator):  # It could be read only once.
            object.__setattr__(self, "books", tuple(self.books))

    def __call__(self, query: str) -> str:
        engine = Options(engine=self.engine).current_engine()
        books = self.books() if callable(self.books) else self.books
        hits = engine.search(query, self.k, self.scene, books=books)
        count, answer = engine._catalog.count_tokens, ""
        for text in filter(None, (hit.content for hit in hits)):
            longer = f"{answer}\n\n{text}" if answer else _cut(text, self.max_tokens, count)
            if count(longer) <= self.max_tokens:
                answer = longer
        return answer or NOTHING


def _cut(text: str, limit: int, count: Callable[[str], int]) -> str:
    """Part of the best entry is a better answer than the whole of a worse one."""
    while (tokens := count(text)) > limit and len(text) > 1:
        text = text[: min(len(text) - 2, len(text) * limit // tokens)] + "…"
    return text
