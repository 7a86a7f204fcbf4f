"""The quantity that a certificate bounds from above."""

from typing import Self

import numpy as np

from equiprobe.core.arrays import Bools, Floats, Ints, best_in_groups
from equiprobe.core.concepts import Deviations


class Claim:
    """The sum, over some slots, of the largest of `factor` times the gains of some options.

    Attributes:
        options: The family's options that take part, in rising order.
        slots: The family's slots that take part.
        slot: For each option that takes part, its slot's position in `slots`.
        start: For each slot that takes part, its first option's position in `options`.
        stays: Whether each option that takes part is its slot's option of not deviating.
    """

    def __init__(self, deviations: Deviations, options: Ints, factor: float = 1.0) -> None:
        self.deviations = deviations
        self.options = options
        self.factor = factor
        self.slots, self.start, self.slot = np.unique(
            deviations.option_slot[options], return_index=True, return_inverse=True
        )
        self.stays: Bools = options == deviations.stay[deviations.option_slot[options]]

    @classmethod
    def gap(cls, deviations: Deviations, joint: Floats, mirrored: bool) -> Self:
        """The gap of any policy that reaches only the slots that `joint` reaches.

        With `mirrored`, the game and the policy are symmetric, so one player speaks for both.
        """
        wanted = np.zeros(len(deviations.slot_player), dtype=bool)
        wanted[deviations.slots_at(np.flatnonzero(joint))] = True
        if mirrored:
            wanted &= deviations.slot_player == 0
        return cls(deviations, np.flatnonzero(wanted[deviations.option_slot]), 1.0 + mirrored)

    @property
    def mirrored(self) -> bool:
        """Whether one player's options stand for both players'."""
        return abs(self.factor) == 2

    def against(self, gains: Floats) -> "Claim":
        """Minus the gain of the deviation that looks best. Bounding it bounds the gap below."""
        best = best_in_groups(gains, self.slot, self.start)
        promising = gains[best] >= min(gains[best].max(), np.finfo(np.float64).tiny)
        return Claim(self.deviations, self.options[best[promising]], -self.factor)

    def rates(self, payoffs: Floats, joint: Floats) -> Floats:
        """`factor` times each option's gain in a known game."""
        return self.factor * self.deviations.gains(payoffs, joint)[self.options]

    def slot_maxima(self, values: Floats) -> Floats:
        """The largest value in each slot, along the last axis."""
        return np.maximum.reduceat(values, self.start, axis=-1)

    def slot_sums(self, values: Floats) -> Floats:
        """The sum of the values in each slot, along the last axis."""
        return np.add.reduceat(values, self.start, axis=-1)

    def largest_sum(self, values: Floats, moving: Bools) -> float:
        """The largest sum of one value per slot, over choices with at least one moving option."""
        best = self.slot_maxima(values)
        shortfall = self.slot_maxima(np.where(moving, values, -np.inf)) - best
        return float(best.sum() + shortfall.max())
