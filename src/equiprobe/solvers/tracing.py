"""Complementary pivoting from a prior: the linear tracing procedure, as van den Elzen and Talman.

The players best respond to a blend: weight t on what the others now play, and 1 - t on the prior.
As t goes from 0 to 1 their responses trace line segments that end at an equilibrium.
"""

import numpy as np

from equiprobe.core.arrays import Floats
from equiprobe.solvers.scaling import TIE_BREAK
from equiprobe.solvers.stacked import StackedGame

# A rate below this share of the largest is rounding, and pivoting on it would be singular.
LEAST_RATE = 1e-12


def trace(
    game: StackedGame, prior: Floats, max_pivots: int, rng: np.random.Generator
) -> Floats | None:
    """An equilibrium of a two-player game.

    Returns None after `max_pivots`, or if rounding loses the path. Each pivot solves a system of
    the support's size afresh, so errors do not build up and unplayed actions cost little.
    """
    payoffs, slopes = game.linearise(prior)
    regrets = game.regrets(payoffs + TIE_BREAK * rng.random(len(prior)))
    played = regrets == 0
    # An action's level is t times its probability if it is played, and otherwise its regret.
    levels, time, entering = regrets, 0.0, None
    for _ in range(max_pivots):
        support = np.flatnonzero(played)
        size = len(support)
        matrix = game.indifference_matrix(slopes, support, spare=1)
        matrix[:size, -1], matrix[size:-1, -1] = -payoffs[support], -1.0
        # The last row makes the entering level rise at rate 1.
        if entering is None:
            matrix[-1, -1] = 1.0
        elif played[entering]:
            matrix[-1, np.searchsorted(support, entering)] = 1.0
        else:
            matrix[-1, :size] = -slopes[entering, support]
            matrix[-1, size + game.owner[entering]], matrix[-1, -1] = 1.0, payoffs[entering]
        try:
            direction = np.linalg.solve(matrix, np.eye(1, len(matrix), len(matrix) - 1)[0])
        except np.linalg.LinAlgError:
            return None
        pace = direction[-1]
        rates = (
            direction[size:-1][game.owner] + pace * payoffs - slopes[:, support] @ direction[:size]
        )
        rates[support] = direction[:size]
        falling = np.flatnonzero(rates < -LEAST_RATE * np.abs(direction).max())
        lengths = levels[falling] / -rates[falling]
        length = lengths.min(initial=np.inf)
        if pace > 0 and 1 - time <= length * pace:
            return game.project((levels + (1 - time) / pace * rates) * played)
        if not len(falling):
            return None
        levels, time = levels + length * rates, time + length * pace
        entering = falling[lengths.argmin()]
        levels[entering], played[entering] = 0.0, not played[entering]
    return None
