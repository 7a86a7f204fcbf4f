"""The assessment of a model class as four plots."""

import math

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from equiprobe.core.outlines import likeliest_first
from equiprobe.reports.drawing import shortened
from equiprobe.reports.figures import open_axes
from equiprobe.reports.hardness import MAX_ROWS, decision_name, has_lower_order, headline
from equiprobe.theory.complexity.assessment import Assessment

MAX_LABEL_LENGTH = 28


def draw(assessment: Assessment) -> Figure:
    """The DEC, the risk bounds, where to explore and the hardest pairs."""
    figure = Figure(figsize=(12, 8), layout="constrained")
    figure.suptitle(headline(assessment), fontweight="bold")
    grid = figure.add_gridspec(2, 2)
    for position, panel in enumerate((_dec, _risk, _exploration, _pairs)):
        panel(open_axes(figure, grid[position]), assessment)
    return figure


def _dec(axes: Axes, assessment: Assessment) -> None:
    radii, lower, upper = assessment.curve
    # The DEC rises with the radius, so steps in these directions are bounds between the points.
    axes.step(radii, upper, "o-", where="pre", label="at most")
    axes.step(radii, lower, ".-", where="post", label="at least")
    axes.set(title="The DEC at the worst reference", xlabel="radius (the paper's ε)")
    _finish_gap_plot(axes, assessment)


def _risk(axes: Axes, assessment: Assessment) -> None:
    risk = assessment.risk
    axes.step(risk.samples, risk.upper, "o-", where="post", label="E2D+, at most")
    if has_lower_order(assessment):
        axes.step(risk.samples, risk.lower_order, ".-", where="pre", label="any method, of order")
    if risk.maexo_upper is not None:
        axes.step(risk.samples, risk.maexo_upper, "s-", where="post", label="MAExO, at most")
    if assessment.is_hopeless:
        axes.axhline(risk.floor, color="tab:red", label="no sample removes this")
    axes.set(title="The risk after so many calls", xlabel="calls")
    _finish_gap_plot(axes, assessment)


def _finish_gap_plot(axes: Axes, assessment: Assessment) -> None:
    axes.axhline(assessment.epsilon, color="grey", linestyle=":", label="target")
    axes.set(xscale="log", ylabel="gap")
    axes.set_ylim(bottom=-0.03 * axes.get_ylim()[1])
    axes.legend(frameon=False)


def _exploration(axes: Axes, assessment: Assessment) -> None:
    explore, models = assessment.explore, assessment.instance.models
    bars = []
    if explore is not None:
        cells = likeliest_first(explore)[: 2 * MAX_ROWS]
        bars = [(_short(decision_name(models, cell)), float(explore[cell])) for cell in cells]
    _bars(axes, bars, "Worth exploring", "share of calls")


def _pairs(axes: Axes, assessment: Assessment) -> None:
    names = assessment.instance.models.names
    bars = [
        (f"{_short(names[pair.first])}\nand {_short(names[pair.second])}", pair.calls)
        for pair in assessment.pairs[:MAX_ROWS]
    ]
    _bars(axes, bars, "Hard to tell apart", "least calls")


def _bars(axes: Axes, bars: list[tuple[str, float]], title: str, unit: str) -> None:
    axes.set(title=title, xlabel=unit)
    if not bars:
        axes.set_axis_off()
        axes.text(0.5, 0.5, "none", ha="center", transform=axes.transAxes)
        return
    longest = max((length for _, length in bars if math.isfinite(length)), default=1.0)
    drawn = axes.barh(
        range(len(bars)),
        [min(length, 1.2 * longest) for _, length in bars],
        color=["tab:blue" if math.isfinite(length) else "tab:red" for _, length in bars],
    )
    axes.bar_label(drawn, [" never" * math.isinf(length) for _, length in bars])
    axes.set_yticks(range(len(bars)), [name for name, _ in bars], fontsize=8, parse_math=False)
    axes.invert_yaxis()


def _short(name: str) -> str:
    return shortened(name, MAX_LABEL_LENGTH)
