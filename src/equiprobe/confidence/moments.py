"""Running means and variances of many streams of samples, and an interval on each mean."""

from typing import NamedTuple

import numpy as np

from equiprobe.arrays import Floats, Ints, sum_by


class Moments(NamedTuple):
    """For n cells: counts (n,), mean rewards (K, n) and sums of squared deviations (K, n)."""

    counts: Floats
    means: Floats
    squares: Floats

    def merged(self, other: "Moments") -> "Moments":
        """The moments of both sets of samples together."""
        counts = self.counts + other.counts
        fraction = other.counts / np.maximum(counts, 1)
        shift = other.means - self.means
        squares = self.squares + other.squares + shift**2 * self.counts * fraction
        return Moments(counts, self.means + shift * fraction, squares)


class Tally:
    """The count, mean and spread of the rewards in each cell of a table."""

    def __init__(self, player_count: int, cell_count: int) -> None:
        self._player_count = player_count
        # One array, written in one step, so that Ctrl-C cannot leave it half updated.
        self._table = np.zeros((1 + 2 * player_count, cell_count))

    @property
    def counts(self) -> Floats:
        """The number of samples in each cell."""
        counts: Floats = self._table[0]
        return counts

    def at(self, cells: Ints) -> Moments:
        """The moments in these cells."""
        columns = self._table[:, cells]
        return Moments(columns[0], *np.split(columns[1:], 2))

    def add(self, cells: Ints, rewards: Floats) -> None:
        """Count one sample, a row of `rewards` (n, K), in each of these cells."""
        distinct, first, position = np.unique(cells, return_index=True, return_inverse=True)
        counts = np.bincount(position).astype(np.float64)
        # Measuring from each cell's first reward keeps a constant's mean exact.
        offsets = (rewards - rewards[first][position]).T
        means = np.array([sum_by(position, row, len(distinct)) for row in offsets]) / counts
        deviations = (offsets - means[:, position]) ** 2
        squares = np.array([sum_by(position, row, len(distinct)) for row in deviations])
        fresh = Moments(counts, means + rewards[first].T, squares)
        self._table[:, distinct] = np.vstack(self.at(distinct).merged(fresh))


def bernstein_radii(reward_range: Floats, moments: Moments, level: Floats) -> Floats:
    """(K, n): Maurer and Pontil's empirical Bernstein bound (2009), on both sides of each mean.

    It is sqrt(2 V level / n) + 7 range level / (3 (n - 1)), and fails with chance 4 exp(-level).
    """
    freedom = np.maximum(moments.counts - 1, 1)
    radii: Floats = np.sqrt(2 * moments.squares * level / (freedom * moments.counts))
    radii += 7 * np.diff(reward_range) * level / (3 * freedom)
    return radii
