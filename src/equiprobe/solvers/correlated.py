"""Equilibria among joint policies, by a linear program that grows only as far as it must.

A best policy plays few cells and is held back by few options. So the program starts small, and
takes in the options that gain against its solution and the cells that would improve it: row and
column generation (Dantzig and Wolfe 1960), on the inequalities of Aumann (1974).
"""

import numpy as np
from scipy import sparse

from equiprobe.arrays import Floats
from equiprobe.core.concepts import Deviations
from equiprobe.core.errors import NoEquilibriumError
from equiprobe.solvers.constraints import gain_matrix, largest_new
from equiprobe.solvers.lp import LinearProgram, LinearSolution
from equiprobe.solvers.scaling import TOLERANCE, as_mixture

# Prices of a unit of gap, in units of reward, tried until one closes the gap. A low price keeps the
# program small, and any price that closes the gap gives the true optimum.
PENALTIES = (0.3, 3.0, 30.0, 1e4)
LEAST_BATCH = 30
# Once a policy plays this share of the cells, the rest is quicker in one go, if all of it fits.
CROWDED = 0.08
MAX_WHOLE_ENTRIES = 5_000_000
# The gap that rounding may leave where the equilibria have no interior.
LEEWAY = 10 * TOLERANCE


def joint_equilibrium(unit: Floats, deviations: Deviations, reward: Floats | None = None) -> Floats:
    """An equilibrium (A1, ..., AK); with a reward in [0, 1] for each cell, the best one."""
    # Cells that pay everyone well tempt few deviations, so they guide the search for any.
    guide = unit.mean(axis=0) if reward is None else reward
    program = _GrowingProgram(unit, deviations, guide.ravel())
    for penalty in PENALTIES:
        joint, slot_gaps = program.optimise(1.0, penalty, any_will_do=reward is None)
        if slot_gaps.sum() <= TOLERANCE:
            return joint
    joint, slot_gaps = program.optimise(0.0, 1.0)
    if slot_gaps.sum() > LEEWAY:
        raise NoEquilibriumError(
            f"the game has no equilibrium against these deviations: under every policy, the "
            f"players' gains, each as a share of their payoff range, add up to at least "
            f"{slot_gaps.sum():.3g}. One always exists if each rule reads and changes only its "
            f"player's own action"
        )
    if reward is None:
        return joint
    program.cap_gaps(slot_gaps + LEEWAY / len(slot_gaps))
    return program.optimise(1.0, 0.0)[0]


class _GrowingProgram:
    """Variables: each slot's gap, then some cells. Rows: total probability, then some options."""

    def __init__(self, unit: Floats, deviations: Deviations, reward: Floats) -> None:
        self._unit, self._deviations, self._reward = unit, deviations, reward
        self._slot_count = len(deviations.slot_start)
        self._options = self._cells = np.zeros(0, dtype=np.intp)
        self._program = LinearProgram(TOLERANCE)
        # HiGHS may miss by its tolerance in every slot; a larger total keeps the sum of that small.
        self._total = float(self._slot_count)
        self._program.add_rows(np.zeros((1, 0)), (self._total, self._total))
        self._program.add_columns(np.zeros(self._slot_count), np.zeros((1, self._slot_count)))
        self._add_cells(reward + 1)

    def cap_gaps(self, slot_gaps: Floats) -> None:
        """Allow no more gap than this from now on."""
        self._program.set_upper_bounds(self._total * np.maximum(slot_gaps, 0.0))

    def optimise(
        self, weight: float, penalty: float, any_will_do: bool = False
    ) -> tuple[Floats, Floats]:
        """The policy with the most `weight * reward - penalty * gap`, and each slot's gap."""
        afresh = False
        while True:
            cost = [np.full(self._slot_count, penalty), -weight * self._reward[self._cells]]
            self._program.set_cost(np.concatenate(cost))
            solution = self._program.solve(afresh)
            if solution is None:
                raise NoEquilibriumError("the linear program for an equilibrium failed in HiGHS")
            slot_gaps = solution.variables[: self._slot_count] / self._total
            joint = np.zeros(self._deviations.shape)
            joint.flat[self._cells] = as_mixture(solution.variables[self._slot_count :])
            afresh = self._take_all_if_crowded(int(np.count_nonzero(joint)))
            if afresh:
                # The whole program costs the same at any price, so it is solved only once.
                penalty = PENALTIES[-1] if weight and penalty else penalty
                continue
            gains = self._deviations.gains(self._unit, joint)
            if self._add_options(gains - slot_gaps[self._deviations.option_slot]):
                continue
            profits = weight * self._reward - self._cell_prices(solution)
            if (any_will_do and slot_gaps.sum() <= TOLERANCE) or not self._add_cells(profits):
                return joint, slot_gaps

    def _take_all_if_crowded(self, played: int) -> bool:
        """Complete the program if it has grown large, as it does in nearly zero-sum games."""
        count = len(self._deviations.option_slot)
        if played < max(2 * LEAST_BATCH, CROWDED * len(self._reward)):
            return False
        if len(self._reward) * self._deviations.arrival_count(1) > MAX_WHOLE_ENTRIES:
            return False
        grew = self._add_cells(np.ones(len(self._reward)), len(self._reward))
        return self._add_options(np.ones(count), count) or grew

    def _cell_prices(self, solution: LinearSolution) -> Floats:
        weights = np.zeros(len(self._deviations.option_slot))
        weights[self._options] = -solution.duals[1:]
        prices: Floats = self._deviations.cell_gains(self._unit, weights).ravel()
        prices -= solution.duals[0]
        return prices

    def _add_options(self, excess: Floats, least: int = LEAST_BATCH) -> bool:
        """Take in the options that gain most beyond their slot's gap, if any do."""
        batch = max(least, len(self._options) // 4)
        new = largest_new(excess, self._options, batch, TOLERANCE / self._slot_count)
        if len(new):
            entries = -np.ones(len(new)), (np.arange(len(new)), self._deviations.option_slot[new])
            gaps = sparse.csc_array(entries, shape=(len(new), self._slot_count))
            gains = gain_matrix(self._deviations, self._unit, new, self._cells)
            self._program.add_rows(sparse.hstack([gaps, gains]), (-np.inf, 0.0))
            self._options = np.concatenate([self._options, new])
        return len(new) > 0

    def _add_cells(self, profits: Floats, least: int = LEAST_BATCH) -> bool:
        """Take in the most profitable cells, if any are. `optimise` sets their cost."""
        new = largest_new(profits, self._cells, max(least, len(self._cells) // 4), TOLERANCE)
        if len(new):
            gains = gain_matrix(self._deviations, self._unit, self._options, new)
            total = sparse.csc_array(np.ones((1, len(new))))
            self._program.add_columns(np.zeros(len(new)), sparse.vstack([total, gains]))
            self._cells = np.concatenate([self._cells, new])
        return len(new) > 0
