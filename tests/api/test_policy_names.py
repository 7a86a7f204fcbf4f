"""In every family, a result's policy is the one that was audited, under the game's own names."""

import numpy as np
import pytest

import equiprobe as ep
from tests.runs import kinds

NAMES = [["rest", "work"]] * 2


def play(profile, rng):
    return [float(action == "work") for action in profile]


def product(actions):
    return ep.ProductPolicy([[0, 1]] * 2, actions)


def joint(actions):
    return ep.JointPolicy([[0, 0], [0, 1]], actions)


def mixture(actions):
    return ep.MixturePolicy([0.5, 0.5], [[[0, 1], [0.1, 0.9]]] * 2, actions)


def crowd(actions):
    return ep.MixturePolicy([0.5, 0.5], [[[0, 1], [0.1, 0.9]]] * 40, actions and actions * 20)


def by_state(actions):
    return ep.MarkovPolicy.product([np.tile([0, 1], (2, 2, 1))] * 2, actions)


TABLE = ep.SampledGame(play, NAMES, (0, 1))
LINEAR = ep.SampledLinearGame(play, [{"rest": [0], "work": [1]}] * 2, (0, 1))
CASES = [
    *((game, make) for game in (TABLE, LINEAR) for make in (product, joint, mixture)),
    (ep.SampledGame(play, NAMES * 20, (0, 1)), crowd),
    (ep.SampledSymmetricGame(lambda counts, rng: [0, 1], 2, NAMES[0], (0, 1)), product),
    (kinds.markov(), by_state),
    (kinds.linear_mixture(), by_state),
]


@pytest.mark.parametrize(("game", "make"), CASES)
def test_a_policy_takes_the_names_of_the_game_or_is_refused(game, make):
    result = ep.certify(game, "cce", policy=make(None), budget=20, seed=0)
    assert result.policy.actions == game.actions
    with pytest.raises(ep.InputError, match="action 0 is 'play' in the policy, but 'rest' in"):
        ep.certify(game, "cce", policy=make([["play", "rest"]] * 2), budget=20)


def test_a_count_of_actions_has_an_order_too():
    with pytest.raises(ep.InputError, match="another order"):
        ep.gap(ep.NormalFormGame(np.zeros((2, 2, 2))), joint([[1, 0]] * 2), "cce")
