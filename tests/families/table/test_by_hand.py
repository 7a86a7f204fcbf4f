"""Each bound, in a case so small that its formula in the manual can be worked out here."""

from math import log, sqrt

import numpy as np
import pytest

import equiprobe as ep
from equiprobe.confidence.moments import Tally
from equiprobe.core.concepts import NASH
from equiprobe.families.table.certificate.audit import Audit, Gaps
from equiprobe.families.table.certificate.cells import cell_bounds
from equiprobe.families.table.certificate.estimand import Estimand, Functionals
from equiprobe.families.table.certificate.estimator import Estimator
from equiprobe.families.table.certificate.sequences import Bet, Totals

DELTA = 1e-3
# One player keeps to the first of two actions, which pays less.
MEANS, GAIN = np.array([0.2, 0.7]), 0.5
NOISY = ep.SampledGame(None, [2], noise_scale=0.5)


def around(centre, radius):
    return pytest.approx([centre - radius, centre + radius])


def radius_of_sum(squares, quantities, delta):
    """For sub-Gaussian terms whose squared scales add up to `squares`."""
    return min(2**i * squares / 2 + log(30 * quantities / delta) / 2**i for i in range(-7, 8))


@pytest.mark.parametrize(
    ("declared", "rewards", "radius"),
    [
        ({"noise_scale": 3}, [0, 1], lambda level: 3 * sqrt(2 * level / 1000)),
        ({"reward_range": (0, 1)}, [0, 1], lambda level: sqrt(level / 2000)),
        (
            {"reward_range": (0, 1)},
            [0.49, 0.51],
            lambda level: 0.01 * sqrt(2 * level / 999) + 7 * level / (3 * 999),
        ),
    ],
    ids=["sub-Gaussian", "Hoeffding", "Maurer and Pontil"],
)
def test_an_interval_on_one_payoff(declared, rewards, radius):
    tally = Tally(1, 2)
    tally.add(np.zeros(1000, dtype=int), np.resize(rewards, (1000, 1)) * 1.0)
    ends = cell_bounds(ep.SampledGame(None, [2], **declared), tally, DELTA)
    level = log(8 * 2 * 1000 * 1001 / DELTA)
    assert [end[0, 0] for end in ends] == around(0.5, radius(level))


@pytest.mark.parametrize("prior", [None, np.array([0.75, 0.25])])
def test_the_audit_of_a_table(prior):
    """A weight of 20 over 100 calls of each action, so each call's noise has the scale 0.1."""
    joint = np.array([1.0, 0.0])
    estimand = Estimand.gap(NASH.deviations(NOISY.actions), joint, mirrored=False)
    estimator = Estimator(
        Functionals(estimand, NOISY, joint), NOISY, np.full((1, 2), 0.5), np.array([0])
    )
    bet = Bet(estimator, 20.0, np.array([100.0, 100.0]), np.random.default_rng(0))
    totals = Totals.start(estimand, DELTA, prior).after(bet, MEANS[bet.positions, None])
    share = 0.95 * DELTA * (1 if prior is None else 0.25)
    assert totals.bound() == pytest.approx(GAIN + (200 * 0.1**2 / 2 + log(1 / share)) / 20)
    audit = Audit(Gaps(NOISY, NASH), estimand, ep.ProductPolicy([joint]), DELTA, prior)
    audit.place(audit.policy, bet)
    assert audit.settle(MEANS[bet.positions, None]).totals.bound() == totals.bound()
    _, gain, value = totals.intervals()
    assert gain == around(GAIN, radius_of_sum(200 * 0.1**2, 3, 0.05 * DELTA) / 20)
    assert value == around(0.2, radius_of_sum(100 * 0.1**2, 3, 0.05 * DELTA) / 20)
