"""The errors of estimation oracles, and the radius that E2D+ draws from them (Appendix D.1).

The proofs are in docs/learning-with-classes.md.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

from equiprobe.core.errors import InputError
from equiprobe.core.validation import as_number


class Schedule(NamedTuple):
    """E2D+ explores for `length` samples (J), then takes as many in each of `checks` (L)."""

    checks: int
    length: int
    radius: float


def e2d_schedule(
    samples: int, delta: float, error_bound: Callable[[int, float], float]
) -> Schedule:
    """The phases and the radius of Theorem D.1, for an oracle with this `error_bound`."""
    checks = math.ceil(math.log(2 / delta))
    error = error_bound(math.ceil(2 * samples / checks), delta / (4 * checks))
    if as_number(error, "the oracle's error_bound") < 0:
        raise InputError(f"the oracle's error_bound cannot be negative, but it is {error:g}")
    length = samples // (checks + 1)
    # With no sample in a phase, nothing may be excluded; no two laws are 2 apart.
    return Schedule(checks, length, 8 * math.sqrt(checks * error / samples) if length else 2.0)


def posterior_error(models: int, delta: float) -> float:
    """Bounds the summed squared Hellinger error of the posterior mean, at every horizon."""
    return math.log(models) - 2 * math.log(delta)


def cover_error(
    models: int, outcomes: int, radius: float, smoothing: float, samples: int, delta: float
) -> float:
    """The same for a truth within `radius` of a model, with likelihoods mixed with uniform."""
    largest_ratio = max(outcomes / smoothing, math.e)
    power = 1 / math.log(largest_ratio)
    excess = math.e * largest_ratio - 1 - (1 + power) * (largest_ratio - 1)
    curvature = excess / (math.sqrt(largest_ratio) - 1) ** 2
    blur = math.sqrt(2 * smoothing)
    drift = (samples * curvature * (radius + blur) ** 2 + math.log(2 / delta)) / power
    return (math.sqrt(posterior_error(models, delta / 2) + drift) + blur * math.sqrt(samples)) ** 2
