"""From episodes to a confidence set for each step, by inverse-variance weighted regression."""

from collections.abc import Sequence

import numpy as np

from equiprobe.arrays import Floats, sum_by
from equiprobe.core.heartbeat import beating
from equiprobe.families.linear_mixture.certificate.checks import Fit, Visits
from equiprobe.families.linear_mixture.certificate.ellipsoid import Ellipsoid, Moments, quadratic
from equiprobe.families.linear_mixture.features import StepFeatures
from equiprobe.families.linear_mixture.game import SampledLinearMixtureGame

# Floors on the bounds on a chance and on a variance, so that no weight is infinite.
LEAST_CHANCE = 1e-9
LEAST_VARIANCE = 1e-6


class Weights:
    """How much each observation counts: the inverse of a bound on its variance.

    Args:
        known: The set as it stood before the samples to be weighed were planned.
        limits: (K', 2), the reward ranges of the first K' players, whose rewards are used.
    """

    def __init__(self, features: StepFeatures, known: Ellipsoid, limits: Floats) -> None:
        self.features, self.known = features, known
        self._rewards = features.rewards[: len(limits)]
        low, high = limits.T[:, :, None]
        # Of the means still possible, the one nearest the middle allows the most variance.
        nearest = np.clip(
            (low + high) / 2, -known.upper(-self._rewards), known.upper(self._rewards)
        )
        self._centres = np.clip(nearest, low, high)
        variances = (high - self._centres) * (self._centres - low)
        self._paid = 1 / np.maximum(variances, LEAST_VARIANCE * (high - low) ** 2)
        self._moved = 1 / np.clip(known.upper(features.chances), LEAST_CHANCE, 1.0)
        # A step's observations may be correlated in any way, so they share a weight of 1.
        shares = np.sqrt(self._leverages(known.axes @ known.axes.T)) + 1e-100
        shares /= shares.sum(axis=0)
        self._moved *= shares[0, features.sources]
        self._paid *= shares[1:]

    def information(self, counts: Floats) -> Floats:
        """(d, d): the information of so many samples of each cell."""
        return self._products(counts)[1:, 1:]

    def leverage(self, matrix: Floats) -> Floats:
        """(cells,): the trace of a matrix (d, d) times the information of one sample."""
        total: Floats = self._leverages(matrix).sum(axis=0)
        return total

    def moments(self, visits: Visits) -> Moments:
        """The sums over some samples."""
        cells, moves, rewards = visits
        slopes, weights = self._rewards[:, cells, 1:], self._paid[:, cells]
        centres = self._centres[:, cells]
        signals = np.einsum("kn,knd->nd", weights * (rewards[: len(slopes)] - centres), slopes)
        if len(moves):
            signals += self._moved[moves, None] * self.features.chances[moves, 1:]
        products = self._products(np.bincount(cells, minlength=self._paid.shape[1]).astype(float))
        # The part of the signals' mean that does not depend on the parameter.
        offset = products[0, 1:] - np.einsum("kn,knd->d", weights * centres, slopes)
        return Moments(signals.sum(axis=0) - offset, products[1:, 1:], signals.T @ signals)

    def _products(self, counts: Floats) -> Floats:
        """(1 + d, 1 + d): the weighted sum of the forms' outer products."""
        paying = self._rewards.reshape(-1, self._rewards.shape[2]), (self._paid * counts).ravel()
        moving = self.features.chances, self._moved * counts[self.features.sources]
        first, second = ((forms.T * weights) @ forms for forms, weights in (paying, moving))
        products: Floats = first + second
        return products

    def _leverages(self, matrix: Floats) -> Floats:
        """(1 + K', cells): the part of the next state, and then of each reward."""
        moved = self._moved * quadratic(self.features.chances[:, 1:], matrix)
        paid = self._paid * quadratic(self._rewards[..., 1:], matrix)
        return np.vstack([sum_by(self.features.sources, moved, paid.shape[1]), paid])


class ConfidenceSets:
    """What a run's own episodes prove about the parameters, but for a chance of delta.

    Attributes:
        moments: Per step, the sums over all whole rounds.
        sets: Per step, the set that holds the parameter.
        weights: Per step, the weights for a round that is planned now.
    """

    def __init__(self, game: SampledLinearMixtureGame, delta: float) -> None:
        self._game, self._delta, self.fit = game, delta / game.horizon, Fit(game)
        self.moments = [Moments.empty(step.dimension) for step in game.features]
        self._update()

    def add(self, visits: Sequence[Visits], weights: Sequence[Weights]) -> list[Moments]:
        """Take a whole round, with the weights from when it was planned. Returns its moments."""
        fresh = list(map(Weights.moments, beating(weights), visits))
        self.moments = list(map(Moments.plus, self.moments, fresh))
        self.fit.check(visits, self.moments)
        self._update()
        return fresh

    def _update(self) -> None:
        game = self._game
        # With a constant sum, the last player's reward says nothing new.
        limits = game.reward_range[: -1 if game.constant_sum is not None else None]
        self.weights = [
            Weights(step, Ellipsoid(moments, step.norm_bound, self._delta), limits)
            for step, moments in zip(beating(game.features), self.moments, strict=True)
        ]
        self.sets = [each.known for each in self.weights]
