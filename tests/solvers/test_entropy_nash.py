import numpy as np
import pytest

import equiprobe as ep
from benchmarks.solve import random_game
from equiprobe.core.concepts import as_concept
from equiprobe.solvers.entropy import most_entropy_joint
from equiprobe.solvers.scaling import normalised
from tests.solvers.known_games import ROCK_PAPER_SCISSORS, zero_sum


def ranking(payoffs):
    return ep.solve(ep.NormalFormGame(payoffs), objective="entropy").policy.marginals()


def test_copies_of_an_agent_share_its_weight():
    agents = [0, 1, 2, 2, 2]
    for mixture in ranking(ROCK_PAPER_SCISSORS[:, agents][:, :, agents]):
        assert mixture == pytest.approx([1 / 3, 1 / 3, 1 / 9, 1 / 9, 1 / 9], abs=1e-9)


@pytest.mark.parametrize("size", [12, 70])
def test_copies_in_a_game_with_one_equilibrium(size):
    game = random_game((size, size), "zero-sum")
    rows, columns = ep.solve(game).policy.marginals()
    found = ranking(np.tile(game.payoffs, (1, 2, 1)))
    assert found[0] == pytest.approx(np.tile(rows, 2) / 2, abs=1e-8)
    assert found[1] == pytest.approx(columns, abs=1e-8)
    assert (found[1] > 0).tolist() == (columns > 0).tolist()


def test_an_optimum_on_the_edge_of_a_segment():
    # The safe row secures 1 only while the column player keeps p between 1/5 and 1/4.
    rows, columns = ranking(zero_sum([[1, 1], [4, 0], [0, 1.25]]))
    assert rows.tolist() == [1, 0, 0]
    assert columns == pytest.approx([0.25, 0.75], abs=1e-8)


def test_each_players_units_are_their_own():
    matrix = np.array([[2.0, -1], [-1, 1]])
    for mixture in ranking([1e-6 * matrix, 5 - 1e9 * matrix]):
        assert mixture == pytest.approx([0.4, 0.6], abs=1e-9)


def test_a_constant_game_is_played_uniformly():
    assert np.concatenate(ranking(np.ones((2, 2, 4)))) == pytest.approx([0.5] * 2 + [0.25] * 4)


def test_the_soccer_agents_are_ranked_alike_from_both_sides(public_data):
    wins = np.loadtxt(public_data / "open_spiel" / "soccer.txt")
    rows, columns = ranking([wins, 1 - wins])
    assert rows == pytest.approx(columns, abs=1e-6)
    assert (rows @ wins).min() == pytest.approx(0.5)


@pytest.mark.parametrize("concept", ["ce", "cce"])
def test_opposed_players_gain_no_entropy_from_a_mediator(concept):
    matrix = np.random.default_rng(0).integers(3, size=(4, 5))[[0, 1, 2, 3, 3]]
    game = ep.NormalFormGame(zero_sum(matrix))
    deviations = as_concept(concept).deviations(game.actions)
    general = most_entropy_joint(normalised(game.payoffs), deviations)
    found = ep.solve(game, concept, objective="entropy").policy.to_array()
    assert found == pytest.approx(general, abs=1e-5)
