"""The two steps of the proof, checked by exact sums rather than by chance."""

import itertools
from dataclasses import replace
from math import log

import numpy as np
import pytest
from scipy.optimize import brentq, minimize
from scipy.special import logsumexp

import equiprobe as ep
from equiprobe.core.concepts import as_concept
from equiprobe.core.mixture_policy import MixturePolicy
from equiprobe.families.many_players.certificate.bets import EVERYONE, Bet, Draws
from equiprobe.families.many_players.certificate.pooled import (
    TO_CERTIFY,
    TO_JUDGE,
    PooledSequence,
    option_sums,
)
from equiprobe.families.many_players.certificate.proofs import Certificate
from equiprobe.families.many_players.game import Arms

SIZES = np.array([0.01, 0.2, 3.0])
DELTA = 1e-3
# One player keeps to the first of two actions, which pays less.
MEANS, GAIN = np.array([0.2, 0.7]), 0.5


def random_bet(rng, swaps, with_deviations):
    components = rng.dirichlet(np.full(3, 0.5), (2, 2))
    components[0, 0] = [0, 0, 1]
    deviations = rng.dirichlet(np.ones(7))[:6].reshape(2, 3) * with_deviations
    controls = rng.random((2, 3, 4 if swaps else 2))
    return Bet(np.array([0.3, 0.7]), components, deviations, swaps, controls, 0.8)


def every_draw(bet):
    """Each component, deviator and profile, with its chance."""
    for component, deviator, *profile in itertools.product(
        (0, 1), (EVERYONE, 0, 1), *[range(3)] * 2
    ):
        chances = [
            bet.deviations[player, action]
            if player == deviator
            else bet.components[component, player, action]
            for player, action in enumerate(profile)
        ]
        together = 1 - bet.deviations.sum() if deviator == EVERYONE else 1
        if chance := bet.chances[component] * np.prod(chances) * together:
            yield (component, deviator, *profile), chance


@pytest.mark.parametrize("with_deviations", [True, False])
@pytest.mark.parametrize("concept", ["nash", "ce"])
@pytest.mark.parametrize("seed", range(3))
def test_no_bet_gains_on_average(seed, concept, with_deviations):
    rng = np.random.default_rng(seed)
    bet, means = random_bet(rng, concept == "ce", with_deviations), rng.beta(0.5, 0.5, (2, 3, 3))
    policy = MixturePolicy(bet.chances, bet.components.swapaxes(0, 1))
    gains = as_concept(concept).deviations(policy.actions).gains(means, policy.to_array())
    exponents = bet.weight * gains.reshape(2, -1, 3, 1) * SIZES
    wealth = 0
    for (component, deviator, *profile), chance in every_draw(bet):
        draws = Draws(np.array([component]), np.array([deviator]), np.array([profile]))
        for reward in (0.0, 1.0):
            above, below = bet.increments(bet.weigh(draws, np.full((1, 2), reward)), SIZES)
            odds = abs(1 - reward - means[:, *profile])[:, None, None, None]
            sides = exponents - option_sums(above, below), -exponents - option_sums(below, above)
            wealth += chance * odds * np.exp(sides)
    assert wealth.max() <= 1 + 1e-12
    # Without deviations one term is never seen, and its bound is only safe.
    assert not with_deviations or wealth[..., 0].min() > 0.9999


def test_draws_have_the_chances_that_the_importance_assume():
    rng = np.random.default_rng(0)
    bet = random_bet(rng, False, True)
    rows, counts = np.unique(np.column_stack(bet.draw(100_000, rng)), axis=0, return_counts=True)
    seen, expected = (
        dict(zip(map(tuple, rows), counts / 100_000, strict=True)),
        dict(every_draw(bet)),
    )
    assert seen.keys() <= expected.keys()
    assert all(
        abs(seen.get(row, 0) - p) < 4.5 * (p / 1e5) ** 0.5 + 2e-5 for row, p in expected.items()
    )


@pytest.mark.parametrize("frozen", [True, False])
@pytest.mark.parametrize("concept", ["cce", "ce"])
def test_the_bound_is_the_most_that_the_wealth_allows(concept, frozen):
    rng, widths, swaps = np.random.default_rng(1), np.array([1.0, 3.0]), concept == "ce"
    bet = replace(random_bet(rng, swaps, True), chances=np.array([0.0, 1.0]))
    bet = replace(bet, components=rng.dirichlet(np.full(3, 9.0), (2, 2)))
    draws = bet.draw(3000, rng)
    seen = bet.weigh(draws, (rng.random((3000, 2)) < 0.5).astype(float))
    arms = Arms(ep.SampledGame(None, [3, 3], [(0, width) for width in widths]), swaps)
    sequence = PooledSequence.open(arms, TO_JUDGE, 0.05, 1e-3, frozen)
    sequence = sequence.after(bet, seen)
    increments = option_sums(*sequence.increments).reshape(-1, 3, len(sequence.sizes))
    options, slots = sequence.options.reshape(-1, 3), len(increments) // 2
    scales = widths.repeat(slots)
    priors = scales / scales.sum() / len(sequence.sizes) / (1 if frozen else 3)

    def room(gains):
        each = logsumexp(
            sequence.sizes * sequence.weight * gains[:, None, None] - increments, axis=2
        )
        cheapest = np.where(options, each, np.inf).min(axis=1)
        return -np.log(TO_JUDGE.upper * 0.05) - logsumexp(cheapest, b=priors)

    best = minimize(
        lambda gains: -scales @ gains, 0 * scales, constraints={"type": "ineq", "fun": room}
    )
    assert room(best.x) > -1e-4
    assert -best.fun - 1e-5 <= sequence.gap_bound() <= -1.03 * best.fun


@pytest.mark.parametrize(
    ("split", "shares", "frozen"),
    [(TO_JUDGE, (0.6, 0.35), True), (TO_CERTIFY, (0.92 / 2, 0.03), False)],
)
def test_the_bounds_worked_by_hand(split, shares, frozen):
    """No residual is left, so an error x in W times the gain has the wealth mean exp(λx)."""
    policy, deviations = np.array([[[1.0, 0.0]]]), np.array([[0.0, 0.5]])
    bet = Bet(np.ones(1), policy, deviations, False, MEANS[None, :, None], weight=0.5)
    draws = bet.draw(400, np.random.default_rng(0))
    arms = Arms(ep.SampledGame(None, [2], (0, 1)), swaps=False)
    sequence = PooledSequence.open(arms, split, DELTA, 0.07, frozen)
    sequence = sequence.after(bet, bet.weigh(draws, MEANS[draws.indices]))
    sizes = np.geomspace(0.07, 0.7, 4)

    def error(delta):
        return brentq(lambda x: np.exp(sizes * x).mean() - 1 / delta, 0, 100) / 200

    assert 1 <= (sequence.gap_bound() - GAIN) / error(shares[0] * DELTA) <= 1.01
    assert 1 <= (GAIN - sequence.gap_lower_bound()) / error(shares[1] * DELTA / 2) <= 1.01
    given = ep.ProductPolicy([[1.0, 0.0]]) if frozen else None
    certificate = Certificate(arms, DELTA, split, 0.07, given)
    proof = certificate.settle(bet, bet.weigh(draws, MEANS[draws.indices]), MEANS[None, :, None])
    assert proof.upper == sequence.gap_bound()
    gains, values = sequence.intervals()
    radius = log(2 * 3 * 4 / (0.05 * DELTA)) / (0.7 * 200)
    assert gains[0, 0, 1] == pytest.approx([GAIN - radius, GAIN + radius])
    assert values[0] == pytest.approx([0.2 - radius, 0.2 + radius])
