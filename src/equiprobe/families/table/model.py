"""A best guess at the payoff table. It steers the sampling, and no bound needs it to be right."""

from typing import NamedTuple

import numpy as np

from equiprobe.confidence.moments import Moments, Tally
from equiprobe.core.arrays import Floats, Ints, sum_by
from equiprobe.core.sampled import SampledGame

# How many samples' worth of the pooled noise a cell's own spread is mixed with.
POOLED_NOISE_SAMPLES = 8
# Cells, and actions, are taken to differ by at least these shares of the rewards' variance.
LEAST_INTERACTION = 0.01
LEAST_EFFECT = 0.005
FITTING_PASSES = 3


class Model(NamedTuple):
    """Tables (K, A1, ..., AK) of what is believed about the payoffs.

    Attributes:
        means: The estimated mean rewards. They obey the game's declarations.
        doubts: The standard error of each mean.
        spreads: How far a reward is expected to fall from the estimated mean.
    """

    means: Floats
    doubts: Floats
    spreads: Floats

    def hopeful(self, standard_errors: float) -> Floats:
        """The means, each raised by some standard errors."""
        return self.means + standard_errors * self.doubts


def fit_model(game: SampledGame, tally: Tally) -> Model:
    """Shrink each cell's mean toward a sum of one effect per action, by empirical Bayes."""
    shape = game.actions.shape
    counts = tally.counts
    if game.symmetric:
        counts = counts + counts.reshape(shape).T.ravel()
    seen = np.flatnonzero(counts)
    moments = tally.at(seen)
    if game.symmetric:
        mirrored = tally.at(game.actions.mirrored(seen))
        moments = moments.merged(Moments(mirrored[0], mirrored[1][::-1], mirrored[2][::-1]))
    fitted = range(1 if game.symmetric else len(shape))
    tables = [_fit_player(game, player, seen, moments) for player in fitted]
    means, doubts, spreads = (np.reshape(part, (-1, *shape)) for part in zip(*tables, strict=True))
    if game.symmetric:
        # Two fits would differ a little, even in self-play, which is known and so never sampled.
        # The model's equilibrium would then be none of the game, however long the run.
        means, doubts, spreads = (np.stack([own, own.T]) for (own,) in (means, doubts, spreads))
    if game.constant_sum is not None:
        means -= (means.sum(axis=0) - game.constant_sum) / len(shape)
        if game.symmetric:
            doubts *= 1 - np.eye(shape[0])
    return Model(means, doubts, spreads)


def _fit_player(
    game: SampledGame, player: int, seen: Ints, moments: Moments
) -> tuple[Floats, Floats, Floats]:
    low, high = game.limits[player]
    width = high - low if np.isfinite(high) else game.noise_scale or 1.0
    size = game.actions.cell_count
    if not len(seen):
        middle = (low + high) / 2 if np.isfinite(high) else 0.0
        return np.full(size, middle), np.full(size, width / 4), np.full(size, width / 2)
    counts, averages, squares = moments.counts, moments.means[player], moments.squares[player]
    centre = np.average(averages, weights=np.sqrt(counts))
    scatter = (squares.sum() + counts @ (averages - centre) ** 2) / counts.sum()
    scatter = max(scatter, (1e-9 * width) ** 2)
    # Until cells repeat, noise cannot be told from differences between them: assume half each.
    noise = (squares.sum() + scatter / 2) / ((counts - 1).sum() + 1)
    cell_noise = (squares + POOLED_NOISE_SAMPLES * noise) / (counts - 1 + POOLED_NOISE_SAMPLES)
    errors = np.zeros(len(seen)) if game.deterministic else cell_noise / counts
    prior, interaction, effect_variance = _additive_fit(
        game.actions.shape, seen, averages - centre, errors, scatter, LEAST_INTERACTION * noise
    )
    means = centre + prior
    variances = interaction + effect_variance
    trust = interaction / (interaction + errors)
    means[seen] = averages + (1 - trust) * (means[seen] - averages)
    variances[seen] = trust * errors + (1 - trust) ** 2 * effect_variance[seen]
    noises = np.full(size, noise)
    noises[seen] = cell_noise
    spreads = np.sqrt(noises + variances)
    if game.noise_scale is not None:
        spreads[:] = game.noise_scale
    return np.clip(means, low, high), np.sqrt(variances), spreads


def _additive_fit(
    shape: tuple[int, ...], seen: Ints, values: Floats, errors: Floats, scatter: float, least: float
) -> tuple[Floats, float, Floats]:
    """Fit values with known error variances by one shrunken effect per player and action.

    Returns the fit in every cell, the variance that it leaves, and its own variance in every cell.
    """
    actions = np.unravel_index(seen, shape)
    effects = [np.zeros(count) for count in shape]
    variances = [np.zeros(count) for count in shape]
    residuals = values.copy()
    interaction = scatter / 4
    for _ in range(FITTING_PASSES):
        weights = 1 / (interaction + errors)
        for axis, played in enumerate(actions):
            residuals += effects[axis][played]
            precision = sum_by(played, weights, shape[axis])
            evidence = sum_by(played, weights * residuals, shape[axis])
            # A moment estimate of how much this player's actions differ, kept above 0.
            signal = max(
                (evidence**2 - precision).sum() / (precision**2).sum(), scatter * LEAST_EFFECT
            )
            variances[axis] = 1 / (precision + 1 / signal)
            effects[axis] = evidence * variances[axis]
            residuals -= effects[axis][played]
        # One imaginary cell at the starting value steadies the estimate while few are seen.
        excess = (weights**2) @ (residuals**2 - errors) + (weights**2).mean() * scatter / 4
        interaction = max(excess / ((weights**2).sum() * (1 + 1 / len(seen))), least)
    return _outer_sum(effects), interaction, _outer_sum(variances)


def _outer_sum(parts: list[Floats]) -> Floats:
    total = parts[0]
    for part in parts[1:]:
        total = np.add.outer(total, part).ravel()
    return total
