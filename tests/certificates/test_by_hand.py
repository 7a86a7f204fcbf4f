"""Each bound, in a case so small that its formula in the manual can be worked out here."""

from math import ceil, lgamma, log, sqrt

import numpy as np
import pytest
from scipy.optimize import brentq

import equiprobe as ep
from equiprobe.confidence.moments import Tally
from equiprobe.core.concepts import as_concept
from equiprobe.families.many_players.certificate import wagers
from equiprobe.families.many_players.certificate.pooled import TO_CERTIFY, TO_JUDGE, PooledLedger
from equiprobe.families.structured.certificate.arm_ledger import ArmAccount, ArmBet
from equiprobe.families.structured.certificate.arms import Slot
from equiprobe.families.table.certificate.cells import cell_bounds
from equiprobe.families.table.certificate.claims import Claim
from equiprobe.families.table.certificate.forms import Forms
from equiprobe.families.table.certificate.ledger import Bet, Ledger
from equiprobe.families.table.certificate.stakes import Stakes
from equiprobe.theory.classes.certificate.estimation import e2d_schedule
from equiprobe.theory.classes.certificate.likelihood import ClassEvidence
from equiprobe.theory.monitoring.certificate import OutcomeSet

DELTA = 1e-3
# One player keeps to the first of two actions, which pays less.
MEANS, GAIN = np.array([0.2, 0.7]), 0.5
NOISY = ep.SampledGame(None, [2], noise_scale=0.5)
COINS = ep.ModelClass.bernoulli([[0.8], [0.2]])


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
    claim = Claim.gap(as_concept("nash").deviations(NOISY.actions), joint, mirrored=False)
    stakes = Stakes(Forms(claim, NOISY, joint), NOISY, np.full((1, 2), 0.5), np.array([0]))
    bet = Bet(stakes, 20.0, np.array([100.0, 100.0]), np.random.default_rng(0))
    ledger = Ledger(claim, DELTA, prior)
    ledger.place(bet)
    account = ledger.settle(MEANS[bet.positions, None])
    share = 0.95 * DELTA * (1 if prior is None else 0.25)
    assert account.bound() == pytest.approx(GAIN + (200 * 0.1**2 / 2 + log(1 / share)) / 20)
    _, gain, value = account.intervals()
    assert gain == around(GAIN, radius_of_sum(200 * 0.1**2, 3, 0.05 * DELTA) / 20)
    assert value == around(0.2, radius_of_sum(100 * 0.1**2, 3, 0.05 * DELTA) / 20)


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


@pytest.mark.parametrize(
    ("split", "shares", "frozen"),
    [(TO_JUDGE, (0.6, 0.35), True), (TO_CERTIFY, (0.92 / 2, 0.03), False)],
)
def test_the_audit_of_many_players(split, shares, frozen):
    """Every reward is as guessed, so an error x in W times the gain has the wealth mean exp(λx)."""
    policy, solos = np.array([[[1.0, 0.0]]]), np.array([[0.0, 0.5]])
    wager = wagers.Wager(np.ones(1), policy, solos, False, MEANS[None, :, None], weight=0.5)
    draws = wager.draw(400, np.random.default_rng(0))
    ledger = PooledLedger.open(
        np.ones((1, 2), bool), np.ones(1), split, DELTA, 0.07, swaps=False, frozen=frozen
    ).after(wager, wager.sight(draws, MEANS[draws.indices]))
    rates = np.geomspace(0.07, 0.7, 4)

    def error(delta):
        return brentq(lambda x: np.exp(rates * x).mean() - 1 / delta, 0, 100) / 200

    assert 1 <= (ledger.gap_bound() - GAIN) / error(shares[0] * DELTA) <= 1.01
    assert 1 <= (GAIN - ledger.gap_lower_bound()) / error(shares[1] * DELTA / 2) <= 1.01
    gains, values = ledger.intervals()
    radius = log(2 * 3 * 4 / (0.05 * DELTA)) / (0.7 * 200)
    assert gains[0, 0, 1] == around(GAIN, radius)
    assert values[0] == around(0.2, radius)


def fit(tails, heads, cover_radius=0.0):
    evidence = ClassEvidence(COINS.observations, DELTA, cover_radius)
    return evidence.weigh(np.array([[tails, heads]], dtype=float))


def test_a_model_survives_until_its_weight_is_delta_over_their_number():
    assert 1 / (1 + 4**5) > DELTA / 2 > 1 / (1 + 4**6)
    assert (fit(0, 5).survivors.tolist(), fit(0, 6).survivors.tolist()) == ([0, 1], [0])


def test_a_perfect_fit_is_confirmed_after_the_calls_that_the_manual_gives():
    assert 150 < 20 * log(2 / DELTA) < 155
    assert (fit(30, 120).confirmed, fit(31, 124).confirmed) == (False, True)


def test_a_cover_is_confirmed_once_the_frequencies_are_near_enough():
    for tails in range(10, 30):
        heads = 4 * tails
        mixture = lgamma(tails + 0.5) + lgamma(heads + 0.5) - lgamma(5 * tails + 1) - log(np.pi)
        squares = tails * log(0.2) + heads * log(0.8) - mixture + log(10 / DELTA)
        assert fit(tails, heads, 0.01).confirmed == (squares <= 5 * tails * (0.01 + 0.1**0.5) ** 2)


@pytest.mark.parametrize(("errors", "confirmed"), [(11, True), (14, False)])
def test_a_certificate_waits_while_one_outcome_is_plainly_off(errors, confirmed):
    """A count that is z standard errors off has a log likelihood ratio a little under z² / 2."""
    assert (errors**2 / 2 < log(10 / 1e-30)) == confirmed
    even = np.full(40, 25_000.0)
    off = even + errors * sqrt(25_000 * 39 / 40) * (np.eye(40)[0] * 40 - 1) / 39
    assert ClassEvidence(np.full((1, 1, 40), 1 / 40), 1e-30).weigh(off[None]).confirmed == confirmed
    halves, counts = np.zeros((40, 40)), np.zeros(40)
    halves[0, :20] = halves[1, 20:] = 1
    counts[:2] = 5000 + 50 * errors, 5000 - 50 * errors
    laws = OutcomeSet(np.array([np.eye(40), halves]), np.array([even, counts]), 1e-30)
    assert laws.confirmed == confirmed


def test_the_posteriors_error_and_the_radius_of_e2d():
    oracle = ep.oracles.Posterior(COINS)
    assert oracle.error_bound(500, DELTA) == pytest.approx(log(2) + 2 * log(1000))
    assert ceil(log(2 / DELTA)) == 8
    radius = 8 * sqrt(8 * (log(2) + 2 * log(32_000)) / 90_000)
    assert e2d_schedule(90_000, DELTA, oracle.error_bound) == pytest.approx((8, 10_000, radius))


def test_the_error_of_a_cover():
    """Laws are mixed with 0.01² / 50 of the uniform one, which moves them by 0.002."""
    ratio = 2 / (0.01**2 / 50)
    power = 1 / log(ratio)
    curvature = (ratio ** (1 + power) - 1 - (1 + power) * (ratio - 1)) / (sqrt(ratio) - 1) ** 2
    drift = (500 * curvature * 0.012**2 + log(2 / DELTA)) / power
    error = (sqrt(log(2) + 2 * log(2 / DELTA) + drift) + 0.002 * sqrt(500)) ** 2
    assert ep.oracles.Cover(COINS, 0.01, 0).error_bound(500, DELTA) == pytest.approx(error)
