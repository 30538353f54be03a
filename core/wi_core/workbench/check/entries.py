"""Entries whose fields or conditions defeat their purpose."""

import re
from collections.abc import Iterator

from wi_core.errors import brief
from wi_core.index.compiled import CompiledEntry, is_switched_off
from wi_core.model.conditions import syntax
from wi_core.model.conditions.reasons import never_holds
from wi_core.model.conditions.syntax import Malformed
from wi_core.model.enums import Position
from wi_core.model.macros.syntax import MacroLimitError, macros_in, parse
from wi_core.text.keys import Key
from wi_core.workbench.check.findings import Finding, Severity, finding, once
from wi_core.workbench.check.survey import Survey, is_open_at_first

_IF_QUOTED = "; or, if it is meant as plain text, set `literal: true` on the entry"
_TAG_ID = re.compile(r"[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}|\d{10,}", re.IGNORECASE)


def never_fires(survey: Survey) -> Iterator[Finding]:
    for entry in survey.entries:
        is_divider = not (entry.fields.content.strip() or entry.keys)
        if not is_divider and (cause := _dead_end(entry, survey)):
            yield finding("never-fires", "error", entry, *cause)


def _dead_end(entry: CompiledEntry, survey: Survey) -> tuple[str, str] | None:
    if entry.probability == 0:
        return "its probability is 0", "raise the probability, or disable the entry"
    if not (is_open_at_first(entry) or survey.is_open_in_recursion(entry)):
        if survey.recursion:
            return "it both waits for recursion and is excluded from it", "clear one of the two"
        fix = f"clear {survey.spelt('delay_until_recursion', entry)}, or turn recursion on"
        return "it waits for recursion, which is off", fix
    if entry.always_on or entry.fields.vectorized or is_switched_off(entry):
        return None
    catalog = survey.catalog
    if not entry.keys and catalog.look_back and entry not in catalog.scripted:
        return None  # Its wording can bring it in.
    if not entry.keys:
        fix = "add keys, or make it constant or vectorized"
        return "it has no keys, so no chat can bring it in", fix
    if _blocks_itself(entry):
        fix = "remove them from the secondary keys"
        return "each of its keys is also a key that blocks it", fix
    return None


def _blocks_itself(entry: CompiledEntry) -> bool:
    """Whether each primary key shuts a gate, whatever else is said."""

    def is_blocked(key: Key) -> bool:
        gates = (gate for gate in entry.key_gates if key in gate.keys)
        return any(gate.is_shut_by(key) and not gate.is_shut_by() for gate in gates)

    return all(map(is_blocked, entry.keys))


def idle_sticky(survey: Survey) -> Iterator[Finding]:
    """The user and the assistant take turns, so the next scan is two messages on."""
    least = 2 if survey.catalog.dialect.timers_are_inclusive else 3
    for entry in survey.entries:
        if 0 < (sticky := entry.fields.sticky) < least:
            message = f"sticky={sticky} counts messages, and ends before the user's next turn"
            fix = f"use sticky={least} for one more turn, and add 2 for each further turn"
            yield finding("idle-sticky", "warning", entry, message, fix)


def unnamed_outlet(survey: Survey) -> Iterator[Finding]:
    for entry in survey.entries:
        if entry.fields.position is Position.OUTLET and not entry.fields.outlet_name:
            message = "it is an outlet with no name, so its content goes nowhere"
            fix = f"set {survey.spelt('outlet_name', entry)}"
            yield finding("unnamed-outlet", "error", entry, message, fix)


def unrun_code(survey: Survey) -> Iterator[Finding]:
    stays_off = survey.catalog.dialect.reads_conditions_strictly
    severity: Severity = "error" if stays_off else "warning"
    effect = "the entry stays off" if stays_off else "all of its text goes to the model"
    for entry in survey.entries:
        if entry.unrun_code:
            message = f"it has {entry.unrun_code}, which cannot be run, so {effect}"
            fix = "rewrite it with {{if}} or `when`" + _IF_QUOTED
            yield finding("unrun-code", severity, entry, message, fix)


def unknown_macro(survey: Survey) -> Iterator[Finding]:
    for entry in (entry for entry in survey.entries if not entry.fields.literal):
        try:
            unknown = _unknown_macros(entry)
        except MacroLimitError as error:
            fix = "simplify the macros" + _IF_QUOTED
            yield finding("macro-limit", "error", entry, str(error), fix)
            continue
        if unknown:
            message = f"{', '.join(unknown)} will stay as typed"
            fix = "correct the name" + _IF_QUOTED
            yield finding("unknown-macro", "warning", entry, message, fix)


def _unknown_macros(entry: CompiledEntry) -> list[str]:
    """An outlet is read only by the prompt's own text and the Author's Note."""
    texts = [entry.fields.content, *(key.text for key in entry.all_keys)]
    macros = (macro for text in texts if "{{" in text for macro in macros_in(parse(text)))
    unknown = (macro.body for macro in macros if macro.name in (None, "outlet"))
    typed = ("{{" + str(body[0]) + "…" * bool(body[1:]) + "}}" for body in unknown)
    return [brief(text) for text in dict.fromkeys(typed)]


def private_tags(survey: Survey) -> Iterator[Finding]:
    """SillyTavern saves a tag's id, which means something only on the machine that made it."""
    return once(found for entry in survey.entries for found in _private_tags(entry, survey))


def _private_tags(entry: CompiledEntry, survey: Survey) -> Iterator[Finding]:
    if not (rule := entry.fields.character_filter):
        return
    if ids := [t for t in rule.tags if _TAG_ID.fullmatch(t) and t not in (survey.scene.tags or ())]:
        is_dead = len(ids) == len(rule.tags) and not rule.is_exclude
        effect = "so it never fires" if is_dead else "which no card has"
        message = f"its character filter holds SillyTavern's private tag ids, {effect}"
        fix = "put the tags' names in place of their ids, or remove them"
        yield finding("private-tags", "error" if is_dead else "warning", entry, message, fix)


def conditions(survey: Survey) -> Iterator[Finding]:
    for entry in survey.entries:
        if isinstance(text := entry.fields.when, Malformed):
            shown = brief(str(text))
            message = f"it stays off, as its condition {shown} is malformed: {text.problem}"
            yield finding("invalid-condition", "error", entry, message, "correct the condition")
        elif text and never_holds(syntax.parse(text)):
            message = f"its condition {brief(text)} can never hold"
            yield finding("never-fires", "error", entry, message, "correct the condition")


def never_replaced(survey: Survey) -> Iterator[Finding]:
    for entry in survey.entries:
        if entry.fields.until_replaced and not entry.groups:
            message = "it has until_replaced but no group, so it does not stay"
            fix = "put it in a group with the entries that replace it"
            yield finding("no-group", "warning", entry, message, fix)
