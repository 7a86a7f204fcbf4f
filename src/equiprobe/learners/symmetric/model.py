"""A guess at a role-symmetric game, by Bayesian regression. No bound rests on it.

A strategy's payoff is taken as linear in the shares of the other players on every strategy, plus a
curve in the share on its own. The fit favours samples from near the latest policy, so that it is
right there even in a game of another shape.
"""

import numpy as np
from scipy.special import gammaln, xlog1py, xlogy

from equiprobe.arrays import Floats, Ints
from equiprobe.games.roles import Roles

WAVES = np.arange(1, 6)
# The kinds of coefficient. Each has a prior, whose spread is learned, starting from these.
LEVEL, CURVE, OWN_SLOPE, CROSS_SLOPE, LOCAL = range(5)
FIRST_SPREADS = np.array([0.2, 0.05, 0.5, 0.3, 0.1])
# Even where the model fits, a point's payoffs may differ from it by this share of the noise.
LEAST_ROUGHNESS = 0.0003
FIRST_NOISE = 0.2
# The first spreads count for this many coefficients, and the first noise for this many payoffs.
PRIOR_WEIGHT = 0.1
REFITS = 3
# Once there are this many calls, the fit begins to favour those near the policy.
GLOBAL_CALLS = 100


class Model:
    """The samples so far, as sums of products, and the latest fit to them.

    Attributes:
        calls: How many calls it has seen.
    """

    def __init__(self, roles: Roles) -> None:
        self.roles, self.calls = roles, 0
        count = len(roles.owner)
        self._uniform = roles.uniform
        self._rivals = roles.sizes[roles.owner] - 1
        # [s, t]: the other players in t's role, as seen by a player of s.
        self._others = roles.sizes[roles.owner] - (roles.owner[:, None] == roles.owner)
        self._per_other = (self._others > 0) / np.maximum(self._others, 1)
        self._crowds = np.arange(self._rivals.max() + 1)
        self._waves = self._wave_table()
        self._kinds = np.full((count, 2 + len(WAVES) + count), CROSS_SLOPE)
        self._kinds[:, :-count] = [LEVEL, LOCAL] + [CURVE] * len(WAVES)
        np.fill_diagonal(self._kinds[:, -count:], OWN_SLOPE)
        size = self._kinds.shape[1] + 1  # the payoff comes last
        self._all, self._near = np.zeros((2, count, size, size))
        self._near_point = self._uniform
        self._variances, self._noise = FIRST_SPREADS**2, np.full(count, FIRST_NOISE**2)
        self._prior_means = np.where(self._kinds == LEVEL, 0.5, 0.0)
        self.fit()

    def add(self, counts: Ints, payoffs: Floats, point: Floats | None, weights: Floats) -> None:
        """Take samples. `weights` (n, S) make them stand for the point, if there is one."""
        self.calls += len(counts)
        if point is not None:
            self._near *= overlap(self.roles, point, self._near_point)
            self._near_point = point
        for strategy, played in enumerate(counts.T > 0):
            others = counts[played] - (np.arange(counts.shape[1]) == strategy)
            shares = (others - self._others[strategy] * self._uniform) * self._per_other[strategy]
            curve = self._waves[strategy, others[:, strategy]]
            ones = np.ones((len(others), 2))
            rows = np.column_stack([ones, curve, shares, payoffs[played, strategy]])
            weighted = (rows.T * weights[played, strategy]) @ rows
            self._all[strategy] += weighted if point is None else rows.T @ rows
            self._near[strategy] += 0 if point is None else weighted

    def fit(self) -> None:
        """Update the coefficients, and by MacKay's rule their priors and the noise."""
        far = (1 + self.calls / GLOBAL_CALLS * FIRST_NOISE**2 / self._noise.mean()) ** -0.5
        elsewhere = far * self._all
        elsewhere[:, 1] = elsewhere[:, :, 1] = 0
        products = elsewhere + (1 - far) * self._near
        gram, moments = products[:, :-1, :-1], products[:, :-1, -1]
        diagonal, roles, kinds = np.arange(gram.shape[1]), self.roles, self._kinds.ravel()
        for _ in range(REFITS):
            variances = self._variances[self._kinds]
            variances[:, 1] = self._roughness(self._near_point)
            precision = gram / self._noise[:, None, None]
            precision[:, diagonal, diagonal] += 1 / variances
            self._covariance = np.linalg.inv(precision)
            pull = moments / self._noise[:, None] + self._prior_means / variances
            self._weights = np.einsum("sij,sj->si", self._covariance, pull)
            learned = np.maximum(1 - self._covariance[:, diagonal, diagonal] / variances, 0)
            self._share_means(learned)
            squares = np.bincount(kinds, ((self._weights - self._prior_means) ** 2).ravel(), 5)
            self._variances = (squares + PRIOR_WEIGHT * FIRST_SPREADS**2) / (
                np.bincount(kinds, learned.ravel(), 5) + PRIOR_WEIGHT
            )
            errors = np.column_stack([-self._weights, np.ones(len(gram))])
            residual = np.maximum(np.einsum("si,sij,sj->s", errors, products, errors), 0)
            freedom = np.maximum(gram[:, 0, 0] - learned.sum(axis=1), 0)
            noise = (roles.sums(residual) + FIRST_NOISE**2) / (roles.sums(freedom) + 1)
            self._noise = noise[roles.owner]
        count = len(gram)
        self._curves = np.einsum("sck,sk->sc", self._waves, self._weights[:, 2:-count])
        self._slopes = self._weights[:, -count:] * (self._others > 0)
        self._levels = self._weights[:, :2].sum(axis=1) - self._slopes @ self._uniform

    def predict(self, counts: Ints) -> Floats:
        """The payoffs (n, S) at some profiles."""
        slopes = self._slopes * self._per_other
        curves = self._curves[np.arange(counts.shape[1]), np.maximum(counts - 1, 0)]
        payoffs: Floats = self._levels + counts @ slopes.T - np.diag(slopes) + curves
        return payoffs

    def linearise(self, point: Floats) -> tuple[Floats, Floats]:
        """What each strategy pays against a point (S,), and the slopes of that (S, S)."""
        curves = (self._binomial(self._rivals, point) * self._curves).sum(axis=1)
        one_fewer = self._binomial(np.maximum(self._rivals - 1, 0), point)[:, :-1]
        bends = self._rivals * (one_fewer * np.diff(self._curves)).sum(axis=1)
        return self._levels + self._slopes @ point + curves, self._slopes + np.diag(bends)

    def payoffs(self, point: Floats) -> Floats:
        """(S,): as in `linearise`, without the local correction if the point is far away."""
        distance = 1 - overlap(self.roles, point, self._near_point)
        payoffs: Floats = self.linearise(point)[0] - distance * self._weights[:, 1]
        return payoffs

    def doubts(self, point: Floats) -> Floats:
        """(S,): the standard error of each strategy's gain against a point."""
        curves = np.einsum("sc,sck->sk", self._binomial(self._rivals, point), self._waves)
        shares = (point - self._uniform) * (self._others > 0)
        near = overlap(self.roles, point, self._near_point)
        rows = np.column_stack([np.tile([1, near], (len(point), 1)), curves, shares])
        errors = np.einsum("si,sij,sj->s", rows, self._covariance, rows)
        errors += (1 - near**2) * self._roughness(point)
        of_values = self.roles.sums(point**2 * errors)[self.roles.owner]
        return np.sqrt(np.maximum(of_values + (1 - 2 * point) * errors, 0))

    def _roughness(self, point: Floats) -> Floats:
        """(S,): the variance of the local correction, were all the noise particular to profiles."""
        # About the chance that two draws of the other players are the same.
        spread = np.log1p(4 * np.pi * self._others * point).sum(axis=1)
        fixed = np.log1p(4 * np.pi * self._others[:, self.roles.starts]).sum(axis=1)
        roughness: Floats = self._noise * (np.exp((fixed - spread) / 2) / 2 + LEAST_ROUGHNESS)
        return roughness

    def _share_means(self, learned: Floats) -> None:
        """The strategies of a role are expected to be alike in level and in own slope."""
        roles = self.roles
        for kind, first in (LEVEL, 0.5), (OWN_SLOPE, 0.0):
            where = self._kinds == kind
            totals = roles.sums(self._weights[where]) + PRIOR_WEIGHT * first
            means = totals / (roles.lengths + PRIOR_WEIGHT)
            self._prior_means[where] = means[roles.owner]

    def _wave_table(self) -> Floats:
        """(S, crowds, waves): the curve's terms. They are finest where few share a strategy."""
        shares = np.minimum(self._crowds / np.maximum(self._rivals, 1)[:, None], 1)
        waves: Floats = np.sin(np.pi * np.sqrt(shares)[:, :, None] * WAVES) / WAVES
        return waves * (self._rivals > 1)[:, None, None]

    def _binomial(self, trials: Ints, chances: Floats) -> Floats:
        """(S, crowds): the chance of each number of others on each strategy."""
        hits, total = np.minimum(self._crowds, trials[:, None]), trials[:, None]
        ways = gammaln(total + 1) - gammaln(hits + 1) - gammaln(total - hits + 1)
        capped = np.minimum(chances, 1)[:, None]
        logs = ways + xlogy(hits, capped) + xlog1py(total - hits, -capped)
        return np.where(self._crowds <= total, np.exp(logs), 0.0)


def overlap(roles: Roles, point: Floats, other: Floats) -> float:
    """How alike the profiles of two points are, from 0 to 1: their Bhattacharyya coefficient."""
    return float(np.prod(np.minimum(roles.sums(np.sqrt(point * other)), 1) ** roles.sizes))
