"""From entries to the text of a file, with a report of what the format cannot hold."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from wi_core.errors import LorebookError, brief
from wi_core.formats import handwritten
from wi_core.formats.apps import sillytavern
from wi_core.formats.detect import read_draft
from wi_core.formats.draft import Origin, without
from wi_core.formats.files import parse_text
from wi_core.formats.loading import load
from wi_core.model.decorators import CARD_V3, SILLYTAVERN, in_effect
from wi_core.model.entry import Entry, set_fields
from wi_core.model.note import Note
from wi_core.text.strings import encodable

FORMATS = ("sillytavern", "yaml", "csv")
_BY_SUFFIX = {".yaml": "yaml", ".yml": "yaml", ".csv": "csv"}
# Other programs go by these endings, and would fail to open the JSON that they found.
_NOT_WRITTEN = """
xlsx xlsm xlsb xls ods numbers tsv tab parquet db sqlite md markdown html htm xml toml jsonl ndjson
pdf doc docx odt rtf png apng jpg jpeg webp gif svg zip gz charx lorebook scenario story risum
"""


def format_for(suffix: str) -> str:
    if suffix.lower().removeprefix(".") in _NOT_WRITTEN.split():
        raise LorebookError(
            f"a book cannot be saved as {suffix}; choose a name that ends in .json, .yaml or .csv"
        )
    return _BY_SUFFIX.get(suffix.lower(), "sillytavern")


def render(
    file_format: str,
    heading: Mapping[str, Any],
    entries: Sequence[Entry],
    origins: Mapping[object, Origin],
) -> tuple[str, list[Note]]:
    if file_format not in FORMATS:
        raise LorebookError(f"the format is one of {FORMATS}, not {brief(file_format)}")
    heading = without(heading, "entries")
    if file_format == "csv":
        from wi_core.formats.tables.csv_text import read_csv, to_csv

        text = encodable(to_csv(json.loads(_to_json(heading)), entries))
        return text, list(_losses(entries, load(read_csv(text[1:], {}, None)).entries))
    if file_format == "yaml":
        from wi_core.formats.yaml_text import to_yaml  # Most programs never need PyYAML.

        text, notes = to_yaml(heading | {"entries": handwritten.write(entries)}), []
    else:
        text = _to_json(heading | {"entries": sillytavern.write(entries, origins)})
        notes = [Note(e.uid, remark) for e in entries for remark in _ignored_by_sillytavern(e)]
    return text, [*notes, *_losses(entries, load(read_draft(parse_text(text))).entries)]


def _to_json(data: object) -> str:
    try:
        return json.dumps(data, ensure_ascii=False, indent=2) + "\n"
    except TypeError as error:
        raise LorebookError(f"an extra field cannot be written: {error}") from None


def _ignored_by_sillytavern(entry: Entry) -> Iterator[str]:
    if entry.priority is not None:
        yield "priority is saved, but SillyTavern ignores it"
    for name in ("when", "until_replaced", "hidden_keys"):
        if getattr(entry, name):
            yield f"{name} is saved, but SillyTavern ignores it"
    for decorator in in_effect(entry.decorators, CARD_V3):
        if decorator.name not in SILLYTAVERN:
            yield f"@@{decorator.name} is saved, but SillyTavern ignores it"


def _losses(entries: Sequence[Entry], read_back: Sequence[Entry]) -> Iterator[Note]:
    """Found by reading the text back, so that no kind of loss goes unforeseen."""
    for entry, copy in zip(entries, read_back, strict=True):
        if entry != copy:
            for field in set_fields(entry) | set_fields(copy):
                if (value := getattr(copy, field)) != getattr(entry, field):
                    yield Note(entry.uid, f"{field} will read back as {brief(value)}")
