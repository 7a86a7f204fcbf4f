"""A matrix game whose rows are switched on and off, for searches that solve it many times."""

from typing import NamedTuple

import numpy as np

from equiprobe.core.arrays import Bools, Floats, Ints, sum_by
from equiprobe.solvers.lp import LinearProgram


class Play(NamedTuple):
    """A best point, and weights on the rows' owners that prove that none is below `lower`."""

    lower: float
    point: Floats
    weights: Floats


class RowGame:
    """Minimise the largest `row @ x` over distributions x, keeping each `limit @ x` at most 0.

    Rows and limits belong to owners, and a solve uses those of some owners. HiGHS holds the dual
    program, where a row is a variable, so that each solve starts from the last one's basis.
    """

    def __init__(self, columns: int) -> None:
        self._rows = np.zeros((0, columns))
        self.owners: Ints = np.zeros(0, np.intp)
        self.is_limit: Bools = np.zeros(0, bool)
        self._program = LinearProgram(tolerance=1e-9)
        is_total = np.arange(columns + 1) == columns
        self._program.add_rows(
            np.zeros((columns + 1, 0)), (is_total, np.where(is_total, 1.0, np.inf))
        )
        # Variables are nonnegative, so the value is a difference of two.
        value = np.outer(~is_total, [-1.0, 1.0])
        self._program.add_columns(np.array([-1.0, 1.0]), value)

    def add(self, owners: Ints, rows: Floats, is_limit: bool = False) -> None:
        """Give each of these owners one more row, or limit."""
        counted = np.full(len(rows), float(not is_limit))
        self._program.add_columns(np.zeros(len(rows)), np.vstack([rows.T, counted]))
        self._rows = np.vstack([self._rows, rows])
        self.owners = np.concatenate([self.owners, owners])
        self.is_limit = np.concatenate([self.is_limit, counted == 0])

    def solve(self, with_rows: Bools, with_limits: Bools) -> Play | None:
        """The game with these owners' rows and limits; None if HiGHS finds no optimum."""
        active = np.where(self.is_limit, with_limits[self.owners], with_rows[self.owners])
        self._program.set_upper_bounds(np.where(np.append([True, True], active), np.inf, 0.0))
        solution = self._program.solve()
        if solution is None:
            return None
        weights = np.maximum(solution.variables[2:], 0) * active
        weights /= weights[~self.is_limit].sum()
        point = np.maximum(solution.duals[:-1], 0)
        return Play(
            float((weights @ self._rows).min()),
            point / point.sum(),
            sum_by(self.owners, weights * ~self.is_limit, len(with_rows)),
        )
