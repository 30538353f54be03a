"""A tool with which an agent looks lore up."""

from collections.abc import Callable, Iterable

from llama_index.core.tools import FunctionTool

from wi_core import Engine, Lorebook, Scene
from wi_core.adapter import Lookup


def lore_tool(
    engine: Engine | Callable[[], Engine],
    *,
    scene: Scene | None = None,
    books: Iterable[Lorebook] | Callable[[], Iterable[Lorebook]] = (),
    k: int = 3,
    max_tokens: int = 1000,
    name: str = "look_up_lore",
    description: str = "Look up a name, a term or a topic in the knowledge base.",
) -> FunctionTool:
    """Answers with at most `k` entries of `engine.search`, and `max_tokens`.

    `scene` says who is asking, so that one character cannot look up another's secrets.
    """
    lookup = Lookup(engine=engine, scene=scene, books=books, k=k, max_tokens=max_tokens)

    def look_up(query: str) -> str:
        return lookup(query)

    return FunctionTool.from_defaults(look_up, name=name, description=description)
