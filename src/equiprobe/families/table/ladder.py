"""A rough price of certifying a policy, from how firmly its deviations lose."""

from typing import NamedTuple, Self

import numpy as np

from equiprobe.core.arrays import Floats
from equiprobe.core.concepts.deviations import own_actions, switched
from equiprobe.solvers import payoff_ranges, pure_gaps

RUNGS = 5
# Only the profiles of least gap are priced: as many as have this number of deviations in all.
PRICED_DEVIATIONS = 1_000_000


class Ladder(NamedTuple):
    """A convex cost of a slot's best gain t: the sum of `weights * max(t + margins, 0)`."""

    margins: Floats
    weights: Floats

    @classmethod
    def for_game(cls, payoffs: Floats, epsilon: float) -> Self:
        """A cost that keeps falling, ever more slowly, as the margin grows from epsilon on."""
        widest = float(payoff_ranges(payoffs).max() / 2) or epsilon
        narrowest = np.clip(epsilon / len(payoffs), widest / 1000, widest / 16)
        margins = np.geomspace(narrowest, widest, RUNGS)
        slopes = np.append(1.0, 0.4 * margins[0] / margins)
        return cls(np.append(0.0, margins), slopes - np.append(slopes[1:], 0.0))

    def cheapest_cell(self, payoffs: Floats) -> int:
        """The profile whose players are kept there most firmly."""
        shape, cells = payoffs.shape[1:], np.arange(payoffs[0].size)
        if len(cells) > (count := PRICED_DEVIATIONS // sum(shape) + 1):
            cells = np.argpartition(pure_gaps(payoffs), count, axis=None)[:count]
        cost = np.zeros(len(cells))
        for player, table in enumerate(payoffs):
            if shape[player] > 1:
                others = own_actions(cells, shape, player)[:, None] + np.arange(1, shape[player])
                reached = switched(cells[:, None], shape, player, others % shape[player])
                gains = table.take(reached).max(axis=1) - table.take(cells)
                cost += np.maximum(gains[:, None] + self.margins, 0) @ self.weights
        return int(cells[cost.argmin()])
