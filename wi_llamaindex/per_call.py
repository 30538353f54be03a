"""The options of one call, for the adapters that LlamaIndex calls with no keywords."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from wi_core.adapter import Call

# Each task and each thread sees its own, so two calls at once cannot mix up their users.
_options: ContextVar[tuple[tuple[object, dict[str, Any]], ...]] = ContextVar("calls", default=())
_SETTABLE = ("scene", "trigger", "force", "books")


@contextmanager
def using(adapter: object, options: dict[str, Any]) -> Iterator[None]:
    call = Call.of(options, strict=True)
    checked = {name: getattr(call, name) for name in options}
    token = _options.set((*_options.get(), (adapter, checked)))
    try:
        yield
    finally:
        _options.reset(token)


def call_of(adapter: Any) -> Call:
    """The call's books join the adapter's own. Its scene is laid over the adapter's by the turn."""
    fields: dict[str, Any] = {"trigger": adapter.trigger, "force": adapter.force}
    for owner, options in _options.get():
        if owner is adapter:
            fields |= options
    fields["books"] = [*Call(books=adapter.books).books, *fields.get("books", ())]
    return Call(**fields)


def refuse_if_shared(name: str, memory: object) -> None:
    """With a memory, an adapter serves one chat. Without, other users may be calling it now."""
    if name in _SETTABLE and memory is None:
        raise AttributeError(
            f"setting `{name}` would change it for everyone who shares this adapter; "
            f"pass it for one call, as in `with lore.using({name}=…): …`"
        )
