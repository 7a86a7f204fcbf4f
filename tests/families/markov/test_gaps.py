import itertools

import numpy as np
import pytest

import equiprobe as ep
from benchmarks.markov_games import random_markov_game, tempting_first_step

STEPS, STATES, SHAPE = 2, 2, (2, 2)


def mean_return(game, joint, player):
    """By following the distribution of states forward."""
    states, total = game.initial, 0.0
    for step in range(game.horizon):
        flows = states[:, None] * joint[step].reshape(len(states), -1)
        total += (flows * game.rewards_at(step)[player]).sum()
        states = flows.ravel() @ game.transitions[step]
    return total


def gain_by_trying_everything(game, joint, player, swaps):
    maps = itertools.product(range(2), repeat=2) if swaps else [(0, 0), (1, 1), (0, 1)]
    best = 0.0
    for rule in itertools.product(list(maps), repeat=STEPS * STATES):
        moved = np.zeros_like(joint)
        for (step, state), swap in zip(np.ndindex(STEPS, STATES), rule, strict=True):
            for told, played in enumerate(swap):
                source = np.take(joint[step, state], told, axis=player)
                np.moveaxis(moved[step, state], player, 0)[played] += source
        best = max(best, mean_return(game, moved, player) - mean_return(game, joint, player))
    return best


@pytest.mark.parametrize("concept", ["ce", "cce"])
@pytest.mark.parametrize("seed", range(3))
def test_gaps_match_a_search_over_all_markov_deviations(concept, seed):
    rng = np.random.default_rng(seed)
    game = random_markov_game(rng, STATES, STEPS, SHAPE)
    joint = rng.dirichlet(np.full(4, 0.5), (STEPS, STATES)).reshape(STEPS, STATES, *SHAPE)
    expected = [gain_by_trying_everything(game, joint, k, concept == "ce") for k in range(2)]
    assert ep.player_gaps(game, joint, concept) == pytest.approx(expected)


@pytest.mark.parametrize("concept", ["ce", "cce"])
def test_a_player_may_leave_the_advice_at_one_step_and_follow_it_later(concept):
    truth, advice = tempting_first_step(1.0)
    assert ep.player_gaps(truth, advice, concept) == pytest.approx([1, 0])
    assert ep.solve(truth, concept).policy.at(0, 0)[1].sum() == pytest.approx(1)


@pytest.mark.parametrize("concept", ["nash", "ce", "cce"])
def test_one_step_in_one_state_is_a_normal_form_game(concept):
    rng = np.random.default_rng(0)
    payoffs, mixtures = rng.random((3, 2, 3, 2)), [rng.dirichlet(np.ones(n)) for n in (2, 3, 2)]
    game = ep.MarkovGame(np.ones((1, 1, 2, 3, 2, 1)), payoffs[:, None, None], [1])
    expected = ep.player_gaps(ep.NormalFormGame(payoffs), mixtures, concept)
    policy = [mixture[None, None] for mixture in mixtures]
    assert ep.player_gaps(game, policy, concept) == pytest.approx(expected)


def test_states_that_are_not_listed_are_played_uniformly():
    game = random_markov_game(np.random.default_rng(0), STATES, STEPS, SHAPE)
    joint = np.full((STEPS, STATES, *SHAPE), 0.25)
    joint[1, 0] = [[0, 1], [0, 0]]
    assert ep.gap(game, {(1, 0): {(0, 1): 1}}) == pytest.approx(ep.gap(game, joint))


@pytest.mark.parametrize(
    ("policy", "concept", "message"),
    [
        (np.tile(np.eye(2) / 2, (2, 2, 1, 1)), "nash", "correlated at step 0"),
        (np.full((3, 2, 2, 2), 0.25), "cce", "3 steps"),
        (np.full((2, 2, 2, 2), 0.3), "cce", r"sum to 1 in row \[0, 0\]"),
        ({(0, "home"): {(0, 0): 1}}, "cce", "lists state 'home'"),
        ({5: {(0, 0): 1}}, "cce", r"expected \(step, state\)"),
        (ep.ProductPolicy([[1, 0], [1, 0]]), "nash", "needs a MarkovPolicy"),
        ({}, "pure-nash", 'takes "nash", "ce" or "cce"'),
    ],
)
def test_policies_that_do_not_fit_are_refused(policy, concept, message):
    game = random_markov_game(np.random.default_rng(0), STATES, STEPS, SHAPE)
    with pytest.raises(ep.InputError, match=message):
        ep.gap(game, policy, concept)
