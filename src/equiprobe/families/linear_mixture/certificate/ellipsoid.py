"""What the samples of one step prove about its unknown parameter, at all times at once.

This is the method of mixtures for self-normalised martingales (Abbasi-Yadkori, Pál and Szepesvári,
2011): the supermartingale of `Moments.variation`, averaged over Gaussian bets v, stays below
1 / delta, which confines the parameter to an ellipsoid.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from equiprobe.arrays import Floats

# The precision of the Gaussian over which bets are mixed, and the weight of the declared ball in
# the ellipsoid, both for a ball of radius 1. Any positive values are valid.
MIXING = 20.0
BALL_WEIGHT = 3.0


class Moments(NamedTuple):
    """Sums over some samples. The mean of `score` is `information @ u`.

    Attributes:
        score: (d,).
        information: (d, d), which also bounds the mean of `squares`.
        squares: (d, d), the sum of the outer products of the samples' signals.
    """

    score: Floats
    information: Floats
    squares: Floats

    @classmethod
    def empty(cls, dimension: int) -> Self:
        """The sums over no samples."""
        return cls(np.zeros(dimension), *np.zeros((2, dimension, dimension)))

    def plus(self, other: Self) -> Self:
        """The sums over both sets of samples."""
        return type(self)(*map(np.add, self, other))

    @property
    def variation(self) -> Floats:
        """C, for which `exp(v @ (information @ u - score) - v @ C @ v / 2)` has mean at most 1."""
        return (self.squares + 2 * self.information) / 3


class Ellipsoid:
    """Holds the parameter after every round, but for a chance of delta.

    Attributes:
        empty: Whether no parameter within the norm bound agrees with the samples.
        axes: (d, d), takes the unit ball to the ellipsoid's offsets from its centre.
    """

    def __init__(self, moments: Moments, norm_bound: float, delta: float) -> None:
        self._norm_bound = norm_bound
        ball = np.eye(len(moments.score)) / norm_bound**2
        variation = moments.variation + MIXING * ball
        growth = np.linalg.slogdet(variation * norm_bound**2 / MIXING)[1]
        whiten = np.linalg.inv(np.linalg.cholesky(variation))
        slopes, score = whiten @ moments.information, whiten @ moments.score
        precision = slopes.T @ slopes + BALL_WEIGHT * ball
        self.centre: Floats = np.linalg.solve(precision, slopes.T @ score).astype(float)
        residual = score - slopes @ self.centre
        misfit = residual @ residual + BALL_WEIGHT * self.centre @ ball @ self.centre
        squared_radius = float(growth - 2 * math.log(delta) + BALL_WEIGHT - misfit)
        self.empty = squared_radius < 0
        # The set is where (u - centre) @ shape @ (u - centre) <= 1.
        self.shape: Floats = precision / max(squared_radius, 1.0)
        self.axes: Floats = np.linalg.inv(np.linalg.cholesky(self.shape)).T.astype(float)

    def width(self, slopes: Floats) -> Floats:
        """The most that `slopes @ u` differs from its value at the centre."""
        return lengths(slopes @ self.axes)

    def most(self, slopes: Floats) -> Floats:
        """The largest `slopes @ u`, for slopes (..., d)."""
        within_ball = self._norm_bound * lengths(slopes)
        most: Floats = np.minimum(slopes @ self.centre + self.width(slopes), within_ball)
        return most

    def upper(self, forms: Floats) -> Floats:
        """The largest value of each form (..., 1 + d)."""
        return forms[..., 0] + self.most(forms[..., 1:])


def lengths(vectors: Floats) -> Floats:
    """Euclidean lengths along the last axis."""
    norms: Floats = np.sqrt(np.einsum("...i,...i", vectors, vectors))
    return norms


def quadratic(vectors: Floats, matrix: Floats) -> Floats:
    """`v @ matrix @ v` for each vector along the last axis, for a matrix with no negative value."""
    values: Floats = np.maximum(np.einsum("...i,...i", vectors @ matrix, vectors), 0.0)
    return values
