"""Tables: one row is one entry. The cells may come from a CSV, a workbook or a list of dicts."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from wi_core.errors import LorebookError, brief
from wi_core.formats.doubts import ODD_VALUES, is_rule, names_a_generation, on_slips
from wi_core.formats.draft import Draft, Row, check_count, with_stable_uids
from wi_core.formats.everyday import is_ordinary, is_readable, keep_as_metadata, keys_in
from wi_core.formats.tables.columns import ALIASES, DATA, OWN, TERM, Header
from wi_core.model.metadata import PLAIN_TEXT
from wi_core.text.strings import split_commas, squash

FORMULA = re.compile(r"'*[=+\-@\t\r]")  # Saving puts an apostrophe in front of these.
_SEPARATORS = re.compile(r"[,;\n|，；、]")
# What a spreadsheet shows for a formula that failed, in any of its languages.
_ERROR = re.compile(r"#(?:[^\s,]+[!?]|N/?[ABDV]|Н/Д|GETTING_DATA|#+)|Err:[0-9]+")
_LISTS = ("keys", "secondary_keys", "triggers", "decorators", "hidden_keys")
_OBJECTS = ("character_filter", "extra")
Cells = Sequence[Any]


def read_table(
    header: Header, lines: Iterable[tuple[str, Cells]], max_entries: int | None
) -> Draft:
    """Each line comes with its place, such as "row 7"."""
    extra = dict(header.heading or {}) if header.uses_our_fields else {PLAIN_TEXT: True}
    draft, table = Draft([], extra, is_plain_text=True, is_handwritten=header.uses_our_fields), []
    for place, cells in lines:
        values = [_cell(cell, is_own=header.heading is not None) for cell in cells]
        if any(value is not None for value in values) and not header.is_repeated_by(values):
            row = _row(header, values, place)
            for stray in [value for value in values[header.width :] if value is not None][:1]:
                cure = "put text with a separator in quotes"
                row.fault(f"{brief(stray)} is under no heading; {cure}")
            if "content" in row.values or header.heading is not None:
                draft.rows.append(row)
                table.append(values)
            else:  # A total, a footnote, or a term that is yet to be defined.
                draft.leave_out("row", f"{place} has no content, and was left out")
            check_count(len(draft.rows), max_entries, is_all=False)
    _refuse_chance_names(header, table)
    with_stable_uids(draft.rows)
    return draft


def _refuse_chance_names(header: Header, table: list[list[Any]]) -> None:
    """A plain table may have a column Delay, whose values are days. Only its owner can say."""
    unread = {}
    for index, (name, meaning) in enumerate(header.columns):
        if meaning and (name in header.ours or is_rule(meaning)) and meaning not in (TERM, ALIASES):
            cells = [row[index] for row in table if row[index:] and row[index] is not None]
            if cells and not any(_is_meant_as(meaning, cell) for cell in cells):
                unread[name] = cells[0]
    is_plain = header.heading is None and unread.keys() >= set(header.ours)
    doubted = [name for name in unread if squash(name) not in header.asked]
    if is_plain and doubted:
        name, cure = doubted[0], dict.fromkeys(doubted, DATA)
        raise LorebookError(
            f"its column {name!r} has the name of an entry's field, but values such as "
            f"{brief(unread[name])} cannot be read as that. To keep it as data, pass "
            f"columns={cure}. To read it as the field all the same, pass "
            f"columns={{{name!r}: {dict(header.columns)[name]!r}}}"
        )


def _is_meant_as(field: str, cell: Any) -> bool:
    if field == "triggers":
        return names_a_generation(cell)
    return is_readable(field, _value(field, cell, False))


def read_records(
    records: Iterable[Mapping[str, Any]], columns: Mapping[str, str], max_entries: int | None
) -> Draft:
    listed = []
    for record in records:
        if not isinstance(record, Mapping):
            raise LorebookError(f"a record is a dict of columns, not {brief(record)}")
        listed.append(record)
        check_count(len(listed), max_entries, is_all=False)
    if not listed:
        return Draft([], {})
    names = list(dict.fromkeys(name for record in listed for name in record))
    lines = ((f"record {i}", [record.get(n) for n in names]) for i, record in enumerate(listed))
    return read_table(Header(names, columns), lines, max_entries)


def _row(header: Header, values: list[Any], place: str) -> Row:
    row, is_own = Row({}, place=place), header.heading is not None
    kept: dict[str, Any] = {}
    names: dict[str | None, list[Any]] = {TERM: [], ALIASES: []}
    lines = []
    for (name, meaning), value in zip(header.columns, values, strict=False):
        if value is None or not name:  # Under no heading stands an index, or a note to oneself.
            continue
        is_sure = header.uses_our_fields or squash(name) in header.asked
        if meaning in names:
            names[meaning] += [str(value)] if meaning == TERM else _listed(value, is_own)
        elif meaning == "content" and header.contents[1:]:
            lines.append(str(value) if header.is_numbered else f"{name}: {value}")
        elif _is_metadata(name, meaning, value, is_sure=is_sure):
            keep_as_metadata(row, name, value)
        elif meaning and is_rule(meaning) and _ERROR.fullmatch(str(value)):
            kept.setdefault(ODD_VALUES, {})[name] = value
            row.doubts += (f"column {brief(name)} has the error {brief(value)}. Correct the cell",)
        elif meaning and meaning != OWN:
            row.put(meaning, _value(meaning, value, is_own), name)
        else:
            kept[meaning or name] = value
    _keep(row, kept)
    if header.uses_our_fields:
        row.doubts += tuple(on_slips({n: kept[n] for n in kept if squash(n) not in header.asked}))
    if lines:
        row.put("content", "\n".join(lines), header.contents[0])
    _name(row, header, names[TERM], names[ALIASES])
    return row


def _is_metadata(name: str, meaning: str | None, value: Any, *, is_sure: bool) -> bool:
    """Whether the column only happens to have the name of one of our fields."""
    if meaning is None:
        return is_rule(name)  # The caller gave this rule to another column.
    return not is_sure and (meaning == "group" or is_ordinary(meaning, value))


def _keep(row: Row, columns: dict[str, Any]) -> None:
    if columns:
        extra = row.values.get("extra", {})
        row.values["extra"] = (extra if isinstance(extra, dict) else {"extra": extra}) | columns


def _name(row: Row, header: Header, terms: list[str], aliases: list[Any]) -> None:
    if terms:
        row.values.setdefault("comment", terms[0])
    if header.heading is not None:
        row.values["keys"] = [*terms, *aliases]
        return
    title = str(row.values.get("comment", ""))
    names = terms or [title] * (bool(title) and not aliases)
    keys = [key for name in names for key in keys_in(name)]
    row.values["keys"] = list(dict.fromkeys(keys + aliases))
    row.lead = terms[0] if terms else "" if header.uses_our_fields else title


def _value(field: str, value: Any, is_own: bool) -> Any:
    if field in _LISTS:
        return _listed(value, is_own)
    if field in _OBJECTS and isinstance(value, str):
        with suppress(ValueError):
            return json.loads(value)
    if field == "uid" and isinstance(value, str) and not is_own:
        return re.sub(r"(?<=[0-9])\.0$", "", value) if value[:-2].isdecimal() else value
    return value.removesuffix("%") if field == "probability" and isinstance(value, str) else value


def _listed(value: Any, is_own: bool) -> list[Any]:
    if isinstance(value, str) and value.startswith('["'):
        with suppress(ValueError):
            value = json.loads(value)
    if isinstance(value, str):
        parts = split_commas(value) if is_own or value.startswith("/") else _SEPARATORS.split(value)
        return [part.strip() for part in parts if part.strip()]
    return [str(item) for item in value] if isinstance(value, list | tuple) else [str(value)]


def _cell(cell: Any, *, is_own: bool) -> Any:
    """None if blank. Workbooks and pandas give whole numbers as floats, and blanks as NaN."""
    if isinstance(cell, str) and is_own:
        return (cell[1:] if cell.startswith("'") and FORMULA.match(cell) else cell) or None
    if isinstance(cell, str):
        return re.sub(r"\r\n?", "\n", cell).replace("\xa0", " ").strip() or None
    cell = cell.tolist() if hasattr(cell, "tolist") else cell
    if cell is None or str(cell) in ("nan", "<NA>", "NaT"):
        return None
    if isinstance(cell, float) and cell.is_integer():
        return int(cell)
    return cell if isinstance(cell, int | float | list | tuple | dict) else str(cell)


def numbered(lines: Iterable[Cells], prefix: str = "") -> Iterator[tuple[str, Cells]]:
    return ((f"{prefix}row {number}", cells) for number, cells in enumerate(lines, 1))
