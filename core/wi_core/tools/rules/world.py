"""Conditions and lasting groups that cannot work."""

from collections.abc import Iterator

from wi_core.conditions.reasons import never_holds
from wi_core.conditions.syntax import Malformed, parse
from wi_core.errors import brief
from wi_core.tools.findings import Finding, finding
from wi_core.tools.survey import Survey


def conditions(survey: Survey) -> Iterator[Finding]:
    for entry in survey.entries:
        if isinstance(text := entry.fields.when, Malformed):
            message = (
                f"it stays off, as its condition {brief(str(text))} is malformed: {text.problem}"
            )
            yield finding("invalid-condition", "error", entry, message, "correct the condition")
        elif text and never_holds(parse(text)):
            message = f"its condition {brief(text)} can never hold"
            yield finding("never-fires", "error", entry, message, "correct the condition")


def never_replaced(survey: Survey) -> Iterator[Finding]:
    for entry in survey.entries:
        if entry.fields.until_replaced and not entry.groups:
            message = "it has until_replaced but no group, so it does not stay"
            fix = "put it in a group with the entries that replace it"
            yield finding("no-group", "warning", entry, message, fix)
