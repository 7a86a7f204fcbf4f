"""Newton's method for the Nash equilibrium next to a given point.

It is an active-set method on the conditions of indifference (Nocedal and Wright 2006, ch. 11, 16).
"""

from contextlib import suppress

import numpy as np

from equiprobe.arrays import Bools, Floats
from equiprobe.solvers.scaling import TOLERANCE
from equiprobe.solvers.stacked import StackedGame

MAX_STEPS = 8
ROUNDING = 1e-14


def refine(game: StackedGame, point: Floats, support: Bools | None = None) -> Floats | None:
    """An equilibrium near the point, or None if a few steps find none.

    Each step makes the players indifferent among the actions in the support, at first those that
    the point plays. An action leaves when its probability turns negative, and joins when it pays
    more than the support does.
    """
    support = point > 0 if support is None else support
    best, best_gap = None, TOLERANCE
    point = game.project(point * support)
    for _ in range(MAX_STEPS):
        payoffs, slopes = game.linearise(point)
        gap = (game.membership @ (point * game.regrets(payoffs))).max()
        if gap < best_gap:
            best, best_gap = point, gap
        elif best is not None:
            break
        if gap <= ROUNDING:
            break
        played = np.flatnonzero(support)
        excess = payoffs - (game.membership @ (point * payoffs))[game.owner]
        residual = np.concatenate([excess[played], np.zeros(game.player_count)])
        step = _short_step(game.indifference_matrix(slopes, played), -residual)
        moved = np.zeros(len(point))
        moved[played] = point[played] + step[: len(played)]
        excess += slopes @ (moved - point) - step[len(played) :][game.owner]
        support = np.where(support, moved > ROUNDING, excess > ROUNDING)
        point = game.project(np.where(moved > ROUNDING, moved, 0.0))
    return best


def _short_step(matrix: Floats, target: Floats) -> Floats:
    """Solve a system that ties may make singular, without straying along its null space."""
    # Elimination is many times faster than least squares, and a step this small cannot stray.
    with suppress(np.linalg.LinAlgError):
        step = np.linalg.solve(matrix, target)
        if np.abs(step).max() < 1e-6:
            return np.asarray(step, dtype=np.float64)
    return np.asarray(np.linalg.lstsq(matrix, target, rcond=1e-12)[0], dtype=np.float64)
