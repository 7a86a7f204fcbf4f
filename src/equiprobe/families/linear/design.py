"""Which actions to probe, so that the deviations that come closest to paying are known best.

This is the transductive design of Fiez, Jain, Jamieson and Ratliff (2019): weights w on the probes
make the largest of y' (sum of w x x')^-1 y small, over directions y that are scaled by how far they
are from paying. Any probes give a true bound, so a few multiplicative steps will do.
"""

import numpy as np

from equiprobe.arrays import Floats, Ints
from equiprobe.families.linear.certificate.estimand import Features, second_moment

STEPS = 12
# An action is dropped from a design below this share of an even weight on a basis.
LEAST_WEIGHT = 0.03
# Profiles outside the design, on which alone a linear fit could always be exact.
SENTINELS = 4


def probe_weights(own: Features, directions: Floats, rooms: Floats, favoured: Ints) -> Floats:
    """A weight for each action, most of them 0, so that no variance is large beside its room."""
    pool = np.union1d(own.design, favoured)
    targets = directions / np.sqrt(rooms / rooms.min())[:, None]
    weights, prices = np.full(len(pool), 1 / len(pool)), np.ones(len(targets))
    if targets.any():
        weights, worth = _tune(own.vectors[pool], weights, targets, prices)
        usefulness = ((own.vectors @ worth) * own.vectors).sum(axis=1)
        added = np.setdiff1d(np.argsort(-usefulness, kind="stable")[: own.rank], pool)
        pool, weights = np.append(pool, added), np.append(weights, [0.3 / own.rank] * len(added))
        weights, _ = _tune(own.vectors[pool], weights, targets, prices)
    chosen, least = np.zeros(len(own.vectors)), LEAST_WEIGHT / own.rank
    chosen[pool] = weights * (weights > least)
    chosen[own.basis] = np.maximum(chosen[own.basis], least)
    return chosen


def sentinels(features: list[Features]) -> Ints:
    """The innermost profile, where a bend shows most against the design, and some random ones."""
    shape = [len(own.vectors) for own in features]
    rows = np.random.default_rng(0).integers(shape, size=(SENTINELS, len(shape)))
    rows[0] = [(own.vectors**2).sum(axis=1).argmin() for own in features]
    return rows


def _tune(
    vectors: Floats, weights: Floats, targets: Floats, prices: Floats
) -> tuple[Floats, Floats]:
    """Shift `prices`, in place, to the worst-known targets, and weights to what informs them.

    Also returns the quadratic form that says how much an action would inform them.
    """
    for _ in range(STEPS):
        solved = targets @ np.linalg.inv(second_moment(vectors, weights))
        variances = np.einsum("ij,ij->i", solved, targets)
        prices *= (variances / variances.max()) ** 1.5 + 1e-3
        prices /= prices.sum()
        worth = second_moment(solved, prices)
        weights = weights * np.sqrt(np.abs(((vectors @ worth) * vectors).sum(axis=1)))
        weights = weights / weights.sum() + 1e-4 / len(vectors)
    return weights, worth
