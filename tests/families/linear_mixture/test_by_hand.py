"""The bounds for linear mixtures, in cases small enough to work out from the manual."""

from math import log

import numpy as np
import pytest
from scipy.optimize import brentq

import equiprobe as ep
from equiprobe.confidence.spending import DeltaSpending
from equiprobe.families.linear_mixture.certificate.audit import Audit
from equiprobe.families.linear_mixture.certificate.checks import LinearMixtureReader
from equiprobe.families.linear_mixture.certificate.returns import Estimand, Return
from equiprobe.families.linear_mixture.certificate.sets import ConfidenceSets
from equiprobe.families.markov.episodes import Episode
from equiprobe.families.markov.gap import Responses

DELTA, COUNT, MEAN = 1e-3, 4000, 0.3


def tosses(steps):
    """One player with one action, who wins 1 at every step of three episodes in ten."""
    return [
        Episode(
            (0,) * steps, (None,) * steps, ((0,),) * steps, ((float(i < MEAN * COUNT),),) * steps
        )
        for i in range(COUNT)
    ]


def mixture_after_tosses(steps):
    """Theta is (1 - p, p), so p = 1/2 + u / √2 with u² ≤ 1/2, and a reward's V is 1/4."""
    game = ep.SampledLinearMixtureGame(
        *(print, print, [1], steps, (0, 1)),
        transition_features=np.ones((1, 1, 1, 2)),
        reward_features=[[[[0, 1]]]],
        norm_bound=1,
        initial=[1],
    )
    proved = ConfidenceSets(game, DeltaSpending(DELTA).cells)
    before = proved.sets
    moments = proved.add(LinearMixtureReader(game).visits(tosses(steps)), proved.weights)
    following, estimates = [Responses.following(np.ones((1, 1)))] * steps, [np.eye(2)[0]] * steps
    returns = [Return(game, 0, sign, following, estimates) for sign in (1, -1)]
    return returns, moments, before, proved.sets


def test_the_sets_of_a_linear_mixture_end_where_their_inequality_does():
    (value, _), _, _, sets = mixture_after_tosses(2)
    information, mixing, alpha = 2 * COUNT, 40, 0.02 * DELTA / 2

    def excess(p):
        misfit = 2 * (information * (p - MEAN)) ** 2 / (information + mixing) + 12 * (p - 0.5) ** 2
        return misfit - log(1 + information / mixing) - 2 * log(1 / alpha) - 3

    assert value.trace(sets).bound == pytest.approx(2 * brentq(excess, MEAN, 1))


def test_an_audit_of_a_linear_mixture_adds_its_penalty_and_its_margin():
    returns, moments, before, after = mixture_after_tosses(1)
    bet_sizes = np.array([0.1, 0.05])
    audit = Audit(Estimand(returns, 0.0, floored=False), bet_sizes, DELTA)
    audit.add(COUNT, moments, before, after)
    # The two means cancel. The ridge is too small to matter.
    penalties, margins = bet_sizes / 8, log(1 / DELTA) / (bet_sizes * COUNT)
    expected = (penalties + margins).sum(), penalties.sum()
    assert audit.bounds(after) == pytest.approx(expected, abs=1e-5)
