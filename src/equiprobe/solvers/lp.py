"""Linear programs, through HiGHS."""

from typing import NamedTuple

import highspy
import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from equiprobe.arrays import Floats


class LinearSolution(NamedTuple):
    """An optimum. A row's dual is the rate at which the value moves with that row's bound."""

    value: float
    variables: Floats
    duals: Floats


def minimise(
    cost: Floats,
    matrix: Floats | sparse.sparray,
    rows: tuple[ArrayLike, ArrayLike],
    columns: tuple[ArrayLike, ArrayLike] = (0.0, np.inf),
) -> LinearSolution | None:
    """Minimise `cost @ x` with `matrix @ x` and `x` between the given lower and upper bounds.

    Returns None if HiGHS finds no optimum.
    """
    packed = sparse.csc_array(matrix)
    row_count, column_count = packed.shape
    program = highspy.HighsLp()
    program.num_row_, program.num_col_ = row_count, column_count
    program.col_cost_ = cost
    program.row_lower_, program.row_upper_ = (np.full(row_count, bound) for bound in rows)
    program.col_lower_, program.col_upper_ = (np.full(column_count, bound) for bound in columns)
    program.a_matrix_.start_ = packed.indptr
    program.a_matrix_.index_ = packed.indices
    program.a_matrix_.value_ = packed.data
    highs = highspy.Highs()
    highs.setOptionValue("output_flag", False)
    highs.setOptionValue("presolve", "off")
    highs.passModel(program)
    highs.run()
    if highs.getModelStatus() != highspy.HighsModelStatus.kOptimal:
        return None
    solution = highs.getSolution()
    return LinearSolution(
        highs.getObjectiveValue(), np.array(solution.col_value), np.array(solution.row_dual)
    )
