import itertools

import cvxpy as cp
import numpy as np
import pytest

import equiprobe as ep
from equiprobe.theory.complexity import hull
from tests.theory.complexity import classes
from tests.theory.complexity.classes import OWN_CONCEPT, games, hidden, two_arms, weights_for


def many_mixtures(models, count=300):
    drawn = np.random.default_rng(0).dirichlet(np.full(len(models), 0.6), count)
    return models.mixtures(np.vstack([np.eye(len(models)), drawn]))


def distances_from(models, law):
    return ep.dec.divergence(models.observations, law).reshape(len(models), -1)


@pytest.mark.parametrize("regret", [False, True])
@pytest.mark.parametrize("concept", [None, "cce", "ce"])
def test_the_offset_dec_of_the_hull_is_exact(concept, regret):
    models, gamma = hidden(1, 4) if concept is None else games(1, 3), 2.0
    weights = weights_for(models)
    found = ep.dec.offset(models, gamma, weights, regret, concept, hull=True, time_limit=None)
    assert found.upper - found.lower < 1e-6

    # The inner supremum at the distributions returned, for each joint deviation, by CVXPY.
    laws = models.observations.reshape(len(models), -1)
    roots = (found.explore[..., None] * models.mixture(weights) ** 0.5).ravel()
    mixture, gain = cp.Variable(len(models), nonneg=True), cp.Parameter(len(models))
    value = gain @ mixture - gamma * (2 - 2 * roots @ cp.sqrt(mixture @ laws))
    problem, values = cp.Problem(cp.Maximize(value), [cp.sum(mixture) == 1]), []
    for deviation in itertools.product(*classes.deviation_gains(models, concept)):
        gain.value = sum(deviation) @ found.exploit.ravel()
        values.append(problem.solve(cp.CLARABEL))
    assert max(values) == pytest.approx(found.upper, abs=1e-6)


@pytest.mark.parametrize("pieces", [1, hull.MAX_PIECES])
@pytest.mark.parametrize("concept", ["cce", "nash", "pure-nash", OWN_CONCEPT], ids=str)
def test_no_mixture_beats_the_upper_end(concept, pieces, monkeypatch):
    monkeypatch.setattr(hull, "MAX_PIECES", pieces)
    monkeypatch.setattr(hull, "MAX_ROUNDS", 4)
    models = games(2, 3)
    weights, mixed = weights_for(models), many_mixtures(models, 100)
    apart = distances_from(mixed, models.mixture(weights))

    found = ep.dec.offset(models, 1.5, weights, concept=concept, hull=True)
    values = classes.lottery_gaps(mixed, found, concept) - 1.5 * apart @ found.explore.ravel()
    assert values.max() <= found.upper + 1e-9

    found = ep.dec.constrained(models, 0.2, weights, concept, hull=True)
    near = apart @ found.explore.ravel() <= 0.2**2
    assert classes.lottery_gaps(mixed, found, concept)[near].max() <= found.upper + 1e-9


def test_the_hull_of_two_arms_has_its_closed_form():
    # The furthest near mixture has means 0.5 +- shift, and uniform play loses shift in it.
    radius = 0.1
    affinity = 1 - radius**2 / 2
    shift = affinity * np.sqrt(1 - affinity**2)
    found = ep.dec.constrained(two_arms(), radius, [0.5, 0.5], hull=True)
    assert found.lower <= shift <= found.upper + 1e-12
    assert found.upper - found.lower < 0.01 * shift
    assert ep.dec.constrained(two_arms(), radius, [0.5, 0.5]).upper == 0


def test_a_reference_far_from_the_hull_leaves_no_model():
    found = ep.dec.constrained(two_arms(), 0.1, [[1, 0], [1, 0]], hull=True)
    assert found.lower == found.upper == 0


@pytest.mark.parametrize("distributional", [False, True])
def test_outcomes_that_some_models_never_show(distributional):
    models = ep.ModelClass.bernoulli([[1, 0, 0], [0, 1, 0], [0, 0, 0.5]])
    weights, options = [0.5, 0.5, 0], {"distributional": distributional}
    found = ep.dec.offset(models, 0.5, weights, hull=True, **options)
    mixed = many_mixtures(models)
    sampled = ep.dec.offset(mixed, 0.5, np.pad(weights, (0, len(mixed) - 3)), **options)
    assert sampled.lower - 1e-9 <= found.upper <= min(sampled.upper + 0.01, found.lower + 1e-5)


@pytest.mark.parametrize("gamma", [1e4, 1e12])
def test_the_reference_is_in_the_hull_however_large_gamma_is(gamma):
    assert ep.dec.offset(two_arms(), gamma, [0.5, 0.5], hull=True).lower >= -1e-9
