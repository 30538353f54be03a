"""A tool with which an agent looks lore up."""

import sys
from collections.abc import Callable, Iterable
from contextlib import suppress

from langchain_core.tools import StructuredTool

from wi_core import Engine, Lorebook, Scene
from wi_core.adapter import Call, Lookup, Options, Scanned
from wi_langchain.nesting import call_in, current_turns


def lore_tool(
    engine: Engine | Callable[[], Engine],
    *,
    scene: Scene | None = None,
    books: Iterable[Lorebook] | Callable[[], Iterable[Lorebook]] = (),
    k: int = 3,
    max_tokens: int = 1000,
    name: str = "look_up_lore",
    description: str = "Look up a name, a term or a topic in the knowledge base.",
) -> StructuredTool:
    """Answers with at most `k` entries, and `max_tokens`.

    Beside `WorldInfoMiddleware`, it answers under the rules of the current turn. Elsewhere it
    withholds the entries that depend on the chat, and `scene` says who is asking.
    """
    lookup = Lookup(engine=engine, scene=scene, books=books, k=k, max_tokens=max_tokens)

    def look_up(query: str) -> str:
        return lookup(query, _chat(Options(engine=engine, scene=scene)))

    return StructuredTool.from_function(look_up, name=name, description=description)


def _chat(options: Options) -> Scanned | Call | None:
    """Of several middlewares, the one that has the tool's books knows their timers."""
    if turns := current_turns():
        names = {book.name for book in options.current_engine().books}
        return max(turns, key=lambda turn: len(names & {b.name for b in turn.engine.books}))
    if graphs := sys.modules.get("langgraph.runtime"):
        with suppress(RuntimeError, KeyError, AttributeError):  # It was called outside any graph.
            return call_in(graphs.get_runtime().context, options)
    return None
