"""Two-player zero-sum games."""

import numpy as np

from equiprobe.arrays import Floats
from equiprobe.solvers.lp import minimise
from equiprobe.solvers.scaling import as_mixture


def minimax(matrix: Floats) -> list[Floats] | None:
    """Optimal mixtures for a matrix in [0, 1] that the row player wins and the other loses."""
    # With positive payoffs, a mixture divided by the game's value solves a packing program.
    solution = minimise(-np.ones(matrix.shape[1]), matrix + 1, (-np.inf, 1.0))
    if solution is None:
        return None
    return [as_mixture(-solution.duals), as_mixture(solution.variables)]
