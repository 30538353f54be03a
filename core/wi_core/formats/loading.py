"""From a draft to valid entries, or to one error that lists every wrong one."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from wi_core.conditions.syntax import Malformed
from wi_core.errors import LorebookError, brief
from wi_core.formats.detect import read_draft
from wi_core.formats.draft import Origin, Row, without
from wi_core.formats.remarks import Remarks
from wi_core.model.entry import Entry, live_names
from wi_core.model.note import Note
from wi_core.model.text import counted
from wi_core.model.uids import assign_uids
from wi_core.model.values import as_condition, as_uid, complaints

MAX_LISTED = 200


@dataclass(frozen=True, slots=True)
class Loaded:
    name: str
    entries: list[Entry]
    extra: dict[str, Any]
    notes: list[Note]
    origins: dict[object, Origin]


def load(data: object) -> Loaded:
    draft = read_draft(data)
    names = [live_names(row.values) for row in draft.rows]
    entries = _validated(draft.rows, names)
    remarks = Remarks()
    notes = [Note(None, text) for text in (*draft.notes, *remarks.on_book(draft.extra))]
    origins: dict[object, Origin] = {}
    for row, entry, live in zip(draft.rows, entries, names, strict=True):
        notes += [Note(entry.uid, text) for text in remarks.on_entry(entry, row, live)]
        if row.slot is not None:
            origins[entry.uid] = Origin(row, entry)
    name = draft.extra.get("name")
    name = str(name).strip() if isinstance(name, str | int | float) else ""
    return Loaded(name, entries, without(draft.extra, "name"), notes, origins)


def _validated(rows: list[Row], names: list[Mapping[str, str]]) -> list[Entry]:
    titles = [_title(row, live) for row, live in zip(rows, names, strict=True)]
    asked = [_asked_uid(row, live) for row, live in zip(rows, names, strict=True)]
    uids = assign_uids(_with_slots(asked, rows), titles)
    entries, problems, wrong = [], [], 0
    for index, (row, live, title, uid) in enumerate(zip(rows, names, titles, uids, strict=True)):
        if asked[index] not in (None, uid):
            row.note(f"its uid {brief(asked[index])} was taken, so it was given another")
        if entry := _entry(row, live, uid, title):
            entries.append(entry)
        else:
            wrong += 1
            label = f"entry {row.slot or index}" + (f" ({brief(title)})" if title else "")
            problems += [f"{label}: {error}" for error in row.errors]
    if problems:
        raise LorebookError(_listing(problems, wrong))
    return entries


def _title(row: Row, live: Mapping[str, str]) -> str:
    """Cards often leave `comment` blank and fill in `name`."""
    for name in (live.get("comment", ""), "name", "title"):
        value = row.values.get(name)
        if isinstance(value, str | int | float) and (title := str(value).strip()):
            return title
    return ""


def _asked_uid(row: Row, live: Mapping[str, str]) -> int | str | None:
    value = row.values.get(live["uid"]) if "uid" in live else None
    try:
        uid = None if value is None else as_uid(value)
    except ValueError:
        row.fault(f"field {live['uid']!r} is {brief(value)}: expected a number or text")
        return None
    return None if uid == "" else uid


def _with_slots(asked: list[int | str | None], rows: list[Row]) -> list[int | str | None]:
    """An entry whose uid is missing or repeated goes by its key in the file, if that is free."""
    wanted, everyones, earlier = [], set(asked), set()
    for uid, row in zip(asked, rows, strict=True):
        if (uid is None or uid in earlier) and row.slot and as_uid(row.slot) not in everyones:
            uid = as_uid(row.slot)
        earlier.add(uid)
        wanted.append(uid)
    return wanted


def _entry(row: Row, live: Mapping[str, str], uid: int | str, title: str) -> Entry | None:
    if row.errors and not row.values:
        return None
    fields = {name: row.values[name] for name in live.values()}
    fields[live.get("uid", "uid")] = uid
    if "when" in live:
        fields[live["when"]] = _readable_or_kept(fields[live["when"]], row)
    if title:
        fields[live.get("comment", "comment")] = title
    if len(live) < len(row.values):
        unknown = {name: value for name, value in row.values.items() if name not in fields}
        listed = fields.get(live.get("extra", "extra")) or {}
        if isinstance(listed, dict):
            fields[live.get("extra", "extra")] = unknown | listed
    try:
        entry = Entry(**fields)
    except ValidationError as error:
        spellings = {field: row.file_names.get(name, name) for field, name in live.items()}
        row.fault(*complaints(error, spellings))
        return None
    return None if row.errors else entry


def _readable_or_kept(condition: object, row: Row) -> object:
    """A malformed condition keeps its entry off, and costs the rest of the book nothing."""
    try:
        as_condition("" if condition is None else condition)
    except ValueError as error:
        kept = Malformed(condition)
        kept.written, kept.problem = condition, str(error)
        row.note(f"it stays off, as its condition {brief(condition)} is malformed: {kept.problem}")
        return kept
    return condition


def _listing(problems: list[str], entries: int) -> str:
    if len(problems) == 1:
        return problems[0]
    rest = [f"and {len(problems) - MAX_LISTED:,} more"] if len(problems) > MAX_LISTED else []
    heading = f"wrong values in {counted(entries, 'entry', 'entries')}:"
    return "\n  ".join([heading, *problems[:MAX_LISTED], *rest])
