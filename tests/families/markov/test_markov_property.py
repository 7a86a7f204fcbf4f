import itertools

import numpy as np
import pytest

import equiprobe as ep
from benchmarks.linear_mixture import random_mixture
from benchmarks.markov_hidden_state import LOCKS
from equiprobe.families.markov.certificate import markov_property
from equiprobe.families.markov.certificate.markov_property import MarkovPropertyTest
from equiprobe.families.markov.episodes import Episode


def episodes(actions, rewards, states=None):
    """From arrays (episodes, steps), for one player."""
    states = np.zeros_like(actions) if states is None else states
    rows = zip(
        states.tolist(), actions[..., None].tolist(), rewards[..., None].tolist(), strict=True
    )
    return [Episode(keys, [None] * len(keys), played, paid) for keys, played, paid in rows]


def one_player(steps):
    return MarkovPropertyTest(ep.SampledMarkovGame(print, print, [2], steps, (0, 1)))


@pytest.mark.parametrize(
    ("lock", "message"),
    [
        ("nothing is random", "at step 1.*the reward of .* depended on .* the step before"),
        ("the door changes the next state", "the next state depended on"),
    ],
)
def test_a_key_that_hides_state_is_refused_before_it_is_certified(lock, message):
    with pytest.raises(ep.AssumptionError, match=f"{message}.*state_key") as caught:
        ep.learn(LOCKS[lock].game(), epsilon=0.1, seed=0)
    assert not caught.value.result.certified


@pytest.mark.parametrize(
    ("chance", "cause"),
    [
        (lambda actions, rewards, states: actions[:, 1], "2 steps before"),
        (lambda actions, rewards, states: states[:, 0], "the state"),
        (lambda actions, rewards, states: rewards[:, 2], "reward of .* the step before"),
        (lambda actions, rewards, states: actions[:, 0] ^ actions[:, 2], "the earlier"),
    ],
)
def test_each_kind_of_memory_is_found_and_named(chance, cause):
    rng = np.random.default_rng(0)
    actions, rewards, states = rng.integers(2, size=(3, 3000, 4))
    rewards[:, 3] = rng.random(3000) < 0.25 + 0.5 * chance(actions, rewards, states)
    with pytest.raises(ep.AssumptionError, match=f"at step 3.*depended on .*{cause}"):
        one_player(4).check(episodes(actions, rewards, states))


def test_rounding_that_depends_on_the_past_is_not_hidden_state():
    actions, test = np.random.default_rng(0).integers(2, size=(2000, 3)), one_player(3)
    scores = np.cumsum(np.where(actions, 0.1, 0.7), axis=1, dtype=np.float32)
    test.check(episodes(actions, np.diff(scores, prepend=np.float32(0))))
    assert not test.in_doubt


def test_over_all_orders_of_the_outcomes_the_bets_win_no_more_than_their_share():
    actions, wealths = np.array([[0, 0]] * 3 + [[1, 0]] * 2), []
    for order in itertools.permutations([0.0, 0.1, 0.1, 0.8, 1.0]):
        test = one_player(2)
        test.check(episodes(actions, np.column_stack([np.zeros(5), order])))
        wealths.append(sum(np.exp(family.wealth).sum() for family in test._families.values()))
    # The first round has 1/11 of all the wealth, and each step has half of that.
    assert 0.8 / 22 < np.mean(wealths) <= 1 / 22 < max(wealths)


@pytest.mark.parametrize(("kind", "max_in_flight"), [("tabular", 8), ("game", None)])
def test_a_groundless_doubt_costs_some_replays_and_then_ends(kind, max_in_flight, monkeypatch):
    game = getattr(random_mixture(np.random.default_rng(0), 3, 2, (2, 2), 3), kind)
    usual = ep.learn(game, epsilon=0.4, seed=0, max_in_flight=max_in_flight)
    monkeypatch.setattr(markov_property, "DOUBT", 1e-6)
    doubted = ep.learn(game, epsilon=0.4, seed=0, max_in_flight=max_in_flight)
    assert doubted.certified
    assert usual.calls < doubted.calls <= usual.calls + 12 * 48
    assert sum(doubted.effort.calls) == 2 * doubted.calls


def test_a_linear_mixture_is_tested_too():
    def step(h, first, profile, rng):
        return profile[0], [0.5 if h == 0 else float(first)], False

    game = ep.SampledLinearMixtureGame(
        *(lambda rng: 0, step, [2], 2, (0, 1)),
        transition_features=np.ones((1, 2, 1, 2)),
        reward_features=[[np.eye(2)]],
        norm_bound=1,
        initial=[1],
        state_key=lambda first: 0,
    )
    with pytest.raises(ep.AssumptionError, match="not the whole state"):
        ep.learn(game, "nash", epsilon=0.02, seed=0)
