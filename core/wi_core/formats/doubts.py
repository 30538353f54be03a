"""Finding what was meant as a rule, but is written so that the engine would not act on it.

Ignoring such a rule would show text that its author meant to hide, so its entry is switched off.
A field with a rule's own name is a rule in any file. A near miss or an everyday word counts only
among the fields of a book that was written by hand. Anywhere else it is data.
"""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

from pydantic import ValidationError

from wi_core.errors import brief
from wi_core.formats.draft import Row, child
from wi_core.model.decorators import parse_decorator
from wi_core.model.entry import FLAT_FILTER, Entry, field_for, set_fields
from wi_core.model.spelling import as_flag
from wi_core.text.strings import squash

ODD_VALUES = "oddValues"  # where an entry keeps, in its extra fields, those that could not be read
# The fields that can keep an entry's text out of a prompt, with other names that people give them.
RULES = {
    "enabled": "enable is_enabled active is_active",
    "when": "condition if only_if only_when show_if show_when unless",
    "character_filter": "char_filter filter_characters is_exclude",
    "secondary_keys": "keysecondary secondary_keywords additional_keys exclude_keys",
    "selective": "",
    "selective_logic": "",
    "triggers": "",
    "delay": "activate_only_after activate_only_every",
    "cooldown": "",
    "probability": "",
    "use_probability": "",
    "exact": "",
    "exclude_recursion": "",
    "delay_until_recursion": "",
    "decorators": "",
}
_NAMES = {
    **{name: field for field, others in RULES.items() for name in (field, *others.split())},
    **dict.fromkeys(["disable", "disabled", "is_disabled", "inactive", "dont_activate"], "disable"),
    "dont_activate_after_match": "cooldown",
}
_EVERYDAY_NAMES = {
    "character_filter": "character char character_names filter only_for known_by visible_to",
    "secondary_keys": "secondary",
    "probability": "chance",
    "when": "requires",
    "enabled": "visible",
    "disable": "off",
}
_HIDING_DECORATORS = """
dont_activate dont_activate_after_match activate_only_after activate_only_every additional_keys
exclude_keys
"""
_WRAPPERS = ("rule", "option", "setting", "activation")  # Rules may be nested in one by mistake.
_SHORTEST_WITH_SLIPS = 9  # A shorter everyday name is a letter from other words: chance, change.
# These look like a slip of a rule's name, but are ordinary words.
_UNRELATED = {"decay", "delta", "enact", "exalt", "went", "whey", "wren"}
_GENERATIONS = re.compile(r"\b(normal|continue|impersonate|swipe|regenerate|quiet)\b")


def is_rule(name: str) -> bool:
    """Whether it is a rule's own name, in our spelling or SillyTavern's."""
    return field_for(name)[0] in RULES


def on_book(extra: Mapping[str, object], *, is_handwritten: bool) -> Iterator[str]:
    """A rule beside the entries, and in none of them, may have been meant for any."""
    for name, value in extra.items():
        may_be_rule = is_rule(name) or (is_handwritten and _rule_named(name))
        # Other programs note there whether the book is in use, which is no rule of its entries.
        if may_be_rule and (rule := rule_in(name, value)) not in (None, "enabled", "disable"):
            yield (
                f"the book's field {brief(name)} looks like a rule. "
                f"Write it as {rule!r} in each entry or, if it is no rule, give it another name"
            )


def on_slips(fields: Mapping[str, object]) -> Iterator[str]:
    """For fields that were written by hand."""
    for name, value in fields.items():
        if not field_for(name)[0] and (rule := rule_in(name, value)):
            yield (
                f"field {brief(name)} looks like a rule; did you mean {rule!r}? "
                "Correct it or, if it is no rule, give it another name"
            )


def on_entry(
    entry: Entry, row: Row, live: Mapping[str, str], *, is_handwritten: bool
) -> Iterator[str]:
    if is_handwritten:
        yield from on_slips(row.values)
    yield from _on_twins(entry, row, live)
    yield from _on_nested(entry, child(row.values, live.get("extra", "extra")))
    is_filter_blank = row.values.get("character_filter", "absent") is None
    if is_filter_blank and (entry.extra.get("names") or entry.extra.get("tags")):
        yield "its character_filter is empty. Indent the names and tags under it"
    for line in entry.decorators:
        name = re.split(r"[\s:=]", line.lstrip("@ "))[0]
        is_named = is_rule(name) or squash(name) in map(squash, _HIDING_DECORATORS.split())
        if parse_decorator(line) is None and (is_named or (is_handwritten and _rule_named(name))):
            yield f"decorator {brief(line)} looks like a rule, but cannot be read. Correct it"


def rule_in(name: str, value: object) -> str | None:
    """The rule that this field seems to be, unless its value would hide nothing."""
    if isinstance(value, Mapping) and _word(name) in _WRAPPERS:
        return next(filter(None, (rule_in(str(n), inner) for n, inner in value.items())), None)
    # Without a space after the colon, YAML reads the name and the value as one name.
    name, _, joined = name.partition(":")
    value = joined.strip() or value
    rule = _rule_named(name) or _rule_in_everyday_words(name)
    if rule is None or value in (None, "", [], {}):
        return None
    if "active" in name.lower() and as_flag(value) is None and not str(value).startswith("#"):
        return None  # It is no flag and no spreadsheet's error, but a span of years, say.
    if squash(name) == "trigger" and not names_a_generation(value):
        return None  # It says what sets off a trap, say.
    return rule if _as_read(rule, value) != {} else None


def names_a_generation(value: object) -> bool:
    """Whether it has one of the standard values of `triggers`."""
    return _GENERATIONS.search(str(value).lower()) is not None


def _as_read(name: str, value: Any) -> dict[str, Any] | None:
    """What this one field changes in an entry, or None if its value is wrong."""
    try:
        return set_fields(Entry(**{name: value}))
    except ValidationError:
        return None


def _is_idle(entry: Entry, field: str, name: str, value: Any) -> bool:
    """Whether this spelling of a field sets nothing, or only what the entry has already."""
    return _as_read(name, value) in ({}, {field: getattr(entry, field)})


def _on_twins(entry: Entry, row: Row, live: Mapping[str, str]) -> Iterator[str]:
    """A rule that is spelt twice, where the spelling that is not in use would hide something."""
    # Chub and the editors of cards write such twins, and it is known which one counts.
    is_card = row.in_sillytavern is not None
    stale = ("enabled", "secondary_keys") if "key" in row.values and "keys" in row.values else ()
    for name, value in entry.extra.items():
        field = field_for(name)[0] or ""
        is_twin = field in RULES and live.get(field, name) != name and name in row.values
        if is_twin and not (is_card or name in stale or _is_idle(entry, field, name, value)):
            yield f"fields {name!r} and {live[field]!r} give one rule twice. Remove one"


def _on_nested(entry: Entry, extra: Mapping[str, Any]) -> Iterator[str]:
    """Saving puts a rule that was not read under `extra`, where its author may correct it."""
    stale = ("enabled", "secondary_keys") if "keys" in extra else ()  # Chub's twins
    for name, value in extra.items():
        field = field_for(str(name))[0] or ""
        if field in RULES and name not in stale and not _is_idle(entry, field, name, value):
            yield f"the rule {name!r} is under 'extra', where it has no effect. Move it out"
    for name, value in child(extra, ODD_VALUES).items():
        field = field_for(str(name))[0] or ""
        if field in RULES and field not in set_fields(entry) and _as_read(name, value):
            yield f"the rule {name!r} is under {ODD_VALUES!r}, where it has no effect. Move it out"


@lru_cache(1024)
def _rule_in_everyday_words(name: str) -> str | None:
    word = _word(name)
    for known, rule in _KNOWN_EVERYDAY:
        is_long = len(known) >= _SHORTEST_WITH_SLIPS
        if word == known or (is_long and not _slips(word).isdisjoint(_slips(known))):
            return rule
    return None


@lru_cache(1024)
def _rule_named(name: str) -> str | None:
    """By one of its names, in the singular or plural, with at most one slip of the finger."""
    word = _word(name)
    if word in _UNRELATED or name in FLAT_FILTER:
        return None
    if word.startswith("characterfilter"):
        return "character_filter"
    slips = _slips(word)
    return next((rule for known, rule in _KNOWN if not slips.isdisjoint(known)), None)


def _word(name: str) -> str:
    """A heading may have a unit or a sign after its name, as in "Probability (%)"."""
    return re.sub(r"\(.*|\W", "", squash(name[:70])).removesuffix("s")


def _slips(word: str) -> set[str]:
    """Two words share one of these if they are a letter apart, or have two letters swapped.

    With another first letter, or in a very short word, the difference is seldom a slip.
    """
    if len(word) <= 3:
        return {word}
    return {word, word[1::-1] + word[2:], *(word[:i] + word[i + 1 :] for i in range(1, len(word)))}


_KNOWN = [(_slips(_word(name)), rule) for name, rule in _NAMES.items()]
_KNOWN_EVERYDAY = [
    (_word(name), rule) for rule, names in _EVERYDAY_NAMES.items() for name in names.split()
]
