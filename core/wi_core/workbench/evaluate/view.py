"""An evaluation with its faults, and several as a table and a plot."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import fields
from typing import Any, NamedTuple

from wi_core.model.conditions.reasons import in_words
from wi_core.scene import Scene
from wi_core.text.strings import counted
from wi_core.workbench.evaluate.measure import (
    Comparison,
    Evaluation,
    Judged,
    differ,
    recall_in_words,
)
from wi_core.workbench.explain.explanation import Explanation
from wi_core.workbench.render import changed_settings, render, settings_shown

_PLOT_HEIGHT, _LINE = 200, 16  # in pixels
_NUMBER_WIDTH = 7  # in percent of a narrow plot


class _Point(NamedTuple):
    left: float  # in percent
    top: int  # in pixels
    number: int


class _Fault(NamedTuple):
    why: Explanation
    is_miss: bool
    setups: list[Any]  # those that give this reason for it


def evaluation_html(evaluation: Evaluation) -> str:
    turns = evaluation._turns
    return render(
        "evaluation",
        evaluation._catalog.books,
        evaluation=evaluation,
        recall=recall_in_words(evaluation.recall).capitalize(),
        settings=" · ".join(_set_up(evaluation)),
        turns=len(turns),
        failed=[turn for turn in turns if turn.faults],
    )


def comparison_html(comparison: Comparison) -> str:
    evaluations, rows = list(comparison.evaluations.values()), comparison.records()
    changed = [name for each in evaluations for name in changed_settings(each._catalog)]
    set_ups = [_set_up(each, *changed) for each in evaluations]
    alike = [part for part in set_ups[0] if all(part in own for own in set_ups)]
    most_tokens = round(max(10, *(row["tokens"] for row in rows)) * 1.1)
    points = []
    for number, row in enumerate(rows, 1):
        left = round(100 * row["tokens"] / most_tokens, 1)
        if row["recall"] is not None:
            points.append(_Point(left, round(_PLOT_HEIGHT * (1 - row["recall"])), number))
    turns = [dict(zip(comparison.evaluations, each, strict=True)) for each in comparison._turns]
    return render(
        "comparison",
        evaluations[0]._catalog.books,
        rows=rows,
        alike=" · ".join(alike),
        unlike=[" · ".join(part for part in own if part not in alike) for own in set_ups],
        most_tokens=most_tokens,
        clusters=_clusters(points),
        differing=[(turn, _faults(turn)) for turn in turns if differ(turn.values())],
        shared=[(turn, faults) for turn in turns if (faults := _faults(turn, only_shared=True))],
    )


def _set_up(evaluation: Evaluation, *settings: str) -> list[str]:
    """All that a set-up may differ in."""
    catalog = evaluation._catalog
    books = [f"{book.name} ({counted(len(book), 'entry', 'entries')})" for book in catalog.books]
    shown = settings_shown(catalog, *settings)
    return [*books, *shown, evaluation._search, *_scene_shown(evaluation._scene)]


def _scene_shown(scene: Scene) -> Iterator[str]:
    for name in (field.name for field in fields(Scene) if field.name != "variables"):
        if (value := getattr(scene, name)) != getattr(Scene(), name):
            yield f"{name.replace('_', ' ')} {in_words(getattr(value, 'text', value))}"
    yield from (f"{name} is {in_words(value)}" for name, value in scene.variables.items())


def _faults(turn: dict[Any, Judged], *, only_shared: bool = False) -> list[_Fault]:
    setups = defaultdict(list)
    for setup, own in turn.items():
        for label, why in own.faults.items():
            if not only_shared or all(label in other.faults for other in turn.values()):
                setups[why, label in own.misses].append(setup)
    return [_Fault(why, is_miss, names) for (why, is_miss), names in setups.items()]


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
