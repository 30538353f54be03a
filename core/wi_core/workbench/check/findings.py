"""What `check` reports."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from wi_core.index.catalog import Catalog
from wi_core.index.compiled import CompiledEntry
from wi_core.text.strings import counted, full_name, listed, printable

Severity = Literal["error", "warning", "info"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "info")
BRIEF = 3  # kinds of finding that a summary shows for each code


@dataclass(frozen=True, slots=True)
class Finding:
    """One problem. `code` is stable, and `entry` is an id, or None if it concerns no one entry.

    A cause that many entries share is one finding. `entries` maps all their ids to their titles.
    """

    code: str
    severity: Severity
    entry: str | None
    title: str
    message: str
    fix: str
    entries: dict[str, str] = field(default_factory=dict, hash=False, kw_only=True)

    def __str__(self) -> str:
        subject = f" {listed(subjects([self]), BRIEF)}" if self.title else ""
        return f"{self.severity} [{self.code}]{subject}: {self.message}. Fix: {self.fix}."


def finding(code: str, severity: Severity, entry: CompiledEntry, message: str, fix: str) -> Finding:
    entries = {entry.id: entry.label}
    return Finding(code, severity, entry.id, entry.label, message, fix, entries=entries)


def once(findings: Iterable[Finding]) -> Iterator[Finding]:
    """Those that say the same of several entries, as one."""
    alike: dict[tuple[str, str], list[Finding]] = {}
    for found in findings:
        alike.setdefault((found.message, "" if found.entry else found.title), []).append(found)
    for group in alike.values():
        yield replace(group[0], entries={i: t for f in group for i, t in f.entries.items()})


def subjects(findings: list[Finding]) -> list[str]:
    """The entries that they concern, or else the books."""
    names = (
        [full_name(title, entry_id) for entry_id, title in found.entries.items()] or [found.title]
        for found in findings
    )
    return [name for some in names for name in some if name]


class Section(NamedTuple):
    """The findings of one code and severity, with those that say the same thing on one line."""

    code: str
    severity: Severity
    total: int
    lines: list[tuple[list[str], str]]  # whom it concerns, and what is wrong
    fixes: list[str]


class Report(list[Finding]):
    """A list of findings, errors first. It prints as a summary, with a few of each code."""

    _catalog: Catalog | None = None  # where its view finds the entries

    @property
    def has_errors(self) -> bool:
        """Whether anything is certainly broken."""
        return any(found.severity == "error" for found in self)

    def __str__(self) -> str:
        return printable("\n".join([*summary(self, BRIEF), totals(self)]))

    __repr__ = __str__

    def _repr_html_(self) -> str:
        from wi_core.workbench.check.view import report_html

        return report_html(self)


def totals(report: Report) -> str:
    counts = Counter(found.severity for found in report)
    nouns = {"error": "error", "warning": "warning", "info": "note"}
    return ", ".join(counted(counts[s], nouns[s]) for s in SEVERITIES) if report else "No findings."


def sections(report: Report) -> list[Section]:
    grouped: dict[tuple[str, Severity], dict[str, list[Finding]]] = {}
    for found in report:
        same_code = grouped.setdefault((found.code, found.severity), {})
        same_code.setdefault(found.message, []).append(found)
    return [_section(list(by_message.values())) for by_message in grouped.values()]


def _section(groups: list[list[Finding]]) -> Section:
    first, total = groups[0][0], sum(map(len, groups))
    lines = [(subjects(group), group[0].message) for group in groups]
    fixes = list(dict.fromkeys(group[0].fix for group in groups))
    return Section(first.code, first.severity, total, lines, fixes)


def summary(report: Report, limit: int | None) -> Iterator[str]:
    for section in sections(report):
        yield f"{section.severity} [{section.code}] × {section.total:,}"
        for who, what in section.lines[:limit]:
            yield f"  {listed(who, limit or len(who))}: {what}" if who else f"  {what}"
        if limit and (rest := section.lines[limit:]):
            yield f"  … and {len(rest):,} more"
        yield from (f"  Fix: {fix}." for fix in section.fixes)
