"""Small games with known payoffs, shared by the tests of sampling."""

import numpy as np

import equiprobe as ep

PENNIES = np.array([[[0.8, 0.2], [0.2, 0.8]], [[0.2, 0.8], [0.8, 0.2]]])
DILEMMA = np.array([[[0.6, 0.1], [0.9, 0.4]], [[0.6, 0.9], [0.1, 0.4]]])


def random_means(shape, seed=0):
    return np.random.default_rng(seed).random((len(shape), *shape))


def contest(win_odds):
    return np.stack([win_odds, 1 - win_odds])


def coins(means, **declared):
    """A plain simulator, one call at a time, that pays each player 0 or 1."""

    def play(profile, rng):
        return rng.random(len(means)) < means[:, *profile]

    return ep.SampledGame(play, means.shape[1:], (0, 1), **declared)


def gaussian(means, spread, **declared):
    """A batched simulator with Gaussian noise, opposite between players if their sum is fixed."""

    def play(profiles, rng):
        noise = rng.normal(scale=spread, size=(len(profiles), len(means)))
        if "constant_sum" in declared:
            noise[:, -1] = -noise[:, :-1].sum(axis=1)
        return means[:, *profiles.T].T + noise

    return ep.SampledGame(play, means.shape[1:], batched=True, **declared)


def true_gap(means, result, concept=None):
    return ep.gap(ep.NormalFormGame(means), result.policy, concept or result.concept)


def assert_honest(means, result, concept=None):
    gap = true_gap(means, result, concept)
    assert result.gap_lower_bound - 1e-9 <= gap <= result.gap_bound + 1e-9
    assert result.certified == (result.gap_bound <= result.epsilon)


def same_result(one, other):
    return (one.calls, one.gap_bound, one.history) == (
        other.calls,
        other.gap_bound,
        other.history,
    ) and np.array_equal(one.policy.to_array(), other.policy.to_array())
