"""The lottery over some profiles that leaves coarse deviations the least to gain."""

from collections.abc import Sequence

import numpy as np
from scipy import linalg

from equiprobe.core.arrays import Floats
from equiprobe.core.errors import NoEquilibriumError
from equiprobe.solvers.lp import minimise
from equiprobe.solvers.scaling import as_mixture

# A unit by which a player's best deviation loses is worth this much against a unit that one gains.
SLACK_WORTH = 0.2
# Smaller chances are the rounding of the program.
LEAST_CHANCE = 1e-9


def least_tempting(gains: Sequence[Floats]) -> tuple[Floats, list[Floats]]:
    """The chance of each profile, and per player the mixture of deviations that holds it back.

    Args:
        gains: Per player, (deviations, profiles).
    """
    stacked, players = np.vstack(gains), len(gains)
    count = stacked.shape[1]
    own = linalg.block_diag(*(np.ones((len(rows), 1)) for rows in gains))
    # Variables: the chances, each player's best gain if positive, and its size if negative.
    total = np.append(np.ones(count), np.zeros(2 * players))
    matrix = np.vstack([np.hstack([stacked / (np.abs(stacked).max() or 1), -own, own]), total])
    cost = np.concatenate([np.zeros(count), np.ones(players), np.full(players, -SLACK_WORTH)])
    limits = np.append(np.full(len(own), -np.inf), 1), np.append(np.zeros(len(own)), 1)
    solution = minimise(cost, matrix, limits)
    if solution is None:
        raise NoEquilibriumError("the linear program for an equilibrium failed in HiGHS")
    chances = solution.variables[:count]
    prices = np.split(-solution.duals[:-1], np.cumsum([len(rows) for rows in gains])[:-1])
    return as_mixture(chances * (chances > LEAST_CHANCE)), list(map(as_mixture, prices))
