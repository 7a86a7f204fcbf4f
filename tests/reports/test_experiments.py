import json
import math

import numpy as np
import pytest
from scipy import stats

import equiprobe as ep
from equiprobe.reports.experiments import estimates, reductions
from equiprobe.reports.experiments.findings import Check, Experiment, Finding
from equiprobe.reports.experiments.output import Outcome, outcomes_json, print_outcome


def test_intervals_are_those_of_scipy():
    draws = np.random.default_rng(0).normal(size=9)
    expected = stats.ttest_1samp(draws, 0).confidence_interval()
    assert estimates.mean(draws)[1:3] == pytest.approx(expected)
    for successes in (0, 7, 20):
        expected = stats.binomtest(successes, 20).proportion_ci()
        assert estimates.share(successes, 20)[1:3] == pytest.approx(expected)


def test_a_slopes_interval_covers_the_truth():
    rng, x = np.random.default_rng(0), np.arange(4)
    slopes = [
        estimates.log_slope(x, [estimates.mean(rng.exponential(math.exp(-at), 100)) for at in x])
        for _ in range(300)
    ]
    assert 0.91 <= np.mean([each.low <= -1 <= each.high for each in slopes]) <= 0.99


def test_one_check_that_is_not_settled_spoils_the_verdict(capsys):
    checks = [
        Check("inside", estimates.exact(1), most=2),
        Check("astride", estimates.bounded(1, 3), most=2),
    ]
    outcome = Outcome(Experiment("trial", "A claim.", "Little.", None), Finding(checks, []))
    print_outcome(outcome)
    assert "trial: does not agree" in capsys.readouterr().out
    [record] = json.loads(outcomes_json([outcome], False, 0))["experiments"]
    assert [record["agrees"], *(each["agrees"] for each in record["measured"])] == [0, 1, 0]
    assert record["measured"][0]["claimed"] == [None, 2]


def test_one_guess_stands_for_the_later_ones(monkeypatch):
    monkeypatch.setattr(reductions, "FEW_SECRETS", 3)
    coins = ep.ModelClass.bernoulli([[0.8, 0.3], [0.4, 0.6]])
    embedding, radii = ep.paper.ZeroSumEmbedding(coins, 9), np.linspace(0.5, 1, 11)
    few, law = embedding.games.subset([0, 1, 2, 9, 10, 11]), embedding.games.mixture([1 / 18] * 18)
    whole = [ep.dec.constrained(few, radius, law, "cce").lower for radius in radii]
    assert min(whole) < max(whole)
    assert reductions._dec_of_few(embedding, radii) == pytest.approx(whole)
