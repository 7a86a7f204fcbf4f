import itertools
import math

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.stats import betabinom, binom

from equiprobe.theory.classes.certificate.likelihood import (
    LARGEST_MISFIT,
    ClassEvidence,
    free_log_likelihoods,
)
from equiprobe.theory.classes.certificate.regret import regret_bound
from equiprobe.theory.monitoring.certificate import OutcomeSet

COINS = np.array([[[0.2, 0.8]], [[0.8, 0.2]]])


def chance_of_ever(event, heads, flips):
    """The exact chance that a coin's counts meet the event within some flips."""
    alive, total = np.ones(1), 0.0
    for flip in range(1, flips + 1):
        alive = np.convolve(alive, [1 - heads, heads])
        met = [event(np.array([[flip - ones, ones]], float)) for ones in range(flip + 1)]
        total += alive[met].sum()
        alive[met] = 0
    return total


def test_the_truth_is_rarely_dropped_or_refused():
    weigh = ClassEvidence(COINS, 0.2).weigh
    assert 0.01 < chance_of_ever(lambda counts: 0 not in weigh(counts).survivors, 0.8, 60) <= 0.2
    assert 0 < chance_of_ever(lambda counts: not weigh(counts).plausible[0], 0.8, 60) <= 5e-6


def test_a_distant_truth_is_rarely_confirmed_and_a_right_one_soon():
    weigh = ClassEvidence(COINS, 0.2).weigh
    assert 2 - 2 * (math.sqrt(0.4) + math.sqrt(0.1)) > LARGEST_MISFIT
    assert chance_of_ever(lambda counts: weigh(counts).confirmed, 0.5, 90) <= 0.2
    assert chance_of_ever(lambda counts: weigh(counts).confirmed, 0.8, 90) > 0.95


def test_the_free_model_is_a_distribution_over_sequences():
    counts = np.array([np.bincount(s, minlength=3) for s in itertools.product(range(3), repeat=4)])
    assert np.exp(free_log_likelihoods(counts)).sum() == pytest.approx(1)


@pytest.mark.parametrize(
    ("ones", "flips"), [(3, 10), (700, 1000), (400_000, 10**6), (10**7, 10**8)]
)
def test_the_set_for_one_coin_is_the_mixture_interval(ones, flips):
    def excess(bias):
        return binom.logpmf(ones, flips, bias) - betabinom.logpmf(ones, flips, 0.5, 0.5) + 3

    laws = OutcomeSet(np.eye(2)[None], np.array([[flips - ones, ones]], float), math.exp(-3))
    mean, top = ones / flips, brentq(excess, ones / flips, 1 - 1e-12, xtol=1e-14)
    assert top - 1e-10 <= laws.largest(np.array([0.0, 1.0])).bound <= top + 0.02 * (top - mean)


def test_with_one_rate_and_no_delay_the_regret_bound_is_lemma_f1():
    counts, rate, samples, achieved = np.array([3, 4]), 0.1, 500, 0.02
    estimates = np.log([3, 1e-9, 1e-9, 1e-9, 4, 1e-9, 1e-9])
    lemma = achieved + (np.log(counts) + np.log(2 * counts / 0.05)).sum() / (rate * samples)
    bound = regret_bound(achieved * rate * samples, estimates, counts, rate * samples, 0.05)
    assert bound == pytest.approx(lemma)
