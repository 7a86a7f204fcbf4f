"""What a symmetric log shows of its two orders of seats. The proofs are in docs/logs.md."""

import numpy as np

from equiprobe.core.declarations import FALSE_ALARM
from equiprobe.families.logs.game import MatchLog


def seat_matters(log: MatchLog) -> bool:
    """Whether agents plainly do better in one seat than in the other, against the same opponent."""
    pairs = np.triu((log.counts > 0) & (log.counts.T > 0), 1)
    if not pairs.any():
        return False
    # What the first seat earns above the second, in [-1, 1]. The agents' own difference cancels.
    lead = (log.means[0] - log.means[1]) / np.diff(log.limits()).max()
    effects, counts = (lead + lead.T)[pairs], np.stack([log.counts[pairs], log.counts.T[pairs]])
    # Hoeffding's inequality, with a union bound over the cells and their possible counts.
    levels = np.log(4 * counts.size * counts * (counts + 1.0) / FALSE_ALARM)
    if (np.abs(effects) > np.sqrt(2 * levels / counts).sum(axis=0)).any():
        return True
    # All pairs together show a small effect sooner, unless they may share groups.
    weights = 1 / (1 / counts).sum(axis=0)
    room = np.sqrt(2 * weights.sum() * np.log(4 / FALSE_ALARM))
    return log.group is None and bool(abs(weights @ effects) > room)


def is_mirrored(log: MatchLog) -> bool:
    """Whether the two orders of each pair have the same results, as if each match had two rows."""
    width = np.diff(log.limits()).max()
    return (
        np.array_equal(log.counts, log.counts.T)
        and bool(np.triu(log.counts, 1).any())
        and all(
            np.allclose(own[0], own[1].T, rtol=0, atol=1e-9, equal_nan=True)
            for own in (log.means / width, log.variances / width**2)
        )
    )
