import numpy as np
import pytest

from equiprobe.solvers.lp import LinearProgram, minimise


def test_a_dual_is_the_rate_at_which_the_value_moves():
    solution = minimise(np.array([-3.0, -2.0]), np.array([[1.0, 1], [1, 0]]), (-np.inf, [4, 1]))
    assert solution.value == pytest.approx(-9)
    assert solution.variables == pytest.approx([1, 3])
    assert solution.duals == pytest.approx([-2, -1])


@pytest.mark.parametrize("rows", [(-np.inf, -1.0), (0.0, np.inf)], ids=["infeasible", "unbounded"])
def test_no_optimum_gives_none(rows):
    assert minimise(-np.ones(1), np.ones((1, 1)), rows) is None


def test_a_program_can_grow_and_change():
    program = LinearProgram()
    program.add_rows(np.zeros((1, 0)), (1.0, 1.0))
    program.add_columns(np.array([2.0, 1.0]), np.ones((1, 2)))
    assert program.solve().variables == pytest.approx([0, 1])
    program.add_rows(np.array([[0.0, 1.0]]), (-np.inf, 0.25))
    assert program.solve().variables == pytest.approx([0.75, 0.25])
    program.set_cost(np.zeros(1))
    program.set_upper_bounds(np.array([0.9]))
    assert program.solve(afresh=True).variables == pytest.approx([0.9, 0.1])
