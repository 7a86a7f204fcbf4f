"""MAExO over all normal-form games, where its optimisation has a closed form and needs no table."""

import numpy as np

from equiprobe.core.arrays import Floats
from equiprobe.families.many_players.certificate.wagers import Sightings, Wager
from equiprobe.families.many_players.dynamics import HEAD_START, Dynamics

# The multiple of the usual learning rate, the root of ln(A) / (A calls).
RATE = 2.0
# The closed forms need no floor, but a bound from the data needs every action played now and then.
FLOOR = 0.3


class ClosedForms(Dynamics):
    """After a loss l on action j, its weight is divided by 1 + eta l / pi_j.

    With swaps, row i takes that factor to the power pi_i, and the player follows the mixture that
    the rows leave as it is.
    """

    def _logits(self, weight: float) -> tuple[Floats, Floats]:
        return self._scores, FLOOR / np.sqrt(self.arms.counts * (self.calls + HEAD_START))

    def _gains(self, wager: Wager, seen: Sightings, chances: Floats) -> Floats:
        counts = self.arms.counts
        rows = counts if self.arms.swaps else 1
        etas = RATE * np.sqrt(rows * np.log(counts) / counts / (self.calls + HEAD_START))
        steps = (etas / chances).ravel()[seen.arms] * (1 - seen.rewards)
        return -self.arms.sums(seen.arms, np.log1p(steps))
