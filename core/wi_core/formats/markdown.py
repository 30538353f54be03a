"""Markdown: a folder in which each note is an entry, or one file in which each heading is."""

import os
import re
from bisect import bisect
from collections.abc import Iterator, Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any

from markdown_it import MarkdownIt

from wi_core.errors import LorebookError, brief, errors_naming
from wi_core.formats.comments import spans_in, without_comments
from wi_core.formats.doubts import RULES, rule_in
from wi_core.formats.draft import Draft, Row, check_count, with_stable_uids, without
from wi_core.formats.files import MARKDOWN, MAX_FILE, decode, read_bytes
from wi_core.formats.yaml_text import parse_yaml
from wi_core.model.entry import field_for
from wi_core.model.text import split_commas, squash

_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*$", re.DOTALL | re.MULTILINE)
_UNREAD_FRONT_MATTER = re.compile(r"\s*(?:-{3,}|\+{3})[ \t]*\n+((?:.+\n?)*)")  # unclosed, or TOML
_PROPERTY = re.compile(r"^([\w -]{1,50})[:=](.*)", re.MULTILINE)
_LINK = re.compile(r"(!?)\[\[([^\[\]\n]{1,300})\]\]")
_MARGIN = re.compile(r"\A(?:\s*\n)?(?: {1,3}(?! ))?")  # A deeper indent is code's, and stays.
_ATTACHMENT = re.compile(r"\.(png|jpe?g|gif|svg|webp|pdf|mp[34]|wav|ogg|canvas)$", re.IGNORECASE)


def read_folder(folder: Path, max_entries: int | None) -> Draft:
    draft, paths, size = Draft([], {}, is_plain_text=True, is_foreign=True), [], 0
    for path in _notes_in(folder):
        if not (path.is_file() and path.resolve().is_relative_to(folder.resolve())):
            draft.notes.append(f"{brief(path.name)} leads outside the folder, and was left out")
            continue
        paths.append(path)
        check_count(len(paths), max_entries, is_all=False)
        if (size := size + path.stat().st_size) > MAX_FILE:
            raise LorebookError(f"its notes are larger than the limit of {MAX_FILE >> 20} MB")
    if not paths:
        raise LorebookError("it is a directory with no Markdown notes in it")
    for path in paths:
        within = path.relative_to(folder)
        with errors_naming(within):
            fields, body, notes = _parts(decode(read_bytes(path), may_be_empty=True))
        row = _note(_shown(path.stem), fields, body)
        for note in notes:
            row.note(note)
        row.values.setdefault("uid", within.with_suffix("").as_posix())
        row.place = within.as_posix()
        draft.rows.append(row)
    return draft


def read_document(text: str, name: str, max_entries: int | None) -> Draft:
    """What stands before the first heading goes by the file's name. A bare heading is no entry."""
    fields, body, notes = _parts(text)
    tokens = MarkdownIt("commonmark").disable("inline").parse(body)
    headings = [
        (opening.map, title.content)
        for opening, title in pairwise(tokens)
        if opening.type == "heading_open" and opening.map and not opening.level
    ]
    # With headings, the front matter is the book's own, but its rules hold for every entry.
    rules = {n: v for n, v in fields.items() if field_for(str(n))[0] in RULES or rule_in(str(n), v)}
    shared = rules if headings else fields
    lines, rows = body.split("\n"), []
    marks = [([0, 0], _shown(name)), *headings, ([len(lines)], "")]
    for (span, title), (following, _) in pairwise(marks):
        if (section := "\n".join(lines[span[-1] : following[0]])).strip():
            rows.append(_note(_plain(title)[0].strip("*_` "), shared, section))
            check_count(len(rows), max_entries, is_all=False)
    extra = without(fields, *shared)
    return Draft(with_stable_uids(rows), extra, notes, is_plain_text=True, is_foreign=True)


def _notes_in(folder: Path) -> Iterator[Path]:
    for parent, folders, files in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        paths = (Path(parent, name) for name in sorted(files) if not name.startswith("."))
        yield from (path for path in paths if path.suffix.lower() in MARKDOWN)


def _parts(text: str) -> tuple[Mapping[str, Any], str, list[str]]:
    """The front matter, the body without its comments, and any notes on them."""
    fields, body = _front_matter(re.sub(r"\r\n?", "\n", text).replace("\xa0", " "))
    body, is_unclosed = without_comments(body)
    if not fields:  # A comment may have stood above it.
        fields, body = _front_matter(body)
    notes = ["a comment is never closed, so the text after it is left out; end it with %% or -->"]
    return fields, body, notes if is_unclosed else []


def _front_matter(text: str) -> tuple[Mapping[str, Any], str]:
    found = _FRONT_MATTER.match(text)
    fields = (parse_yaml("\n" + found[1]) or {}) if found else None
    if found and isinstance(fields, Mapping):
        return fields, text[found.end() :]
    # Two lines of dashes may have prose between them. If a line of it is a rule, it is front matter
    # that we cannot read, and the line is kept as a field that switches the entry off.
    block = found or _UNREAD_FRONT_MATTER.match(text)
    pairs = _PROPERTY.findall(block[1]) if block else []
    lines = [f"{name}:{value}" for name, value in pairs]
    return {line: True for line in lines if rule_in(line, True)}, text


def _note(name: str, fields: Mapping[str, Any], body: str) -> Row:
    content, links = _plain(body)
    content = _MARGIN.sub("", content.rstrip())
    row, keys = Row({"comment": name, "content": content, "hidden_keys": links}), [name]
    for label, value in fields.items():
        field = field_for(str(label))[0]
        if field == "keys" or squash(str(label)) in ("alias", "aliases"):
            listed = split_commas(_shown(value)) if isinstance(value, str) else value
            keys += map(_shown, listed if isinstance(listed, list) else [listed])
        elif field in ("comment", "content") and value is not None:
            row.put(field, _shown(value), str(label))
        elif value is not None:
            row.put(str(label) if field in (None, "enabled") else field, value, str(label))
    keys.append(row.values["comment"])
    row.values["keys"] = [key for index, key in enumerate(keys) if key not in keys[:index]]
    return row


def _shown(value: Any) -> Any:
    return without_comments(value)[0].strip() if isinstance(value, str) else value


def _plain(text: str) -> tuple[str, list[str]]:
    """The text with each link as its label, and the notes that it links to."""
    links = []
    code = [edge for span in spans_in(text).code for edge in span] if "[[" in text else []

    def label(found: re.Match[str]) -> str:
        if bisect(code, found.start()) % 2:  # It is past a start of code, and before that end.
            return found[0]
        target, _, shown = found[2].replace("\\|", "|").partition("|")
        path, _, section = target.partition("#")
        note = path.strip().rpartition("/")[2].removesuffix(".md")
        if found[1] and _ATTACHMENT.search(note):
            return ""
        if note and ".." not in path:
            links.append(note)
        return shown.strip() or note or section

    return _LINK.sub(label, text), list(dict.fromkeys(links))
