"""From a draft to valid entries, or to one error that lists every wrong one."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from wi_core.errors import LorebookError, brief
from wi_core.formats import doubts
from wi_core.formats.doubts import ODD_VALUES
from wi_core.formats.draft import OTHER_FILE, USE_A_LOADER, Draft, Origin, Row, child, without
from wi_core.formats.everyday import led_by
from wi_core.formats.remarks import Remarks
from wi_core.model.conditions.syntax import Malformed
from wi_core.model.directory import assign_uids
from wi_core.model.entry import FLAT_FILTER, TOO_LONG, Entry, edited, live_names
from wi_core.model.metadata import PLAIN_TEXT
from wi_core.model.note import LEFT_OUT, MALFORMED, UNREADABLE, Note
from wi_core.model.values import as_condition, as_uid, complaints
from wi_core.text.strings import counted, squash

MAX_LISTED = 200
# A book may have had fields of these names, with a meaning of its own, before we did.
LATER_FIELDS = {"until_replaced", "literal", "hidden_keys"}
# Past these ends of their ranges, these rules hide nothing in the programs that write them.
_HARMLESS = {
    ("probability", "less_than_equal"),
    ("delay", "greater_than_equal"),
    ("cooldown", "greater_than_equal"),
}


@dataclass(frozen=True, slots=True)
class Loaded:
    name: str
    entries: list[Entry]
    extra: dict[str, Any]
    notes: list[Note]
    origins: dict[object, Origin]
    in_sillytavern: dict[Any, dict[str, Any]]  # by uid, the fields that it would read otherwise
    losses: str  # how much was switched off or left out, if anything was


def load(draft: Draft, *, literal: bool = True) -> Loaded:
    if draft.is_foreign:
        _leave_out_what_is_no_entry(draft)
    for row in draft.rows if draft.is_plain_text else ():
        _as_plain_text(row, literal=literal)
    entries = _validated(draft)
    names = [live_names(row.values) for row in draft.rows]
    is_ours = draft.extra.get(PLAIN_TEXT) is not True
    # A saved book of documents has their properties beside its entries.
    of_book = tuple(doubts.on_book(draft.extra, is_handwritten=draft.is_handwritten and is_ours))
    for index, (row, live) in enumerate(zip(draft.rows, names, strict=True)):
        found = doubts.on_entry(entries[index], row, live, is_handwritten=draft.is_handwritten)
        row.doubts += (*of_book[:1], *found)
        entries[index] = _with_flat_filter(entries[index], row)
        if row.doubts:
            entries[index] = _switched_off(entries[index], row, live)
    pairs = zip(draft.rows, entries, strict=True)
    otherwise = {e.uid: read for row, e in pairs if (read := _read_otherwise(row, e))}
    remarks = Remarks(is_plain_text=draft.is_plain_text or not is_ours)
    notes = [text if isinstance(text, Note) else Note(None, text) for text in draft.notes]
    notes += remarks.on_book(draft.extra)
    origins: dict[object, Origin] = {}
    for row, entry, live in zip(draft.rows, entries, names, strict=True):
        notes += remarks.on_entry(entry, row, live)
        if row.slot is not None:
            origins[entry.uid] = Origin(row, entry)
    notes += remarks.on_ordinary_fields()
    name = draft.extra.get("name")
    name = str(name).strip() if isinstance(name, str | int | float) else ""
    extra = without(draft.extra, "name")
    return Loaded(name, entries, extra, notes, origins, otherwise, _losses(draft, notes))


def _losses(draft: Draft, notes: list[Note]) -> str:
    off = len({note.entry for note in notes if note.code in (UNREADABLE, MALFORMED)})
    parts = [f"{counted(off, 'entry stays', 'entries stay')} off for a rule that cannot be read"]
    kinds = draft.left_out.items()
    plurals = {"entry": "entries", OTHER_FILE: "files of other kinds"}
    left_out = ", ".join(counted(count, kind, plurals.get(kind, "")) for kind, count in kinds)
    parts = parts * bool(off) + [f"left out: {left_out}"] * bool(left_out)
    return "; ".join(parts + [USE_A_LOADER] * (OTHER_FILE in draft.left_out))


def _as_plain_text(row: Row, *, literal: bool) -> None:
    is_literal, content = row.values.setdefault("literal", literal), row.values.get("content")
    is_decorated = not is_literal and str(content).startswith("@@")
    if row.lead and isinstance(content, str | int | float) and not is_decorated:
        row.values["content"] = led_by(row.lead, str(content))
    when = str(row.values.get("when") or "")
    is_words = re.search(r"[^\W\d]", when) and not re.search(r"[<>=(_]|\b(not|and|or)\b", when)
    if is_words and row.lead:
        row.note(
            f"its field 'when' is read as a condition, so it stays off unless {brief(when)} is "
            "true. If that is a date or a time, give the field another name, or load with "
            "columns={'when': 'metadata'}",
            UNREADABLE,
        )


def _with_flat_filter(entry: Entry, row: Row) -> Entry:
    """SillyTavern writes a filter's parts as fields too, although it never acts on them."""
    parts = {ours: entry.extra[flat] for flat, ours in FLAT_FILTER.items() if entry.extra.get(flat)}
    own = entry.character_filter
    if not parts.keys() & {"names", "tags"} or (own and (own.names or own.tags)):
        return entry
    row.in_sillytavern = {**(row.in_sillytavern or {}), "character_filter": own}
    try:
        return edited(entry, character_filter=parts)
    except ValidationError:
        doubt = "its characterFilterNames or characterFilterTags cannot be read. Correct them"
        row.doubts += (doubt,)
        return entry


def _validated(draft: Draft) -> list[Entry]:
    """A wrong row of a table or a folder is left out. In any other file, it is an error."""
    rows, is_foreign = draft.rows, draft.is_foreign
    names = [live_names(row.values) for row in rows]
    titles = [_title(row, live) for row, live in zip(rows, names, strict=True)]
    asked = [_asked_uid(row, live) for row, live in zip(rows, names, strict=True)]
    uids = assign_uids(_with_slots(asked, rows), titles)
    entries, problems, wrong = [], [], 0
    for index, (row, live, title, uid) in enumerate(zip(rows, names, titles, uids, strict=True)):
        if asked[index] not in (None, uid):
            row.note(f"its uid {brief(asked[index])} was taken, so it was given another")
        if entry := _entry(row, live, uid, title, is_foreign=is_foreign):
            entries.append(entry)
        else:
            wrong += 1
            place = row.place or f"entry {row.slot or index}"
            label = f"{place} ({brief(title)})" if title else place
            problems += [f"{label}: {error}" for error in row.errors]
    if problems and not (draft.is_plain_text and entries):
        raise LorebookError(_listing(problems, wrong))
    if problems:
        draft.notes += [Note(None, f"{problem}. It was left out", LEFT_OUT) for problem in problems]
        draft.left_out["entry"] += wrong
        draft.rows = [row for row in rows if not row.errors]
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


def _entry(
    row: Row, live: Mapping[str, str], uid: int | str, title: str, *, is_foreign: bool
) -> Entry | None:
    if row.is_no_entry:
        return None
    fields = _fields(row, live, uid, title)
    if is_foreign and row.errors:  # Only its uid was odd, and it has been given another.
        row.notes, row.errors = (*row.notes, *(Note(None, text) for text in row.errors)), ()
    try:
        entry = Entry(**fields)
    except ValidationError as error:
        spellings = {field: row.file_names.get(name, name) for field, name in live.items()}
        odd = set()
        for problem, text in zip(error.errors(), complaints(error, spellings), strict=True):
            field = str(problem["loc"][0]) if problem["loc"] else ""
            odd.add(live.get(field, field))
            is_harmless = is_foreign and (field, problem["type"]) in _HARMLESS
            is_rule = field in doubts.RULES and not is_harmless
            if not field or problem["type"] == TOO_LONG:
                row.fault(text)
            elif is_rule or (is_foreign and field == "content"):
                row.doubts += (f"{text}. Correct it",)
            elif is_foreign or field in LATER_FIELDS:
                row.note(f"{text}, so the default is used")
            else:
                row.fault(text)
        return None if row.errors else _without_odd_values(fields, odd)
    return None if row.errors else entry


def _switched_off(entry: Entry, row: Row, live: Mapping[str, str]) -> Entry:
    for doubt in row.doubts:
        row.note(f"it is switched off, as {doubt}, and see that the entry is enabled", UNREADABLE)
    if name := live.get("enabled"):  # Saving writes an unedited field as the row has it.
        row.values[name] = squash(name) != "enabled"
    return edited(entry, enabled=False)


def _fields(row: Row, live: Mapping[str, str], uid: int | str, title: str) -> dict[str, Any]:
    """The arguments of `Entry`, with the unknown ones gathered in `extra`."""
    fields = {name: row.values[name] for name in live.values()}
    fields[live.get("uid", "uid")] = uid
    if "when" in live:
        fields[live["when"]] = _readable_or_kept(fields[live["when"]], row)
    if title:
        fields[live.get("comment", "comment")] = title
    if len(live) < len(row.values):
        unknown = {name: value for name, value in row.values.items() if name not in fields}
        listed = fields.get(live.get("extra", "extra")) or {}
        listed = listed if isinstance(listed, dict) else {"extra": listed}
        fields[live.get("extra", "extra")] = unknown | listed
    return fields


def _without_odd_values(fields: dict[str, Any], odd: set[str]) -> Entry:
    """They are kept, so that saving loses nothing."""
    extra = dict(child(fields, "extra"))
    extra[ODD_VALUES] = {**child(extra, ODD_VALUES), **{n: fields.get(n) for n in sorted(odd)}}
    return Entry(**without(fields, *odd, "extra"), extra=extra)


def _leave_out_what_is_no_entry(draft: Draft) -> None:
    for index, row in enumerate(draft.rows):
        if row.is_no_entry:
            draft.leave_out("entry", f"entry {row.slot or index} was left out: {row.errors[0]}")
    draft.rows = [row for row in draft.rows if not row.is_no_entry]


def _read_otherwise(row: Row, entry: Entry) -> dict[str, Any]:
    """Each field that SillyTavern would read otherwise, with our value and its own."""
    doubted = {f: v for f, v in (row.in_sillytavern or {}).items() if v != getattr(entry, f)}
    if not doubted:
        return {}
    try:
        theirs = Entry(**doubted)
    except ValidationError:
        return {}
    pairs = {field: (getattr(entry, field), getattr(theirs, field)) for field in sorted(doubted)}
    differing = {field: pair for field, pair in pairs.items() if pair[0] != pair[1]}
    for field, (_, value) in differing.items():
        shown = brief(getattr(value, "value", value))
        row.note(f"SillyTavern, and so that dialect, reads its {field} as {shown}")
    return differing


def _readable_or_kept(condition: object, row: Row) -> object:
    """A malformed condition keeps its entry off, and costs the rest of the book nothing."""
    try:
        as_condition("" if condition is None else condition)
    except ValueError as error:
        kept = Malformed(condition)
        kept.written, kept.problem = condition, str(error)
        text = f"it stays off, as its condition {brief(condition)} is malformed: {kept.problem}"
        row.note(text, MALFORMED)
        return kept
    return condition


def _listing(problems: list[str], entries: int) -> str:
    if len(problems) == 1:
        return problems[0]
    rest = [f"and {len(problems) - MAX_LISTED:,} more"] if len(problems) > MAX_LISTED else []
    heading = f"wrong values in {counted(entries, 'entry', 'entries')}:"
    return "\n  ".join([heading, *problems[:MAX_LISTED], *rest])
