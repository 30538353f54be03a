"""Each character's own state, where an adapter has one place for a chat's.

A state holds what one character has seen: sticky lore, variables, lore that lingers. So the state
that an adapter stores names its character, and carries those of the others beside it.
"""

from collections.abc import Mapping
from typing import Any

from wi_core.text.strings import fingerprint

Stored = Mapping[str, Any] | None


def own_state(stored: Stored, char: str | None) -> Stored:
    """A state that names no character goes to the first who speaks."""
    if not isinstance(stored, Mapping) or stored.get("char", _mark(char)) == _mark(char):
        return stored
    others: Mapping[str, Stored] = stored.get("others", {})
    return others.get(_mark(char))


def with_others(own: Mapping[str, Any], stored: Stored, char: str | None) -> dict[str, Any]:
    """What to store, when this is the speaker's next state."""
    last = dict(stored or {})
    others = dict(last.pop("others", {}))
    others[last.pop("char", _mark(char))] = last
    others.pop(_mark(char), None)
    if others:
        return {**own, "char": _mark(char), "others": others}
    return {**own, "char": _mark(char)} if char else dict(own)


def _mark(char: str | None) -> str:
    """A state may reach a client, so it holds no names."""
    return f"{fingerprint(char or ''):08x}"
