"""Agnai's memory books."""

import re
from collections.abc import Mapping
from typing import Any

from wi_core.formats.apps.patterns import WORD_CHARACTER, escape, rewrite_keys, whole_word
from wi_core.formats.draft import Draft, any_entry_has, rows_of, without

_NAMES = {"entry": "content", "keywords": "keys", "weight": "order"}


def recognises(data: Mapping[str, Any]) -> bool:
    return data.get("kind") == "memory" or any_entry_has(data.get("entries"), "entry")


def read(data: Mapping[str, Any]) -> Draft:
    rows = rows_of(data.get("entries"))
    for row in rows:
        rewrite_keys(row.rename(_NAMES), _wildcards)
        if "#[" in str(row.values.get("keys")):
            row.note("its key is in the syntax of an AI Dungeon script, and will not match")
    return Draft(rows, without(data, "entries", "kind"))


def _wildcards(key: str) -> str:
    """`*` is any run of word characters, and `?` is one."""
    if "*" not in key and "?" not in key:
        return key
    meanings = {"*": f"{WORD_CHARACTER}*", "?": WORD_CHARACTER}
    pattern = "".join(meanings.get(c) or escape(c) for c in re.sub(r"\*+", "*", key))
    return f"/{whole_word(pattern, key)}/iu"
