"""How the time to load a note grows with its length, for the marks that are costly to pair.

Usage: python benchmarks/loading.py
"""

import tempfile
import warnings
from functools import partial
from pathlib import Path

from timing import median_ms, print_table
from wi_core import Lorebook

UNITS = [
    *("`", "` ``", "%%", "<!--", "%%\n\n%%a", "%%`%%", "%%a%%\n", "a %%b\n\n", "<code>"),
    *("\n\n\t%%a%%", "\n\n\t%%a", "\n<div>", "\n\n\t<!---->"),
    *(
        "[[B]] ",
        "[b](/c)\n\n",
        "[",
        "<B c={",
        '<B c="',
        "<B/>\n",
        "<script>",
        "{{< b ",
        "b|c\n-|-\n",
    ),
]
FILES = [
    *(("Inn.md", unit) for unit in UNITS),
    *(("Inn.mdx", unit) for unit in ("{/*", "{/**/}", "import b from 'c'\n", "<B>\n\n  c\n</B>")),
    *(
        ("Inn.rst", unit)
        for unit in ("\n\nB\n==", "\n.. b::", "b::\n\n c\n\n", "`b ", ":b:`", "``")
    ),
]


def growth(unit: str, path: Path) -> dict[str, str]:
    times = []
    for repeats in (2_000, 20_000):
        path.write_text("<div>[[A]] %%a%% " + unit * repeats)
        times.append(median_ms(partial(Lorebook.load, path), 3))
    return {
        "File": path.suffix,
        "Repeated": repr(unit),
        "20,000 times": f"{times[1]:,.0f} ms",
        "Against 2,000": f"{times[1] / times[0]:.0f}×",
    }


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
        print_table([growth(unit, Path(folder, name)) for name, unit in FILES])
