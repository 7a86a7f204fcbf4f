"""The bounds for games with state, in cases small enough to work out from the manual."""

from math import log

import numpy as np
import pytest
from scipy.optimize import brentq

import equiprobe as ep
from equiprobe.confidence.spending import DeltaSpending
from equiprobe.families.linear_mixture.certificate.audit import Ledger
from equiprobe.families.linear_mixture.certificate.checks import LinearMixtureReader
from equiprobe.families.linear_mixture.certificate.knowledge import Knowledge
from equiprobe.families.linear_mixture.certificate.returns import Return, Statement
from equiprobe.families.markov.certificate.atlas import Atlas
from equiprobe.families.markov.certificate.audit import Look, bound_level, interval_level
from equiprobe.families.markov.certificate.returns import Guesses, Quantity, Wager
from equiprobe.families.markov.certificate.steps import END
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


@pytest.mark.parametrize(
    ("level", "share"), [(bound_level(DELTA), 0.95), (interval_level(DELTA, 4), 0.05 / 4)]
)
def test_a_tabular_bound_is_the_mean_plus_the_prices_plus_the_margin(level, share):
    atlas, stake, centre = Atlas(ep.SampledMarkovGame(print, print, [1], 1, (0, 1))), 400, 0.4
    steps = atlas.add(tosses(1))
    guesses = [Guesses(np.array([centre]), np.zeros(1), np.array([to])) for to in (0, END)]
    wager = Wager(Quantity(0, 1.0, lambda layer, places: places.uniform()), guesses, 1.0)
    size = stake / COUNT
    won, lost = (-log(1 - size * (y - centre)) - size * (y - centre) for y in (1, 0))
    expected = MEAN + (MEAN * won + (1 - MEAN) * lost) / size + log(1 / (share * DELTA)) / stake
    assert Look(atlas.places(), steps).bound([wager], stake, level) == pytest.approx(expected)


def mixture_after_tosses(steps):
    """Theta is (1 - p, p), so p = 1/2 + u / √2 with u² ≤ 1/2, and a reward's V is 1/4."""
    game = ep.SampledLinearMixtureGame(
        *(print, print, [1], steps, (0, 1)),
        transition_features=np.ones((1, 1, 1, 2)),
        reward_features=[[[[0, 1]]]],
        norm_bound=1,
        initial=[1],
    )
    knowledge = Knowledge(game, DeltaSpending(DELTA))
    before = knowledge.sets
    moments = knowledge.add(LinearMixtureReader(game).visits(tosses(steps)), knowledge.weights)
    following, guesses = [Responses.following(np.ones((1, 1)))] * steps, [np.eye(2)[0]] * steps
    returns = [Return(game, 0, sign, following, guesses) for sign in (1, -1)]
    return returns, moments, before, knowledge.sets


def test_the_sets_of_a_linear_mixture_end_where_their_inequality_does():
    (value, _), _, _, sets = mixture_after_tosses(2)
    information, mixing, alpha = 2 * COUNT, 40, 0.02 * DELTA / 2

    def excess(p):
        misfit = 2 * (information * (p - MEAN)) ** 2 / (information + mixing) + 12 * (p - 0.5) ** 2
        return misfit - log(1 + information / mixing) - 2 * log(1 / alpha) - 3

    assert value.trace(sets).bound == pytest.approx(2 * brentq(excess, MEAN, 1))


def test_an_audit_of_a_linear_mixture_adds_its_charge_and_its_margin():
    returns, moments, before, after = mixture_after_tosses(1)
    stakes = np.array([0.1, 0.05])
    ledger = Ledger(Statement(returns, 0.0, floored=False), stakes, DELTA)
    ledger.add(COUNT, moments, before, after)
    # The two means cancel. The ridge is too small to matter.
    charges, margins = stakes / 8, log(1 / DELTA) / (stakes * COUNT)
    expected = (charges + margins).sum(), charges.sum()
    assert ledger.bounds(after) == pytest.approx(expected, abs=1e-5)
