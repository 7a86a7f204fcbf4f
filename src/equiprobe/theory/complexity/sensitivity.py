"""How far the gap can move between two mixtures whose outcomes look alike.

Both functions regress the payoffs on the outcomes' chances, at several strengths of ridge, and
return a row (slope, residue) for each. Any regression gives a true bound. Below, d is the root of
a mean squared Hellinger distance between the two mixtures.
"""

from collections.abc import Iterator

import numpy as np

from equiprobe.core.arrays import Floats
from equiprobe.theory.complexity.instance import Instance

RIDGES = np.geomspace(1e-12, 1, 13)
# Multiplications; more would take over a second.
MAX_WORK = 2_000_000_000


def overall_sensitivities(instance: Instance) -> Floats:
    """Any policy's two gaps differ by at most slope d + residue, with d under uniform play."""
    models, cells, outcomes = instance.laws.shape
    payoffs = instance.models.payoffs.reshape(models, -1, cells)
    rows = []
    # A gap ignores the level of a player's payoffs, which the outcomes need not reveal.
    for table in (payoffs, payoffs - payoffs.mean(axis=2, keepdims=True)):
        fits = _regressions(instance.laws.reshape(1, models, -1), table.reshape(1, models, -1))
        for scores, residues in fits:
            ranges = np.ptp(scores.reshape(cells, outcomes, -1), axis=1)
            slopes = np.sqrt(cells * np.square(ranges).sum(axis=0))
            worst = np.stack([slopes, residues[0]]).reshape(2, -1, cells).max(axis=2)
            # A gain is a difference of two payoffs, and each player has one.
            rows.append(2 * worst.sum(axis=1))
    return np.reshape(rows, (-1, 2))


def bandit_sensitivities(instance: Instance) -> Floats:
    """For each reference, some product policy's gap is at most slope d + residue at a given d.

    Here d is under that policy itself, and each payoff is read from its own cell's outcome.
    """
    models, cells, _ = instance.laws.shape
    payoffs = instance.models.payoffs.reshape(models, -1, cells)
    alternatives = np.sqrt(np.array(instance.models.actions.shape) - 1)
    fits = _regressions(instance.laws.transpose(1, 0, 2), payoffs.transpose(2, 0, 1))
    rows = [
        [np.ptp(scores, axis=1).max(axis=0) @ alternatives, 2 * residues.max(axis=0).sum()]
        for scores, residues in fits
    ]
    return np.reshape(rows, (-1, 2))


def _regressions(chances: Floats, payoffs: Floats) -> Iterator[tuple[Floats, Floats]]:
    """Fit (n, models, targets) from (n, models, width), unless that is too much work.

    Yields the scores (n, width, targets) and the ranges of the residuals (n, targets).
    """
    count, models, width = chances.shape
    targets = payoffs.shape[2] * len(RIDGES)
    if count * models * width * max(min(models, width), targets) > MAX_WORK:
        return
    chances, payoffs = (part - part.mean(axis=1, keepdims=True) for part in (chances, payoffs))
    left, singular, right = np.linalg.svd(chances, full_matrices=False)
    projected = left.mT @ payoffs
    for ridge in RIDGES:
        scores = right.mT @ (projected * (singular / (singular**2 + ridge))[..., None])
        yield scores, np.ptp(payoffs - chances @ scores, axis=1)
