"""Two-player zero-sum games, as the program: maximise sum(y) with `matrix @ y <= 1`, y >= 0.

With positive payoffs, y is the column player's mixture divided by the game's value, and the duals
are the row player's (Dantzig 1951).
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from equiprobe.arrays import Floats
from equiprobe.solvers.interior import factorise, longest_step, predict_and_correct
from equiprobe.solvers.lp import minimise
from equiprobe.solvers.scaling import TOLERANCE, as_mixture

# From this many entries on, dense interior-point steps are faster than HiGHS.
DENSE_FROM = 2_500
MAX_STEPS = 60
DUALITY_GAP = 1e-11


def minimax_guesses(matrix: Floats) -> Iterator[list[Floats]]:
    """Near-optimal mixtures for a matrix in [0, 1] that the row player wins, quickest first."""
    positive = matrix + 1
    if matrix.size >= DENSE_FROM:
        if len(matrix) <= matrix.shape[1]:
            yield _interior_point(positive)
        else:
            yield _interior_point(3 - positive.T)[::-1]
    solution = minimise(-np.ones(matrix.shape[1]), positive, (-np.inf, 1.0), tolerance=TOLERANCE)
    if solution is not None:
        yield [as_mixture(-solution.duals), as_mixture(solution.variables)]


def _interior_point(matrix: Floats) -> list[Floats]:
    """Mehrotra's predictor-corrector method, with a dense factorisation over the rows."""
    rows, columns = matrix.shape
    # primal = (y, the rows' slacks) and dual = (the columns' slacks, x) pair up entry by entry.
    y, x = np.full(columns, 0.45 / columns), np.full(rows, 1.1 / rows)
    primal, dual = np.concatenate([y, 1 - matrix @ y]), np.concatenate([x @ matrix - 1, x])

    def newton(solve: Callable[[Floats], Floats], change: Floats) -> tuple[Floats, Floats]:
        """The step that changes `primal * dual` by `change`, and keeps both feasible."""
        free = primal + change / dual
        x_step = solve(matrix @ free[:columns] + free[columns:] - 1)
        dual_step = np.concatenate([x_step @ matrix, x_step])
        return (change - primal * dual_step) / dual, dual_step

    for _ in range(MAX_STEPS):
        if primal @ dual < DUALITY_GAP:
            break
        ratios = primal / dual
        scaled = matrix * np.sqrt(ratios[:columns])
        solve = factorise(scaled @ scaled.T, ratios[columns:])
        primal_step, dual_step = predict_and_correct(primal, dual, partial(newton, solve))
        primal += longest_step(primal, primal_step) * primal_step
        dual += longest_step(dual, dual_step) * dual_step
    basic = primal > dual
    return [as_mixture((dual * ~basic)[columns:]), as_mixture((primal * basic)[:columns])]
