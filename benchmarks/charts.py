"""The charts in docs/."""

import statistics
from pathlib import Path
from typing import Any

IMAGES = Path(__file__).parents[1] / "docs" / "images"


def _figure(columns: int = 1) -> Any:
    from matplotlib.figure import Figure  # Only --chart needs it.

    figure = Figure(figsize=(7.5, 3.6), dpi=110, layout="constrained")
    for axes in figure.subplots(1, columns, squeeze=False)[0]:
        axes.spines[["top", "right"]].set_visible(False)
    return figure


def speed(rows: list[Any]) -> None:
    figure = _figure()
    [axes] = figure.axes
    for side, label, colour in (
        ("peer", "SillyTavern", "#d9901a"),
        ("ours", "worldinfo", "#2f9e5f"),
    ):
        for language, style in (("English", "o-"), ("Chinese", "s--")):
            own = {
                r.entries: statistics.median(getattr(r, side)) for r in rows if r.name == language
            }
            axes.loglog(own.keys(), own.values(), style, color=colour, label=f"{label}, {language}")
    axes.set_xticks(list(own), [f"{entries:,}" for entries in own])
    axes.yaxis.set_major_formatter("{x:,g}")
    axes.set(xlabel="Entries in the book", ylabel="Median milliseconds a turn")
    axes.minorticks_off()
    axes.legend(frameon=False)
    figure.savefig(IMAGES / "speed.png")


def retrieval(scores: dict[str, dict[str, float]]) -> None:
    """`scores` has, for each method, its figures by name."""
    figure = _figure(3)
    for axes, name in zip(figure.axes, ("Recall", "Precision", "Tokens"), strict=True):
        colours = ["#2f9e5f" if method == "Hybrid" else "#999" for method in scores]
        bars = axes.barh(scores.keys(), [own[name] for own in scores.values()], color=colours)
        axes.bar_label(bars, fmt="%.0f" if name == "Tokens" else "%.2f", padding=3)
        axes.set(title="Tokens a turn" if name == "Tokens" else name, xticks=[])
        axes.margins(x=0.25)
        axes.invert_yaxis()
        axes.label_outer(remove_inner_ticks=True)
    figure.set_figheight(2)
    figure.savefig(IMAGES / "retrieval.png")
