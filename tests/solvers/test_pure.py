import numpy as np
import pytest

from benchmarks.solve import degenerate_game
from equiprobe.solvers import pure_gaps
from equiprobe.solvers.pure import pure_equilibria
from tests.solvers.known_games import defined_gaps


@pytest.mark.parametrize("seed", range(12))
def test_pure_gaps_match_the_definition(seed):
    payoffs = degenerate_game(seed)
    tables = np.eye(payoffs[0].size).reshape(-1, *payoffs.shape[1:])
    expected = np.array([defined_gaps(payoffs, joint).sum() for joint in tables])
    assert pure_gaps(payoffs).ravel() == pytest.approx(expected)
    assert pure_gaps(payoffs, payoffs).ravel() == pytest.approx(expected)
    assert pure_equilibria(payoffs).tolist() == np.flatnonzero(expected == 0).tolist()


def test_bounds_compare_an_action_only_with_the_others():
    upper, lower = np.array([[9.0, 4.0, 2.0]]), np.array([[5.0, 3.0, 0.0]])
    assert pure_gaps(upper, lower).tolist() == [0, 6, 9]
    assert pure_gaps(lower, upper).tolist() == [0, 1, 3]


def test_bounds_may_be_infinite():
    unknown = np.full((2, 1, 2), np.inf)
    assert pure_gaps(unknown, -unknown).tolist() == [[np.inf, np.inf]]
    assert pure_gaps(-unknown, unknown).tolist() == [[0, 0]]
    assert pure_gaps(unknown[:, :, :1], -unknown[:, :, :1]).tolist() == [[0]]


def test_rounding_does_not_break_a_tie():
    assert pure_equilibria(np.array([[0.1 + 0.2, 0.3, 0.0]])).tolist() == [0, 1]
