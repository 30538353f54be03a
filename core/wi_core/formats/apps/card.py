"""Character cards V2 and V3, and their books on their own.

A card may spell an entry's field in several ways. We read them all, but SillyTavern knows one
spelling of each, so what it would read is noted too, for its dialect.
"""

import re
from collections.abc import Mapping
from typing import Any

from wi_core.errors import LorebookError, brief
from wi_core.formats.apps import risu
from wi_core.formats.apps.patterns import as_regex, rewrite_keys
from wi_core.formats.draft import Draft, Row, any_entry_has, child, rows_of, without
from wi_core.model.entry import field_for, live_names
from wi_core.model.enums import Position
from wi_core.model.spelling import as_flag

_SPELT_AS_OURS = """
position depth role probability outlet_name group group_override group_weight use_group_scoring
triggers exclude_recursion prevent_recursion delay_until_recursion scan_depth case_sensitive
match_whole_words vectorized sticky cooldown delay ignore_budget match_scenario match_creator_notes
match_character_description match_character_personality match_character_depth_prompt
match_persona_description
"""
IN_EXTENSIONS = {
    **{name: name for name in _SPELT_AS_OURS.split()},
    "use_probability": "useProbability",
    "selective_logic": "selectiveLogic",
}
_PLAIN = {
    "keys": "keys",
    "secondary_keys": "secondary_keys",
    "order": "insertion_order",
    "enabled": "enabled",
}


def as_sillytavern_reads(row: Mapping[str, Any]) -> dict[str, Any]:
    """By field, its value there, where that may differ from ours. None is the default."""
    extensions, own = child(row, "extensions"), live_names(row)
    extended = live_names(extensions)
    spelt = own.keys() | extended.keys()
    read = {
        field: None
        for field in spelt & IN_EXTENSIONS.keys()
        if extensions.get(IN_EXTENSIONS[field]) is None
    }
    for field, name in _PLAIN.items():
        if own.get(field, name) != name or field in extended:
            read[field] = row.get(name)
    if extensions.get("position") is None:
        return read | {"position": "before" if row.get("position") == "before_char" else "after"}
    return read


_ONLY_IN_CARDS = ("insertion_order", "insertionOrder", "extensions", "use_regex")
_POSITIONS = {
    "before_char": Position.BEFORE,
    "before_char_defs": Position.BEFORE,
    "after_char": Position.AFTER,
    "after_char_defs": Position.AFTER,
}
_NOT_FROM_EXTENSIONS = (None, "uid", "comment", "content", "keys", "enabled", "extra", "literal")
_FROM_SILLYTAVERN = {"position", "display_index", "exclude_recursion"}  # in an entry's extensions
# Editors set use_regex on every entry, so a key is a pattern only if it has what no name has.
# A dot, brackets, or a closing ? or $ are not enough: Dr., [Quest], Aria (mage), why?, US$.
_ONLY_IN_PATTERNS = re.compile(
    r"""[\w)\]?]\|[\w(\[\\]                               # cat|dog
    | ^\\b | \\[bdswDSW](?![A-Za-z]) | \\[.?+$(\[] | \\p\{  # \bcat, \d+, Dr\. but not C:\docs
    | ^\^[^\W_] | \(\?[:=!<][^)]                          # ^cat, cat(?!fish)
    | (?<!\.)\.[*+] | [)\]][?*+](?!\d) | \S\{\d+,?\d*\}   # red.*cat, cat(s)?, o{2,}
    | [a-z]\?[a-z]++(?!=)                                 # colou?r
    | (?:a-z|A-Z|0-9)\] | \[[A-Za-z][a-z]\][a-z]          # [0-9], gr[ae]y, [Cc]at
    """,
    re.VERBOSE,
)
_SCENE_FIELDS = ("description", "personality", "scenario", "creator_notes", "tags")


def is_card(data: Mapping[str, Any]) -> bool:
    marks = _character(data).keys() & {"first_mes", "personality", "character_book"}
    return str(data.get("spec")).startswith("chara_card") or bool(marks)


def recognises(data: Mapping[str, Any]) -> bool:
    if "entries" not in data:
        return bool(_book(data))
    entries = data["entries"]
    rows = [row for row in entries if isinstance(row, Mapping)] if isinstance(entries, list) else []
    is_placed_so = (str(row.get("position")) in _POSITIONS for row in rows)
    return any_entry_has(entries, *_ONLY_IN_CARDS) or any(is_placed_so)


def read(data: Mapping[str, Any]) -> Draft:
    book = data if "entries" in data else _book(data)
    entries = book.get("entries", [])
    rows = rows_of(list(entries.values()) if isinstance(entries, Mapping) else entries)
    for row in rows:
        row.in_sillytavern = as_sillytavern_reads(row.values)
        # SillyTavern writes use_regex on every entry, and still wants slashes around a pattern.
        is_sillytaverns = child(row.values, "extensions").keys() & _FROM_SILLYTAVERN
        _apply_card_defaults(row)
        _apply_extensions(row)
        if as_flag(row.values.get("use_regex")) and not is_sillytaverns:
            _read_patterns(row)
    settings = risu.SETTINGS if "risuai" in child(_character(data), "extensions") else {}
    container = "a character card" * is_card(data)
    return Draft(rows, without(book, "entries") | settings, container=container)


def scene_fields(data: object) -> dict[str, Any]:
    if not isinstance(data, Mapping) or not is_card(data):
        raise LorebookError("it is not a character card")
    character = _character(data)
    fields = {name: character.get(name) for name in _SCENE_FIELDS}
    fields["char"] = character.get("nickname") or character.get("name")
    fields["depth_prompt"] = child(child(character, "extensions"), "depth_prompt").get("prompt")
    return {name: value for name, value in fields.items() if value is not None}


def texts_of(data: Mapping[str, Any]) -> dict[str, Any]:
    """What a card says beside its scene and its book."""
    character = _character(data)
    names = ("system_prompt", "post_history_instructions", "mes_example")
    others = character.get("alternate_greetings")
    greetings = [character.get("first_mes"), *(others if isinstance(others, list) else ())]
    greetings = [text for text in greetings if isinstance(text, str) and text.strip()]
    return {name: str(character.get(name) or "") for name in names} | {"greetings": greetings}


def _character(data: Mapping[str, Any]) -> Mapping[str, Any]:
    card = child(data, "data") if data.get("type") == "marinara_character" else data
    return child(card, "data") or card


def _book(data: Mapping[str, Any]) -> Mapping[str, Any]:
    if data.get("spec") == "lorebook_v3":
        return child(data, "data")
    return child(_character(data), "character_book")


def _apply_card_defaults(row: Row) -> None:
    if row.values.get("selective") is None:
        row.values["selective"] = False
    position = row.values.get("position")
    try:
        row.values["position"] = _POSITIONS.get(str(position).strip()) or Position(str(position))
    except ValueError:
        row.values["position"] = Position.AFTER
        if position not in (None, ""):
            row.note(f"position {brief(position)} is unknown, and is read as 'after'")


def _read_patterns(row: Row) -> None:
    """An ordinary key stays as it is, and so does one that would be a broken pattern."""
    from wi_core.text.javascript import parser, tree  # Few books need the regex engine.

    flags = "" if as_flag(row.values.get("case_sensitive")) else "i"

    def pattern(key: str) -> str:
        bare = re.sub(r"\{\{\w+\}\}", "x", key)  # A macro's braces are no syntax.
        if not _ONLY_IN_PATTERNS.search(bare):
            return key
        try:
            parser.parse(bare, flags)
        except (tree.InvalidPatternError, tree.PatternLimitError):
            return key
        return as_regex(key, flags)

    typed = row.values.get("keys")
    rewrite_keys(row, pattern)
    if row.values.get("keys") != typed:
        row.in_sillytavern = {"keys": typed, **(row.in_sillytavern or {})}


def _apply_extensions(row: Row) -> None:
    extensions = without(child(row.values, "extensions"))
    spellings: dict[str | None, list[str]] = {}
    for name in row.values:
        spellings.setdefault(field_for(name)[0], []).append(name)
    for field, name in _live_extensions(extensions, row).items():
        if field not in _NOT_FROM_EXTENSIONS and (value := extensions.pop(name)) is not None:
            for spelling in spellings.get(field, ()):
                del row.values[spelling]
            row.put(field, value, f"extensions.{name}")
    if child(row.values, "extensions"):
        row.values["extensions"] = extensions


def _live_extensions(extensions: Mapping[str, Any], row: Row) -> dict[str, str]:
    """Of two spellings, the one that SillyTavern obeys."""
    live = dict(live_names(extensions))
    live |= {f: name for f, name in IN_EXTENSIONS.items() if extensions.get(name) is not None}
    for name, value in extensions.items():
        obeyed = live.get(field_for(name)[0] or "", name)
        if value is not None and value != extensions[obeyed]:
            difference = f"{name!r} differs from {obeyed!r}"
            row.note(f"in its extensions, {difference}, which is the one in use")
    return live
