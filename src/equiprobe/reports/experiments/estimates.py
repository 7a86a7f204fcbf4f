"""Measured values with their uncertainty. They describe experiments, and certify nothing."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaincinv, stdtrit

from equiprobe.reports.experiments.findings import Estimate, Series, Uncertainty

TAIL = 0.025


def exact(value: float) -> Estimate:
    """A number that was computed, not sampled."""
    return Estimate(float(value), float(value), float(value), Uncertainty.EXACT)


def bounded(lower: float, upper: float) -> Estimate:
    """A number known to lie between two others."""
    return Estimate(float(lower + upper) / 2, float(lower), float(upper), Uncertainty.BOUNDS)


def spread(values: ArrayLike) -> Estimate:
    """The median of some cases, within their least and greatest."""
    median, least, most = np.quantile(np.asarray(values, dtype=float), [0.5, 0, 1]).tolist()
    return Estimate(median, least, most, Uncertainty.RANGE)


def mean(draws: ArrayLike) -> Estimate:
    """The mean of independent draws, with Student's interval."""
    values = np.asarray(draws, dtype=float)
    error = values.std(ddof=1) / np.sqrt(len(values))
    return _around(values.mean(), stdtrit(len(values) - 1, 1 - TAIL) * error)


def share(successes: int, trials: int) -> Estimate:
    """A frequency, with the interval of Clopper and Pearson."""
    failures = trials - successes
    low = betaincinv(successes, failures + 1, TAIL) if successes else 0.0
    high = betaincinv(successes + 1, failures, 1 - TAIL) if failures else 1.0
    return Estimate(successes / trials, float(low), float(high), Uncertainty.SAMPLING)


def log_slope(x: ArrayLike, estimates: Sequence[Estimate]) -> Estimate:
    """The least-squares slope of the estimates' logarithms against x.

    The interval carries their sampling errors, taken as independent. It leaves out any bend.
    """
    values, lows, highs = np.array([each[:3] for each in estimates]).T
    centred = np.asarray(x, dtype=float) - np.mean(np.asarray(x))
    weights = centred / (centred @ centred)
    slope, width = weights @ np.log(values), np.linalg.norm(weights * (highs - lows) / (2 * values))
    return _around(slope, float(width)) if width else exact(slope)


def plotted(label: str, x: ArrayLike, estimates: Sequence[Estimate]) -> Series:
    """The estimates as points with error bars."""
    table = np.array([each[:3] for each in estimates]).T
    return Series(label, x, table[0], table[1:])


def _around(value: float, width: float) -> Estimate:
    return Estimate(float(value), float(value - width), float(value + width), Uncertainty.SAMPLING)
