"""The steps of the proof, checked by enumerating every choice of options and every outcome."""

import itertools

import numpy as np
import pytest

import equiprobe as ep
from equiprobe.core.concepts import as_concept
from equiprobe.core.policies import product_table
from equiprobe.families.table.certificate.claims import Claim
from equiprobe.families.table.certificate.forms import Forms
from equiprobe.families.table.certificate.ledger import Bet, Ledger
from equiprobe.families.table.certificate.stakes import Stakes

OWN = ep.Concept([[{0: 1}, lambda profile: profile[::-1]], [[[0.5, 0.5], [0.0, 1.0]]]])
CASES = [
    ("nash", (2, 3), {}),
    ("nash", (3, 2), {"constant_sum": 1}),
    ("nash", (2, 2, 2), {"constant_sum": 1}),
    ("nash", (3, 3), {"symmetric": True}),
    ("nash", (3, 3), {"symmetric": True, "constant_sum": 1}),
    ("cce", (2, 2, 2), {}),
    ("cce", (2, 2), {"symmetric": True}),
    ("ce", (2, 3), {}),
    ("ce", (2, 2), {"constant_sum": 1}),
    (OWN, (2, 2), {}),
]


def payoffs_for(game, rng):
    shape = game.actions.shape
    table = rng.random((len(shape), *shape))
    if game.constant_sum:
        table /= table.sum(axis=0)
    return (table + table[::-1].transpose(0, 2, 1)) / 2 if game.symmetric else table


def staked(concept, shape, declared, rng, anchored=False):
    """A game, its true payoffs, a random policy, and stakes on it with a wrong baseline."""
    game = ep.SampledGame(None, shape, (0, 1), **declared)
    mirrored = game.symmetric and concept == "nash"
    mixtures = [rng.dirichlet(np.ones(count)) for count in shape]
    joint = rng.dirichlet(np.ones(np.prod(shape))).reshape(shape)
    if concept == "nash":
        joint = product_table(mixtures[:1] * 2 if mirrored else mixtures)
    claim = Claim.gap(as_concept(concept).deviations(game.actions), joint, mirrored)
    anchors = claim.start if anchored else np.zeros(0, dtype=int)
    stakes = Stakes(Forms(claim, game, joint), game, payoffs_for(game, rng), anchors)
    return game, payoffs_for(game, rng), joint, stakes


def choices(claim):
    return itertools.product(*np.split(np.arange(len(claim.options)), claim.start[1:]))


def outcomes(game, means):
    """Rewards at the ends of the range that have these means, with their chances."""
    if game.constant_sum:
        return zip(np.eye(len(means)), means, strict=True)
    corners = np.array(list(itertools.product([0.0, 1.0], repeat=len(means))))
    return zip(corners, np.where(corners, means, 1 - means).prod(axis=1), strict=True)


@pytest.mark.parametrize(("concept", "shape", "declared"), CASES)
def test_the_forms_give_the_exact_gains_and_values(concept, shape, declared):
    _, means, joint, stakes = staked(concept, shape, declared, np.random.default_rng(0))
    claim, values = stakes.forms.claim, means.reshape(len(means), -1) @ joint.ravel()
    assert stakes.forms.evaluate(means) == pytest.approx([*claim.rates(means, joint), *values])
    gap = np.maximum(claim.slot_maxima(claim.rates(means, joint)), 0).sum()
    assert gap == pytest.approx(ep.gap(ep.NormalFormGame(means), joint, concept))


def owed(charges, choice):
    """What one choice of options is charged."""
    total = charges.common + charges.options[list(choice)].sum()
    if charges.pairs is not None:
        total += sum(charges.pairs[pair] for pair in itertools.combinations(choice, 2))
    return total


@pytest.mark.parametrize("paired", [False, True])
@pytest.mark.parametrize("anchored", [False, True])
@pytest.mark.parametrize(("concept", "shape", "declared"), CASES)
def test_every_choice_makes_a_supermartingale(concept, shape, declared, anchored, paired):
    rng = np.random.default_rng(1)
    game, means, joint, stakes = staked(concept, shape, declared, rng, anchored)
    forms, claim, stakes.paired = stakes.forms, stakes.forms.claim, paired
    # The hardest bet that the limit on losses allows: one call in all.
    weight = 1 / stakes.least_calls.sum()
    chances = weight * stakes.least_calls
    excess = weight * (claim.rates(means, joint) - stakes.predicted[: len(claim.options)])
    wealth = dict.fromkeys(choices(claim), 0.0)
    for position in np.flatnonzero(stakes.needed):
        for rewards, chance in outcomes(game, forms.at_cells(means)[position]):
            scale = np.array([weight / chances[position]])
            charges = stakes.charge(np.array([position]), scale, rewards[None])
            for choice in wealth:
                exponent = excess[list(choice)].sum() - owed(charges, choice)
                wealth[choice] += chances[position] * chance * np.exp(exponent)
    assert 0.7 < min(wealth.values()) <= max(wealth.values()) <= 1 + 1e-12


@pytest.mark.parametrize("anchored", [False, True])
@pytest.mark.parametrize(("concept", "shape", "declared"), CASES)
def test_noise_is_charged_at_least_half_its_squared_scale(concept, shape, declared, anchored):
    _, means, _, bounded = staked(concept, shape, declared, np.random.default_rng(2))
    forms, claim = bounded.forms, bounded.forms.claim
    game = ep.SampledGame(None, shape, noise_scale=1.0, **declared)
    stakes = Stakes(forms, game, means, claim.start if anchored else np.zeros(0, dtype=int))
    # The directions in which noise of scale 1 can move all the rewards together.
    signs = np.array(list(itertools.product([-1, 0, 1], repeat=len(shape))))
    signs = signs[signs.sum(axis=1) == 0] if game.constant_sum else signs
    for position, baseline in enumerate(stakes.baseline):
        at = np.array([position]), np.ones(1)
        calm = stakes.charge(*at, baseline[None])
        moved = np.array([stakes.charge(*at, (baseline + sign)[None]).sums for sign in signs])
        for choice in map(list, choices(claim)):
            scale = np.abs(moved[:, choice].sum(axis=1)).max()
            assert calm.options[choice].sum() + calm.common >= scale**2 / 2 - 1e-12


@pytest.mark.parametrize("anchored", [False, True])
@pytest.mark.parametrize(("concept", "shape", "declared"), CASES)
def test_the_ledger_covers_every_choices_exact_charge(concept, shape, declared, anchored):
    rng = np.random.default_rng(3)
    game, _, _, stakes = staked(concept, shape, declared, rng, anchored)
    claim = stakes.forms.claim
    bet, ledger = Bet(stakes, 6.0, np.zeros(len(stakes.needed)), rng), Ledger(claim, 0.05)
    ledger.place(bet)
    corners = np.array([rewards for rewards, _ in outcomes(game, np.ones(len(shape)))])
    rewards = rng.choice(corners, len(bet.positions))
    samples = zip(bet.positions[:, None], rewards[:, None], strict=True)
    gains = np.array([stakes.charge(at, bet.scales[at], paid).sums for at, paid in samples])
    ledger.settle(rewards[:3])
    options, constant, *_ = ledger.settle(rewards[3:]).standing
    for choice in map(list, choices(claim)):
        exact = 6 * stakes.predicted[choice].sum() - np.log1p(-gains[:, choice].sum(axis=1)).sum()
        assert options[choice].sum() + constant + np.log(0.95 * 0.05) >= exact - 1e-9


def test_a_bet_on_one_coin_gives_the_textbook_bound():
    game = ep.SampledGame(None, [2], (0, 1))
    joint = np.array([1.0, 0.0])
    claim = Claim.gap(as_concept("nash").deviations(game.actions), joint, mirrored=False)
    stakes = Stakes(Forms(claim, game, joint), game, np.full((1, 2), 0.5), np.array([0]))
    bet = Bet(stakes, 20.0, np.array([100.0, 100.0]), np.random.default_rng(0))
    ledger, rewards = Ledger(claim, 0.05), np.random.default_rng(1).random(200)
    ledger.place(bet)
    assert ledger.settle(rewards[:150, None]) is None
    account = ledger.settle(rewards[150:, None])
    terms = 0.2 * np.where(bet.positions == 1, 1, -1) * (rewards - 0.5)
    expected = (-np.log1p(-terms).sum() - np.log(0.95 * 0.05)) / 20
    assert account.bound() == pytest.approx(expected)
