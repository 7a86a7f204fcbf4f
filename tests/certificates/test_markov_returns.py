"""The inequality behind the Markov certificate, checked on exact sums rather than by sampling."""

import itertools

import numpy as np
import pytest
from scipy import sparse

import equiprobe as ep
from equiprobe.families.markov.certificate.atlas import Atlas
from equiprobe.families.markov.certificate.reach import Reach
from equiprobe.families.markov.certificate.returns import (
    Guesses,
    Quantity,
    Wager,
    optimistic_returns,
)
from equiprobe.families.markov.certificate.steps import Steps
from equiprobe.families.markov.episodes import Episode
from equiprobe.families.markov.gap import Deviation, Responses

# One player. The first step leads to state 1 with this chance; the second pays 1 with these.
LUCK, ODDS = 0.3, (0.2, 0.9)


def every_episode():
    for state, reward in itertools.product((0, 1), (0.0, 1.0)):
        chance = (LUCK if state else 1 - LUCK) * (ODDS[state] if reward else 1 - ODDS[state])
        yield Episode((0, state), (None, None), ((0,), (0,)), ((0.0,), (reward,))), chance


@pytest.mark.parametrize("stake", [0.3, 1.5, 20])
@pytest.mark.parametrize("expected_state", [-1, 0, 1])
def test_the_capital_has_a_mean_of_at_most_one(stake, expected_state):
    game = ep.SampledMarkovGame(print, print, [1], 2, (0, 1), return_range=(0, 1))
    truth, mean = (1 - LUCK) * ODDS[0] + LUCK * ODDS[1], 0.0
    guesses = [
        Guesses(np.array([0.4]), np.zeros(1), np.array([0])),
        Guesses(np.array([0.4]), np.zeros(1), np.array([expected_state])),
        Guesses(np.array([0.1, 0.9]), np.zeros(2), np.array([-1, -1])),
    ]
    wager = Wager(Quantity(0, 1.0, lambda layer, places: places.uniform()), guesses, 1.0)
    for drawn in itertools.product(every_episode(), repeat=3):
        episodes, chances = zip(*drawn, strict=True)
        atlas = Atlas(game)
        atlas.add([episode for episode, _ in every_episode()])
        steps = atlas.add(episodes)
        (upper,) = optimistic_returns([wager], stake, atlas.places(), steps)
        mean += np.prod(chances) * np.exp(stake * (truth - upper))
    assert 0 < mean <= 1
    assert stake > 1 or mean > 0.97


@pytest.mark.parametrize("deviation", Deviation)
@pytest.mark.parametrize("work", [1, 300, 1e9])
def test_reach_bounds_every_deviation_and_is_exact_given_enough_work(deviation, work):
    rng, counts = np.random.default_rng(0), [1, 2, 2, 3]
    reach, layers = Reach(work), []
    for here, there in itertools.pairwise(counts):
        legal = [np.ones((here, 2), bool)] * 2
        responses = Responses.deviating(rng.dirichlet(np.ones(4), here), legal, 0, deviation)
        flows = 1.2 * rng.dirichlet(np.full(there, 0.3), 4 * here)
        reach.advance(responses, sparse.csr_array(flows))
        layers.append((responses, flows))
    exact = []
    for values in np.eye(3):
        for responses, flows in reversed(layers):
            values = responses.best((flows @ values).reshape(-1, 4))
        exact.append(values[0])
    assert (reach.most >= np.array(exact) - 1e-12).all()
    assert work < 1e9 or reach.most == pytest.approx(exact)


def test_merging_steps_keeps_counts_means_and_variances():
    rewards = np.array([[1.0, 3.0, 1.0, 7.0]])
    steps = Steps.single(np.array([2, 2, 2, 0]), np.array([1, 1, 1, -1]), rewards)
    assert Steps.merged([steps], keep_rewards=True).counts.tolist() == [1, 2, 1]
    pooled = Steps.merged([Steps.merged([steps], False), steps], keep_rewards=False)
    assert pooled.counts.tolist() == [2, 6]
    assert pooled.rewards[0] == pytest.approx([7, 5 / 3])
    assert pooled.variances[0] == pytest.approx([0, np.var([1, 3, 1])])
