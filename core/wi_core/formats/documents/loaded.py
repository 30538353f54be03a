"""Documents and nodes of any framework, and strings. They are known by their attributes."""

import re
from collections.abc import Iterable, Mapping
from pathlib import PurePath
from typing import Any

from wi_core.errors import expect
from wi_core.formats.documents.comments import UNCLOSED, without_comments
from wi_core.formats.documents.passages import is_long, passage_sections, passages_of, trimmed
from wi_core.formats.draft import Draft, Row, check_count
from wi_core.model.metadata import METADATA, PLACE, PLAIN_TEXT, is_plain_value
from wi_core.text.strings import fingerprint

_SOURCES = ("source", "url", "file_path", "file_name")
_TYPES = ("file_type", "filetype")
_MARKDOWN = re.compile(r"\.(?:md|markdown)(?:[?#]|$)", re.IGNORECASE)
_MDX = re.compile(r"(?:\.|^text/)mdx(?:[?#]|$)", re.IGNORECASE)


def read_documents(documents: Iterable[object], max_entries: int | None) -> Draft:
    draft, taken = Draft([], {PLAIN_TEXT: True}, is_plain_text=True), set[str]()
    for number, document in enumerate(documents):
        text, metadata = _parts(document)
        is_mdx = any(_MDX.search(str(metadata.get(name))) for name in (*_SOURCES, *_TYPES))
        if is_mdx or _is_markdown(metadata):
            shown, is_unclosed = without_comments(text, is_mdx=is_mdx)
            text = trimmed(shown)
            if is_unclosed:
                draft.leave_out("unclosed comment", f"document {number}: {UNCLOSED}")
        if not text:
            draft.leave_out("empty document", f"document {number} has no text, and was left out")
            continue
        row = _row(text, metadata, taken)
        sections = passage_sections(text) if is_long(text) else []
        draft.rows += list(passages_of(row, sections)) or [row]
        check_count(len(draft.rows), max_entries, is_all=False)
    return draft


def _is_markdown(metadata: Mapping[str, Any]) -> bool:
    names = [str(metadata[name]) for name in _SOURCES if metadata.get(name)]
    is_typed_so = any("markdown" in str(metadata.get(name)) for name in _TYPES)
    return is_typed_so or any(map(_MARKDOWN.search, names))


def _parts(document: Any) -> tuple[str, dict[str, Any]]:
    document = getattr(document, "node", document)  # LlamaIndex's NodeWithScore
    text = document.get_content() if hasattr(document, "get_content") else document
    text = getattr(document, "page_content", text)
    expect(isinstance(text, str), "a Document, a node or a string", document)
    given: Mapping[str, Any] = getattr(document, "metadata", None) or {}
    metadata = {str(name): value for name, value in given.items() if is_plain_value(value)}
    if source := next(filter(None, map(given.get, _SOURCES)), None):
        metadata["source"] = str(source)
    return trimmed(re.sub(r"\r\n?", "\n", text)), metadata


def _row(text: str, metadata: dict[str, Any], taken: set[str]) -> Row:
    """A framework's own ids are random, so the uid comes from the source, or else from the text."""
    source, title = metadata.get("source", ""), str(metadata.get("title", "")).strip()
    page = metadata.get("page", metadata.get("page_label"))
    uid = f"{source}, page {page}" if source and page is not None else source or title
    while not uid or uid in taken:
        uid = f"{uid}-{fingerprint(text):08x}".lstrip("-")
    taken.add(uid)
    values = {"uid": uid, "comment": title or PurePath(source).stem, "content": text}
    if "://" not in source:  # A heading after a web address would be a broken anchor.
        metadata.pop("source", None)
    return Row(values | {METADATA: {**metadata, PLACE: source or title or uid}}, lead=title)
