"""CSV and TSV, as spreadsheets save them, and as we do."""

import csv
import io
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

from wi_core.errors import LorebookError
from wi_core.formats import handwritten
from wi_core.formats.draft import Draft
from wi_core.formats.tables.columns import (
    OWN,
    SEARCHED_ROWS,
    Header,
    is_numbered,
    likeness,
    numbers_for,
)
from wi_core.formats.tables.table import FORMULA, numbered, read_table
from wi_core.model.entry import FIELDS, Entry
from wi_core.text.strings import split_commas


def read_csv(text: str, columns: Mapping[str, str], max_entries: int | None) -> Draft:
    """The separator is the one under which some row is most like a header."""
    options = [
        (likeness(cells, columns), -index, delimiter)
        for delimiter in ",;\t|"
        for index, cells in enumerate(_opening(text, delimiter))
    ]
    _, index, delimiter = max(options, default=(0, 0, ","))
    is_quoted = delimiter != "\t" or _has_true_quotes(text)
    reader = _reader(text, delimiter, strict=True, is_quoted=is_quoted)
    try:
        lines = numbered(reader)
        if is_numbered(columns):
            rows = list(lines)
            header = Header(numbers_for(cells for _, cells in rows), columns)
            return read_table(header, rows, max_entries)
        above = [cells for _, cells in islice(lines, -index)]
        draft = read_table(Header(next(lines)[1], columns), lines, max_entries)
    except csv.Error as error:
        raise LorebookError(f"line {reader.line_num}: {error}; is a quote left open?") from None
    draft.is_partial |= any(map(any, above))
    return draft


def _has_true_quotes(tsv: str) -> bool:
    """Spreadsheets quote a TSV's cells. Where other programs write a quote, it is only text."""
    if tsv.startswith('"'):  # Even its headings are quoted.
        return True
    try:
        cells = (cell for cells in _reader(tsv, "\t", strict=True) for cell in cells)
        return not any("\t" in cell and ("\n" in cell or "\r" in cell) for cell in cells)
    except csv.Error:
        return False


def _reader(text: str, delimiter: str, *, strict: bool, is_quoted: bool = True) -> Any:
    lines = io.StringIO(text, newline="")
    quoting: Any = csv.QUOTE_MINIMAL if is_quoted else csv.QUOTE_NONE
    return csv.reader(
        lines, delimiter=delimiter, skipinitialspace=True, strict=strict, quoting=quoting
    )


def _opening(text: str, delimiter: str) -> Iterator[list[str]]:
    with suppress(csv.Error):  # It is reported if this turns out to be the separator.
        yield from islice(_reader(text[:200_000], delimiter, strict=False), SEARCHED_ROWS)


def to_csv(heading: Mapping[str, Any], entries: Sequence[Entry]) -> str:
    """With a BOM, without which Excel does not take it for UTF-8."""
    rows = [
        row | {"uid": entry.uid, "literal": entry.literal}
        for row, entry in zip(handwritten.write(entries), entries, strict=True)
    ]
    used = {"comment", "keys", "content"}.union(*rows)
    names = [name for name in FIELDS if name in used]
    text = io.StringIO(newline="")
    writer = csv.writer(text, quoting=csv.QUOTE_ALL)
    writer.writerow([*names, f"{OWN} {json.dumps(heading, ensure_ascii=False)}"])
    writer.writerows([*(_cell(row.get(name, "")) for name in names), ""] for row in rows)
    return "\ufeff" + text.getvalue()


def _cell(value: Any) -> str:
    is_words = isinstance(value, tuple) and split_commas(", ".join(value)) == list(value)
    # Written as a list, a key such as #REF! is not taken for a spreadsheet's error.
    if is_words and not value[0].startswith(('["', "#", "Err:")):
        value = ", ".join(value)
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return "'" + text if FORMULA.match(text) else text
