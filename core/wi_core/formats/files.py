"""From a path to plain data, within the limit on size."""

import json
import os
import re
from pathlib import Path
from typing import IO, Any
from zipfile import ZipFile

from wi_core.errors import LorebookError
from wi_core.formats.apps import packed
from wi_core.formats.json_text import parse_json
from wi_core.formats.slips import NO_COMMENTS

MAX_FILE = 128 * 2**20
TABLES, MARKDOWN = (".csv", ".tsv"), (".md", ".markdown")
PLAIN = (".rst", ".txt")  # Markdown's comments, links and tags mean nothing in these.
NOTES = (*MARKDOWN, ".mdx", *PLAIN)
# `save` takes any name, so a file called .csv or .md may hold JSON or YAML.
_SAVED_BOOK = re.compile(r'\{\s*"|name: .*\r?\n(?s:.*)^entries:', re.MULTILINE)
# And one that was typed by hand is often called .txt. As a note, it would lose its rules.
_TYPED_BOOK = re.compile(
    r"""(?:\s|---|#.*+|//.*+)*+(?:(?:\[\s*)?\{\s*["']"""
    r"""|(?=- +\w+:|\w+:(?s:.*)^entries *:|entries *:)"""
    r"(?s:.*?)\b(?:keys?|keywords|content) *:)",
    re.MULTILINE | re.IGNORECASE,
)


def holds_a_book(text: str, suffix: str) -> bool:
    """Whether a file that is named as a table or a note is a lorebook in JSON or YAML."""
    return bool(_SAVED_BOOK.match(text) or (suffix == ".txt" and _TYPED_BOOK.match(text)))


def read_data(path: Path) -> Any:
    with path.open("rb") as file:
        if not packed.may_be_archive(file):
            return parse_data(read_within_limit(file), path.suffix.lower())
        with packed.opened(file) as (archive, _):
            return data_of(archive)


def data_of(archive: ZipFile) -> Any:
    return parse_json(decode(packed.card_json(archive)))


def parse_data(raw: bytes, suffix: str, max_entries: int | None = None) -> Any:
    if raw.startswith(packed.PNG_SIGNATURE):
        return parse_json(decode(packed.embedded_json(raw)))
    return parse_text(decode(raw), max_entries, named_yaml=suffix in (".yaml", ".yml"))


def read_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        return read_within_limit(file)


def read_within_limit(file: IO[bytes]) -> bytes:
    size = os.fstat(file.fileno()).st_size  # A pipe has none, so the read is bounded too.
    if size > MAX_FILE or len(raw := file.read((size or MAX_FILE) + 1)) > MAX_FILE:
        raise LorebookError(f"the file is larger than the limit of {MAX_FILE >> 20} MB")
    return raw


def decode(raw: bytes, *, may_be_empty: bool = False) -> str:
    try:
        text = raw.decode(json.detect_encoding(raw), "surrogatepass")
    except UnicodeDecodeError as error:
        cause = "it is cut short" if error.end == len(raw) else "save it again as UTF-8"
        place = f"at byte {error.start:,}"
        raise LorebookError(f"it is not UTF-8 or UTF-16 text ({place}); {cause}") from None
    if not (text.strip() or may_be_empty):
        raise LorebookError("the file is empty")
    return text


def parse_text(text: str, max_entries: int | None = None, *, named_yaml: bool = False) -> Any:
    if text.lstrip().startswith(("//", "/*")):
        raise LorebookError(f"it starts with a comment; {NO_COMMENTS}")
    if text.lstrip()[0] in "{[":
        try:
            return parse_json(text)
        except LorebookError:
            if not named_yaml:  # YAML's flow style starts with a bracket too.
                raise
    from wi_core.formats.yaml_text import parse_yaml  # Most programs never need PyYAML.

    return parse_yaml(text, max_entries)
