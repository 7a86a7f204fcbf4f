"""The equilibria with the most entropy."""

import numpy as np

from equiprobe.core.arrays import Floats
from equiprobe.core.concepts import Deviations
from equiprobe.core.errors import NoEquilibriumError
from equiprobe.solvers.constraints import gain_matrix
from equiprobe.solvers.entropy_gradient import gradient_most_entropy
from equiprobe.solvers.entropy_interior import interior_most_entropy
from equiprobe.solvers.nash import nash_equilibrium
from equiprobe.solvers.scaling import TOLERANCE, as_mixture

# The interior-point method goes first if one of its steps costs fewer operations than this.
CHEAP_STEP = 1e8
# It factorises a square matrix over the options or the cells, whichever are fewer.
MAX_INTERIOR_SIDE = 6_400
MAX_INTERIOR_ENTRIES = 50_000_000
# The gradient method may take about half the time that the other would, at this cost per option
# and step, in units of the cubed side.
LEAST_STEPS, STEP_COST = 1_000, 1_000


def most_entropy_nash(unit: Floats) -> list[Floats]:
    """For a constant-sum game, each player's optimal mixture with the most entropy."""
    matrices = [unit[0].T, 1 - unit[0]]
    mixtures = []
    for matrix, optimal in zip(matrices, nash_equilibrium(unit), strict=True):
        # What a known mixture secures is the value, and rounding cannot put it out of reach.
        value = (matrix @ optimal).min()
        mixtures.append(_without_dust(interior_most_entropy(value - matrix)))
    return mixtures


def most_entropy_joint(unit: Floats, deviations: Deviations) -> Floats:
    """The equilibrium (A1, ..., AK) with the most entropy. The game must have an equilibrium."""
    count, cell_count = len(deviations.option_slot), unit[0].size

    def gains(joint: Floats) -> Floats:
        return deviations.gains(unit, joint.reshape(deviations.shape))

    side = min(count, cell_count)
    if side * count * cell_count > CHEAP_STEP:
        steps = max(LEAST_STEPS, min(side, MAX_INTERIOR_SIDE) ** 3 // (STEP_COST * count))
        joint, multipliers = gradient_most_entropy(
            gains, lambda weights: deviations.cell_gains(unit, weights).ravel(), count, steps
        )
        excess = gains(joint)
        errors = np.where(multipliers > 0, np.abs(excess), excess)
        if deviations.player_gaps(errors).sum() <= 10 * TOLERANCE:
            return joint.reshape(deviations.shape)
    entries = deviations.arrival_count(1) * cell_count
    if side > MAX_INTERIOR_SIDE or entries > MAX_INTERIOR_ENTRIES:
        raise NoEquilibriumError(
            f"the quick search for the most entropy did not settle, and {count:,} deviations over "
            f"{cell_count:,} profiles are too many for the sure one; remove dominated and "
            f"duplicate actions, or leave out the objective"
        )
    matrix = gain_matrix(deviations, unit, np.arange(count), np.arange(cell_count))
    joint = interior_most_entropy(matrix.toarray() if entries > count * cell_count / 10 else matrix)
    return _without_dust(joint).reshape(deviations.shape)


def _without_dust(probabilities: Floats) -> Floats:
    """Exact zeros where the barrier left a trace too small to move any gain."""
    return as_mixture(probabilities * (probabilities > TOLERANCE / probabilities.size))
