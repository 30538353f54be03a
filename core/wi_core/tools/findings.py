"""What `check` reports."""

from collections import Counter
from dataclasses import dataclass
from typing import Literal, NamedTuple

from wi_core.index.compiled import CompiledEntry
from wi_core.model.text import counted, printable, shortened

Severity = Literal["error", "warning", "info"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "info")
BRIEF = 3  # kinds of finding that a summary shows for each code


@dataclass(frozen=True, slots=True)
class Finding:
    """One problem. `code` is stable, and `entry` is an id, or None if it concerns no one entry."""

    code: str
    severity: Severity
    entry: str | None
    title: str
    message: str
    fix: str

    def __str__(self) -> str:
        subject = f" {self.title}" if self.title else ""
        return f"{self.severity} [{self.code}]{subject}: {self.message}. Fix: {self.fix}."


def finding(
    code: str, severity: Severity, entry: CompiledEntry | None, message: str, fix: str
) -> Finding:
    return Finding(
        code, severity, entry.id if entry else None, entry.label if entry else "", message, fix
    )


class Section(NamedTuple):
    """The findings of one code and severity, with those that say the same thing on one line."""

    code: str
    severity: Severity
    total: int
    lines: list[tuple[str, str]]  # whom it concerns, and what is wrong
    left_out: int
    fixes: list[str]


class Report(list[Finding]):
    """A list of findings, errors first. It prints as a summary, with a few of each code."""

    @property
    def has_errors(self) -> bool:
        """Whether anything is certainly broken."""
        return any(found.severity == "error" for found in self)

    def __str__(self) -> str:
        return printable("\n".join([*summary(self, BRIEF), totals(self)]))

    __repr__ = __str__

    def _repr_html_(self) -> str:
        from wi_core.views.report import report_html

        return report_html(self)


def totals(report: Report) -> str:
    counts = Counter(found.severity for found in report)
    nouns = {"error": "error", "warning": "warning", "info": "note"}
    return ", ".join(counted(counts[s], nouns[s]) for s in SEVERITIES) if report else "No findings."


def sections(report: Report, limit: int | None) -> list[Section]:
    grouped: dict[tuple[str, Severity], dict[str, list[Finding]]] = {}
    for found in report:
        same_code = grouped.setdefault((found.code, found.severity), {})
        same_code.setdefault(found.message, []).append(found)
    return [_section(list(by_message.values()), limit) for by_message in grouped.values()]


def _section(groups: list[list[Finding]], limit: int | None) -> Section:
    shown, first, total = groups[:limit], groups[0][0], sum(map(len, groups))
    lines = [(_subjects(group, limit), group[0].message) for group in shown]
    fixes = list(dict.fromkeys(group[0].fix for group in shown))
    return Section(first.code, first.severity, total, lines, total - sum(map(len, shown)), fixes)


def _subjects(group: list[Finding], limit: int | None) -> str:
    titles = [shortened(found.title, 40) for found in group[:limit] if found.title]
    more = len(group) - len(group[:limit])
    return ", ".join(titles) + (f" and {more:,} more" if more and titles else "")


def summary(report: Report, limit: int | None) -> list[str]:
    lines = []
    for section in sections(report, limit):
        lines.append(f"{section.severity} [{section.code}] × {section.total:,}")
        lines += [f"  {who}: {what}" if who else f"  {what}" for who, what in section.lines]
        lines += [f"  … and {section.left_out:,} more"] * bool(section.left_out)
        lines += [f"  Fix: {fix}." for fix in section.fixes]
    return lines
