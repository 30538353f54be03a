"""How SillyTavern reads a card's entry. It knows one spelling of each field, and we several."""

from collections.abc import Mapping
from typing import Any

from wi_core.formats.draft import child
from wi_core.model.entry import live_names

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
