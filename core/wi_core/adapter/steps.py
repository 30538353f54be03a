"""Running one piece of logic from both sync and async code.

The logic is a generator. Where it needs a store, a retriever or a model, it yields a `Wait`, which
has that call in both forms, and is sent the answer. `run` and `arun` make the calls.
"""

import asyncio
from collections.abc import Awaitable, Callable, Generator
from functools import partial
from typing import Any, NamedTuple, TypeVar

T = TypeVar("T")


class Wait(NamedTuple):
    """One call that a turn has to wait for, in its sync and its async form."""

    call: Callable[[], Any]
    acall: Callable[[], Awaitable[Any]]


Steps = Generator[Wait, Any, T]


def calling(owner: Any, method: str, *arguments: Any, **keywords: Any) -> Wait:
    """Both frameworks name a method's async form by putting an "a" in front."""
    return Wait(
        lambda: getattr(owner, method)(*arguments, **keywords),
        lambda: getattr(owner, f"a{method}")(*arguments, **keywords),
    )


def in_thread(call: Callable[[], Any]) -> Wait:
    return Wait(call, partial(asyncio.to_thread, call))


def run(steps: Steps[T]) -> T:
    """Takes the steps to their end, and gives what they return."""
    is_done, value = _advance(steps.send, None)
    while not is_done:
        try:
            answer = value.call()
        except Exception as error:
            is_done, value = _advance(steps.throw, error)
        else:
            is_done, value = _advance(steps.send, answer)
    return value  # type: ignore[no-any-return]


async def arun(steps: Steps[T]) -> T:
    """`run`, with our own work in a thread: a slow regex key must not hold up the event loop."""
    is_done, value = await asyncio.to_thread(_advance, steps.send, None)
    while not is_done:
        try:
            answer = await value.acall()
        except Exception as error:
            is_done, value = await asyncio.to_thread(_advance, steps.throw, error)
        else:
            is_done, value = await asyncio.to_thread(_advance, steps.send, answer)
    return value  # type: ignore[no-any-return]


def _advance(resume: Callable[[Any], Wait], given: Any) -> tuple[bool, Any]:
    try:
        return False, resume(given)
    except StopIteration as end:
        return True, end.value
