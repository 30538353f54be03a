"""Which agent a call's options belong to, when one agent's tool invokes another.

LangGraph hands an agent's `context` on to any agent that its tools invoke without one. But it may
name another character, whose secrets the inner agent must not get.
"""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

from langchain_core.runnables import ensure_config

from wi_core import Scene
from wi_core.adapter import Call, Options, Scanned


class _ToolCall(NamedTuple):
    task: str  # LangGraph's name for the node's run. That of an agent within it starts the same.
    context: object
    turn: Scanned | None


# The middleware sets this around each tool call, so that `lore_tool` needs no hidden argument.
_under_way: ContextVar[tuple[_ToolCall, ...]] = ContextVar("tool calls", default=())


@contextmanager
def calling_a_tool(context: object, turn: Scanned | None) -> Iterator[None]:
    token = _under_way.set((*_under_way.get(), _ToolCall(_task(), context, turn)))
    try:
        yield
    finally:
        _under_way.reset(token)


def current_turns() -> list[Scanned]:
    """Those of the agent that is calling a tool: one for each of our middlewares in it."""
    return [call.turn for call in _under_way.get() if call.turn and call.task == _task()]


def call_in(context: object, options: Options) -> Call:
    """The options in an agent's runtime context, unless it only inherited them."""
    *above, _ = (task := _task()).split("|")
    outer = [call for call in _under_way.get() if call.task != task]
    if any(call.context is context for call in outer):
        return Call()
    call = Call.of(context, engine=options.current_engine)
    own, named = ((scene or Scene()).char for scene in (options.fixed_scene, call.scene))
    # Without our middleware in the outer agent, we cannot see whose context it is.
    is_in_doubt = not outer and any(node.startswith("tools:") for node in above)
    if is_in_doubt and own and named and own != named:
        warnings.warn(
            f"a tool invoked the agent of {own!r}, whose context names {named!r} and may be the "
            "outer agent's, so it was ignored. To choose the character by call, leave `char` out "
            "of the inner agent's own scene",
            stacklevel=2,
        )
        return Call()
    return call


def _task() -> str:
    return str(ensure_config()["configurable"].get("checkpoint_ns", ""))
