"""What the columns of a table mean."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from wi_core.errors import LorebookError, brief
from wi_core.formats.everyday import uses_our_fields
from wi_core.model.entry import field_for
from wi_core.text.strings import listed, squash

# A term is the title and a key. The heading of our own column holds the book's name and fields.
TERM, ALIASES, OWN = "term", "keys", "worldinfo"
DATA = "metadata"  # what `columns=` calls one that is no field of an entry, whatever its name
SEARCHED_ROWS = 30  # for the header, under a title or notes
_LANGUAGE = re.compile(r"(?!id)[a-z]{2}([-_][A-Za-z]{2,4})?")  # A list of translations has two.
_EVERYDAY = {
    **dict.fromkeys(["term", "terms", "name", "question", "questions"], TERM),
    **dict.fromkeys(["alias", "aliases", "synonym", "synonyms", "keyword", "keywords"], ALIASES),
    **dict.fromkeys(["definition", "description", "text", "answer", "answers"], "content"),
}


class Header:
    """`columns` has each column's name and meaning: a field, a term, or None if it is only kept."""

    def __init__(self, cells: Sequence[Any], given: Mapping[str, str]) -> None:
        names = ["" if cell is None else str(cell).strip() for cell in cells]
        if not given and len(names) == 2 and all(map(_LANGUAGE.fullmatch, names)):
            given = {names[0]: TERM, names[1]: "content"}
        # A cell past the last heading of a CSV is the rest of a text that had a separator in it.
        self.width = max((number for number, name in enumerate(names, 1) if name), default=0)
        self.is_numbered = is_numbered(given)
        self.columns = list(zip(names, meanings(names, given), strict=True))
        self.heading = next((_heading(n) for n, meaning in self.columns if meaning == OWN), None)
        self.asked = {squash(name) for name in given}
        # The columns that make it a lorebook, and no plain table
        self.ours = [name for name, meaning in self.columns if meaning and uses_our_fields([name])]
        self.uses_our_fields = self.heading is not None or bool(self.ours)
        self.contents = [name for name, meaning in self.columns if meaning == "content"]
        if problem := self._problem(given):
            shown = [brief(name) for name in names if name]
            raise LorebookError(f"{problem}. Its columns are {listed(shown, 30)}; {_cure(shown)}")

    def is_repeated_by(self, values: Sequence[Any]) -> bool:
        """As at the top of each printed page, or where two files were joined."""
        pairs = zip(self.columns, values, strict=False)
        return len(values) > 1 and all(name == (value or "") for (name, _), value in pairs)

    def _problem(self, given: Mapping[str, str]) -> str | None:
        names = {squash(name) for name, _ in self.columns}
        if absent := [name for name in given if squash(name) not in names]:
            return f"it has no column {brief(absent[0])}"
        counts = Counter(meaning or name for name, meaning in self.columns if name)
        several = (ALIASES, "content") if "content" in map(_meaning, given.values()) else (ALIASES,)
        if twice := [meaning for meaning, n in counts.items() if n > 1 and meaning not in several]:
            return f"several columns could be the {twice[0]}"
        if "content" not in counts:
            return "no column is the content"
        is_named = counts.keys() & {TERM, ALIASES, "comment", "constant"}
        return None if is_named else "no column is the term or the keys"


def _cure(names: Sequence[str]) -> str:
    term, *contents = names[:4] if names[1:] else ("'Question'", "'Answer'")
    call = ", ".join([f"{term}: 'term'", *(f"{name}: 'content'" for name in contents)])
    return (
        f"say what they mean, as in columns={{{call}}}. "
        "If it has no header, give their numbers: columns={0: 'term', 1: 'content'}"
    )


def is_numbered(given: Mapping[str, str]) -> bool:
    return bool(given) and all(name.isdecimal() and len(name) < 4 for name in given)


def numbers_for(rows: Iterable[Sequence[Any]]) -> list[str]:
    """The header of a table that has none."""
    return list(map(str, range(max(map(len, rows), default=0))))


def meanings(names: Sequence[str], given: Mapping[str, str]) -> list[str | None]:
    """A column that the caller names takes its meaning from any that would have had it."""
    asked = {squash(name): _meaning(field) for name, field in given.items()}
    if wrong := [field for field in given.values() if _meaning(field) is None and field != DATA]:
        meant = f"a field of an entry or to {DATA!r}"
        raise LorebookError(f"columns= maps a column to {meant}, not to {brief(wrong[0])}")
    found = list(map(_meaning, names))
    taken = set(asked.values()) - {ALIASES}
    words = list(map(squash, names))
    singulars = {word.rstrip("s") for word in words}
    is_faq = found.count("content") == 1 and {"question", "answer"} <= singulars
    for index, word in enumerate(words):
        is_asked = word.startswith(("question", "answer"))
        if is_faq and found[index] == TERM and not is_asked:
            found[index] = ALIASES
        elif not is_faq and is_asked and found.count(found[index]) > 1:
            found[index] = None  # Beside a term or a definition, it is a remark on that.
    if TERM in found and "title" not in map(squash, names):  # Beside a term, it is a remark.
        taken.add("comment")
    return [
        asked.get(squash(name), None if meaning in taken else meaning)
        for name, meaning in zip(names, found, strict=True)
    ]


def likeness(cells: Sequence[Any], given: Mapping[str, str]) -> int:
    """How much a row looks like the header. One known word alone may be a title, or a cell."""
    known = sum(map(bool, meanings([str(cell).strip() for cell in cells[:200]], given)))
    filled = sum(cell not in (None, "") for cell in cells[:200])
    return 100 * known * (known > 1) + min(filled, 2)


def _meaning(name: str) -> str | None:
    if name.startswith(OWN + " {"):
        return OWN
    field = _EVERYDAY.get(squash(name)) or field_for(name)[0]
    # The value of a column "disable" has to be read under that name.
    return "disable" if field == "enabled" and squash(name) != "enabled" else field


def _heading(name: str) -> dict[str, Any]:
    try:
        return dict(json.loads(name.removeprefix(OWN)))
    except ValueError:
        raise LorebookError(f"the heading {brief(name)} is damaged") from None
