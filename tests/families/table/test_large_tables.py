"""Tables too large to plan every mixture for."""

import numpy as np
import pytest

import equiprobe as ep
from benchmarks.games import coin_game, contest
from benchmarks.many_games import ring
from benchmarks.tails import league_odds
from equiprobe.core.errors import NoEquilibriumError
from equiprobe.families.table import searches
from equiprobe.families.table.joint import MarginCost
from equiprobe.solvers import nash_equilibrium


@pytest.mark.parametrize(("players", "actions"), [(13, 2), (9, 3), (8, 4)])
def test_a_crowd_seeks_a_cce_by_default(players, actions):
    game = ring(players, actions, np.random.default_rng(0)).game()
    assert ep.learn(game, epsilon=0.05, seed=0, budget=12).concept == "cce"


@pytest.mark.parametrize("concept", ["nash", "ce", "cce"])
def test_nineteen_players_need_no_table_even_for_a_small_epsilon(concept):
    game = ring(19, 2, np.random.default_rng(0)).game()
    result = ep.learn(game, concept, epsilon=0.01, seed=0, budget=300)
    assert result.calls == 300
    assert result.effort.columns == ("player", "action")


def test_a_wide_policy_of_a_deterministic_crowd_is_audited():
    truth = ring(19, 2, np.random.default_rng(0))
    game = ep.SampledGame(
        lambda rows, _: truth.means(rows), truth.shape, (0, 1), batched=True, deterministic=True
    )
    policy = ep.ProductPolicy([[0.5, 0.5]] * 19)
    result = ep.certify(game, "nash", policy=policy, epsilon=0.3, seed=0)
    assert 0.3 < result.gap_lower_bound <= truth.truth(policy, swaps=False)[0].sum()


@pytest.mark.parametrize("symmetric", [True, False])
def test_subgames_find_an_equilibrium_of_small_support(symmetric, monkeypatch):
    monkeypatch.setattr(searches, "MAX_PLAN_SIZE", 300)  # six of twelve actions each
    means = contest(league_odds(12, np.random.default_rng(0)))
    result = ep.learn(coin_game(means, one_winner=True, symmetric=symmetric), epsilon=0.1, seed=0)
    assert ep.gap(ep.NormalFormGame(means), result.policy) <= result.gap_bound <= 0.1
    assert np.count_nonzero(result.policy.to_array()) <= 42


def test_a_run_ends_if_every_equilibrium_is_too_wide(monkeypatch):
    monkeypatch.setattr(searches, "MAX_PLAN_SIZE", 50)  # two of six actions each
    game = coin_game(contest(np.eye(6)), one_winner=True)
    result = ep.learn(game, epsilon=0.05, seed=0, budget=10**6)
    assert result.status == "undecided"
    assert "only mixtures of some of the actions" in result.reason


def test_the_firmest_profile_is_found_in_a_large_table():
    payoffs = np.random.default_rng(0).random((2, 200, 200))
    payoffs[:, 17, 150] = 1.2
    assert MarginCost.for_game(payoffs, 0.05).cheapest_cell(payoffs) == 17 * 200 + 150


def test_the_solver_gives_up_when_its_work_is_spent():
    pennies = np.array([[[3, 0], [0, 1]], [[0, 1], [2, 0]]], dtype=float)
    with pytest.raises(NoEquilibriumError):
        nash_equilibrium(pennies, work=0)
    assert nash_equilibrium(pennies, work=1e6)[1] == pytest.approx([0.25, 0.75])
