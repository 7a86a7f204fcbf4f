"""What an experiment is, and what it finds."""

import math
from collections.abc import Callable, Sequence
from enum import StrEnum
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

# Room for floating-point error, where a claim is an exact inequality.
ROUNDING = 1e-9


class Uncertainty(StrEnum):
    """What an estimate's interval means."""

    EXACT = "exact"
    BOUNDS = "bounds"  # it holds the computed quantity
    SAMPLING = "95%"  # an approximate confidence interval
    RANGE = "range"  # the least and the greatest over the cases tried


class Estimate(NamedTuple):
    """A measured value, within an interval."""

    value: float
    low: float
    high: float
    uncertainty: Uncertainty


class Check(NamedTuple):
    """One quantity, and the range in which the claim puts it."""

    quantity: str
    estimate: Estimate
    least: float = -math.inf
    most: float = math.inf

    @property
    def agrees(self) -> bool:
        """Whether the whole interval lies in that range."""
        return bool(self.least <= self.estimate.low and self.estimate.high <= self.most)


class Series(NamedTuple):
    """Points to draw, with the ends of their error bars; or a dashed line from theory."""

    label: str
    x: ArrayLike
    y: ArrayLike
    ends: ArrayLike | None = None
    style: Literal["joined", "points", "theory"] = "joined"


class Panel(NamedTuple):
    """One plot. `log` names the axes that are logarithmic."""

    title: str
    xlabel: str
    ylabel: str
    series: Sequence[Series]
    log: Literal["", "x", "y", "xy"] = "xy"


class Finding(NamedTuple):
    """An experiment's checks and plots, with notes on what these sizes cannot show."""

    checks: Sequence[Check]
    panels: Sequence[Panel]
    notes: Sequence[str] = ()

    @property
    def agrees(self) -> bool:
        """Whether every check does."""
        return all(check.agrees for check in self.checks)


class Experiment(NamedTuple):
    """A claim, what a run can show of it, and `run(quick, rng)`."""

    name: str
    claim: str
    shows: str
    run: Callable[[bool, np.random.Generator], Finding]
