"""The steps of the proof for role-symmetric games, against exact sums over all the profiles."""

import itertools

import numpy as np
import pytest

import equiprobe as ep
from equiprobe.families.symmetric.certificate import claims
from equiprobe.families.symmetric.certificate.claims import RoleClaim
from equiprobe.families.symmetric.certificate.forms import Pool
from equiprobe.families.symmetric.certificate.ledger import RoleBet, RoleLedger, RoleStanding, Wager

SHAPE = {"a": 4, "b": 2}, {"a": 3, "b": 2}
GAME = ep.SampledSymmetricGame(None, *SHAPE, (0, 1))
ROLES, CLAIM = GAME.roles, RoleClaim.gap(GAME)
BEFORE, AFTER = np.array([0.5, 0.5, 0, 1, 0]), np.array([0.6, 0.3, 0.1, 0.8, 0.2])


def means(counts):
    return np.sin(np.asarray(counts) @ np.arange(25).reshape(5, 5)) ** 2


def true_gap(point):
    return ep.gap(ep.SymmetricGame(means, *SHAPE), point) / 6


def bet(rng, weight, step, calls):
    """A move from one point to another, with guesses that are plainly wrong."""
    columns = np.ones(CLAIM.picks.shape[1])
    wager = Wager(
        AFTER,
        step * columns,
        np.linspace(-1, 2, 5),
        lambda counts: counts - 1.0,
        lambda form: np.full(len(form.own), calls),
        draws=1,
    )
    return RoleBet(ROLES, CLAIM, RoleStanding(BEFORE, weight * columns, columns), wager, rng)


def exact_columns(point):
    pool = Pool(ROLES, [point], 400_000, np.random.default_rng(0))
    return pool.form(point).evaluate(means(pool.counts)).mean(axis=0) @ CLAIM.picks


@pytest.mark.parametrize("point", [BEFORE, AFTER])
@pytest.mark.parametrize("most_choices", [400, 3])
def test_forms_average_to_the_gap(point, most_choices, monkeypatch):
    monkeypatch.setattr(claims, "MOST_CHOICES", most_choices)
    claim, pool = RoleClaim.gap(GAME), Pool(ROLES, [BEFORE, AFTER], 10**5, np.random.default_rng(1))
    columns = pool.form(point).evaluate(means(pool.counts)).mean(axis=0) @ claim.picks
    assert len(claim.starts) == 1 + (most_choices == 3)
    assert claim.maxima(columns).sum() == pytest.approx(true_gap(point), abs=0.015)


def test_reach_is_the_worst_corner_and_stays_under_the_ceiling():
    rng = np.random.default_rng(2)
    pool, baseline = Pool(ROLES, [BEFORE, AFTER], 500, rng), rng.random((500, 5))
    for form in pool.form(BEFORE), pool.form(AFTER).minus(pool.form(BEFORE)):
        corners = itertools.product([0, 1], repeat=5)
        worst = np.max([form.evaluate(corner - baseline) for corner in corners], axis=0)
        assert form.reach(baseline) == pytest.approx(worst)
        absolute = form.reach(0 * baseline) + form.reach(0 * baseline + 1)
        assert (absolute @ CLAIM.picks).max() <= 2 * CLAIM.ceiling


def test_no_payoffs_can_ruin_a_bet():
    placed = bet(np.random.default_rng(3), weight=50, step=20, calls=1e-3)
    for corner in itertools.product([0.0, 1.0], repeat=5):
        assert np.isfinite(placed.charges(np.tile(corner, (len(placed.counts), 1)))).all()


def test_a_moving_bet_is_fair_and_no_worse():
    rng, wealth = np.random.default_rng(4), []
    staked = 3 * exact_columns(AFTER) - 2 * exact_columns(BEFORE)
    for _ in range(400):
        placed = bet(rng, weight=2, step=1, calls=40.0)
        coins = rng.random((len(placed.counts), 1)) < means(placed.counts)
        wealth.append(np.exp(staked - placed.charges(coins * 1.0)))
    assert np.mean(wealth, axis=0) == pytest.approx(1, abs=0.07)


@pytest.mark.parametrize("prior", [None, np.arange(1.0, 7)])
def test_the_shares_add_up_to_delta(prior):
    shares = np.exp(-RoleLedger(CLAIM, AFTER, 0.05, prior).outlook().totals)
    choices, intervals = shares[CLAIM.choices], shares[CLAIM.choices.stop :]
    assert (choices.max() if prior is None else choices.sum()) + intervals.sum() == pytest.approx(
        0.05
    )
