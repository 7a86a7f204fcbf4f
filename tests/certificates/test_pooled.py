"""The two steps of the proof, checked by exact sums rather than by chance."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import logsumexp

from equiprobe.core.concepts import as_concept
from equiprobe.core.mixture_policy import MixturePolicy
from equiprobe.families.many_players.certificate.pooled import TO_JUDGE, PooledLedger, option_sums
from equiprobe.families.many_players.certificate.wagers import EVERYONE, Draws, Wager

RATES = np.array([0.01, 0.2, 3.0])


def random_wager(rng, swaps, with_solos):
    components = rng.dirichlet(np.full(3, 0.5), (2, 2))
    components[0, 0] = [0, 0, 1]
    solos = rng.dirichlet(np.ones(7))[:6].reshape(2, 3) * with_solos
    guesses = rng.random((2, 3, 4 if swaps else 2))
    return Wager(np.array([0.3, 0.7]), components, solos, swaps, guesses, 0.8)


def every_draw(wager):
    """Each component, soloist and profile, with its chance."""
    for component, soloist, *profile in itertools.product(
        (0, 1), (EVERYONE, 0, 1), *[range(3)] * 2
    ):
        chances = [
            wager.solos[player, action]
            if player == soloist
            else wager.components[component, player, action]
            for player, action in enumerate(profile)
        ]
        together = 1 - wager.solos.sum() if soloist == EVERYONE else 1
        if chance := wager.chances[component] * np.prod(chances) * together:
            yield (component, soloist, *profile), chance


@pytest.mark.parametrize("with_solos", [True, False])
@pytest.mark.parametrize("concept", ["nash", "ce"])
@pytest.mark.parametrize("seed", range(3))
def test_no_bet_gains_on_average(seed, concept, with_solos):
    rng = np.random.default_rng(seed)
    wager, means = random_wager(rng, concept == "ce", with_solos), rng.beta(0.5, 0.5, (2, 3, 3))
    policy = MixturePolicy(wager.chances, wager.components.swapaxes(0, 1))
    gains = as_concept(concept).deviations(policy.actions).gains(means, policy.to_array())
    exponents = wager.weight * gains.reshape(2, -1, 3, 1) * RATES
    capital = 0
    for (component, soloist, *profile), chance in every_draw(wager):
        draws = Draws(np.array([component]), np.array([soloist]), np.array([profile]))
        for reward in (0.0, 1.0):
            above, below = wager.charges(wager.sight(draws, np.full((1, 2), reward)), RATES)
            odds = abs(1 - reward - means[:, *profile])[:, None, None, None]
            sides = exponents - option_sums(above, below), -exponents - option_sums(below, above)
            capital += chance * odds * np.exp(sides)
    assert capital.max() <= 1 + 1e-12
    # Without solos one term is never seen, and its bound is only safe.
    assert not with_solos or capital[..., 0].min() > 0.9999


def test_draws_have_the_chances_that_the_stakes_assume():
    rng = np.random.default_rng(0)
    wager = random_wager(rng, False, True)
    rows, counts = np.unique(np.column_stack(wager.draw(100_000, rng)), axis=0, return_counts=True)
    seen, expected = (
        dict(zip(map(tuple, rows), counts / 100_000, strict=True)),
        dict(every_draw(wager)),
    )
    assert seen.keys() <= expected.keys()
    assert all(
        abs(seen.get(row, 0) - p) < 4.5 * (p / 1e5) ** 0.5 + 2e-5 for row, p in expected.items()
    )


@pytest.mark.parametrize("frozen", [True, False])
@pytest.mark.parametrize("concept", ["cce", "ce"])
def test_the_bound_is_the_most_that_the_capital_allows(concept, frozen):
    rng, widths, swaps = np.random.default_rng(1), np.array([1.0, 3.0]), concept == "ce"
    wager = replace(random_wager(rng, swaps, True), chances=np.array([0.0, 1.0]))
    wager = replace(wager, components=rng.dirichlet(np.full(3, 9.0), (2, 2)))
    draws = wager.draw(3000, rng)
    seen = wager.sight(draws, (rng.random((3000, 2)) < 0.5).astype(float))
    ledger = PooledLedger.open(
        np.ones((2, 3), bool), widths, TO_JUDGE, 0.05, 1e-3, swaps=swaps, frozen=frozen
    )
    ledger = ledger.after(wager, seen)
    charges = option_sums(*ledger.charges).reshape(-1, 3, len(ledger.rates))
    options, slots = ledger.options.reshape(-1, 3), len(charges) // 2
    scales = widths.repeat(slots)
    priors = scales / scales.sum() / len(ledger.rates) / (1 if frozen else 3)

    def room(gains):
        each = logsumexp(ledger.rates * ledger.weight * gains[:, None, None] - charges, axis=2)
        cheapest = np.where(options, each, np.inf).min(axis=1)
        return -np.log(TO_JUDGE.upper * 0.05) - logsumexp(cheapest, b=priors)

    best = minimize(
        lambda gains: -scales @ gains, 0 * scales, constraints={"type": "ineq", "fun": room}
    )
    assert room(best.x) > -1e-4
    assert -best.fun - 1e-5 <= ledger.gap_bound() <= -1.03 * best.fun
