"""Each character's own state, where an adapter has one place for a chat's.

A state holds what one character has seen: sticky lore, variables, lore that lingers. So the state
that an adapter stores names its character, and carries those of the others beside it.
"""

from collections.abc import Mapping
from typing import Any

from wi_core.text.strings import fingerprint

Stored = Mapping[str, Any] | None
JOURNAL_KEY = "journal"  # for all the characters' journals, where an adapter has no other place


def own_state(stored: Stored, char: str | None) -> Stored:
    """A state that names no character goes to the first who speaks."""
    if isinstance(stored, Mapping) and stored.keys() == {JOURNAL_KEY}:
        return None  # A journal was stored before the chat's first turn.
    if not isinstance(stored, Mapping) or stored.get("char", mark_of(char)) == mark_of(char):
        return stored
    others: Mapping[str, Stored] = stored.get("others", {})
    return others.get(mark_of(char))


def with_others(own: Mapping[str, Any], stored: Stored, char: str | None) -> dict[str, Any]:
    """What to store, when this is the speaker's next state."""
    last = dict(stored or {})
    last.pop(JOURNAL_KEY, None)
    others = dict(last.pop("others", {}))
    others[last.pop("char", mark_of(char))] = last
    others.pop(mark_of(char), None)
    if others:
        return {**own, "char": mark_of(char), "others": others}
    return {**own, "char": mark_of(char)} if char else dict(own)


def mark_of(char: str | None) -> str:
    """A state may reach a client, so it holds no names."""
    return f"{fingerprint(char or ''):08x}"
