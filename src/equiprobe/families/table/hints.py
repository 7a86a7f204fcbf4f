"""Samples from elsewhere, which sharpen the model for as long as the run's own bear them out."""

from collections.abc import Sequence

import numpy as np

from equiprobe.confidence.moments import Moments, Tally
from equiprobe.core.arrays import Floats, Ints
from equiprobe.core.sampled import SampledGame
from equiprobe.core.samples import Sample
from equiprobe.engine.warm import placed

# Disagreement within this many standard errors is put down to chance.
CHANCE = 3.0


def tabulated(game: SampledGame, samples: Sequence[Sample]) -> tuple[Ints, Floats, Floats]:
    """The cells (n,), rewards (n, K) and calls (n,) of the samples that could be this game's."""
    players = len(game.actions)
    rows = [
        (cell, sample.calls, *sample.observed)
        for cell, sample in placed(samples, game.actions)
        if isinstance(sample.observed, tuple | list | np.ndarray)
        and len(sample.observed) == players
    ]
    table = np.array(rows, dtype=np.float64).reshape(-1, 2 + players)
    table = table[np.isfinite(table).all(axis=1) & (table[:, 1] > 0)]
    return table[:, 0].astype(np.intp), np.clip(table[:, 2:], *game.limits.T), table[:, 1]


class _Pooled(Tally):
    """A copy of a tally that also counts these moments, in these distinct cells."""

    def __init__(self, tally: Tally, cells: Ints, moments: Moments) -> None:
        self._table = tally._table.copy()
        self._table[:, cells] = np.vstack(tally.at(cells).merged(moments))


class Hints:
    """The moments of a warm start, by cell.

    Attributes:
        cells: Those that it has samples in.
        counts: What each cell's samples were worth, in calls, when last weighed.
    """

    def __init__(self, game: SampledGame, samples: Sequence[Sample]) -> None:
        cells, rewards, calls = tabulated(game, samples)
        self.cells, position = np.unique(cells, return_inverse=True)

        def sums(values: Floats) -> Floats:
            return np.array([np.bincount(position, calls * row) for row in values.T], np.float64)

        self._game = game
        self.counts = np.bincount(position, calls).astype(np.float64)
        means = sums(rewards) / self.counts
        self._moments = Moments(self.counts, means, sums((rewards - means.T[position]) ** 2))
        # Samples that came as a mean hide their spread, so the run's own must stand in for it.
        self._rows = np.bincount(position)

    def added_to(self, tally: Tally) -> Tally:
        """The tally with the hints in it, each worth the less the more that the two disagree."""
        if not len(self.cells):
            return tally
        own, (counts, means, squares) = tally.at(self.cells), self._moments
        freedom = np.maximum(own.counts - 1, 0) + self._rows - 1
        scatter = own.squares + squares
        pooled = (scatter.sum(axis=1) + self._guessed_noise()) / (freedom.sum() + 1)
        noise = (scatter + 2 * pooled[:, None]) / (freedom + 2)
        self.counts = counts / (1 + counts * self._bias(own, noise))
        if self._game.deterministic:
            self.counts = np.where(own.counts > 0, 0.0, 1.0)
        hinted = Moments(self.counts, means, noise * np.maximum(self.counts - 1, 0))
        # The model takes every cell that it sees to have at least one sample.
        kept = self.counts + own.counts >= 1
        return _Pooled(tally, self.cells[kept], Moments(*(part[..., kept] for part in hinted)))

    def _guessed_noise(self) -> Floats:
        """Per player, a variance to go by until cells repeat."""
        spread: Floats = self._moments.means.var(axis=1) + 1e-12 * np.abs(self._moments.means).max()
        return np.maximum(spread, 1e-200)

    def _bias(self, own: Moments, noise: Floats) -> Floats:
        """Per cell, the hint's squared error beyond chance, in units of one call's variance."""
        seen = own.counts > 0
        if not seen.any():
            return np.zeros(len(seen))
        chance = 1 / np.maximum(own.counts, 1) + 1 / self._moments.counts
        misses = ((own.means - self._moments.means) ** 2 / noise).mean(axis=0) * seen
        scores = (misses / chance)[seen]
        # Hints that are wrong where they can be checked are likely to be wrong elsewhere.
        excess = scores.sum() - len(scores) - CHANCE * np.sqrt(2 * len(scores))
        overall = max(excess, 0.0) / (1 / chance[seen]).sum()
        bias: Floats = np.maximum(misses - CHANCE**2 * chance, overall)
        return bias
