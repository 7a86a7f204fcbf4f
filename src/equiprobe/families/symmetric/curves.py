"""Smooth functions of how many other players share a strategy, and their means under a mixture."""

import math

import numpy as np
from scipy.special import gammaln

from equiprobe.core.arrays import Floats, Ints
from equiprobe.families.symmetric.roles import Roles

# A curve has few terms, since each is a coefficient that the samples must pin down.
WAVES = np.arange(1, 6)
# Chances stay this far from 0 and 1, so that their logarithms are finite.
EDGE = 1e-12
# Crowds further from their mean than this many standard deviations, plus a few, are left out.
DEVIATIONS, FEW = 8, 15


class Curves:
    """A *crowd* is the number of other players on a strategy.

    Attributes:
        waves: (S, crowds, waves), the terms of which curves are made. They are finest where the
            crowd is small, and 0 where a straight line already fits every crowd.
    """

    def __init__(self, roles: Roles) -> None:
        self._rivals = (roles.sizes[roles.owner] - 1)[:, None]
        crowds = np.arange(self._rivals.max() + 1)
        self._strategies = np.arange(len(roles.owner))[:, None]
        hits = np.minimum(crowds, self._rivals)
        ways = gammaln(self._rivals + 1) - gammaln(hits + 1) - gammaln(self._rivals - hits + 1)
        self._log_ways = np.where(crowds <= self._rivals, ways, -np.inf)
        angles = np.pi * np.sqrt(hits / np.maximum(self._rivals, 1))
        self.waves: Floats = (
            np.sin(angles[..., None] * WAVES) / WAVES * (self._rivals > 1)[..., None]
        )

    def mean_waves(self, point: Floats) -> Floats:
        """(S, waves): the mean of each term against a point."""
        crowds, chances = self._likely(point)
        means: Floats = np.einsum("sc,sck->sk", chances, self.waves[self._strategies, crowds])
        return means

    def linearise(self, curves: Floats, point: Floats) -> tuple[Floats, Floats]:
        """The mean of each strategy's curve (S, crowds), and its slope in the probability."""
        crowds, chances = self._likely(point)
        curves = curves[self._strategies, crowds]
        # A rival who was elsewhere joins the crowd.
        rises = (chances * (self._rivals - crowds))[:, :-1] * np.diff(curves)
        return (chances * curves).sum(axis=1), rises.sum(axis=1) / (1 - np.minimum(point, 1 - EDGE))

    def _likely(self, point: Floats) -> tuple[Ints, Floats]:
        """For each strategy a run of crowds that holds all the likely ones, and their chances."""
        inside = np.clip(point, EDGE, 1 - EDGE)[:, None]
        means, count = self._rivals * inside, self._log_ways.shape[1]
        half = math.ceil(DEVIATIONS * math.sqrt((means * (1 - inside)).max())) + FEW
        width = min(2 * half + 1, count)
        crowds = np.clip(means.astype(np.intp) - half, 0, count - width) + np.arange(width)
        logs = crowds * np.log(inside) + (self._rivals - crowds).clip(0) * np.log1p(-inside)
        return crowds, np.exp(self._log_ways[self._strategies, crowds] + logs)
