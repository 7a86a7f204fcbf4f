"""Two-player zero-sum games, as the program: maximise sum(y) with `matrix @ y <= 1`, y >= 0.

With positive payoffs, y is the column player's mixture divided by the game's value, and the duals
are the row player's.
"""

from collections.abc import Iterator

import numpy as np

from equiprobe.arrays import Floats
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


def longest_step(values: Floats, change: Floats) -> float:
    """The step, at most 1, along `change` that stops just short of making a value zero."""
    return 0.995 / max(0.995, float((-change / values).max()))


def _interior_point(matrix: Floats) -> list[Floats]:
    """Mehrotra's predictor-corrector method, with a dense factorisation over the rows."""
    from scipy import linalg

    rows, columns = matrix.shape
    # primal = (y, the rows' slacks) and dual = (the columns' slacks, x) pair up entry by entry.
    y, x = np.full(columns, 0.45 / columns), np.full(rows, 1.1 / rows)
    primal, dual = np.concatenate([y, 1 - matrix @ y]), np.concatenate([x @ matrix - 1, x])

    def newton(factor: tuple[Floats, bool], change: Floats) -> tuple[Floats, Floats]:
        """The step that changes `primal * dual` by `change`, and keeps both feasible."""
        free = primal + change / dual
        target = matrix @ free[:columns] + free[columns:] - 1
        x_step = linalg.cho_solve(factor, target, check_finite=False)
        dual_step = np.concatenate([x_step @ matrix, x_step])
        return (change - primal * dual_step) / dual, dual_step

    for _ in range(MAX_STEPS):
        products, ratios = primal * dual, primal / dual
        if products.sum() < DUALITY_GAP:
            break
        scaled = matrix * np.sqrt(ratios[:columns])
        normal = scaled @ scaled.T
        normal[np.diag_indices(rows)] += ratios[columns:] + 1e-15 * normal.diagonal()
        try:
            factor = linalg.cho_factor(normal.T, lower=True, overwrite_a=True, check_finite=False)
        except linalg.LinAlgError:
            break
        primal_step, dual_step = newton(factor, -products)
        reached = (primal + longest_step(primal, primal_step) * primal_step) @ (
            dual + longest_step(dual, dual_step) * dual_step
        )
        centre = (reached / products.sum()) ** 3 * products.mean()
        primal_step, dual_step = newton(factor, centre - products - primal_step * dual_step)
        primal += longest_step(primal, primal_step) * primal_step
        dual += longest_step(dual, dual_step) * dual_step
    basic = primal > dual
    return [as_mixture((dual * ~basic)[columns:]), as_mixture((primal * basic)[:columns])]
