"""An evaluation with its faults, and several as a table and a plot."""

from wi_core.tools.evaluate import Comparison, Evaluation
from wi_core.views.render import render, settings_line


def evaluation_html(evaluation: Evaluation) -> str:
    turns, catalog = evaluation._turns, evaluation._catalog
    return render(
        "evaluation",
        catalog.books,
        evaluation=evaluation,
        settings=settings_line(catalog),
        turns=len(turns),
        failed=[turn for turn in turns if turn.misses or turn.unwanted],
    )


def comparison_html(comparison: Comparison) -> str:
    rows, catalogs = comparison.records(), [e._catalog for e in comparison.evaluations.values()]
    return render(
        "comparison",
        catalogs[0].books,
        rows=rows,
        settings=list(map(settings_line, catalogs)),
        most_tokens=round(max(10, *(row["tokens"] for row in rows)) * 1.1),
        differences=comparison.differences(),
    )
