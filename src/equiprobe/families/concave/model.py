"""A guess at a concave game: a Gaussian process, quadratic but for what the samples insist on."""

import itertools

import numpy as np
from scipy import linalg

from equiprobe.confidence.moments import Moments
from equiprobe.core.arrays import Floats, sum_by
from equiprobe.families.concave.game import SampledConcaveGame
from equiprobe.families.structured.certificate.arms import Slot
from equiprobe.families.structured.game import Rows
from equiprobe.families.structured.lottery import Lottery

# The fit takes the cube of this; half are the latest profiles, and half the most sampled.
MAX_PROFILES = 700
# The part that is not quadratic: its variance beside the rewards', and its length in half-widths.
ROUGHNESS = (*itertools.product([1e-4, 1e-2, 1.0], [2.0]), (1e-3, 0.3), (0.1, 0.3))
# An arm's doubt is judged from this many of its profiles.
PROFILES_PER_ARM = 6
# Kernel entries computed at a time, few enough to stay in the cache.
CHUNK = 15_000


class ConcaveModel:
    """One process for each player, with a shared kernel that is chosen by its likelihood."""

    def __init__(self, game: SampledConcaveGame, rows: Rows, seen: Moments, noise: Floats) -> None:
        self._game = game
        latest = np.arange(len(rows))[::-1][: MAX_PROFILES // 2]
        kept = np.union1d(latest, np.argsort(-seen.counts, kind="stable")[: MAX_PROFILES // 2])
        self._points, means = self._unit(rows[kept]), seen.means[:, kept].T
        self._levels = means.mean(axis=0)
        self._variances = means.var(axis=0) + noise / seen.counts.sum()
        errors = np.diag(np.mean(noise / self._variances) / seen.counts[kept] + 1e-9)
        targets = (means - self._levels) / np.sqrt(self._variances)
        fits = []
        for self._roughness in ROUGHNESS:
            root = linalg.cholesky(self._kernel(self._points, self._points) + errors, lower=True)
            misfit = (linalg.solve_triangular(root, targets, lower=True) ** 2).sum() / 2
            fits.append((misfit + len(noise) * np.log(np.diag(root)).sum(), self._roughness, root))
        _, self._roughness, self._root = min(fits, key=lambda fit: fit[0])
        self._weights = linalg.cho_solve((self._root, True), means - self._levels)

    def means(self, rows: Rows) -> Floats:
        points, step = self._unit(rows), CHUNK // len(self._points)
        parts = [points[first : first + step] for first in range(0, len(points), step)]
        means: Floats = np.vstack(
            [self._kernel(part, self._points) @ self._weights for part in parts]
        )
        means += self._levels
        return means

    def against(self, player: int, others: Lottery, points: Floats) -> Floats:
        """What a player earns at some points, against a lottery of the others'."""
        means = self.means(others.against(self._game.own_columns(player), points))[:, player]
        return means.reshape(len(points), -1) @ others.chances

    def covariance(self, slot: Slot) -> Floats:
        order = np.lexsort((-slot.chance, slot.arm))
        kept = order[np.arange(len(order)) - slot.arm.searchsorted(slot.arm) < PROFILES_PER_ARM]
        arms, count = slot.arm[kept], len(slot.value)
        chances = slot.chance[kept] / sum_by(arms, slot.chance[kept], count)[arms]
        lotteries = (arms == np.arange(count)[:, None]) * chances
        points = self._unit(slot.profiles[kept])
        links = self._kernel(self._points, points) @ lotteries.T
        explained = linalg.solve_triangular(self._root, links, lower=True)
        prior = lotteries @ self._kernel(points, points) @ lotteries.T
        covariance: Floats = self._variances[slot.player] * (prior - explained.T @ explained)
        return covariance

    def _unit(self, rows: Rows) -> Floats:
        unit: Floats = (rows - self._game.centre) / (self._game.widths / 2)
        return unit

    def _kernel(self, first: Floats, second: Floats) -> Floats:
        """Any quadratic, plus a Matern 3/2 process."""
        size, length = self._roughness
        # Most of a run's time goes here, so the work is done in place.
        kernel: Floats = first @ second.T
        apart = np.add.outer((first**2).sum(axis=1) / 2, (second**2).sum(axis=1) / 2)
        apart -= kernel
        np.sqrt(np.abs(apart, out=apart), out=apart)
        apart *= -np.sqrt(2) / length
        rough = np.exp(apart)
        rough *= np.subtract(1, apart, out=apart)
        rough *= size
        kernel += 1
        kernel *= kernel
        kernel += rough
        return kernel
