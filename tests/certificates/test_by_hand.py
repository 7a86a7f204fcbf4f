"""Each bound, in a case so small that its formula in the manual can be worked out here."""

from math import log

import numpy as np
import pytest

import equiprobe as ep
from equiprobe.families.structured.certificate.arm_ledger import ArmAccount, ArmBet
from equiprobe.families.structured.certificate.arms import Slot

DELTA = 1e-3
# One player keeps to the first of two actions, which pays less.
MEANS, GAIN = np.array([0.2, 0.7]), 0.5
NOISY = ep.SampledGame(None, [2], noise_scale=0.5)


def around(centre, radius):
    return pytest.approx([centre - radius, centre + radius])


def radius_of_sum(squares, quantities, delta):
    """For sub-Gaussian terms whose squared scales add up to `squares`."""
    return min(2**i * squares / 2 + log(30 * quantities / delta) / 2**i for i in range(-7, 8))


SLOT = Slot(
    player=0,
    profiles=np.arange(2)[:, None],
    arm=np.arange(2),
    chance=np.ones(2),
    options=np.array([[-1.0, 1.0]]),
    slack=np.zeros(1),
    exact=1,
    value=np.array([1.0, 0.0]),
    describe=str,
)


def audited_arms(game, slot, guess):
    bet = ArmBet(game, [slot], [guess], [np.ones(2)], 20.0, 200, np.random.default_rng(0))
    return ArmAccount.open(game, [slot], [guess], DELTA).settled(bet, MEANS[bet.positions, None])


def test_the_audit_of_a_linear_or_concave_game():
    """The same calls as for the table."""
    guess, error = np.array([0.4, 0.5]), (200 * 0.1**2 / 2 + log(1 / (0.95 * DELTA))) / 20
    account = audited_arms(NOISY, SLOT, guess)
    assert account.bound() == pytest.approx(GAIN + error)
    refuting = audited_arms(NOISY, SLOT.reversed(0, lift=1.0), guess)
    assert refuting.reversed_bound() == pytest.approx(GAIN - error)
    ((gain,),), (value, total) = account.option_intervals(), account.overall_intervals()
    assert gain == around(GAIN, radius_of_sum(200 * 0.1**2, 1, 0.025 * DELTA) / 20)
    assert total == around(GAIN, radius_of_sum(200 * 0.1**2, 2, 0.025 * DELTA) / 20)
    assert value == around(0.2, radius_of_sum(100 * 0.1**2, 2, 0.025 * DELTA) / 20)


def test_within_a_range_a_right_guess_leaves_only_the_price_of_confidence():
    account = audited_arms(ep.SampledGame(None, [2], (0, 1)), SLOT, MEANS)
    assert account.bound() == pytest.approx(GAIN + log(1 / (0.95 * DELTA)) / 20)
