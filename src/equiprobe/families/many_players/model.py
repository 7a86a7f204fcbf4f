"""Estimates of a policy's gains. They guide the sampling and are reported, but bound nothing."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from equiprobe.arrays import Floats
from equiprobe.families.many_players.certificate.bets import WeightedSamples, sum_by_arm
from equiprobe.families.many_players.certificate.pooled import option_sums


@dataclass(frozen=True)
class Estimates:
    """Weighted means of the rewards of each term.

    Attributes:
        prior: (K, A, 1), the mean to assume for a term with no samples.
        sums: (K, A, S + 1, 4): with weights v, the sums of v, v r, v r^2 and v^2.
    """

    prior: Floats
    sums: Floats

    @classmethod
    def open(cls, prior: Floats, slots: int) -> Self:
        """The estimates before any sample."""
        return cls(prior[..., None], np.zeros((*prior.shape, slots + 1, 4)))

    def after(self, seen: WeightedSamples) -> Self:
        """The estimates with some more calls, each counted by its importance weight."""
        importance, rewards = seen.importance, seen.rewards[:, None]
        rows = np.stack(
            [importance, importance * rewards, importance * rewards**2, importance**2], axis=-1
        )
        sums = sum_by_arm(seen.arms, rows.reshape(len(rows), -1), self.prior.size)
        return replace(self, sums=self.sums + sums.reshape(self.sums.shape))

    @cached_property
    def counts(self) -> Floats:
        """How many equally weighted samples each term's are worth."""
        return self.sums[..., 0] ** 2 / np.maximum(self.sums[..., 3], 1e-300)

    @cached_property
    def means(self) -> Floats:
        return np.where(self.counts > 0, self._moment(1), self.prior)

    @cached_property
    def controls(self) -> Floats:
        """The control variates: the means, drawn towards the prior where samples are few."""
        return (self.counts * self.means + self.prior / 2) / (self.counts + 1 / 2)

    @cached_property
    def variances(self) -> Floats:
        """Of one reward, drawn towards the largest possible."""
        seen = np.maximum(self._moment(2) - self._moment(1) ** 2, 0)
        variances: Floats = (self.counts * seen + 1 / 4) / (self.counts + 1)
        return variances

    def gains(self, shares: Floats) -> Floats:
        """(K, S, A), for a policy whose terms have these shares."""
        return option_sums(shares * self.means, -shares * self.means)

    def errors(self, shares: Floats) -> Floats:
        """The standard errors of `gains`."""
        squares = shares**2 * self.variances / np.maximum(self.counts, 1)
        errors: Floats = np.sqrt(option_sums(squares, squares).clip(0))
        return errors

    def _moment(self, power: int) -> Floats:
        return self.sums[..., power] / np.maximum(self.sums[..., 0], 1e-300)
