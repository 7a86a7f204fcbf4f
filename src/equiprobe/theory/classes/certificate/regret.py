"""Lemma F.1 with what a run achieved in place of worst cases.

The proof is in docs/learning-with-classes.md.
"""

import numpy as np

from equiprobe.core.arrays import Floats, Ints


def regret_spending(counts: Ints, delta: float) -> float:
    """What chance may add to the summed regret of agents with these numbers of deviations."""
    return float(np.log(len(counts) * counts / delta).sum())


def regret_bound(
    objective: float, estimates: Floats, counts: Ints, weight: float, delta: float
) -> float:
    """Bound the gap of the mean policy played, where each sample weighs its learning rate.

    Args:
        objective: The weighted sum of the objectives achieved.
        estimates: (deviations,), the sum of the exponents, for all agents in a row.
        counts: Each agent's number of deviations.
        weight: The sum of the learning rates.
        delta: The chance that the bound ever fails.
    """
    regret = np.maximum.reduceat(estimates, np.cumsum(counts) - counts).sum()
    return max(float(objective + regret + regret_spending(counts, delta)) / weight, 0.0)
