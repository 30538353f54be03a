"""Running every rule over an engine's books."""

from wi_core.index.catalog import Catalog
from wi_core.model.progress import Progress, tracked
from wi_core.scene import Scene
from wi_core.workbench.check import budget, dialect, entries, keys, notes
from wi_core.workbench.check.findings import SEVERITIES, Report
from wi_core.workbench.check.survey import Survey

RULES = (
    entries.never_fires,
    entries.private_tags,
    entries.conditions,
    entries.never_replaced,
    keys.invalid_regex,
    keys.slow_regex,
    keys.common_key,
    keys.joined_keys,
    keys.star_key,
    budget.constant_budget,
    budget.oversized_entry,
    budget.cascade,
    budget.ignore_budget,
    entries.idle_sticky,
    entries.unnamed_outlet,
    entries.unrun_code,
    entries.unknown_macro,
    notes.load_note,
    dialect.dialect,
)


def check(catalog: Catalog, scene: Scene, progress: Progress | None) -> Report:
    survey = Survey(catalog, scene)
    findings = dict.fromkeys(found for rule in tracked(RULES, progress) for found in rule(survey))
    return Report(sorted(findings, key=lambda found: SEVERITIES.index(found.severity)))
