"""A guess at a role-symmetric game, by Bayesian regression. No bound rests on it.

A strategy's payoff is taken as linear in the shares of the other players on every strategy, plus a
curve in the number on its own. The fit favours samples from near the latest point and has a local
correction, so that it is right there even in a game of another shape.
"""

import numpy as np

from equiprobe.core.arrays import Floats, Ints, sum_by
from equiprobe.families.symmetric.curves import WAVES, Curves
from equiprobe.families.symmetric.roles import Roles

# The kinds of coefficient, of which the first two are also positions. Each has a normal prior.
LEVEL, LOCAL, CURVE, OWN_SLOPE, CROSS_SLOPE = range(5)
# The priors' spreads and the noise are learned, starting from these.
FIRST_SPREADS = np.array([0.2, 0.1, 0.05, 0.5, 0.3])
FIRST_NOISE = 0.2
# The first spreads count for this many coefficients.
PRIOR_WEIGHT = 0.005
# The priors carry over between rounds, so a few steps keep up with the samples.
REFITS = 3
# Past this many calls at the first noise, bias matters more than noise, so near samples take over.
GLOBAL_CALLS = 100
# Even among many profiles, the local correction may have this share of the noise's variance.
LEAST_ROUGHNESS = 0.0003


class Model:
    """The samples so far, as sums of products, and the latest fit to them.

    Attributes:
        calls: How many calls it has seen.
    """

    def __init__(self, roles: Roles) -> None:
        self.roles, self.calls = roles, 0
        count = len(roles.owner)
        # [s, t]: the other players in t's role, as seen by a player of s.
        self._others = roles.sizes[roles.owner] - (roles.owner[:, None] == roles.owner)
        self._per_other = (self._others > 0) / np.maximum(self._others, 1)
        self._basis = Curves(roles)
        self._kinds = np.tile(
            [LEVEL, LOCAL] + [CURVE] * len(WAVES) + [CROSS_SLOPE] * count, (count, 1)
        )
        np.fill_diagonal(self._kinds[:, -count:], OWN_SLOPE)
        size = self._kinds.shape[1] + 1  # the payoff comes last
        self._all, self._near = np.zeros((2, count, size, size))
        self._near_point = roles.uniform
        self._variances, self._noise = FIRST_SPREADS**2, np.full(count, FIRST_NOISE**2)
        self._prior_means = np.where(self._kinds == LEVEL, 0.5, 0.0)
        self.fit()

    def add(self, counts: Ints, payoffs: Floats, point: Floats | None, weights: Floats) -> None:
        """Take samples, with weights (n, S) that make them stand for the point if there is one."""
        self.calls += len(counts)
        if point is not None:
            self._near *= overlap(self.roles, point, self._near_point)
            self._near_point = point
        for strategy, played in enumerate(counts.T > 0):
            others = counts[played] - (np.arange(counts.shape[1]) == strategy)
            shares = others - self._others[strategy] * self.roles.uniform
            rows = np.column_stack(
                [
                    np.ones((len(others), 2)),
                    self._basis.waves[strategy, others[:, strategy]],
                    shares * self._per_other[strategy],
                    payoffs[played, strategy],
                ]
            )
            weighted = (rows.T * weights[played, strategy]) @ rows
            self._all[strategy] += weighted if point is None else rows.T @ rows
            self._near[strategy] += 0 if point is None else weighted

    def fit(self) -> None:
        """Bring the coefficients up to date with the samples."""
        far = (1 + self.calls / GLOBAL_CALLS * FIRST_NOISE**2 / self._noise.mean()) ** -0.5
        products = far * self._all
        products[:, LOCAL] = products[:, :, LOCAL] = 0
        products += (1 - far) * self._near
        for _ in range(REFITS):
            self._refit(products)
        count, weights = len(products), self._weights
        self._curves = (self._basis.waves @ weights[:, 2:-count, None])[..., 0]
        self._slopes = weights[:, -count:] * (self._others > 0)
        self._levels = weights[:, LEVEL] + weights[:, LOCAL] - self._slopes @ self.roles.uniform

    def predict(self, counts: Ints) -> Floats:
        """The payoffs (n, S) at some profiles."""
        slopes = self._slopes * self._per_other
        curves = self._curves[np.arange(counts.shape[1]), np.maximum(counts - 1, 0)]
        payoffs: Floats = self._levels + counts @ slopes.T - np.diag(slopes) + curves
        return payoffs

    def linearise(self, point: Floats) -> tuple[Floats, Floats]:
        """What each strategy pays against a point (S,), and the slopes of that (S, S)."""
        curves, bends = self._basis.linearise(self._curves, point)
        return self._levels + self._slopes @ point + curves, self._slopes + np.diag(bends)

    def payoffs(self, point: Floats) -> Floats:
        """(S,): as in `linearise`, without the local correction if the point is far away."""
        distance = 1 - overlap(self.roles, point, self._near_point)
        payoffs: Floats = self.linearise(point)[0] - distance * self._weights[:, LOCAL]
        return payoffs

    def doubts(self, point: Floats) -> Floats:
        """(S,): the standard error of each strategy's gain against a point."""
        curves = self._basis.mean_waves(point)
        shares = (point - self.roles.uniform) * (self._others > 0)
        near = overlap(self.roles, point, self._near_point)
        rows = np.column_stack([np.tile([1, near], (len(point), 1)), curves, shares])
        errors = np.einsum("si,sij,sj->s", rows, self._covariance, rows)
        errors += (1 - near**2) * self._roughness(point)
        of_values = self.roles.sums(point**2 * errors)[self.roles.owner]
        doubts: Floats = np.sqrt(np.maximum(of_values + (1 - 2 * point) * errors, 0))
        return doubts

    def _refit(self, products: Floats) -> None:
        """Find the posterior, and then by MacKay's rule better priors and noise."""
        gram, moments = products[:, :-1, :-1], products[:, :-1, -1]
        diagonal, roles = np.arange(gram.shape[1]), self.roles
        variances = self._variances[self._kinds]
        variances[:, LOCAL] = self._roughness(self._near_point)
        precision = gram / self._noise[:, None, None]
        precision[:, diagonal, diagonal] += 1 / variances
        self._covariance = np.linalg.inv(precision)
        pull = moments / self._noise[:, None] + self._prior_means / variances
        self._weights: Floats = np.einsum("sij,sj->si", self._covariance, pull)
        # The strategies of a role are expected to be alike in level and in own slope.
        for where in self._kinds == LEVEL, self._kinds == OWN_SLOPE:
            self._prior_means[where] = (roles.sums(self._weights[where]) / roles.lengths)[
                roles.owner
            ]

        learned = np.maximum(1 - self._covariance[:, diagonal, diagonal] / variances, 0)
        squares, coefficients = (
            sum_by(self._kinds.ravel(), values.ravel(), len(FIRST_SPREADS))
            for values in ((self._weights - self._prior_means) ** 2, learned)
        )
        self._variances = (squares + PRIOR_WEIGHT * FIRST_SPREADS**2) / (
            coefficients + PRIOR_WEIGHT
        )
        errors = np.column_stack([-self._weights, np.ones(len(gram))])
        residual = np.maximum(np.einsum("si,sij,sj->s", errors, products, errors), 0)
        freedom = np.maximum(gram[:, LEVEL, LEVEL] - learned.sum(axis=1), 0)
        noise = (roles.sums(residual) + FIRST_NOISE**2) / (roles.sums(freedom) + 1)
        self._noise = noise[roles.owner]

    def _roughness(self, point: Floats) -> Floats:
        """(S,): the local correction's variance, if half the noise is particular to profiles."""
        spread = np.log1p(4 * np.pi * self._others * point).sum(axis=1)
        fixed = np.log1p(4 * np.pi * self._others[:, self.roles.starts]).sum(axis=1)
        repeats = np.exp((fixed - spread) / 2)  # about the chance that two draws are the same
        roughness: Floats = self._noise * (repeats / 2 + LEAST_ROUGHNESS)
        return roughness


def overlap(roles: Roles, point: Floats, other: Floats) -> float:
    """How alike the profiles of two points are, from 0 to 1: their Bhattacharyya coefficient."""
    return float(np.prod(np.minimum(roles.sums(np.sqrt(point * other)), 1) ** roles.sizes))
