"""Random classes, and the paper's definitions written out literally to check the package by."""

import itertools

import cvxpy as cp
import numpy as np

import equiprobe as ep

# A player may only be told 0 and play 1, or be told 1 and toss a coin.
OWN_CONCEPT = ep.Concept([[{0: 1}], [[[1, 0], [0.5, 0.5]]]])


def hidden(seed, models=6, decisions=3, outcomes=3):
    rng = np.random.default_rng(seed)
    laws = rng.dirichlet(np.ones(outcomes), (models, decisions))
    return ep.ModelClass(laws, rng.random((models, decisions)))


def games(seed, models=4, shape=(2, 2)):
    rng = np.random.default_rng(seed)
    return ep.GameClass.bernoulli(rng.uniform(0.05, 0.95, (models, len(shape), *shape)))


def two_arms(gap=0.4):
    """Two bandits that disagree on which arm is better."""
    high, low = 0.5 + gap / 2, 0.5 - gap / 2
    return ep.ModelClass.bernoulli([[high, low], [low, high]])


def weights_for(models, seed=0):
    return np.random.default_rng(seed).dirichlet(np.ones(len(models)))


def uniform(models):
    return np.full(len(models), 1 / len(models))


def distances(models, weights):
    """(models, cells): squared Hellinger distances from the mixture."""
    laws = models.observations.reshape(len(models), -1, len(models.outcomes))
    return ((laws**0.5 - np.tensordot(weights, laws, 1) ** 0.5) ** 2).sum(axis=2)


def typical_radius(models, weights):
    return float(np.sqrt(np.median(distances(models, weights).max(axis=1)) * 0.8))


def deviation_gains(models, concept):
    """Per player, (deviations, models, cells): every swap for "ce", else every commitment."""
    parts = []
    for player, count in enumerate(models.actions.shape):
        if concept == "ce":
            maps = list(itertools.product(range(count), repeat=count))
        else:
            maps = [[action] * count for action in range(count)] + [range(count)]
        own = models.payoffs[:, player]
        gains = [np.take(own, list(swap), axis=1 + player) - own for swap in maps]
        parts.append(np.reshape(gains, (len(maps), len(models), -1)))
    return parts


def gap_expression(gains, model, policy):
    return sum(cp.max(own[:, model] @ policy) for own in gains)


def lottery_gaps(models, dec, concept):
    """(models,): each model's mean gap under the lottery, through `ep.gap`."""
    known = [ep.NormalFormGame(payoffs) for payoffs in models.payoffs]
    return np.array(
        [
            sum(chance * ep.gap(game, policy, concept) for chance, policy in dec.lottery)
            for game in known
        ]
    )


def constrained_by_milp(models, radius, weights, concept, regret):
    """The constrained DEC with a binary variable for each model's exclusion."""
    gains, near = deviation_gains(models, concept), distances(models, weights) / radius**2
    exploit, explore = (cp.Variable(near.shape[1], bounds=[0, 1]) for _ in range(2))
    level, excluded = cp.Variable(nonneg=True), cp.Variable(len(models), boolean=True)
    constraints = [cp.sum(exploit) == 1, cp.sum(explore) == 1, near @ explore >= excluded]
    constraints += [explore == exploit] * regret
    constraints += [
        gap_expression(gains, model, exploit) <= level + len(gains) * excluded[model]
        for model in range(len(models))
    ]
    problem = cp.Problem(cp.Minimize(level), constraints)
    return problem.solve(cp.HIGHS, mip_rel_gap=0, mip_abs_gap=1e-9)
