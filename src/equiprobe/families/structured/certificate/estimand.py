"""A gap as linear functionals of the means of a few *arms*, for games that have no table.

This is condition (1) of docs/proofs/linear.md.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from equiprobe.arrays import Bools, Floats, Ints, sum_by
from equiprobe.confidence.betting import LARGEST_LOSS
from equiprobe.core.sampled import SampledGame
from equiprobe.families.structured.game import Rows
from equiprobe.families.structured.lottery import Lottery


@dataclass(frozen=True)
class Slot:
    """One choice that a deviating player makes. An arm is a lottery over some profiles.

    The best that the choice can gain is at most the largest of 0 and `options @ means + slack`,
    where `means` holds the player's mean reward on each arm.

    Attributes:
        profiles: The profiles of all the arms.
        arm: Each profile's arm.
        chance: Each profile's chance within its arm.
        options: (options, arms).
        slack: (options,).
        exact: How many of the first options are gains of real deviations, and not just bounds.
        value: (arms,), the slot's part of the player's value under the policy.
        describe: An exact option in words.
    """

    player: int
    profiles: Rows
    arm: Ints
    chance: Floats
    options: Floats
    slack: Floats
    exact: int
    value: Floats
    describe: Callable[[int], str]

    def by_arm(self, values: Floats) -> Floats:
        """Each arm's average of one value per profile."""
        return sum_by(self.arm, self.chance * values, len(self.value))

    def gains(self, means: Floats) -> Floats:
        """The options, given the player's mean reward at each profile."""
        return self.options @ self.by_arm(means) + self.slack

    def best_deviation(self, means: Floats) -> Floats:
        """(arms,): the exact option that gains most under these means, or 0 if none gains."""
        gains = self.gains(means)[: self.exact]
        coefficients: Floats = self.options[gains.argmax()] * (gains.max() > 0)
        return coefficients

    def with_only(self, option: Floats) -> Self:
        """A slot with this one option, and just the arms that it needs."""
        used = option != 0
        kept = used[self.arm]
        return replace(
            self,
            profiles=self.profiles[kept],
            arm=(np.cumsum(used) - 1)[self.arm[kept]],
            chance=self.chance[kept],
            options=option[None, used],
            slack=np.zeros(1),
            exact=1,
            value=np.zeros(used.sum()),
        )

    @cached_property
    def squares(self) -> Floats:
        """The options' coefficients, squared."""
        return self.options**2

    @cached_property
    def moving(self) -> Bools:
        """The options that do not gain exactly 0 in every game."""
        moving: Bools = self.options.any(axis=1) | (self.slack != 0)
        return moving

    @cached_property
    def extremes(self) -> tuple[Floats, Floats]:
        """Each arm's largest positive coefficient, and the size of its most negative one."""
        return self.options.max(axis=0, initial=0), -self.options.min(axis=0, initial=0)

    def least_calls(self, game: SampledGame, control: Floats) -> Floats:
        """The calls that each profile needs per unit of bet size, to keep its residuals below 1."""
        if game.noise_scale is not None:
            return np.zeros(len(control))
        (low, high), (up, down) = game.limits[self.player], self.extremes
        largest = np.maximum(up[self.arm] * (high - control), down[self.arm] * (control - low))
        least: Floats = self.chance * largest / LARGEST_LOSS
        return least


@dataclass(frozen=True)
class Estimand:
    """What an audit bounds from above: a policy's gap, or minus the gain of one deviation."""

    game: SampledGame
    policy: Lottery
    slots: Sequence[Slot]
    is_gap: bool = True

    @property
    def least_round(self) -> int:
        """With a noise scale, a round plays every profile."""
        return (self.game.noise_scale is not None) * sum(len(slot.arm) for slot in self.slots)

    def minus_gain(self, means: Sequence[Floats]) -> Self:
        """The estimand that would refute the policy, if these were the means at its profiles."""
        pairs = zip(self.slots, map(Slot.best_deviation, self.slots, means), strict=True)
        slots = [slot.with_only(-deviation) for slot, deviation in pairs if deviation.any()]
        return replace(self, slots=slots, is_gap=False)

    def by_slot(self, values: Floats) -> list[Floats]:
        """One value for each option of every slot, split by slot."""
        return np.split(values, np.cumsum([len(slot.options) for slot in self.slots])[:-1])

    def largest_sum(self, values: Sequence[Floats]) -> Floats:
        """The largest sum of one value per slot, whose moving options run along the last axis.

        In a gap any slot may add 0 instead, but not all: that choice needs no bound.
        """
        best = np.array([own.max(axis=-1, initial=-np.inf) for own in values])
        total: Floats = np.maximum(best, 0).sum(axis=0) + np.minimum(best.max(axis=0), 0)
        return total if self.is_gap else best.sum(axis=0)
