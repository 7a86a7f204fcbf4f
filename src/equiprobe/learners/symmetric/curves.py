"""Smooth functions of how many other players share a strategy, and their means under a mixture."""

import numpy as np
from scipy.special import gammaln

from equiprobe.arrays import Floats
from equiprobe.games.roles import Roles

WAVES = np.arange(1, 6)
# Chances stay this far from 0 and 1, so that their logarithms are finite.
EDGE = 1e-12


class Curves:
    """A *crowd* is the number of other players on a strategy.

    Attributes:
        waves: (S, crowds, waves), the terms of which curves are made. They are finest where the
            crowd is small, and 0 where a straight line already fits every crowd.
    """

    def __init__(self, roles: Roles) -> None:
        self._rivals = (roles.sizes[roles.owner] - 1)[:, None]
        crowds = np.arange(self._rivals.max() + 1)
        self._hits = np.minimum(crowds, self._rivals)
        self._misses = self._rivals - self._hits
        ways = gammaln(self._rivals + 1) - gammaln(self._hits + 1) - gammaln(self._misses + 1)
        self._log_ways = np.where(crowds <= self._rivals, ways, -np.inf)
        angles = np.pi * np.sqrt(self._hits / np.maximum(self._rivals, 1))
        self.waves: Floats = (
            np.sin(angles[..., None] * WAVES) / WAVES * (self._rivals > 1)[..., None]
        )

    def chances(self, point: Floats) -> Floats:
        """(S, crowds): the chance of each crowd."""
        inside = np.clip(point, EDGE, 1 - EDGE)[:, None]
        logs = self._log_ways + self._hits * np.log(inside) + self._misses * np.log1p(-inside)
        chances: Floats = np.exp(logs)
        return chances

    def linearise(self, curves: Floats, point: Floats) -> tuple[Floats, Floats]:
        """The mean of each strategy's curve (S, crowds), and its slope in the probability."""
        chances = self.chances(point)
        # A rival who was elsewhere joins the crowd.
        rises = (chances * self._misses)[:, :-1] * np.diff(curves)
        return (chances * curves).sum(axis=1), rises.sum(axis=1) / (1 - np.minimum(point, 1 - EDGE))
