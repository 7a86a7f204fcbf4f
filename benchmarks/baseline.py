"""The baseline: progressive sampling with regret pruning for mixed equilibria (PS-REG-M).

The method is by Mishra, Cousins and Greenwald. It estimates the whole table well enough to
approximate every equilibrium, where `learn` certifies one. Here it is simulated for 0/1 rewards:
a round's calls at a profile are one binomial draw, so millions of calls take milliseconds.
"""

import math
from typing import NamedTuple

import numpy as np

from equiprobe.arrays import Floats

GROWTH = 1.1
KAPPA = 1 / 3 + math.sqrt((4 + 2 * math.sqrt(3)) / 3)


class Estimate(NamedTuple):
    """The calls made, and each entry's mean with its error bound, both (K, A1, ..., AK)."""

    calls: int
    means: Floats
    errors: Floats


def progressive_sampling(
    payoffs: Floats, epsilon: float, delta: float, seed: int, *, one_winner: bool = False
) -> Estimate:
    """Run the baseline on 0/1 rewards with the mean payoffs (K, A1, ..., AK).

    With `one_winner`, the second of two players gets the 1 whenever the first does not.
    """
    rng = np.random.default_rng(seed)
    target = epsilon / (2 * len(payoffs))
    rounds = math.ceil(math.log(1 / (4 * KAPPA * target**2), GROWTH))
    failure = delta / (payoffs.size * rounds)
    wins, means, errors = np.zeros((3, *payoffs.shape))
    active = np.ones(payoffs.shape, dtype=bool)
    calls = samples = 0
    for round_number in range(1, rounds + 1):
        sampled = active.any(axis=0)
        fresh = math.ceil(GROWTH**round_number * 2 * KAPPA * math.log(3 / failure)) - samples
        samples += fresh
        calls += fresh * int(sampled.sum())
        wins[:, sampled] += rng.binomial(fresh, payoffs[:, sampled])
        if one_winner:
            wins[1, sampled] = samples - wins[0, sampled]
        means[active] = wins[active] / samples
        errors[active] = _error_bounds(means[active], samples, failure)
        active &= (errors > target) & (_least_regrets(means, errors) <= target + errors)
        if not active.any():
            break
    return Estimate(calls, means, errors)


def _error_bounds(means: Floats, samples: int, failure: float) -> Floats:
    """The smaller of Hoeffding's bound and an empirical Bennett bound, for a range of 1."""
    log = math.log(3 / failure)
    variances = means * (1 - means) * samples / (samples - 1)
    variance_errors = 2 * log / (3 * samples) + np.sqrt(
        (1 / 3 + 1 / (2 * log)) * (log / (samples - 1)) ** 2 + 2 * variances * log / samples
    )
    bennett = log / (3 * samples) + np.sqrt(2 * (variances + variance_errors) * log / samples)
    return np.minimum(math.sqrt(math.log(2 / failure) / (2 * samples)), bennett)


def _least_regrets(means: Floats, errors: Floats) -> Floats:
    """What each entry's player surely gains by switching to their best action."""
    best = [table.max(axis=player, keepdims=True) for player, table in enumerate(means - errors)]
    return np.stack(np.broadcast_arrays(*best)) - (means + errors)
