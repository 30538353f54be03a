"""A workbook's numbers, as its cells show them. The reader gives bare numbers.

A format has up to three sections for numbers: positive, negative and zero. Each is text around
places for digits. Dates are left to the reader, which writes them in ISO's unambiguous form.
"""

import html
import operator
import re
from collections.abc import Mapping, Sequence
from decimal import ROUND_HALF_UP, Decimal, localcontext
from fractions import Fraction
from typing import NamedTuple

_BUILT_IN = {"1": "0", "2": "0.00", "3": "#,##0", "4": "#,##0.00", "9": "0%", "10": "0.00%"}
_BUILT_IN |= {"11": "0.00E+00", "12": "# ?/?", "13": "# ??/??", "48": "##0.0E+0"}
_BUILT_IN |= dict.fromkeys(["37", "38"], "#,##0;(#,##0)")
_BUILT_IN |= dict.fromkeys(["39", "40"], "#,##0.00;(#,##0.00)")
_BUILT_IN |= {"41": "#,##0;(#,##0);-", "43": "#,##0.00;(#,##0.00);-"}
# A workbook that means another currency by these spells them out, and that is used instead.
_BUILT_IN |= dict.fromkeys(["5", "6"], "$#,##0;($#,##0)")
_BUILT_IN |= dict.fromkeys(["7", "8"], "$#,##0.00;($#,##0.00)")
_BUILT_IN |= {"42": "$#,##0;$(#,##0);$-", "44": "$#,##0.00;$(#,##0.00);$-"}
_NUMBER_FORMAT = re.compile(r"<numFmt\b(?=[^<>]*numFmtId=.(\d+))(?=[^<>]*formatCode=\"([^\"]*))")
_CELL_STYLES = re.compile(r"<cellXfs\b.*?</cellXfs>", re.DOTALL)
_STYLE = re.compile(r"<xf\b(?:[^<>]*?numFmtId=.(\d+))?")
_NUMBER_CELL = re.compile(
    rb'(<c r="\w+" s="(\d+)")(?: t="n")?>(?:<f\b[^<>]*(?:/>|>[^<]*</f>))?'
    rb"<v>(-?\d{1,99}(?:\.\d+)?(?:[eE][-+]?\d{1,2})?)</v>"
)
_SECTION = re.compile(r'((?:"[^"]*"|[\\_*].|[^;])*);?')
_TOKEN = re.compile(
    r'"[^"]*"|[\\_*].|\[[^\]]*\]|(?i:general)|[eE][-+][0#]+|[0#?]+/(?:[1-9]\d*|[0#?]+)|.'
)
_NO_NUMBER = re.compile(r"[dhmsy@]|\[[hms]+\]", re.IGNORECASE)  # a part of a date, or text
_CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=)(-?\d+(?:\.\d+)?)\]")
_TESTS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_TESTS |= {"=": operator.eq, "<>": operator.ne}
_PLACES = ("0", "#", "?")


class Section(NamedTuple):
    tokens: list[str]
    condition: re.Match[str] | None


def formats_in(styles: bytes) -> dict[int, list[Section]]:
    """The format of each style that has one for numbers, by the style's number."""
    text = styles.decode(errors="replace")
    codes = _BUILT_IN | dict(_NUMBER_FORMAT.findall(text))
    parsed = {name: _sections(html.unescape(code)[:255]) for name, code in codes.items()}
    cell_styles = _CELL_STYLES.search(text)
    names = enumerate(_STYLE.findall(cell_styles[0] if cell_styles else ""))
    return {number: parsed[name] for number, name in names if parsed.get(name)}


def with_formats(sheet: bytes, formats: Mapping[int, list[Section]]) -> bytes:
    def as_text(cell: re.Match[bytes]) -> bytes:
        if not (sections := formats.get(int(cell[2]))):
            return cell[0]
        number = Decimal(f"{float(cell[3]):.15g}")  # A spreadsheet has no more digits.
        return cell[1] + f' t="str"><v>{html.escape(_shown(number, sections))}</v>'.encode()

    with localcontext(rounding=ROUND_HALF_UP):
        return _NUMBER_CELL.sub(as_text, sheet) if formats else sheet


def _sections(code: str) -> list[Section]:
    parts = [_TOKEN.findall(part) for part in _SECTION.findall(f"{code};")[:-1][:3]]
    parts = parts[:1] + [tokens for tokens in parts[1:] if "@" not in tokens]
    if code == "Standard" or code.startswith("G/"):  # General, in German, Chinese and Japanese
        return [Section(["General"], None)]
    if code.lower() == "general" or any(map(_NO_NUMBER.fullmatch, parts[0])):
        return []
    return [Section(t, next(filter(None, map(_CONDITION.match, t)), None)) for t in parts]


def _shown(number: Decimal, sections: Sequence[Section]) -> str:
    if sections[0].condition:
        held = (section for section in sections if _holds(section.condition, number))
        tokens, condition = next(held, Section(["General"], None))
        # A section that is only for negative numbers marks them in its own way.
        has_minus = number < 0 and (_holds(condition, Decimal(0)) or _holds(condition, -number))
    else:
        index = 1 if number < 0 else 2 if number == 0 else 0
        tokens = sections[index if index < len(sections) else 0].tokens
        has_minus = number < 0 and len(sections) == 1
    text = " ".join(_filled(tokens, abs(number)).split())
    return "-" + text.removeprefix("-") if has_minus and re.search("[1-9]", text) else text


def _holds(condition: re.Match[str] | None, number: Decimal) -> bool:
    return condition is None or _TESTS[condition[1]](number, Decimal(condition[2]))


def _filled(tokens: list[str], number: Decimal) -> str:
    texts = list(map(_text_of, tokens))
    point = tokens.index(".") if "." in tokens else len(tokens)
    places = [index for index, token in enumerate(tokens) if token in _PLACES]
    whole = [index for index in places if index < point]
    decimals = places[len(whole) :]
    number = number.scaleb(2 * ("%" in tokens))
    is_grouped = False
    for index, token in enumerate(tokens):
        if token == "," and whole and index > whole[0]:
            texts[index] = ""
            is_grouped |= index < whole[-1]
            number /= 1 if index < whole[-1] else 1000  # A comma after the digits drops three.
        elif token.lower() == "general":
            texts[index] = f"{number:f}"
        elif re.fullmatch("[eE][-+].+", token):
            number, texts[index] = _scientific(number, token, len(whole), len(decimals))
        elif re.fullmatch("[0#?]+/.+", token):
            number, texts[index] = _fraction(number, token, is_mixed=bool(whole))
            tokens = [t if texts[index] or t not in _PLACES else "0" for t in tokens]
    left, _, right = f"{number:.{len(decimals)}f}".partition(".")
    for index, digit in zip(decimals, right, strict=True):
        rest = [tokens[later] for later in decimals if later >= index]
        texts[index] = digit if "0" in rest or right[-len(rest) :].strip("0") else ""
    if point < len(tokens):
        texts[point] = left.lstrip("0") * (not whole) + "." * any(texts[i] for i in decimals)
    _fill_whole(texts, whole, left, "".join(tokens[i] for i in whole), is_grouped=is_grouped)
    return "".join(texts)


def _fill_whole(
    texts: list[str], places: list[int], digits: str, kinds: str, *, is_grouped: bool
) -> None:
    """From the right, one digit to a place. The first place takes all that are left."""
    rest = list(digits.lstrip("0").zfill(len(kinds.lstrip("#?"))))
    for index in range(len(rest) - 4, -1, -3) if is_grouped else ():
        rest[index] += ","
    for index in reversed(places):
        texts[index] = "".join(rest) if index == places[0] else rest.pop() if rest else ""


def _scientific(number: Decimal, token: str, whole: int, decimals: int) -> tuple[Decimal, str]:
    power = int(f"{number:.{decimals}e}".partition("e")[2]) if number else 0
    power -= power % max(1, whole)
    sign = "-" if power < 0 else token[1].strip("-")
    return number.scaleb(-power), f"{token[0]}{sign}{abs(power):0{token.count('0') or 1}}"


def _fraction(number: Decimal, token: str, *, is_mixed: bool) -> tuple[Decimal, str]:
    below = token.partition("/")[2]
    if below[0] in _PLACES:
        top, bottom = Fraction(number).limit_denominator(10 ** len(below) - 1).as_integer_ratio()
    else:
        top, bottom = round(number * int(below)), int(below)
    whole, top = divmod(top, bottom) if is_mixed else (0, top)
    return Decimal(whole), f"{top}/{bottom}" if top or not is_mixed else ""


def _text_of(token: str) -> str:
    if token[1:] and token[0] in "_*":  # These only pad the cell.
        return ""
    if token.startswith("["):  # a colour, a condition, or a currency with its language
        return token[2:-1].partition("-")[0] if token.startswith("[$") else ""
    return token[1:].removesuffix('"' * (token[0] == '"')) if token[0] in '"\\' else token
