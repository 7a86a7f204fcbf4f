"""How far the gap can move between two mixtures whose outcomes look alike."""

import numpy as np

from equiprobe.arrays import Floats
from equiprobe.complexity.instance import Instance

RIDGES = np.geomspace(1e-12, 1, 13)
# Multiplications; more would take over a second.
MAX_WORK = 2_000_000_000


def sensitivities(instance: Instance) -> Floats:
    """Rows (slope, residue): a policy's gap in two mixtures differs by at most slope d + residue.

    Here d is the root of the mean, over decisions, of their squared Hellinger distance. Each row
    comes from a ridge regression of the payoffs on the outcomes' chances. A class that is too
    large for the regression gives no row.
    """
    models, cells, outcomes = instance.laws.shape
    payoffs = instance.models.payoffs.reshape(models, -1, cells)
    width, targets = cells * outcomes, payoffs[0].size
    if max(models, targets * len(RIDGES)) * width * min(models, width) > MAX_WORK:
        return np.zeros((0, 2))
    features = (instance.laws - instance.laws.mean(axis=0)).reshape(models, -1)
    left, singular, right = np.linalg.svd(features, full_matrices=False)
    rows = []
    # A gap ignores the level of a player's payoffs, which the outcomes need not reveal.
    for table in (payoffs, payoffs - payoffs.mean(axis=2, keepdims=True)):
        wanted = (table - table.mean(axis=0)).reshape(models, -1)
        projected = left.T @ wanted
        for ridge in RIDGES:
            scores = right.T @ (projected * (singular / (singular**2 + ridge))[:, None])
            ranges = np.ptp(scores.reshape(cells, outcomes, -1), axis=1)
            slopes = np.sqrt(cells * np.square(ranges).sum(axis=0))
            residues = np.ptp(wanted - features @ scores, axis=0)
            # A gain is a difference of two payoffs, and each player has one.
            rows.append(
                [2 * part.reshape(-1, cells).max(axis=1).sum() for part in (slopes, residues)]
            )
    return np.array(rows)
