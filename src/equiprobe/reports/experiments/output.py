"""Findings for a terminal, and as JSON."""

import json
import math
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from rich.console import Group, RenderableType
from rich.text import Text

from equiprobe.core.results.fields import plain
from equiprobe.reports.experiments.findings import Check, Estimate, Experiment, Finding, Uncertainty
from equiprobe.reports.terminal import plain_console, section, table
from equiprobe.reports.text import printable


class Outcome(NamedTuple):
    """An experiment, with what it found and its figure once it has run."""

    experiment: Experiment
    finding: Finding | None = None
    figure: Path | None = None


def print_list(experiments: Iterable[Experiment]) -> None:
    """Each experiment's name and claim."""
    listing = table(["experiment", "claim"], ((each.name, each.claim) for each in experiments))
    listing.columns[0].no_wrap = True
    plain_console().print(listing)
    plain_console().print("\nRun one with: equiprobe reproduce NAME, or all of them with: all")


def print_outcome(outcome: Outcome) -> None:
    """The claim, the measurements, and whether they agree."""
    plain_console().print(Group(*_sections(outcome), Text()))


def outcomes_json(outcomes: Iterable[Outcome], quick: bool, seed: int) -> str:
    """One object. What was not run, and an open end of a range, is null."""
    record = {"quick": quick, "seed": seed, "experiments": list(map(_record, outcomes))}
    return json.dumps(record, indent=2, allow_nan=False) + "\n"


def _record(outcome: Outcome) -> dict[str, Any]:
    experiment, finding, figure = outcome
    return {
        "name": experiment.name,
        "claim": experiment.claim,
        "measured": None if finding is None else list(map(_measurement, finding.checks)),
        "agrees": None if finding is None else finding.agrees,
        "shows": experiment.shows,
        "notes": [] if finding is None else list(finding.notes),
        "figure": None if figure is None else str(figure),
    }


def _measurement(check: Check) -> dict[str, Any]:
    claimed = plain([check.least, check.most])
    estimate = plain(check.estimate)
    return {"quantity": check.quantity, **estimate, "claimed": claimed, "agrees": check.agrees}


def _sections(outcome: Outcome) -> Iterator[RenderableType]:
    experiment, finding, figure = outcome
    assert finding is not None
    verdict, colour = ("agrees", "green") if finding.agrees else ("does not agree", "yellow")
    yield Text(f"{experiment.name}: {verdict}", style=f"bold {colour}")
    yield Text(experiment.claim)
    rows = (
        (
            check.quantity,
            _measured(check.estimate),
            _claimed(check),
            "yes" if check.agrees else "NO",
        )
        for check in finding.checks
    )
    yield from section("Measured", table(["quantity", "value", "claimed", "agrees"], rows, 3))
    yield from section("What this shows", *map(Text, [experiment.shows, *finding.notes]))
    yield Text(f"\nFigure: {printable(figure)}")


def _measured(estimate: Estimate) -> str:
    value, low, high, uncertainty = estimate
    if uncertainty is Uncertainty.EXACT:
        return f"{value:z.3g}"
    if uncertainty is Uncertainty.BOUNDS:
        return f"[{low:z.3g}, {high:z.3g}]"
    return f"{value:z.3g} ({uncertainty} {low:z.3g} to {high:z.3g})"


def _claimed(check: Check) -> str:
    if check.least == -math.inf:
        return f"<= {check.most:.3g}"
    return (
        f">= {check.least:.3g}"
        if check.most == math.inf
        else f"{check.least:.3g} to {check.most:.3g}"
    )
