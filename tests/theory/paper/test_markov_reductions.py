import itertools

import numpy as np
import pytest

import equiprobe as ep
from equiprobe.families.markov.known_game import MarkovGame

paper = ep.paper
STEPS, STATES = 3, 2


def random_game(rng, shape):
    transitions = rng.dirichlet(np.ones(STATES), (STEPS, STATES, *shape))
    rewards = rng.random((len(shape), STEPS, STATES, *shape))
    return MarkovGame(transitions, rewards, [1, 0]), transitions


def random_policy(rng, shape):
    return [rng.dirichlet(np.ones(count), (STEPS, STATES)) for count in shape]


def test_occupancies_are_sums_over_paths():
    rng = np.random.default_rng(0)
    (game, transitions), [policy] = random_game(rng, (2,)), random_policy(rng, (2,))
    expected = np.zeros((STEPS, STATES, 2))
    for path in itertools.product(np.ndindex(STATES, 2), repeat=STEPS):
        chance = game.initial[path[0][0]] * np.prod([policy[h][at] for h, at in enumerate(path)])
        chance *= np.prod([transitions[h][path[h]][path[h + 1][0]] for h in range(STEPS - 1)])
        for step, place in enumerate(path):
            expected[step][place] += chance
    assert paper.occupancies(game, [policy]) == pytest.approx(expected)


@pytest.mark.parametrize("shape", [(3,), (2, 3)])
def test_one_policy_matches_a_mixtures_occupancies(shape):
    rng = np.random.default_rng(1)
    game, _ = random_game(rng, shape)
    policies, weights = [random_policy(rng, shape) for _ in range(3)], [0.2, 0.3, 0.5]
    matching = paper.matching_policy(game, policies, weights)
    mixed = np.tensordot(weights, [paper.occupancies(game, each) for each in policies], 1)
    assert paper.occupancies(game, matching) == pytest.approx(mixed)
    assert matching.at(0, 1) == pytest.approx(np.full(shape, 1 / np.prod(shape)))


def test_an_induced_mdp_keeps_the_players_value_and_gap():
    rng = np.random.default_rng(2)
    (game, _), policy = random_game(rng, (2, 3, 2)), random_policy(rng, (2, 3, 2))
    for player, gap in enumerate(ep.player_gaps(game, policy, "nash")):
        mdp = paper.induced_mdp(game, policy, player)
        assert ep.gap(mdp, [policy[player]], "nash") == pytest.approx(gap)
        value = (paper.occupancies(mdp, [policy[player]]) * mdp.rewards[0]).sum()
        assert value == pytest.approx(
            (paper.occupancies(game, policy) * game.rewards[player]).sum()
        )


def test_illegal_actions_stay_unplayed():
    rng = np.random.default_rng(3)
    game, transitions = random_game(rng, (2, 2))
    legal = [[[True, False], [True, True]], [[True, True], [False, True]]]
    game = MarkovGame(transitions, game.rewards, [1, 0], legal=legal, states=["a", "b"])
    assert paper.matching_policy(game, [{}], [1]).at(0, "b").tolist() == [[0, 0.5], [0, 0.5]]
    assert paper.occupancies(paper.induced_mdp(game, {}, 0), {})[:, 0, 1].max() == 0
    with pytest.raises(ep.InputError, match="which the game lacks"):
        paper.occupancies(game, {(0, "c"): {(0, 0): 1}})
    with pytest.raises(ep.InputError, match="one per policy"):
        paper.matching_policy(game, [{}], [0.5, 0.5])
