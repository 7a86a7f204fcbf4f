"""Intervals on every mean payoff, which hold together and at all times."""

from typing import NamedTuple

import numpy as np

from equiprobe.arrays import Floats
from equiprobe.confidence.moments import Moments, Tally, bernstein_radii
from equiprobe.core.sampled import SampledGame


class CellBounds(NamedTuple):
    """Bounds on the mean payoffs, each (K, A1, ..., AK)."""

    lower: Floats
    upper: Floats


def cell_bounds(game: SampledGame, tally: Tally, delta: float) -> CellBounds:
    """What the samples and the game's declarations say of each payoff, except with chance delta."""
    lower, upper = (np.repeat(end[:, None], len(tally.counts), axis=1) for end in game.limits.T)
    seen = np.flatnonzero(tally.counts)
    moments = tally.at(seen)
    radii = mean_radii(game, moments, delta)
    # A deterministic payoff may lie past its range by rounding.
    lower[:, seen] = np.clip(lower[:, seen], moments.means - radii, moments.means)
    upper[:, seen] = np.clip(upper[:, seen], moments.means, moments.means + radii)
    lower, upper = (end.reshape(-1, *game.actions.shape) for end in (lower, upper))
    if game.symmetric:
        lower = np.maximum(lower, lower[::-1].transpose(0, 2, 1))
        upper = np.minimum(upper, upper[::-1].transpose(0, 2, 1))
        if game.constant_sum is not None:
            same = np.arange(game.actions.shape[0])
            lower[:, same, same] = upper[:, same, same] = game.constant_sum / 2
    return CellBounds(lower, upper)


def mean_radii(game: SampledGame, moments: Moments, delta: float) -> Floats:
    """(K, n): how far each sample mean may lie from the truth, in cells that have samples."""
    if game.deterministic:
        return np.zeros_like(moments.means)
    counts = moments.counts
    # Each payoff and sample size n gets delta / (payoffs n (n + 1)), spread over eight tails:
    # two sides each of the sub-Gaussian and Hoeffding bounds, and the Bernstein bound's four.
    payoff_count = len(game.actions) * game.actions.cell_count
    level = np.log(8 * payoff_count / delta) + np.log(counts * (counts + 1))
    radii = np.full_like(moments.means, np.inf)
    if game.noise_scale is not None:
        radii[:] = game.noise_scale * np.sqrt(2 * level / counts)
    if game.reward_range is not None:
        hoeffding = np.diff(game.reward_range) * np.sqrt(level / (2 * counts))
        bernstein = bernstein_radii(game.reward_range, moments, level)
        radii = np.minimum(radii, np.minimum(hoeffding, bernstein))
    return radii
