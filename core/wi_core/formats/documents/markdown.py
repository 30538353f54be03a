"""Markdown: a folder in which each note is an entry, or one file in which each heading is.

A long note becomes several entries, its passages.
"""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from wi_core.errors import LorebookError, brief, errors_naming
from wi_core.formats.documents.comments import UNCLOSED, without_comments
from wi_core.formats.documents.front_matter import Parts, parts_of
from wi_core.formats.documents.links import Page, Vault, as_words, without_plugins
from wi_core.formats.documents.passages import (
    SEPARATOR,
    Section,
    is_long,
    passage_sections,
    passages_of,
    sections_of,
    trimmed,
)
from wi_core.formats.doubts import is_rule
from wi_core.formats.draft import Asked, Draft, Row, check_count, with_stable_uids, without
from wi_core.formats.everyday import is_ordinary, keep_as_metadata, keys_in, uses_our_fields
from wi_core.formats.files import MARKDOWN, MAX_FILE, decode, read_bytes
from wi_core.formats.tables.columns import DATA
from wi_core.model.entry import field_for
from wi_core.model.metadata import METADATA, PLACE, PLAIN_TEXT, TERM_OF
from wi_core.model.progress import tracked
from wi_core.text.strings import listed, split_commas, squash

_NO_NAMES = ("index", "readme")
_LICENCE = re.compile(
    r"(licen[cs]e|copying)([-_.](mit|apache|l?gpl|bsd|cc|docs|code).*)?", re.IGNORECASE
)
_LEGAL_TEXT = re.compile(r"copyright|\blicen[cs]e,? +version|permission is hereby", re.IGNORECASE)
# These say how a page is shown or filed. A note that has nothing else is empty.
_PAGE_PROPERTIES = re.compile(
    r"tags?|categor(y|ies)|status|layout|type|template|draft|publish(ed)?|date|created|updated"
    r"|modified|weight|cssclass(es)?|slug|permalink|hide|toc|author|(redirect|nav|sidebar|menu|link).*"
)
_BOLD_TERM = re.compile(r"(?:\A|\n\n)\*\*([^*\n]{1,300}?)(?::\*\*|\*\*:)")
_FEWEST_TERMS = 3
_TERM_LEVEL = 7  # below any heading
# With one of these, a note counts as one thing, and its passages would compete or drift apart.
_WHOLE = ("sticky", "cooldown", "delay", "group", "probability", "decorators")


def read_folder(folder: Path, asked: Asked) -> Draft:
    draft, max_entries = _draft(), asked.max_entries
    notes: dict[str, Parts] = {}
    for path in _paths_in(folder, draft, asked):
        with errors_naming(place := path.relative_to(folder).as_posix()):
            text = decode(read_bytes(path), may_be_empty=True)
        if _is_licence(path, text):
            draft.leave_out("licence", f"{brief(place)} is a licence, and was left out")
        else:
            notes[place] = _parts(text, place, asked, draft)
    # One note that says how its group is drawn shows that the group is a rule for all its members.
    is_asked = "group" in asked.columns.values()
    ruled = {
        str(p.properties.get("group")) for p in notes.values() if uses_our_fields(p.properties)
    }
    rows, pages, empty = {}, {}, []
    for place, parts in notes.items():
        has_group = is_asked or str(parts.properties.get("group")) in ruled
        row = rows[place] = _note(Path(place), parts, has_group=has_group)
        body = without_plugins(row.values["content"], parts.properties)
        key = next(filter(None, row.values["keys"]), "")
        has_rules = bool(_rules(parts) or parts.doubts)
        pages[place] = Page(place.rpartition(".")[0], body, str(key), has_rules)
    names = Counter(page.key.casefold() for page in pages.values())
    for place, page in pages.items():
        if page.key and names[page.key.casefold()] > 1:  # A link has to tell it from its namesakes.
            page.key = page.path
            if page.path not in (keys := rows[place].values["keys"]):
                keys.append(page.path)
    vault = Vault(pages.values())
    for place in tracked(list(rows), asked.progress):
        found = _entries(rows[place], vault.with_embeds(pages[place]), vault, pages[place])
        draft.rows += found
        empty += [] if found else [place]
        draft.notes += [] if found else [f"{place}: {note}" for note in notes[place].notes]
        check_count(len(draft.rows), max_entries, is_all=False)
    if empty:
        why = f"empty notes were left out: {listed(list(map(brief, empty)), 10)}"
        draft.leave_out("empty note", why, len(empty))
    return draft


def read_document(text: str, path: Path, asked: Asked) -> Draft:
    """What stands before the first heading goes by the file's name."""
    draft, max_entries = _draft(), asked.max_entries
    parts = _parts(text, path.name, asked, draft)
    page = Page(path.stem, without_plugins(parts.body, parts.properties), "", False)
    headed = passage_sections(Vault([]).with_embeds(page))
    sections = [part for section in headed for part in _terms_in(section)]
    # With headings, the front matter is the book's own, but its rules hold for every entry.
    shared = _rules(parts) if sections[1:] else parts.properties
    draft.extra |= without(parts.properties, *shared)
    draft.notes += parts.notes
    vault, rows = Vault([]), []
    for section in filter(lambda section: section.text.strip(), sections):
        name = vault.readable(section.path[-1], page)[0] if section.path else None
        own = Parts(shared, section.text, [], parts.doubts)
        row = _note(Path(path.name), own, has_group=uses_our_fields(shared), name=name)
        if name:
            row.lead = vault.readable(SEPARATOR.join(section.path), page)[0]
        if section.level == _TERM_LEVEL:
            row.values[TERM_OF] = section.path[-2] if section.path[1:] else path.stem
        row.values["content"] = trimmed(vault.readable(section.text, page)[0])
        rows.append((row, section.text))
        check_count(len(rows), max_entries, is_all=False)
    with_stable_uids([row for row, _ in rows])
    draft.rows = [entry for row, body in rows for entry in _entries(row, body, vault, page)]
    check_count(len(draft.rows), max_entries)
    return draft


def _draft() -> Draft:
    return Draft([], {PLAIN_TEXT: True}, is_plain_text=True, is_foreign=True)


def _parts(text: str, place: str, asked: Asked, draft: Draft) -> Parts:
    parts = parts_of(text)
    if parts.is_cut_short:
        draft.leave_out("unclosed comment", f"{place}: {UNCLOSED}")
    names = {squash(name) for name, meaning in asked.columns.items() if meaning == DATA}
    if not (data := {n: value for n, value in parts.properties.items() if squash(n) in names}):
        return parts
    return parts._replace(properties=without(parts.properties, *data) | {METADATA: data})


def _paths_in(folder: Path, draft: Draft, asked: Asked) -> list[Path]:
    """It stops at a limit before any note is read."""
    paths, size = [], 0
    for path in _notes_in(folder, asked.exclude):
        if not (path.is_file() and path.resolve().is_relative_to(folder.resolve())):
            why = f"{brief(path.name)} leads outside the folder, and was left out"
            draft.leave_out("link", why)
            continue
        paths.append(path)
        check_count(len(paths), asked.max_entries, is_all=False)
        if (size := size + path.stat().st_size) > MAX_FILE:
            raise LorebookError(f"its notes are larger than the limit of {MAX_FILE >> 20} MB")
    if not paths:
        raise LorebookError("it is a directory with no Markdown notes in it")
    return paths


def _notes_in(folder: Path, exclude: Sequence[str]) -> Iterator[Path]:
    def is_wanted(parent: str, name: str) -> bool:
        place = Path("/", Path(parent, name).relative_to(folder)).as_posix()
        return not (name.startswith(".") or any(_matches(place, glob) for glob in exclude))

    for parent, folders, files in os.walk(folder):
        folders[:] = sorted(name for name in folders if is_wanted(parent, name))
        paths = (Path(parent, name) for name in sorted(files) if is_wanted(parent, name))
        yield from (path for path in paths if path.suffix.lower() in MARKDOWN)


def _matches(place: str, glob: str) -> bool:
    """A pattern holds at any depth, unless it starts with a slash."""
    glob = glob.removeprefix("./").rstrip("/")
    glob = glob if glob.startswith("/") else f"*/{glob}"
    return fnmatch(place, glob) or fnmatch(place, glob.replace("**/", ""))


def _is_licence(path: Path, text: str) -> bool:
    """A manual may have a true page about licences, so a name is seldom enough."""
    is_legal = path.stem.isupper() or _LEGAL_TEXT.search(text[:500])
    return bool(_LICENCE.fullmatch(path.stem) and is_legal)


def _rules(parts: Parts) -> dict[str, Any]:
    return {name: value for name, value in parts.properties.items() if is_rule(name)}


def _terms_in(section: Section) -> list[Section]:
    """A section for each paragraph that starts with **Term:**, if that is how it is written."""
    opening, *rest = _BOLD_TERM.split(section.text.strip("\n"))
    terms = [sections_of(f"# {term}")[-1].path for term in rest[::2]]
    if len(set(terms)) < max(_FEWEST_TERMS, len(terms) - 1, section.text.count("\n\n") / 2):
        return [section]
    defined = (
        Section(section.path + term, _TERM_LEVEL, text)
        for term, text in zip(terms, rest[1::2], strict=True)
    )
    return [section._replace(text=opening), *defined]


def _note(path: Path, parts: Parts, *, has_group: bool, name: str | None = None) -> Row:
    """A whole note, with its body as it was typed. `name` is for one section of a file."""
    row = Row({"content": parts.body}, place=path.as_posix(), doubts=parts.doubts)
    aliases: list[Any] = []
    facts = []
    for label, value in parts.properties.items():
        field = field_for(label)[0]
        is_data = field == "content" or (field == "group" and not has_group)
        if value is None:
            continue
        if field == "keys" or squash(label) in ("alias", "aliases"):
            given = split_commas(_shown(value)) if isinstance(value, str) else value
            aliases += map(_shown, given if isinstance(given, list) else [given])
        elif field == "comment" or (field == "content" and not parts.body.strip()):
            row.put(field, as_words(_shown(value)), label)
        elif field and not (is_data or is_ordinary(field, value)):
            row.put(label if field == "enabled" else field, value, label)
        else:
            keep_as_metadata(row, label, value) if field else row.put(label, value, label)
            if not (_PAGE_PROPERTIES.fullmatch(squash(label)) or label == METADATA):
                facts += [f"{label}: {_shown(as_words(value))}"] if value not in ("", []) else []
    names = [name] if name else _names_of(path, row.values.get("comment"), parts.body)
    row.lead = str(row.values.get("comment") or next(iter(names[-1:]), ""))
    row.values.setdefault("comment", names[0] if names else path.stem)
    keys = [*(key for each in names for key in keys_in(each)), *aliases]
    row.values["keys"] = [key for index, key in enumerate(keys) if key not in keys[:index]]
    if not row.values["content"].strip():  # Its properties are all that it says.
        row.values["content"] = "\n".join(facts)
    if name is None:
        row.values.setdefault("uid", path.with_suffix("").as_posix())
    keep_as_metadata(row, PLACE, f"{path.as_posix()}#{name}" if name else path.as_posix())
    for note in parts.notes:
        row.note(note)
    return row


def _names_of(path: Path, title: str | None, body: str) -> list[str]:
    """Its file's name, as it is and as words, its title, and a heading that stands over it all."""
    stem = _shown(path.stem)
    if stem.lstrip("_").lower() in _NO_NAMES:
        stem = path.parent.name
    heading = None
    if body.lstrip().startswith(("#", "<")) or "\n==" in body[:300]:
        opening, *sections = sections_of(body)
        is_first = sections and not re.sub(r"<[^<>]*>", "", opening.text).strip()
        if is_first and (top := sections[0]).path:
            is_over_all = top.level == 1 or all(s.level > top.level for s in sections[1:])
            heading = top.path[0] if is_over_all else None
    names = [stem, re.sub(r"[-_]+", " ", stem).strip(), title, heading]
    return [name for name in names if name and name.lower() not in _NO_NAMES]


def _entries(row: Row, body: str, vault: Vault, page: Page) -> list[Row]:
    """The note as one entry, or as its passages, or as none if it is empty."""
    content, links = vault.readable(body, page)
    if not (content := trimmed(content)):
        return []
    row.values["content"] = content
    if is_long(content) and not any(map(row.values.get, _WHOLE)):
        sections = []
        for section in passage_sections(body):
            text, own_links = vault.readable(section.text, page)
            path = tuple(vault.readable(heading, page)[0] for heading in section.path)
            sections.append(Section(path, section.level, text, own_links))
        if passages := list(passages_of(row, sections)):
            return passages
    row.values.setdefault("hidden_keys", list(dict.fromkeys(key for _, key in links)))
    return [row]


def _shown(value: Any) -> Any:
    """A property's value stands after its name, so an opener in it never begins a line."""
    return without_comments(f": {value}")[0][1:].strip() if isinstance(value, str) else value
