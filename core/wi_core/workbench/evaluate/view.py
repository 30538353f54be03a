"""An evaluation with its faults, and several as a table and a plot."""

from typing import NamedTuple

from wi_core.workbench.evaluate.measure import Comparison, Evaluation
from wi_core.workbench.render import render, settings_line

_PLOT_HEIGHT, _LINE = 200, 16  # in pixels
_NUMBER_WIDTH = 7  # in percent of a narrow plot


class _Point(NamedTuple):
    left: float  # in percent
    top: int  # in pixels
    number: int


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
    most_tokens = round(max(10, *(row["tokens"] for row in rows)) * 1.1)
    points = []
    for number, row in enumerate(rows, 1):
        left = round(100 * row["tokens"] / most_tokens, 1)
        points.append(_Point(left, round(_PLOT_HEIGHT * (1 - row["recall"])), number))
    return render(
        "comparison",
        catalogs[0].books,
        rows=rows,
        settings=list(map(settings_line, catalogs)),
        most_tokens=most_tokens,
        clusters=_clusters(points),
        differences=comparison.differences(),
    )


def _clusters(points: list[_Point]) -> list[list[_Point]]:
    """Points whose numbers would cover each other share one label, which starts at the leftmost."""
    clusters: list[list[_Point]] = []
    for point in sorted(points):
        for own in clusters:
            is_level = abs(point.top - own[0].top) < _LINE
            if is_level and point.left - own[0].left < _NUMBER_WIDTH * len(own):
                own.append(point)
                break
        else:
            clusters.append([point])
    return clusters
