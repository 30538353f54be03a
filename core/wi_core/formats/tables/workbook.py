"""XLSX workbooks. Each sheet that has a header gives entries."""

import io
import re
import zipfile
from collections.abc import Mapping
from typing import IO, Any

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from wi_core.errors import LorebookError, brief
from wi_core.formats.apps.packed import read_part
from wi_core.formats.doubts import is_rule
from wi_core.formats.draft import Draft, check_count, with_stable_uids
from wi_core.formats.tables.columns import (
    DATA,
    SEARCHED_ROWS,
    TERM,
    Header,
    is_numbered,
    likeness,
    numbers_for,
)
from wi_core.formats.tables.number_formats import formats_in, with_formats
from wi_core.formats.tables.table import numbered, read_table

MAX_UNPACKED, MAX_CELLS = 64 * 2**20, 10_000_000
# A cell that only has a format ends at once, and takes no room.
_CELL = re.compile(rb"""\br\s*=\s*["']([A-Za-z]*)([0-9]++)(?![^<>]{0,200}(?:/>|></))""")
_ERROR_TYPE = re.compile(rb"""\st=["']e["']""")
_UNCALCULATED = re.compile(
    rb'(<c(?: [rs]="\w+")*)(?: t="n")?><f\b[^<>]*>[^<]*</f>(?:<v ?/>|<v></v>)?</c>'
)
_HAS_TWO_KNOWN = 200
_TEXTS = (None, TERM, DATA, "comment", "content", "keys", "secondary_keys", "hidden_keys", "group")


def read_workbook(file: IO[bytes], columns: Mapping[str, str], max_entries: int | None) -> Draft:
    _check_size(zipfile.ZipFile(file))
    cells, hidden = _cells(file)
    as_shown = _cells(copy)[0] if (copy := _as_shown(zipfile.ZipFile(file))) else {}
    headers = {name: _header(rows, columns) for name, rows in cells.items() if rows}
    if not headers:
        raise LorebookError("the workbook is empty")
    least = min(_HAS_TWO_KNOWN, max(score for score, _ in headers.values()))
    whole, problems = Draft([], {}, is_plain_text=True), []
    for name in hidden:
        whole.leave_out("sheet", f"the sheet {brief(name)} is hidden, and was left out")
    for name, (score, index) in headers.items():
        if is_numbered(columns):
            index = -1
        elif score < least:
            why = f"the sheet {brief(name)} has no known header, and was left out"
            whole.leave_out("sheet", why)
            continue
        try:
            header = Header(numbers_for(cells[name]) if index < 0 else cells[name][index], columns)
        except LorebookError as error:
            problems.append((f"the sheet {brief(name)}", error))
            continue
        _take_as_shown(header, cells[name], as_shown.get(name, []))
        table = [row[: header.width] for row in cells[name]]  # Beside it, there may be notes.
        lines = list(numbered(table, f"sheet {brief(name)}, "))[index + 1 :]
        draft = read_table(header, lines, max_entries)
        whole.rows, whole.extra = whole.rows + draft.rows, whole.extra | draft.extra
        whole.notes += draft.notes
        whole.left_out += draft.left_out
        whole.is_handwritten |= draft.is_handwritten
        check_count(len(whole.rows), max_entries, is_all=False)
    for sheet, problem in problems:
        if not whole.rows:
            raise LorebookError(f"{sheet}: {problem}")
        whole.leave_out("sheet", f"{sheet} was left out: {problem}")
    with_stable_uids(whole.rows)
    return whole


def _take_as_shown(header: Header, rows: list[list[Any]], as_shown: list[list[Any]]) -> None:
    for row, shown in zip(rows, as_shown, strict=False):
        # A column with no meaning may be a misspelt rule. Elsewhere, an error stays a blank.
        for column, (heading, meaning) in enumerate(header.columns):
            is_needed = is_rule(meaning or "") or (heading and not meaning) or row[column] != ""
            # A field such as `order` wants the number itself, and no "1,000".
            is_number = isinstance(row[column], int | float) and meaning not in _TEXTS
            is_share = meaning == "probability" and str(shown[column]).endswith("%")
            if is_needed and (is_share or not is_number):
                row[column] = shown[column]


def _cells(file: IO[bytes]) -> tuple[dict[str, list[list[Any]]], list[str]]:
    """The rows of each sheet that is shown, and the names of the hidden ones."""
    file.seek(0)
    try:
        workbook = CalamineWorkbook.from_filelike(file)
        hidden = [s.name for s in workbook.sheets_metadata if s.visible != SheetVisibleEnum.Visible]
        shown = (name for name in workbook.sheet_names if name not in hidden)
        sheets = (workbook.get_sheet_by_name(name, load_merged_cells=True) for name in shown)
        return {sheet.name: _rows(sheet) for sheet in sheets}, hidden
    except CalamineError as error:
        raise LorebookError(f"the workbook is damaged: {error}") from None


def _rows(sheet: CalamineSheet) -> list[list[Any]]:
    """A cell that is merged downwards holds for each of its rows."""
    rows: list[list[Any]] = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    return rows


def _as_shown(archive: zipfile.ZipFile) -> IO[bytes] | None:
    """A copy with text in the cells that the reader gets wrong, unless there are none.

    It gives an error or a formula that was never calculated as a blank, which would lift a rule,
    and it gives 15% as 0.15.
    """
    has_styles = "xl/styles.xml" in archive.namelist()
    formats = formats_in(archive.read("xl/styles.xml")) if has_styles else {}
    copy, is_changed = io.BytesIO(), False
    with zipfile.ZipFile(copy, "w") as packed:
        for name in set(archive.namelist()):
            if not name.startswith("xl/media/"):
                data = archive.read(name)
                shown = _UNCALCULATED.sub(
                    rb'\1 t="str"><v>#N/A</v></c>', with_formats(data, formats)
                )
                packed.writestr(name, shown := _ERROR_TYPE.sub(b' t="str"', shown))
                is_changed |= shown != data
    return copy if is_changed else None


def _header(rows: list[list[Any]], columns: Mapping[str, str]) -> tuple[int, int]:
    scores = [likeness(cells, columns) for cells in rows[:SEARCHED_ROWS]]
    return max(scores), scores.index(max(scores))


def _check_size(archive: zipfile.ZipFile) -> None:
    """The reader trusts neither limit: it unpacks all, and fills the gaps between far-off cells."""
    parts = [part for part in archive.infolist() if not part.filename.startswith("xl/media/")]
    if sum(part.file_size for part in parts) > MAX_UNPACKED:
        limit = MAX_UNPACKED >> 20
        raise LorebookError(f"the workbook unpacks to more than the limit of {limit} MB")
    area = 0
    for part in parts:
        # One that hides its true size fails its checksum.
        data = read_part(archive, part, part.file_size + 1)
        width = height = 0
        for cell in _CELL.finditer(data):
            if cell[1]:
                width, height = max(width, _column(cell[1])), max(height, int(cell[2][:12]))
        if (area := area + width * height) > MAX_CELLS:
            raise LorebookError(f"its sheets span more than the limit of {MAX_CELLS:,} cells")


def _column(letters: bytes) -> int:
    return sum((code - 64) * 26**place for place, code in enumerate(letters[:8].upper()[::-1]))
