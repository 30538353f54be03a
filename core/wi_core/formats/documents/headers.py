"""Where a text has tables, so that each passage of a long one can begin with its header."""

import re
from bisect import bisect

_LONGEST = 3000  # characters of a header that is still worth repeating
# Each has a header, and then its rows: Markdown's table, reStructuredText's four, and HTML's.
_TABLES = [
    r"^((?=[^\n|]*+\|).*+\n(?=[^\n|]*+\|)(?=[^\n-]*+-)[ \t>:|-]++\n)(?:(?=[^\n|]*+\|).*+\n?)++",
    r"^( *+\+-[-+]++\n(?: *+\|.*+\n){1,9} *+\+=[=+]++\n)(?: *+[+|].*+\n?)++",
    r"^(( *+=++(?: ++=++)++)\n(?:.++\n){1,4}?\2\n)(?!\n)(?:(?! *=+ +=).*+\n)*+\2",
    r"^:header-rows: 1\n(?::.*+\n){0,9}\n(\* .*+\n(?: .*+\n|\n)*+)(?:[* ].*+\n?|\n)++",
    r"^(?::header-rows: 1\n(?::.*+\n){0,9}\n(?!\* )|(?=:header: ))(.++\n)"
    r"(?::.*+\n){0,9}\n?(?:.++\n?)++",
    r"(<table\b[^<>]*+>\s*+(?:<thead\b[^<>]*+>\s*+)?<tr\b[^<>]*+>\s*+<th\b"
    r"(?s:(?!</tr>|<table).)*+</tr>\n?)(?s:(?!</?table).)*+",
]
_PATTERNS = [re.compile(table, re.MULTILINE) for table in _TABLES]


class Headers:
    def __init__(self, text: str) -> None:
        found = (table for pattern in _PATTERNS for table in pattern.finditer(text))
        self._tables = sorted((t for t in found if len(t[1]) <= _LONGEST), key=re.Match.start)

    def above(self, position: int) -> tuple[int, int]:
        """The start and the end of what a passage that begins here lacks of its table's header."""
        index = bisect(self._tables, position, key=lambda table: table.start(1)) - 1
        if index < 0 or position >= (table := self._tables[index]).end():
            return 0, 0
        return table.start(1), min(position, table.end(1))
