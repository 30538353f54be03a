"""The findings of `check`, and the entries that they concern."""

from itertools import islice

from wi_core.text.strings import full_name
from wi_core.workbench.book import card_of
from wi_core.workbench.check.findings import Report, sections, totals
from wi_core.workbench.render import render, settings_line

MAX_LINKED = 500


def report_html(report: Report) -> str:
    catalog = report._catalog
    titles = {entry_id: title for found in report for entry_id, title in found.entries.items()}
    entries = [catalog[entry_id] for entry_id in islice(titles, MAX_LINKED)] if catalog else []
    return render(
        "report",
        catalog.books if catalog else (),
        sections=sections(report),
        totals=totals(report),
        settings=settings_line(catalog) if catalog else "",
        ids={full_name(titles[entry.id], entry.id): entry.id for entry in entries},
        cards={entry.id: card_of(entry.written) for entry in entries},
    )
