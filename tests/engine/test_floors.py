"""No bound is below what any true certificate must allow, through the public verbs alone.

If an action that pays 1 with chance p paid 0 in all its n calls, that has the chance (1 - p)^n. So
no method can rule out p = 1 - δ^(1/n). A tiny δ makes all else in a bound small beside ln(1/δ).
"""

from math import log, sqrt

import numpy as np
import pytest
from scipy.stats import norm

import equiprobe as ep

DELTA = 1e-30
OPTIONS = {"epsilon": 0.1, "delta": DELTA, "seed": 0}
FEATURES = [{0: [1, 0], 1: [0, 1]}]
BYSTANDERS = 30
# In each game only the first player matters. Their two actions pay what `pay` says.
GAMES = {
    "table": lambda pay: ep.SampledGame(lambda profile, rng: pay(*profile), [2], (0, 1)),
    "linear": lambda pay: ep.SampledLinearGame(
        lambda profile, rng: pay(*profile), FEATURES, (0, 1)
    ),
    "roles": lambda pay: ep.SampledSymmetricGame(
        lambda counts, rng: [pay(counts[1])] * 2, 1, 2, (0, 1)
    ),
    "many players": lambda pay: ep.SampledGame(
        lambda profile, rng: [pay(profile[0])] + [0] * BYSTANDERS,
        [2] + [1] * BYSTANDERS,
        [(0, 1)] + [(0, 1e-6)] * BYSTANDERS,
    ),
}


def unseen(calls):
    return 1 - DELTA ** (1 / np.maximum(calls, 1e-9))


def run(verb, make, rewards, **options):
    """The result, and the calls of each of the first player's actions."""
    calls = np.zeros(2)

    def pay(action):
        calls[action] += 1
        return rewards[action]

    game = make(pay)
    if verb is ep.certify:
        options["policy"] = [np.eye(count)[0] for count in game.actions.shape]
    return verb(game, **OPTIONS | options), calls


@pytest.mark.parametrize("verb", [ep.learn, ep.certify])
@pytest.mark.parametrize("kind", GAMES)
def test_upper_bounds_allow_for_a_prize_that_never_came(kind, verb):
    result, calls = run(verb, GAMES[kind], [0, 0])
    mixture = result.policy.marginals()[0]
    assert result.certified
    assert result.gap_bound >= ((1 - mixture) * unseen(calls)).max()
    assert result.value_intervals[0, 1] >= (mixture * unseen(calls)).max()


@pytest.mark.parametrize("kind", GAMES)
def test_lower_bounds_allow_for_rewards_that_are_sometimes_swapped(kind):
    result, calls = run(ep.certify, GAMES[kind], [0, 1])
    assert result.status == "refuted"
    assert result.gap_lower_bound <= 1 - 2 * unseen(calls.sum())


@pytest.mark.parametrize(
    ("kind", "actions"), [(ep.SampledGame, [2]), (ep.SampledLinearGame, FEATURES)]
)
def test_gaussian_noise_leaves_at_least_the_textbook_error(kind, actions):
    def make(pay):
        return kind(lambda profile, rng: pay(*profile), actions, noise_scale=1)

    result, calls = run(ep.certify, make, [0, 0], epsilon=0.8)
    assert result.certified
    assert result.gap_bound >= norm.isf(DELTA) * sqrt((1 / calls).sum())


def test_a_concave_bound_allows_for_a_slope_that_never_showed():
    """A reward of 1 with chance p x is missed with a chance of about exp(-p Σ x)."""
    points = []

    def play(profile, rng):
        points.append(profile[0])
        return 0

    game = ep.SampledConcaveGame(play, [ep.Box(0, 1)], (0, 1), lipschitz=1)
    result = ep.certify(game, policy=(0,), **OPTIONS | {"epsilon": 0.3})
    assert np.log1p(-result.gap_bound * np.array(points)).sum() <= log(DELTA)


def test_partial_monitoring_allows_for_an_outcome_that_never_came():
    game = ep.PartialMonitoring(loss=[[0, 1], [0.2, 0.2]], feedback=[[0, 1], [0, 1]])
    result = ep.learn(game.sampled(lambda action, rng: 0), **OPTIONS)
    assert result.policy.to_array().argmax() == 0
    assert result.gap_bound >= unseen(result.calls) - 0.2


def test_a_class_keeps_a_rival_until_the_odds_against_it_pass_one_over_delta():
    means, log_odds = np.array([[0.55, 0.45], [0.45, 0.55]]), []

    def observe(decision, rng):
        won = int(rng.random() < means[0, decision])
        log_odds.append(log(0.55 / 0.45) * (1 if won != decision else -1))
        return won

    models = ep.ModelClass.bernoulli(means).sampled(observe)
    assert ep.learn(models, **OPTIONS | {"epsilon": 0.01}).certified
    assert sum(log_odds) >= log(1 / DELTA)
