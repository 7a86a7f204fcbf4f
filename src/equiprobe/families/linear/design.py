"""Optimal design: the few actions whose rewards tell the most about all the others."""

import numpy as np
from scipy import linalg
from scipy.optimize import nnls

from equiprobe.core.arrays import Floats, Ints

# An action this near to the span of the others, beside the longest, is off it only by rounding.
RANK_TOLERANCE = 1e-14
# The design stops once no action's variance is more than this many times the least possible.
NEAR_OPTIMAL = 1.15
# Any probes give a true bound, so their weights need only be roughly the best.
TUNING_STEPS = 12
# An action is dropped from a design below this share of an even weight on a basis.
LEAST_WEIGHT = 0.03
# Smaller chances move no mean in double precision, and their products would lose their digits.
LEAST_CHANCE = 1e-100
# Rounding leaves a reduced mixture's mean features within this of the original's.
MEAN_TOLERANCE = 1e-11


class Features:
    """One player's features, in coordinates where the G-optimal design has unit covariance.

    Attributes:
        vectors: (A, rank).
        basis: Some actions that span them all.
        design: The actions of the G-optimal design, and `weights` their chances.
    """

    def __init__(self, features: Floats) -> None:
        spanned = _independent(features)
        _, values, axes = linalg.svd(spanned, full_matrices=False)
        vectors = spanned @ (axes.T / values)
        self.rank = len(values)
        self.basis: Ints = linalg.qr(vectors.T, mode="r", pivoting=True)[1][: self.rank].astype(int)
        weights = _g_optimal(vectors, self.basis)
        self.design = np.flatnonzero(weights)
        self.weights = weights[self.design]
        root = linalg.cholesky(_moment(vectors[self.design], self.weights), lower=True)
        self.vectors: Floats = linalg.solve_triangular(root, vectors.T, lower=True).T

    def probes(self, directions: Floats, rooms: Floats, favoured: Ints) -> tuple[Ints, Floats]:
        """Actions to sample, so that no direction's variance is large beside its room.

        Returns them with the matrix (rank, probes) that writes any vector as a sum of theirs.
        """
        pool = np.union1d(self.design, favoured)
        targets = directions / np.sqrt(rooms / rooms.min())[:, None]
        weights, prices = np.full(len(pool), 1 / len(pool)), np.ones(len(targets))
        if targets.any():
            weights, worth = self._tune(pool, weights, targets, prices)
            usefulness = ((self.vectors @ worth) * self.vectors).sum(axis=1)
            added = np.setdiff1d(np.argsort(-usefulness, kind="stable")[: self.rank], pool)
            pool = np.append(pool, added)
            weights = np.append(weights, np.full(len(added), 0.3 / self.rank))
            weights, _ = self._tune(pool, weights, targets, prices)
        least = LEAST_WEIGHT / self.rank
        kept = (weights > least) | np.isin(pool, self.basis)
        pool, weights = pool[kept], np.maximum(weights[kept], least)
        vectors = self.vectors[pool]
        return pool, np.linalg.solve(_moment(vectors, weights), vectors.T * weights)

    def fewest_actions(self, mixture: Floats) -> Floats:
        """A mixture of at most rank + 1 actions with the same mean features (Caratheodory)."""
        points = np.column_stack([self.vectors, np.ones(len(mixture))])
        mean, mixture = mixture @ points, np.where(mixture > LEAST_CHANCE, mixture, 0.0)
        # Whole groups of actions are dropped at a time, since nnls is quadratic in its columns.
        while len(played := np.flatnonzero(mixture)) > self.rank + 1:
            groups = np.array_split(played, min(len(played), 20 * (self.rank + 1)))
            means = np.array([np.average(points[own], 0, mixture[own]) for own in groups])
            weights, fewer = nnls(means.T, mixture @ points)[0], np.zeros(len(mixture))
            for own, weight in zip(groups, weights / weights.sum(), strict=True):
                fewer[own] = weight * mixture[own] / mixture[own].sum()
            fewer[fewer <= LEAST_CHANCE] = 0
            # The certificate rests on this comparison alone, and not on the solver.
            if weights.all() or not np.abs(fewer @ points - mean).max() <= MEAN_TOLERANCE:
                break
            mixture = fewer
        return mixture

    def _tune(
        self, pool: Ints, weights: Floats, targets: Floats, prices: Floats
    ) -> tuple[Floats, Floats]:
        """Shift `prices`, in place, to the worst-known targets, and weights to what informs them.

        Also returns the quadratic form that says how much an action would inform them.
        """
        vectors = self.vectors[pool]
        for _ in range(TUNING_STEPS):
            solved = targets @ np.linalg.inv(_moment(vectors, weights))
            variances = np.einsum("ij,ij->i", solved, targets)
            prices *= (variances / variances.max()) ** 1.5 + 1e-3
            prices /= prices.sum()
            worth = _moment(solved, prices)
            weights = weights * np.sqrt(np.abs(((vectors @ worth) * vectors).sum(axis=1)))
            weights = weights / weights.sum() + 1e-4 / len(pool)
        return weights, worth


def _independent(features: Floats) -> Floats:
    """(A, rank): the features in coordinates of which none is redundant, each at most about 1."""
    sizes = np.abs(features).max(axis=0)
    scaled = features / np.where(sizes > 0, sizes, 1)
    # Each pivot is the action furthest from the span of the earlier ones. Unlike a singular value,
    # that distance does not depend on how many other actions there are.
    axes, triangle, _ = linalg.qr(scaled.T, mode="economic", pivoting=True)
    distances = np.abs(np.diag(triangle))
    kept = distances > RANK_TOLERANCE * distances[0]
    spanned: Floats = scaled @ (axes[:, kept] / distances[kept])
    return spanned


def _g_optimal(vectors: Floats, basis: Ints) -> Floats:
    """Frank-Wolfe steps toward the design whose largest variance of a prediction is least."""
    rank, weights = vectors.shape[1], np.zeros(len(vectors))
    weights[basis] = 1 / rank
    while True:
        used = weights > 0
        inverse = np.linalg.inv(_moment(vectors[used], weights[used]))
        variances = np.einsum("ij,ij->i", vectors @ inverse, vectors)
        worst = int(variances.argmax())
        # By the theorem of Kiefer and Wolfowitz, the least is the rank.
        if variances[worst] <= NEAR_OPTIMAL * rank:
            return weights
        step = 1.0 if rank == 1 else (variances[worst] / rank - 1) / (variances[worst] - 1)
        weights *= 1 - step
        weights[worst] += step


def _moment(vectors: Floats, weights: Floats) -> Floats:
    return (vectors.T * weights) @ vectors
