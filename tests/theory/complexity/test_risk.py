import math

import numpy as np
import pytest
from scipy.stats import binom

import equiprobe as ep
from equiprobe.theory.complexity import assessment, risk
from equiprobe.theory.complexity.assessment import assess
from equiprobe.theory.complexity.separation import Floor
from tests.theory.complexity.classes import games, two_arms


def test_theorem_3_1_for_two_arms():
    found = ep.dec.risk_bounds(two_arms(), [1_000, 1e6], delta=0.05)
    assert found.radius == pytest.approx(16 * np.sqrt(4 * math.log(40) / found.samples))
    assert found.upper == pytest.approx([0.2, 0])
    assert found.expected_upper == pytest.approx([0.2 + 0.05 * 0.4, 0.05 * 0.4])
    assert found.floor == 0


def test_theorem_5_1_has_the_bandit_rate():
    # With a hull DEC of at most (1 + 1)^2 / (4 gamma), the best gamma gives this.
    samples = np.array([1e6, 1e8])
    expected = 2 * 2 * np.sqrt(16 * math.log(2 * 3 / 0.05) / samples)
    found = ep.dec.risk_bounds(games(0, 6), samples, concept="cce", time_limit=0.5)
    assert found.maexo_upper == pytest.approx(expected, rel=0.03)
    assert ep.dec.risk_bounds(games(0, 1), 10, concept="nash").maexo_upper is None


def test_theorem_3_2_lasts_while_the_models_are_too_near_to_tell():
    models = ep.ModelClass([[[0.5, 0.5]] * 2, [[0.501, 0.499]] * 2], np.eye(2))
    found = ep.dec.risk_bounds(models, [1, 1e4, 1e7])
    assert found.lower_order == pytest.approx([0.5 / 6, 0.5 / 6, 0])


def test_models_that_look_the_same_set_a_floor():
    laws = [[[0.5, 0.5]] * 2, [[0.9, 0.1]] * 2, [[0.5, 0.5]] * 2]
    models = ep.ModelClass(laws, [[1, 0], [0, 1], [0, 1]])
    found = assess(models, None, 0.4, 0.05, None)
    assert (found.is_hopeless, found.enough_calls, found.least_calls) == (True, None, math.inf)
    assert found.floor.members.tolist() == [0, 2]
    assert found.curve.lower == pytest.approx(0.5)
    assert found.risk.lower_order == pytest.approx(0.5 / 6)
    assert assess(models, None, 0.5, 0.05, None).enough_calls == 0


def test_a_game_without_a_pure_equilibrium_is_hopeless():
    models = ep.GameClass.bernoulli([[np.eye(2), 1 - np.eye(2)]])
    assert assess(models, "pure-nash", 0.5, 0.05, None).floor.gap == 1
    assert assess(models, "nash", 0.5, 0.05, None).enough_calls == 0


def test_a_revealing_decision_is_the_one_to_explore():
    laws = [[[0.5, 0.5], [0.5, 0.5], [chance, 1 - chance]] for chance in (0.4, 0.6)]
    found = assess(ep.ModelClass(laws, [[1, 0, -1], [0, 1, -1]]), None, 0.1, 0.05, None)
    assert found.explore == pytest.approx([0, 0, 1])
    [pair] = found.pairs
    assert pair[:4] == (0, 1, pytest.approx(0.5), 2)
    # The best test is a majority vote, which needs more calls than the bound, but not vastly.
    needed = next(n for n in range(1, 999, 2) if binom.cdf(n // 2, n, 0.6) <= 0.05)
    assert needed / 2 < found.least_calls <= needed < found.enough_calls
    assert found.risk.upper[found.risk.samples == found.enough_calls] <= 0.1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"delta": 0.1}, "below 0.1"),
        ({"samples": 0}, "whole number of at least 1"),
        ({"samples": [10, 2.5]}, "whole number"),
        ({"samples": []}, "samples is empty"),
    ],
)
def test_bad_arguments_are_refused(options, message):
    with pytest.raises(ep.InputError, match=message):
        ep.dec.risk_bounds(two_arms(), **{"samples": 10} | options)


def test_models_astride_a_rounded_digit_still_look_the_same():
    chance = 0.1234567890125
    laws = [[[chance + error, 1 - chance]] * 2 for error in (-2e-17, 2e-17)]
    found = assess(ep.ModelClass(laws, np.eye(2)), None, 0.1, 0.05, None)
    assert (found.is_hopeless, found.floor.gap) == (True, 0.5)


def test_the_floor_and_the_pairs_agree_on_what_looks_the_same():
    found = assess(
        ep.ModelClass([[[1, 0]] * 2, [[1, 1e-13]] * 2], np.eye(2)), None, 0.1, 0.05, None
    )
    assert (found.is_hopeless, found.pairs[0].calls, found.explore) == (True, math.inf, None)


def test_copies_of_a_model_do_not_hide_a_floor_when_time_is_short():
    models = ep.ModelClass([[[1, 0]] * 2] * 3 + [[[0, 1]] * 2] * 2, [[1, 0]] * 4 + [[0, 1]])
    assert assess(models, None, 0.1, 0.05, 1e-9).floor.members.tolist() == [3, 4]


def test_a_pair_that_nothing_separates_is_a_floor(monkeypatch):
    monkeypatch.setattr(assessment, "irreducible_gap", lambda *_: Floor(0, 0, np.zeros(0, int)))
    found = assess(ep.ModelClass(np.ones((2, 2, 1)), np.eye(2)), None, 0.1, 0.05, None)
    assert (found.is_hopeless, found.floor.members.tolist()) == (True, [0, 1])


def test_a_target_that_is_met_but_for_rounding_is_met():
    models = ep.ModelClass(np.ones((2, 2, 1)), [[0.8, 0.2], [0.2, 0.8]])
    assert assess(models, None, 0.3, 0.05, None).enough_calls == 0


def test_theorem_5_1_is_never_worse_than_playing_blind():
    assert ep.dec.risk_bounds(two_arms(), 1).maexo_upper == pytest.approx([0.2])


def test_no_reference_is_searched_once_the_time_is_up(monkeypatch):
    monkeypatch.delattr(risk, "supremum")
    assert ep.dec.risk_bounds(two_arms(), 10, time_limit=1e-9).upper == pytest.approx([0.2])
