"""Tables: one row is one entry. The cells may come from a CSV, a workbook or a list of dicts."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from wi_core.errors import LorebookError, brief
from wi_core.formats.columns import ALIASES, OWN, TERM, Header
from wi_core.formats.doubts import RULES
from wi_core.formats.draft import Draft, Row, check_count, with_stable_uids
from wi_core.formats.remarks import ODD_VALUES
from wi_core.model.entry import field_for
from wi_core.model.text import split_commas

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
    rows: list[Row] = []
    notes = []
    for place, cells in lines:
        values = [_cell(cell, is_own=header.heading is not None) for cell in cells]
        if any(value is not None for value in values) and not header.is_repeated_by(values):
            row = _row(header, values, place)
            if "content" in row.values or header.heading is not None:
                rows.append(row)
            else:  # A total, a footnote, or a term that is yet to be defined.
                notes.append(f"{place} has no content, and was left out")
            check_count(len(rows), max_entries, is_all=False)
    return Draft(with_stable_uids(rows), dict(header.heading or {}), notes, is_plain_text=True)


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
    if stray := [v for i, v in enumerate(values) if v is not None and not header.names_one(i)]:
        row.fault(f"{brief(stray[0])} is under no heading; put text with a separator in quotes")
    terms, aliases = [], []
    for (name, meaning), value in zip(header.columns, values, strict=False):
        if value is None:
            continue
        if meaning == TERM:
            terms.append(str(value))
        elif meaning == ALIASES:
            aliases += _listed(value, is_own)
        elif is_rule(meaning) and _ERROR.fullmatch(str(value)):
            kept.setdefault(ODD_VALUES, {})[name] = value
            row.doubts += (f"column {brief(name)} has the error {brief(value)}. Correct the cell",)
        elif meaning and meaning != OWN:
            row.put(meaning, _value(meaning, value, is_own), name)
        else:
            kept[meaning or name] = value
    if kept:
        extra = row.values.get("extra", {})
        row.values["extra"] = (extra if isinstance(extra, dict) else {"extra": extra}) | kept
    if terms:
        row.values.setdefault("comment", terms[0])
    title = [str(row.values["comment"])] if "comment" in row.values and not is_own else []
    row.values["keys"] = (
        [*terms, *aliases] if is_own else list(dict.fromkeys(terms + aliases or title))
    )
    return row


def is_rule(meaning: str | None) -> bool:
    return field_for(meaning or "")[0] in RULES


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
