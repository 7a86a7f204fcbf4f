"""The report's pictures as Matplotlib figures."""

from collections.abc import Sequence
from itertools import islice

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from equiprobe.core.results import Result, Solution
from equiprobe.reports import charts
from equiprobe.reports.drawing import BLUE, GREY, Span, shortened
from equiprobe.reports.figure_files import rendered
from equiprobe.reports.panels import (
    Panel,
    chance_panels,
    check_reportable,
    effort_panel,
    gain_panel,
    ranking_panel,
)

MAX_PLOT_ROWS = 20
MAX_PLOT_PANELS = 6


class Plot(Figure):
    """A figure that lays itself out, and that a notebook displays without `pyplot`."""

    def __init__(self, figsize: tuple[float, float] | None = None) -> None:
        super().__init__(figsize, layout="constrained")

    def _repr_png_(self) -> bytes:
        return rendered(self, "png")


def plots(result: Result | Solution) -> dict[str, Figure]:
    """The figures "policy", "gains", "ranking", "bound" and "samples", where there is data.

    Example:
        >>> plots(result)["bound"].savefig("bound.pdf")
    """
    check_reportable(result, "plots")
    figures = {"policy": _stacked(list(islice(chance_panels(result), MAX_PLOT_PANELS)))}
    if isinstance(result, Solution):
        return figures
    if gains := gain_panel(result):
        figures["gains"] = _stacked([gains])
    if ranking := ranking_panel(result):
        figures["ranking"] = _stacked([ranking])
    if charts.draw_bound(bound := Plot(), result):
        figures["bound"] = bound
    if charts.draw_map(samples := Plot(), result):
        figures["samples"] = samples
    elif effort := effort_panel(result):
        figures["samples"] = _stacked([effort])
    return figures


def _stacked(panels: Sequence[Panel]) -> Figure:
    heights = [min(len(panel.rows), MAX_PLOT_ROWS) + 1 for panel in panels] or [1]
    figure = Plot(figsize=(8, 0.26 * sum(heights) + 0.9 * len(heights)))
    grid = figure.add_gridspec(len(heights), height_ratios=heights)
    for position, panel in enumerate(panels):
        _draw_panel(charts.open_axes(figure, grid[position]), panel)
    # Bars of the same length should mean the same in every panel.
    widest = max((axes.get_xlim() for axes in figure.axes), default=(0, 1))
    for axes in figure.axes:
        axes.set_xlim(widest)
    return figure


def _draw_panel(axes: Axes, panel: Panel) -> None:
    """The panel's first rows, from the top down."""
    rows = panel.rows[:MAX_PLOT_ROWS]
    places, values = range(len(rows)), [row.value for row in rows]
    if panel.mark == "bar":
        bars = axes.barh(places, values, 0.7, color=BLUE)
        axes.bar_label(bars, [row.figures[0] for row in rows], padding=3, **charts.AS_TEXT)
        axes.margins(x=0.15)
        axes.set_xticks([])
        axes.spines["bottom"].set_visible(False)
    else:
        span = Span.around(rows)
        lowers = [span.clip(row.lower) for row in rows]
        uppers = [span.clip(row.upper) for row in rows]
        axes.axvline(0, color=GREY, linewidth=1)
        axes.hlines(places, lowers, uppers, color=BLUE, linewidth=4, alpha=0.4)
        axes.plot(values, places, "o", color=BLUE)
        axes.set_xlim(span)
    width = 44 // len(panel.columns)
    names = [", ".join(shortened(label, width) for label in row.labels) for row in rows]
    axes.set_yticks(places, names, **charts.AS_TEXT)
    axes.tick_params(axis="y", length=0)
    axes.set(ylim=(len(rows) - 0.4, -0.6), xlabel=panel.figures[0])
    part = f" (first {len(rows)} of {panel.row_count:,})" * (len(rows) < panel.row_count)
    title = shortened(panel.title, 90 - len(part)) + part
    # A long title has room to the left, above the names.
    axes.set_title(
        title, loc="right" if len(title) > 50 else "center", fontsize="medium", **charts.AS_TEXT
    )
