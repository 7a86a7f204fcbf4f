"""Better responses, one player at a time. In a congestion game they end at an equilibrium."""

from functools import partial

import numpy as np

from equiprobe.core.arrays import Floats, Ints
from equiprobe.families.many_players.arms import Arms
from equiprobe.families.many_players.base import Round

# A player moves only for a gain of this many standard errors.
CAUTION = 1.5


class Responses:
    """A profile that improves as its players try their actions.

    Attributes:
        profile: (K,). A move replaces the array.
        settled: (K,), who has tried their actions since anybody last moved.
    """

    def __init__(self, arms: Arms, profile: Ints, least_gain: float) -> None:
        self.profile = profile
        self.settled = arms.counts[:, 0] == 1
        self._arms, self._least_gain = arms, least_gain

    def turn(self, player: int, repeats: int) -> Round:
        """The player tries each action a few times, against the others' present ones."""
        count = self._arms.game.actions.shape[player]
        indices = np.tile(self.profile, (count * repeats, 1))
        indices[:, player] = np.arange(count).repeat(repeats)
        return Round(indices, partial(self._take, player, self.profile, np.empty(len(indices))))

    def _take(self, player: int, met: Ints, own: Floats, part: slice, rewards: Floats) -> None:
        own[part] = rewards[:, player]
        # Players who all answered the same outdated profile would move in a herd.
        if part.stop < len(own) or met is not self.profile:
            return
        by_action = own.reshape(self._arms.game.actions.shape[player], -1)
        means, error = (
            by_action.mean(axis=1),
            np.sqrt(2 * by_action.var(axis=1).mean() / by_action.shape[1]),
        )
        least_gain = self._least_gain * self._arms.widths[player]
        if means.max() - means[met[player]] > max(CAUTION * error, least_gain):
            self.profile = np.where(np.arange(len(met)) == player, means.argmax(), met)
            self.settled = self._arms.counts[:, 0] == 1
        self.settled[player] = True
