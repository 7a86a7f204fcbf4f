import math

import numpy as np
import pytest
from scipy.special import xlogy
from scipy.stats import entropy

import equiprobe as ep

FIRST, SECOND = np.array([0.5, 0.5, 0]), np.array([0.25, 0.5, 0.25])


@pytest.mark.parametrize(
    ("kind", "generator", "slope", "value"),
    [
        ("hellinger", lambda x: (np.sqrt(x) - 1) ** 2, 1, 1 - 0.5**0.5),
        ("kl", lambda x: xlogy(x, x) + 1 - x, math.inf, entropy(FIRST, SECOND)),
        ("chi-squared", lambda x: (x - 1) ** 2, math.inf, 0.5),
        ("total-variation", lambda x: np.abs(x - 1) / 2, 0.5, 0.25),
    ],
)
def test_each_named_divergence_is_its_f_divergence(kind, generator, slope, value):
    assert ep.dec.divergence(FIRST, SECOND, kind) == pytest.approx(value)
    assert ep.dec.divergence(FIRST, SECOND, generator) == pytest.approx(value)
    reverse = ep.dec.divergence(SECOND, FIRST, generator, slope=slope)
    assert ep.dec.divergence(SECOND, FIRST, kind) == pytest.approx(reverse)


def test_leading_axes_broadcast():
    assert ep.dec.divergence(np.eye(2)[:, None], np.eye(2)).tolist() == [[0, 2], [2, 0]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((FIRST, SECOND, "renyi"), "unknown divergence"),
        ((FIRST, [0.5, 0.5]), "do not match"),
        ((FIRST, [1]), "same number of outcomes"),
        ((FIRST, [1, 1, -1]), r"second\[2\] is -1"),
        ((SECOND, FIRST, lambda x: (x - 1) ** 2), r"first\[2\] is positive.*slope="),
        ((FIRST, SECOND, lambda x: x * np.log(x)), "NaN at 0"),
        ((FIRST, SECOND, lambda x: x**2), "must be 0 at 1, not 1"),
        ((FIRST, SECOND, math.log), "must take an array"),
        ((FIRST, SECOND, lambda x: x[:1]), "one value for each ratio"),
    ],
)
def test_bad_arguments_are_refused(arguments, message):
    with pytest.raises(ep.InputError, match=message):
        ep.dec.divergence(*arguments)


@pytest.mark.parametrize(
    ("means", "ratio"),
    [([[0.1], [0.5]], 5), ([[0.4], [0.5]], math.e), ([[0], [0.5]], math.inf), ([[0], [0]], math.e)],
)
def test_the_density_ratio(means, ratio):
    assert ep.dec.density_ratio(ep.ModelClass.bernoulli(means)) == pytest.approx(ratio)


@pytest.mark.parametrize("slope", ["steep", math.nan])
def test_a_slope_is_a_number(slope):
    with pytest.raises(ep.InputError, match="slope must be a number"):
        ep.dec.divergence(SECOND, FIRST, lambda x: (x - 1) ** 2, slope=slope)


def test_rounding_makes_no_divergence_negative_or_infinite():
    chances = np.linspace(0.1, 0.9, 50)
    laws = np.stack([chances, 1 - chances], axis=1)
    assert ep.dec.divergence(laws, laws + np.array([1e-9, -1e-9]), "kl").min() >= 0
    assert ep.dec.divergence([0.5, 0.5], [1e-200, 1], "chi-squared") == pytest.approx(2.5e199)
