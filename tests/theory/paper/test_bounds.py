import itertools
import math

import numpy as np
import pytest

import equiprobe as ep

paper = ep.paper


def test_a_power_law_is_regular_below_the_square():
    linear = paper.regularity(lambda radius: 3 * radius, [0.1, 0.5], shrink=4)
    assert (linear.lower, linear.upper, linear.exponent) == pytest.approx((2, 2, 1))
    logs = math.log(20) * math.log(8) * math.log(100)
    assert linear.upper_order(0.01, 8, 100) == pytest.approx(math.sqrt(logs * 2 * 0.01))
    nonparametric = paper.regularity(lambda radius: radius**0.6, [0.1], shrink=9)
    assert nonparametric.exponent == pytest.approx(0.6 / 1.4)
    assert paper.regularity(lambda radius: radius**3, [0.1]).holds is False


def test_a_class_is_regular_until_its_dec_vanishes():
    assert paper.regularity(paper.needle_bandit(3, 6), [0.1], time_limit=None).holds
    two = ep.ModelClass.bernoulli([[0.7, 0.3], [0.3, 0.7]])
    found = paper.regularity(two, [0.3], time_limit=None)
    assert (found.holds, found.exponent) == (False, math.inf)


def test_covers_are_the_smallest():
    models = ep.ModelClass.bernoulli(np.random.default_rng(0).random((8, 2)))
    laws = models.observations
    distances = ep.dec.divergence(laws[:, None], laws).max(axis=2)
    subsets = [list(s) for size in range(1, 9) for s in itertools.combinations(range(8), size)]
    reach = np.array([distances[:, each].min(axis=1).max() for each in subsets])
    sizes = np.array(list(map(len, subsets)))
    for radius in (0, 0.2, 0.3, 0.5, 2):
        found = paper.cover(models, radius)
        assert len(found.models) == found.least == sizes[reach <= radius**2].min()
        nearest = found.members[distances[:, found.members].argmin(axis=1)]
        losses = models.values.max(axis=1, keepdims=True) - models.values
        assert (losses - losses[nearest]).max() <= found.gap_error + 1e-12
    for samples in (1, 3, 5, 10, 1_000):
        expected = (np.log(sizes) + samples * reach).min()
        assert paper.estimation_complexity(models, samples) == pytest.approx(expected)


def test_proposition_a1_bounds_a_class_of_games():
    games = ep.GameClass.bernoulli(np.random.default_rng(0).random((12, 2, 2, 3)))
    rates = paper.normal_form_rates([2, 3])
    assert (
        ep.dec.offset(games, 20, np.full(12, 1 / 12), True, "ce").upper <= rates.offset(20) == 0.5
    )
    best = min(rates.offset(gamma) + gamma * 0.1**2 for gamma in np.geomspace(1, 1e3, 2_000))
    assert rates.constrained(0.1) == pytest.approx(best, rel=1e-4)


def test_the_closed_forms():
    many = paper.normal_form_rates([2] * 40)
    risks = [many.risk(100, concept) for concept in ("nash", "ce", "cce")]
    assert risks == pytest.approx(np.sqrt([2**41, 40**4 * 4, 40**3 * 80]) / 10)
    assert paper.normal_form_rates([2] * 2_000).risk(100) == math.inf
    assert paper.linear_rates([3, 4]).offset(7) == 2
    assert paper.linear_rates([3] * 40).risk(1, "cce") == pytest.approx(3 * 40**2.5)
    assert paper.concave_rates([1, 2]).offset(1) == 34
    assert paper.concave_rates([1, 4], socially_concave=True).risk(4) == 64
    markov = paper.markov_rates([2, 3], states=4, horizon=2)
    assert markov.offset(1) == pytest.approx(27 * 2 * 8 * math.log(2) * 4 * 5)
    assert markov.risk(18) == 32


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: paper.regularity(abs, [2]), "above 0 and below 2"),
        (lambda: paper.regularity(abs, [1], shrink=1), "above 1"),
        (lambda: paper.regularity(lambda radius: -radius, [1]), "at least 0"),
        (lambda: paper.concave_rates([10**80]), "between 1 and 1e"),
        (lambda: paper.cover(paper.needle_bandit(), -1), "at least 0"),
        (lambda: paper.normal_form_rates([2, 1]), "at least 2"),
        (lambda: paper.linear_rates(3), "one number per player"),
        (lambda: paper.concave_rates([2]).risk(10, "nash"), "for cce, not 'nash'"),
        (lambda: paper.markov_rates([2], 3, 1), "horizon must be .* at least 2"),
    ],
)
def test_parameters_out_of_range_are_refused(call, message):
    with pytest.raises(ep.InputError, match=message):
        call()
