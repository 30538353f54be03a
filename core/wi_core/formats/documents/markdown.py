"""Notes: a folder in which each is an entry, or one file in which each heading is.

By now each is Markdown, whatever it was written in. A long one becomes several entries, its
passages.
"""

import re
from collections import Counter
from pathlib import Path
from typing import Any

from wi_core.errors import brief
from wi_core.formats.documents.comments import UNCLOSED, without_comments
from wi_core.formats.documents.folders import texts_in
from wi_core.formats.documents.front_matter import Parts, parts_of
from wi_core.formats.documents.links import Page, Vault, as_words, without_plugins
from wi_core.formats.documents.markup import Markup, without_shortcodes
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
from wi_core.formats.files import MARKDOWN, PLAIN
from wi_core.formats.tables.columns import DATA
from wi_core.model.entry import field_for
from wi_core.model.metadata import METADATA, PLACE, PLAIN_TEXT, TERM_OF
from wi_core.model.progress import tracked
from wi_core.text.strings import listed, split_commas, squash

_NO_NAMES = ("index", "readme")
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
    texts = texts_in(folder, draft, asked)
    notes = {place: _parts(text, place, asked, draft) for place, text in texts}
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
        pages[place] = Page(place.rpartition(".")[0], body, str(key), has_rules, _suffix(place))
    _tell_apart(rows, pages)
    vault = Vault(pages.values())
    for place in tracked(list(rows), asked.progress):
        page = pages[place]
        body = vault.with_embeds(page)
        found = _entries(rows[place], body, vault, page, _markup_of(body, page))
        draft.rows += found
        empty += [] if found else [place]
        draft.notes += [] if found else [f"{place}: {note}" for note in notes[place].notes]
        check_count(len(draft.rows), max_entries, is_all=False)
    if empty:
        why = f"empty notes were left out: {listed(list(map(brief, empty)), 10)}"
        draft.leave_out("empty note", why, len(empty))
    return draft


def _tell_apart(rows: dict[str, Row], pages: dict[str, Page]) -> None:
    """A link has to tell a note from its namesakes, and `a.txt` must not take the id of `a.md`."""
    names = Counter(page.key.casefold() for page in pages.values())
    uids = Counter(str(row.values["uid"]) for row in rows.values())
    for place, page in pages.items():
        values, name = rows[place].values, page.path
        if uids[str(values["uid"])] > 1 and page.suffix not in MARKDOWN:
            values["uid"] = name = place
        if page.key and names[page.key.casefold()] > 1:
            page.key = name
            if name not in values["keys"]:
                values["keys"].append(name)


def read_document(text: str, path: Path, asked: Asked) -> Draft:
    """What stands before the first heading goes by the file's name."""
    draft, max_entries = _draft(), asked.max_entries
    parts = _parts(text, path.name, asked, draft)
    page = Page(
        path.stem, without_plugins(parts.body, parts.properties), "", False, _suffix(path.name)
    )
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
    markup = _markup_of(page.body, page)
    draft.rows = [e for row, body in rows for e in _entries(row, body, vault, page, markup)]
    check_count(len(draft.rows), max_entries)
    return draft


def _draft() -> Draft:
    return Draft([], {PLAIN_TEXT: True}, is_plain_text=True, is_foreign=True)


def _suffix(place: str) -> str:
    return Path(place).suffix.lower()


def _parts(text: str, place: str, asked: Asked, draft: Draft) -> Parts:
    parts = parts_of(text, _suffix(place))
    if parts.is_cut_short:
        draft.leave_out("unclosed comment", f"{place}: {UNCLOSED}")
    names = {squash(name) for name, meaning in asked.columns.items() if meaning == DATA}
    if not (data := {n: value for n, value in parts.properties.items() if squash(n) in names}):
        return parts
    return parts._replace(properties=without(parts.properties, *data) | {METADATA: data})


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


def _markup_of(body: str, page: Page) -> Markup | None:
    return None if page.suffix in PLAIN else Markup(body)


def _entries(row: Row, body: str, vault: Vault, page: Page, markup: Markup | None) -> list[Row]:
    """The note as one entry, or as its passages, or as none if it is empty."""
    content, links = vault.readable(body, page)
    if not (content := trimmed(content)):
        return []
    row.lead = without_shortcodes(row.lead) if markup else row.lead
    if is_long(content) and not any(map(row.values.get, _WHOLE)):
        sections = []
        for section in passage_sections(body):
            text, own_links = vault.readable(section.text, page)
            path = tuple(vault.readable(heading, page)[0] for heading in section.path)
            sections.append(Section(path, section.level, text, own_links))
        if passages := list(passages_of(row, sections, markup, is_mdx=page.suffix == ".mdx")):
            return passages
    # If it was all markup, its name is what is left to say.
    row.values["content"] = trimmed(markup.removed_from(content)) or row.lead if markup else content
    row.values.setdefault("hidden_keys", list(dict.fromkeys(link.key for link in links)))
    return [row]


def _shown(value: Any) -> Any:
    """A property's value stands after its name, so an opener in it never begins a line."""
    return without_comments(f": {value}")[0][1:].strip() if isinstance(value, str) else value
