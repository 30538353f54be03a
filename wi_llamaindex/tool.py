"""A tool with which an agent looks lore up."""

from collections.abc import Callable, Iterable

from llama_index.core.tools import FunctionTool
from llama_index.core.workflow import Context

from wi_core import Engine, Lorebook, Scene
from wi_core.adapter import Lookup
from wi_llamaindex.agents import chat_of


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
    """Answers with at most `k` entries, and `max_tokens`.

    In one of our agents, it answers under the rules of the current turn. Elsewhere it withholds
    the entries that depend on the chat, and `scene` says who is asking.
    """
    lookup = Lookup(engine=engine, scene=scene, books=books, k=k, max_tokens=max_tokens)

    async def look_up(query: str, ctx: Context) -> str:
        return lookup(query, await chat_of(ctx) if ctx else None)

    # An agent passes its context. The default lets anyone else call the tool without one.
    return FunctionTool.from_defaults(
        look_up, name=name, description=description, partial_params={"ctx": None}
    )
