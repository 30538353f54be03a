"""The findings of `check`."""

from wi_core.tools.findings import Report, sections, totals
from wi_core.views.render import render

MAX_LINES = 8  # for each code


def report_html(report: Report) -> str:
    return render("report", sections=sections(report, MAX_LINES), totals=totals(report))
