"""The distribution p with the most entropy such that `G @ p <= 0`, by an interior-point method.

The constraints ignore scale, so it minimises sum(w log w - w) over weights w >= 0, whose optimum is
a multiple of p. It starts outside the constraints and closes in on them, so they need no interior.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from equiprobe.core.arrays import Floats
from equiprobe.solvers.interior import Newton, factorise, longest_step, predict_and_correct
from equiprobe.solvers.scaling import TOLERANCE, as_mixture

Constraints = Floats | sparse.csc_array

MAX_STEPS = 200
# Near the optimum, this many steps without halving the error mean that only rounding is left.
PATIENCE = 8
PRECISION = 1e-16
LEAST_PRODUCTS = 1e-60
# Keeps the linear systems solvable when the binding rows depend on each other.
DAMPING = 1e-14


def interior_most_entropy(matrix: Constraints) -> Floats:
    """The distribution over the columns, for a matrix with entries of at most about 1."""
    rows, columns = matrix.shape
    # primal = (weights, the rows' slacks) and dual = (the weights' floors, the rows' multipliers).
    primal, dual = np.ones(columns + rows), np.ones(columns + rows)
    best, best_error, best_step = primal[:columns], np.inf, 0
    for step in range(MAX_STEPS):
        weights = primal[:columns]
        imbalance = np.log(weights) + dual[columns:] @ matrix - dual[:columns]
        gains = matrix @ weights
        # Feasibility matters most: entropy is flat at its optimum, and the gap is not.
        error = max(gains.max(), (primal @ dual + weights @ imbalance**2) / 100) / weights.sum()
        if error < best_error / 2:
            best, best_error, best_step = weights, error, step
        stalled = best_error < TOLERANCE and step > best_step + PATIENCE
        if stalled or error < PRECISION or primal @ dual < LEAST_PRODUCTS:
            break
        newton = _newton(matrix, primal, dual, imbalance, gains + primal[columns:])
        primal_step, dual_step = predict_and_correct(primal, dual, newton)
        length = min(longest_step(primal, primal_step), longest_step(dual, dual_step))
        primal, dual = primal + length * primal_step, dual + length * dual_step
    return as_mixture(best)


def _newton(
    matrix: Constraints, primal: Floats, dual: Floats, imbalance: Floats, excess: Floats
) -> Newton:
    """Steps that remove the imbalance in the optimality conditions and the rows' excess."""
    columns = matrix.shape[1]
    weights, slacks = np.split(primal, [columns])
    floors, multipliers = np.split(dual, [columns])
    curvature, give = (1 + floors) / weights, slacks / multipliers + DAMPING
    if len(give) <= columns:
        solve = _saddle_solver(matrix, curvature, give)
    else:
        transposed = _saddle_solver(-matrix.T, give, curvature)

        def solve(first: Floats, second: Floats) -> tuple[Floats, Floats]:
            return transposed(-second, -first)[::-1]

    def newton(change: Floats) -> tuple[Floats, Floats]:
        weight_step, multiplier_step = solve(
            change[:columns] / weights - imbalance, -excess - change[columns:] / multipliers
        )
        slack_step = (change[columns:] - slacks * multiplier_step) / multipliers
        floor_step = (change[:columns] - floors * weight_step) / weights
        return np.append(weight_step, slack_step), np.append(floor_step, multiplier_step)

    return newton


def _saddle_solver(
    matrix: Constraints | sparse.csr_array, top: Floats, bottom: Floats
) -> Callable[[Floats, Floats], tuple[Floats, Floats]]:
    """Solves `top * x + y @ matrix = first` and `matrix @ x - bottom * y = second` for (x, y)."""
    scaled = matrix * top**-0.5
    gram = scaled @ scaled.T
    solve_gram = factorise(gram if isinstance(gram, np.ndarray) else gram.toarray(), bottom)

    def solve(first: Floats, second: Floats) -> tuple[Floats, Floats]:
        x, y = first / top, np.zeros(len(second))
        # The later passes win back what the ill-conditioned factor loses.
        for _ in range(3):
            correction = solve_gram(matrix @ x - bottom * y - second)
            x, y = x - correction @ matrix / top, y + correction
        return x, y

    return solve
