"""A workbook's percentages and prices, as its cells show them. The reader gives bare numbers."""

import html
import re
from collections.abc import Mapping
from decimal import ROUND_HALF_UP, Decimal, localcontext
from typing import NamedTuple

_BUILT_IN = {"9": "0%", "10": "0.00%"}
_NUMBER_FORMAT = re.compile(r"<numFmt\b(?=[^<>]*numFmtId=.(\d+))(?=[^<>]*formatCode=\"([^\"]*))")
_CELL_STYLES = re.compile(r"<cellXfs\b.*?</cellXfs>", re.DOTALL)
_STYLE = re.compile(r"<xf\b(?:[^<>]*?numFmtId=.(\d+))?")
_QUOTED = re.compile(r'"[^"]*"|\\.')
_DRESSING = re.compile(r'[_*].|["\\]|\[\$|-[0-9A-Za-z-]+\]|\[\w+\]|\]')
_WITH_UNIT = re.compile(r"([^#0]*)([#,0]*[#0])(?:\.([0#]+))?(,*)([^#0]*)")
_NUMBER_CELL = re.compile(
    rb'(<c r="\w+" s="(\d+)")(?: t="n")?>(?:<f\b[^<>]*(?:/>|>[^<]*</f>))?'
    rb"<v>(-?)(\d+(?:\.\d+)?(?:[eE][-+]?\d{1,3})?)</v>"
)


class Unit(NamedTuple):
    before: str
    digits: str  # as `format` takes it
    after: str
    power: int  # of ten, by which the number is shown larger than it is


def units_in(styles: bytes) -> dict[int, Unit]:
    """The format of each style that has a unit, by the style's number."""
    text = styles.decode(errors="replace")
    codes = _BUILT_IN | dict(_NUMBER_FORMAT.findall(text))
    cell_styles = _CELL_STYLES.search(text)
    units = {}
    for number, format_id in enumerate(_STYLE.findall(cell_styles[0] if cell_styles else "")):
        code = html.unescape(codes.get(format_id, ""))[:200].partition(";")[0]
        bare = _DRESSING.sub("", code).strip()
        if re.search("[%$€£¥₹₩]", bare) and (parts := _WITH_UNIT.fullmatch(bare)):
            before, whole, decimals, thousands, after = parts.groups("")
            # A percent sign in quotes is only text. Each comma after the digits drops three.
            power = 2 * ("%" in _QUOTED.sub("", code)) - 3 * len(thousands)
            units[number] = Unit(before, f"{',' * (',' in whole)}.{len(decimals)}f", after, power)
    return units


def with_units(sheet: bytes, units: Mapping[int, Unit]) -> bytes:
    def as_text(cell: re.Match[bytes]) -> bytes:
        if not (unit := units.get(int(cell[2]))):
            return cell[0]
        digits = format(Decimal(cell[4].decode()).scaleb(unit.power), unit.digits)
        shown = html.escape(cell[3].decode() + unit.before + digits + unit.after)
        return cell[1] + f' t="str"><v>{shown}</v>'.encode()

    with localcontext(rounding=ROUND_HALF_UP):
        return _NUMBER_CELL.sub(as_text, sheet) if units else sheet
