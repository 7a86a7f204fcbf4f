import numpy as np
import pytest
from scipy.optimize import linprog

import equiprobe as ep
from benchmarks.markov_games import random_markov_game, sparse_zero_sum_game
from equiprobe.solvers.matrix_games import minimax_mixtures


def game_value(matrix):
    rows, columns = matrix.shape
    constraints = np.column_stack([-matrix.T, np.ones(columns)])
    bounds = [(0, None)] * rows + [(None, None)]
    total = [[1] * rows + [0]]
    return -linprog([0] * rows + [-1], constraints, np.zeros(columns), total, [1], bounds).fun


@pytest.mark.parametrize("levels", [2, 1000])
def test_many_games_at_once_match_scipy(levels):
    rng = np.random.default_rng(levels)
    matrices = rng.integers(levels, size=(30, 4, 6)).astype(float)
    rows, columns = rng.random((30, 4)) < 0.7, rng.random((30, 6)) < 0.7
    rows[:, 0] = columns[:, 2] = True
    for matrix, x, y, row, column in zip(
        matrices, *minimax_mixtures(matrices, rows, columns), rows, columns, strict=True
    ):
        value = game_value(matrix[row][:, column])
        assert not x[~row].any()
        assert not y[~column].any()
        assert (x @ matrix)[column].min() == pytest.approx(value, abs=1e-6)
        assert (matrix @ y)[row].max() == pytest.approx(value, abs=1e-6)


def test_zero_sum_values_match_shapleys_recursion():
    game = sparse_zero_sum_game(np.random.default_rng(0), 6, 3, (3, 2))
    values = np.zeros(6)
    for step in reversed(range(3)):
        stages = game.rewards[0, step] + (game.transitions[step] @ values).reshape(6, 3, 2)
        values = np.array([game_value(stage) for stage in stages])
    assert ep.solve(game).values == pytest.approx([values.mean(), -values.mean()])


@pytest.mark.parametrize("concept", ["nash", "ce", "cce"])
@pytest.mark.parametrize("shape", [(3,), (3, 4), (1, 2), (2, 2, 2)])
def test_every_concept_is_solved_within_the_legal_actions(concept, shape):
    rng = np.random.default_rng(1)
    random = random_markov_game(rng, 8, 3, shape)
    legal = [(rng.random((8, count)) < 0.8) | (np.arange(count) == 0) for count in shape]
    game = ep.MarkovGame(random.transitions, random.rewards, np.full(8, 1 / 8), legal=legal)
    solution = ep.solve(game, concept)
    assert ep.gap(game, solution.policy, concept) < 1e-8
    for state in range(8):
        for mask, mixture in zip(legal, solution.policy.stage(1, state).marginals(), strict=True):
            assert not mixture[~mask[state]].any()


def test_an_objective_picks_among_each_stages_equilibria():
    chicken = np.array([[[6, 2], [7, 0]], [[6, 7], [2, 0]]])
    game = ep.MarkovGame(
        np.ones((3, 1, 2, 2, 1)), np.tile(chicken[:, None, None], (1, 3, 1, 1, 1)), [1]
    )
    assert ep.solve(game, "ce", objective="welfare").values == pytest.approx([15.75, 15.75])


def test_a_solution_reads_states_by_the_games_state_key_or_says_what_it_needs():
    game = ep.MarkovGame(np.ones((1, 1, 2, 1)), [[[[0, 1]]]], [1], states=["home"])
    with pytest.raises(ep.InputError, match=r"given a dict; pass the state's key, or .*for_game"):
        ep.solve(game).policy.act(0, {"at": "home"})
    game.state_key = lambda state: state["at"]
    policy = ep.solve(game).policy
    assert policy.act(0, {"at": "home"}) == policy.act(0, "home") == (1,)
