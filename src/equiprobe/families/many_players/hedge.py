"""Exponential weights that explore each action as much as its certificate will need."""

import numpy as np

from equiprobe.core.arrays import Floats
from equiprobe.families.many_players.arms import Arms
from equiprobe.families.many_players.certificate.wagers import Sightings, Wager
from equiprobe.families.many_players.dynamics import HEAD_START, Dynamics

# The learning rate, over the root of the player's summed squared surprises.
RATE = 0.25
# Surprises that agree within a block mean that the others are moving, and count this much more.
# Otherwise quiet rewards would let the players chase each other round in ever wider circles.
DRIFT = 0.25
# A row that is seldom recommended learns faster, by this power of its share.
RARE_ROW_POWER = 0.75
# The scores run this many blocks ahead, at the guesses, which damps cycles.
LOOK_AHEAD = 2.0
# A bound on a rarely played action pays for noise and for the range. Scores get a bonus in the
# same proportions, and chances a floor, so that no such bound stays in the lead.
NOISE_BONUS, RANGE_BONUS = 0.9, 13.0
NOISE_FLOOR, RANGE_FLOOR = 1.0, 10.0


class Hedge(Dynamics):
    """The default dynamics. They adapt to each player's noise, so loose ranges cost little."""

    def __init__(self, arms: Arms) -> None:
        super().__init__(arms)
        self._surprises, self._squared_weights = np.zeros((arms.players, 1)), 0.0
        self._drift = np.zeros((arms.players, 1))
        self._latest = arms.uniform
        self._recommended = 1e-9 + 0 * arms.uniform

    def warm_start(self, calls: Floats, sums: Floats) -> None:
        super().warm_start(calls, sums)
        count = self._counts[0].sum()
        weight = self.weight(count) / 2
        self._scores += self._by_row(count * weight * self.guesses, self._latest)
        self._surprises += count * weight**2 / 4
        self._squared_weights += count * weight**2

    def _logits(self, weight: float) -> tuple[Floats, Floats]:
        ahead = LOOK_AHEAD * self.block(self.calls) * weight * self.guesses
        unrest = self._surprises + DRIFT * self._drift.clip(0) + 5 * weight**2
        rates = RATE / np.sqrt(unrest)[..., None]
        if self.arms.swaps:
            shares = self._recommended / self._recommended.sum(axis=1, keepdims=True)
            rates = rates / shares[..., None] ** RARE_ROW_POWER
        floors = NOISE_FLOOR * self._noise(weight) + RANGE_FLOOR / (self.calls + 1)
        return rates * (self._scores + self._by_row(ahead, self._latest)), floors

    def _gains(self, wager: Wager, seen: Sightings, chances: Floats) -> Floats:
        guesses, weight = wager.guesses[..., 0], wager.weight
        errors = seen.rewards - guesses.ravel()[seen.arms]
        sums, squares = self.arms.sums(seen.arms, errors), self.arms.sums(seen.arms, errors**2)
        self._surprises += weight**2 * squares.sum(axis=1, keepdims=True)
        self._drift += weight**2 * ((sums**2 - squares) / chances).sum(axis=1, keepdims=True)
        self._squared_weights += seen.calls * weight**2
        self._latest = wager.components[0]
        self._recommended += seen.calls * weight * self._latest
        unseen = (1 - guesses) / (self.calls + HEAD_START)
        bonus = np.minimum(
            np.hypot(NOISE_BONUS * self._noise(weight), RANGE_BONUS * unseen) / chances, 1
        )
        gains: Floats = seen.calls * (guesses + bonus) + sums / chances
        return weight * gains

    def _noise(self, weight: float) -> Floats:
        """(K, 1): the standard error of a player's mean reward, over the root of their actions."""
        variances = (self._surprises + weight**2) / (self._squared_weights + 4 * weight**2)
        errors: Floats = np.sqrt(variances / self.arms.counts / (self.calls + HEAD_START))
        return errors
