"""The findings of `check`."""

from wi_core.tools.findings import Report, sections, totals
from wi_core.views.render import render


def report_html(report: Report) -> str:
    return render("report", sections=sections(report), totals=totals(report))
