"""Telling formats apart by their content."""

from collections.abc import Mapping
from typing import Any

from wi_core.errors import LorebookError, brief, likely
from wi_core.formats import handwritten
from wi_core.formats.apps import agnai, card, containers, marinara, novelai, risu, sillytavern
from wi_core.formats.draft import Draft, any_entry_has
from wi_core.formats.json_text import CHAT_LOG

WORLD, HANDWRITTEN = "a SillyTavern book", "a hand-written JSON book"
# The most particular first: a hand-written book is any other list of entries.
_FORMATS = {
    marinara: "a Marinara book",
    sillytavern: WORLD,
    containers: "another program's file",
    novelai: "a NovelAI book",
    risu: "a RisuAI book",
    agnai: "an Agnai book",
    card: "a book in the format of character cards",
    handwritten: HANDWRITTEN,
}


def read_draft(data: Any) -> Draft:
    book = _as_object(data)
    for module, kind in _FORMATS.items():
        if module.recognises(book):
            draft: Draft = module.read(book)
            draft.kind = kind
            draft.is_handwritten = module is handwritten
            draft.is_foreign = not draft.is_handwritten
            return draft
    raise LorebookError(_what_it_is(book))


def _as_object(data: Any) -> Mapping[str, Any]:
    if isinstance(data, Mapping):
        return {_tidy(name): value for name, value in data.items()}
    if _is_chat(data):
        raise LorebookError(CHAT_LOG)
    if any_entry_has(data, "key", "keys", "content", "keywords"):
        return {"entries": data}
    raise LorebookError(f"it is not a JSON or YAML lorebook: it holds only {brief(data)}")


def _tidy(name: object) -> str:
    tidy = str(name).strip().lower()
    return tidy if tidy in ("entries", "name") else str(name)


def _is_chat(data: object) -> bool:
    is_lore = any_entry_has(data, "key", "keys", "constant")
    return any_entry_has(data, "mes", "role") and not is_lore


def _what_it_is(data: Mapping[str, Any]) -> str:
    if _is_chat(data.get("messages")) or data.keys() & {"user_name", "chat_metadata"}:
        return CHAT_LOG
    if card.is_card(data):
        return "it is a character card with no lorebook in it"
    near = next((name for name in list(data)[:50] if likely(name, ["entries"])), None)
    hint = f"; is {near!r} meant to be 'entries'?" if near else ""
    return f"it is not a lorebook: it has no 'entries', only {brief(list(data))}{hint}"
