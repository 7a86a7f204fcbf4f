"""The baseline: progressive sampling with regret pruning for mixed equilibria (PS-REG-M).

The method is by Mishra, Cousins and Greenwald. It estimates the whole table well enough to
approximate every equilibrium, where `learn` certifies one. Here a round's calls at a profile are
one multinomial draw, so millions of calls take milliseconds.
"""

import math
from typing import NamedTuple

import numpy as np

from benchmarks.lottery import Lottery, luck
from equiprobe.arrays import Floats

GROWTH = 1.1
KAPPA = 1 / 3 + math.sqrt((4 + 2 * math.sqrt(3)) / 3)


class Estimate(NamedTuple):
    """The calls made, and each entry's mean with its error bound, both (K, A1, ..., AK)."""

    calls: int
    means: Floats
    errors: Floats


def progressive_sampling(
    lottery: Lottery, epsilon: float, delta: float, seed: int, width: float = 1.0
) -> Estimate:
    """Run the baseline on rewards that are declared to lie in a range of this width."""
    rng, payoffs = luck(seed), lottery.means
    target = epsilon / (2 * len(payoffs))
    rounds = math.ceil(math.log(width**2 / (4 * KAPPA * target**2), GROWTH))
    failure = delta / (payoffs.size * rounds)
    totals, (means, errors) = np.zeros((2, 2, *payoffs.shape))
    active = np.ones(payoffs.shape, dtype=bool)
    calls = samples = 0
    for round_number in range(1, rounds + 1):
        sampled = active.any(axis=0)
        fresh = math.ceil(GROWTH**round_number * 2 * KAPPA * math.log(3 / failure)) - samples
        samples += fresh
        calls += fresh * int(sampled.sum())
        totals[:, :, sampled] += lottery.totals(fresh, sampled, rng)
        means[active], squares = totals[:, active] / samples
        variances = np.maximum(squares - means[active] ** 2, 0) * samples / (samples - 1)
        errors[active] = width * _error_bounds(variances / width**2, samples, failure)
        active &= (errors > target) & (_least_regrets(means, errors) <= target + errors)
        if not active.any():
            break
    return Estimate(calls, means, errors)


def _error_bounds(variances: Floats, samples: int, failure: float) -> Floats:
    """The smaller of Hoeffding's bound and an empirical Bennett bound, for a range of 1."""
    log = math.log(3 / failure)
    variance_errors = 2 * log / (3 * samples) + np.sqrt(
        (1 / 3 + 1 / (2 * log)) * (log / (samples - 1)) ** 2 + 2 * variances * log / samples
    )
    bennett = log / (3 * samples) + np.sqrt(2 * (variances + variance_errors) * log / samples)
    return np.minimum(math.sqrt(math.log(2 / failure) / (2 * samples)), bennett)


def _least_regrets(means: Floats, errors: Floats) -> Floats:
    """What each entry's player surely gains by switching to their best action."""
    best = [table.max(axis=player, keepdims=True) for player, table in enumerate(means - errors)]
    return np.stack(np.broadcast_arrays(*best)) - (means + errors)
