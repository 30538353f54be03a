"""Books that are one part of another program's file."""

from collections.abc import Mapping
from typing import Any

from wi_core.formats.apps import novelai, risu
from wi_core.formats.draft import Draft, Row, child, rows_of
from wi_core.model.spelling import as_flag


def recognises(data: Mapping[str, Any]) -> bool:
    has_book = _novelai_book(data) or _risu_book(data) is not None
    return "entries" not in data and bool(has_book or isinstance(data.get("worldinfo"), list))


def read(data: Mapping[str, Any]) -> Draft:
    if book := _novelai_book(data):
        draft, container = novelai.read({"entries": [], **book}), "a NovelAI story or scenario"
    elif (rows := _risu_book(data)) is not None:
        draft, container = risu.read({"entries": rows}), "a RisuAI module"
    else:
        draft, container = Draft(rows_of(data["worldinfo"]), {}), "a KoboldAI story"
        for row in draft.rows:
            _read_kobold(row)
    draft.container = container
    return draft


def _novelai_book(data: Mapping[str, Any]) -> Mapping[str, Any]:
    return child(data, "lorebook") or child(child(data, "content"), "lorebook")


def _risu_book(data: Mapping[str, Any]) -> list[Any] | None:
    book = (child(data, "module") or data).get("lorebook")
    return book if isinstance(book, list) else None


def _read_kobold(row: Row) -> None:
    """KoboldAI Lite adds a switch, and keys that block a selective entry."""
    values = row.values
    values.setdefault("selective", False)
    if as_flag(values.pop("widisabled", False)):
        values["enabled"] = False
    blocking = str(values.get("keyanti") or "").strip(", ")
    if not (blocking and as_flag(values["selective"])):
        return
    del values["keyanti"]
    if values.get("keysecondary"):
        values["decorators"] = [f"@@exclude_keys {blocking}"]
    else:  # Unlike the decorator, this holds in both dialects.
        values |= {"keysecondary": blocking, "selective_logic": "not_any"}
