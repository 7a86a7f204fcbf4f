"""The equilibria with the most entropy."""

import numpy as np

from equiprobe.arrays import Floats, Ints
from equiprobe.concepts import Deviations
from equiprobe.errors import NoEquilibriumError
from equiprobe.solvers.constraints import gain_matrix, largest_new, moves_a_cell
from equiprobe.solvers.gibbs import gradient_gibbs, newton_gibbs
from equiprobe.solvers.nash import nash_equilibrium
from equiprobe.solvers.scaling import TOLERANCE, as_mixture

# Newton's method takes every option at once if one of its steps costs fewer operations than this.
CHEAP_STEP = 1e8
MAX_NEWTON_OPTIONS = 6_000
MAX_NEWTON_ENTRIES = 50_000_000


def most_entropy_nash(unit: Floats) -> list[Floats]:
    """For a constant-sum game, each player's optimal mixture with the most entropy."""
    matrices = [unit[0].T, 1 - unit[0]]
    mixtures = []
    for matrix, optimal in zip(matrices, nash_equilibrium(unit), strict=True):
        # What a known mixture secures is the value, and rounding cannot put it out of reach.
        value = (matrix @ optimal).min()
        mixtures.append(_without_dust(newton_gibbs(value - matrix)))
    return mixtures


def most_entropy_joint(unit: Floats, deviations: Deviations) -> Floats:
    """The equilibrium (A1, ..., AK) with the most entropy. The game must have an equilibrium."""
    count, cell_count = len(deviations.option_slot), unit[0].size

    def gains(joint: Floats) -> Floats:
        return deviations.gains(unit, joint.reshape(deviations.shape))

    options = np.arange(count)
    if count**2 * (count + cell_count) > CHEAP_STEP:
        joint, multipliers = gradient_gibbs(
            gains, lambda weights: deviations.cell_gains(unit, weights).ravel(), count
        )
        excess = gains(joint)
        errors = np.where(multipliers > 0, np.abs(excess), excess)
        if deviations.player_gaps(errors).sum() <= 10 * TOLERANCE:
            return joint.reshape(deviations.shape)
        options = np.flatnonzero((multipliers > 0) | (excess > 0))
    while True:
        joint = _newton_joint(unit, deviations, options)
        new = largest_new(gains(joint), options, count, TOLERANCE / len(deviations.slot_start))
        if not len(new):
            return _without_dust(joint).reshape(deviations.shape)
        options = np.concatenate([options, new])


def _newton_joint(unit: Floats, deviations: Deviations, options: Ints) -> Floats:
    """The joint policy with the most entropy against these options alone."""
    cell_count = unit[0].size
    density = moves_a_cell(deviations) / len(deviations.option_slot)
    if (
        len(options) > MAX_NEWTON_OPTIONS
        or density * len(options) * cell_count > MAX_NEWTON_ENTRIES
    ):
        raise NoEquilibriumError(
            f"the search for the most entropy did not settle, and {len(options):,} binding "
            f"deviations over {cell_count:,} profiles are too many for the slower, surer method; "
            f"remove dominated and duplicate actions, or leave out the objective"
        )
    matrix = gain_matrix(deviations, unit, options, np.arange(cell_count))
    return newton_gibbs(matrix.toarray() if density > 0.1 else matrix)


def _without_dust(probabilities: Floats) -> Floats:
    """Exact zeros where the barrier left a trace too small to move any gain."""
    return as_mixture(probabilities * (probabilities > TOLERANCE / probabilities.size))
