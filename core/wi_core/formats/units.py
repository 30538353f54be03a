"""A workbook's percentages and prices, as its cells show them. The reader gives bare numbers."""

import html
import re
from collections.abc import Mapping

_BUILT_IN = {"9": "0%", "10": "0.00%"}
_NUMBER_FORMAT = re.compile(r"<numFmt\b(?=[^<>]*numFmtId=.(\d+))(?=[^<>]*formatCode=\"([^\"]*))")
_CELL_STYLES = re.compile(r"<cellXfs\b.*?</cellXfs>", re.DOTALL)
_STYLE = re.compile(r"<xf\b(?:[^<>]*?numFmtId=.(\d+))?")
_DRESSING = re.compile(r'[_*].|["\\]|\[\$|-[0-9A-Za-z-]+\]|\[\w+\]|\]')
_WITH_UNIT = re.compile(r"([^#0]*)([#,0]+)(?:\.([0#]+))?([^#0]*)")
_NUMBER_CELL = re.compile(
    rb'(<c r="\w+" s="(\d+)")(?: t="n")?>(?:<f\b[^<>]*(?:/>|>[^<]*</f>))?'
    rb"<v>(-?[\d.]+(?:[eE]-?\d+)?)</v>"
)


def units_in(styles: bytes) -> dict[int, re.Match[str]]:
    """The format of each style that has a unit, by the style's number."""
    text = styles.decode(errors="replace")
    codes = _BUILT_IN | dict(_NUMBER_FORMAT.findall(text))
    cell_styles = _CELL_STYLES.search(text)
    formats = {}
    for number, format_id in enumerate(_STYLE.findall(cell_styles[0] if cell_styles else "")):
        code = _DRESSING.sub("", html.unescape(codes.get(format_id, ""))[:200].partition(";")[0])
        if re.search("[%$€£¥₹₩]", code) and (parts := _WITH_UNIT.fullmatch(code.strip())):
            formats[number] = parts
    return formats


def with_units(sheet: bytes, formats: Mapping[int, re.Match[str]]) -> bytes:
    def as_text(cell: re.Match[bytes]) -> bytes:
        if not (parts := formats.get(int(cell[2]))) or cell[3].count(b".") > 1:
            return cell[0]
        before, digits, decimals, after = parts.groups("")
        value = float(cell[3]) * (100 if "%" in parts[0] else 1)
        shown = f"{before}{value:{',' * (',' in digits)}.{len(decimals)}f}{after}"
        return cell[1] + f' t="str"><v>{html.escape(shown)}</v>'.encode()

    return _NUMBER_CELL.sub(as_text, sheet) if formats else sheet
