"""A gap as linear forms in the means of a few *arms*, for games that have no table.

The proofs are in docs/linear-games.md.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from equiprobe.core.arrays import Bools, Floats, Ints, sum_by
from equiprobe.core.sampled import SampledGame
from equiprobe.families.structured.game import Rows

# No call may cost an option more than this. The proof needs only that it is below 1.
LARGEST_CHARGE = 0.9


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

    def reversed(self, option: int, lift: float) -> "Slot":
        """A slot whose only option is `lift` less the gain of one exact option."""
        used = self.options[option] != 0
        kept = used[self.arm]
        return replace(
            self,
            profiles=self.profiles[kept],
            arm=(np.cumsum(used) - 1)[self.arm[kept]],
            chance=self.chance[kept],
            options=-self.options[[option]][:, used],
            slack=np.array([lift]),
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

    def least_calls(self, game: SampledGame, guess: Floats) -> Floats:
        """The calls that each profile needs per unit of weight, to keep every charge small."""
        if game.noise_scale is not None:
            return np.zeros(len(guess))
        (low, high), (up, down) = game.limits[self.player], self.extremes
        reach = np.maximum(up[self.arm] * (high - guess), down[self.arm] * (guess - low))
        least: Floats = self.chance * reach / LARGEST_CHARGE
        return least


def best_choice(scores: Sequence[Floats]) -> Floats:
    """The largest sum of one score, or 0, per slot, over choices in which someone moves.

    Each slot's moving options run along the last axis. With none at all, it is minus infinity.
    """
    best = np.array([own.max(axis=-1, initial=-np.inf) for own in scores])
    total: Floats = np.maximum(best, 0).sum(axis=0) + np.minimum(best.max(axis=0), 0)
    return total
