"""A rough price of certifying a policy, from how firmly its deviations lose."""

from typing import NamedTuple, Self

import numpy as np

from equiprobe.arrays import Floats
from equiprobe.solvers import payoff_ranges

RUNGS = 5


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
        cost = np.zeros(payoffs.shape[1:])
        for player, table in enumerate(payoffs):
            if table.shape[player] > 1:
                ranked = np.partition(table, -2, axis=player)
                second, best = (np.take(ranked, [place], axis=player) for place in (-2, -1))
                gains = np.where(table == best, second, best) - table
                for margin, weight in zip(self.margins, self.weights, strict=True):
                    cost += weight * np.maximum(gains + margin, 0)
        return int(cost.argmin())
