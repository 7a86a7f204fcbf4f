import itertools

import numpy as np
import pytest

import equiprobe as ep
from benchmarks.linear_mixture import random_mixture
from equiprobe.core.concepts import as_concept
from equiprobe.families.linear_mixture.certificate.checks import Visits
from equiprobe.families.linear_mixture.certificate.ellipsoid import Ellipsoid, Moments
from equiprobe.families.linear_mixture.certificate.returns import Return
from equiprobe.families.linear_mixture.certificate.sets import Weights
from equiprobe.families.markov.gap import Responses, deviation_of, markov_values


def true_unknowns(mixture):
    """Each step's u, recovered from the true mean rewards."""
    unknowns = []
    for h, step in enumerate(mixture.game.features):
        forms = step.rewards.reshape(-1, 1 + step.dimension)
        means = mixture.truth.rewards[:, h].ravel()
        unknowns.append(np.linalg.lstsq(forms[:, 1:], means - forms[:, 0])[0])
    return unknowns


def set_around(unknown, step, samples, rng):
    """The set after some samples of unit variance, with a centre one standard error away."""
    information = samples * np.eye(len(unknown))
    score = samples * unknown + np.sqrt(samples) * rng.choice([-1, 1], len(unknown))
    return Ellipsoid(Moments(score, information, information), step.norm_bound, 0.01)


def comonotone_outcomes(step, cell, point, prize):
    """Each (chance, visit) of a cell at which one draw decides the next state and the prizes."""
    moves = np.flatnonzero(step.sources == cell)
    edges, odds = np.cumsum(step.chances[moves] @ point)[:-1], step.rewards[:, cell] @ point / prize
    for low, high in itertools.pairwise(np.sort(np.r_[0, edges, odds, 1])):
        draw = (low + high) / 2
        move, rewards = moves[edges.searchsorted([draw])], prize * (draw < odds[:, None])
        yield high - low, Visits(np.array([cell]), move, rewards)


@pytest.mark.parametrize("samples", [0, 300, 1e6])
def test_a_visit_is_unbiased_and_no_bet_on_it_gains_on_average(samples):
    rng = np.random.default_rng(0)
    mixture = random_mixture(rng, 3, 2, (2, 2), dimension=3)
    step, unknown = mixture.game.features[0], true_unknowns(mixture)[0]
    weights = Weights(step, set_around(unknown, step, samples, rng), mixture.game.reward_range)
    bets = rng.normal(size=(200, 2)) * np.geomspace(0.01, 10, 200)[:, None]
    for cell in range(12):
        bias = wealth = slack = 0
        for chance, visit in comonotone_outcomes(step, cell, np.r_[1, unknown], 0.5):
            moments = weights.moments(visit)
            error = moments.information @ unknown - moments.score
            bias += chance * error
            slack += chance * (moments.information - moments.squares)
            wealth += chance * np.exp(bets @ error - (bets @ moments.variation * bets).sum(1) / 2)
        assert bias == pytest.approx(0, abs=1e-8)
        assert np.linalg.eigvalsh(slack).min() >= -1e-8
        assert wealth.max() <= 1 + 1e-9


@pytest.mark.parametrize("concept", ["ce", "cce"])
@pytest.mark.parametrize(("samples", "slack"), [(0, 1), (1e3, 0.5), (1e12, 1e-4)])
def test_bounds_from_wrong_targets_hold_and_close_in_on_the_exact_return(concept, samples, slack):
    rng = np.random.default_rng(1)
    mixture = random_mixture(rng, 4, 3, (2, 3), dimension=3)
    game, tables = mixture.game, rng.dirichlet(np.ones(6), (3, 4))
    sets = [
        set_around(unknown, step, samples, rng)
        for unknown, step in zip(true_unknowns(mixture), game.features, strict=True)
    ]
    estimates = np.column_stack([np.ones(3), rng.normal(size=(3, 2))])
    policy = ep.MarkovPolicy.joint(tables.reshape(3, 4, 2, 3))
    values, gains = markov_values(mixture.truth, policy, as_concept(concept))
    deviation = deviation_of(as_concept(concept))
    deviating = [Responses.deviating(each, game.all_legal, 1, deviation) for each in tables]
    following = list(map(Responses.following, tables))
    for sign, responses, exact in (1, deviating, values[1] + gains[1]), (-1, following, -values[1]):
        assert (
            exact <= Return(game, 1, sign, responses, estimates).trace(sets).bound <= exact + slack
        )
