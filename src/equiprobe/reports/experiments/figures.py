"""A finding's plots as a file."""

from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from equiprobe.core.errors import InputError
from equiprobe.core.results.writing import as_path
from equiprobe.reports.experiments.findings import Finding, Panel
from equiprobe.reports.figures import open_axes, plot_target, save_plot

STYLES = {"joined": "o-", "points": "o", "theory": "--"}


def figure_target(folder: str, name: str) -> Path:
    """Where an experiment's figure will go. The folder is made, before any work is done."""
    try:
        as_path(folder).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make the folder {folder}: {error.strerror}") from None
    return plot_target(as_path(folder) / f"{name}.png")


def save_figure(finding: Finding, path: Path) -> None:
    """Draw the panels side by side."""
    save_plot(partial(_figure, finding), path, dpi=130)


def _figure(finding: Finding) -> Figure:
    figure = Figure(figsize=(5.5 * len(finding.panels), 4.2), layout="constrained")
    grid = figure.add_gridspec(1, len(finding.panels))
    for position, panel in enumerate(finding.panels):
        _draw(open_axes(figure, grid[position]), panel)
    return figure


def _draw(axes: Axes, panel: Panel) -> None:
    for label, x, y, ends, style in panel.series:
        bars = None if ends is None else np.abs(np.subtract(ends, y))
        axes.errorbar(x, y, bars, fmt=STYLES[style], label=label, markersize=4, capsize=3)
    scales = {f"{axis}scale": "log" for axis in panel.log}
    axes.set(title=panel.title, xlabel=panel.xlabel, ylabel=panel.ylabel, **scales)
    for axis in (axes.xaxis if name == "x" else axes.yaxis for name in panel.log):
        # Over a short range, the default labels run into each other.
        low, high = axis.get_view_interval()
        if high < 100 * low:
            axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
            axis.set_major_formatter("{x:,g}")
        axis.set_minor_formatter(NullFormatter())
    axes.legend(frameon=False)
