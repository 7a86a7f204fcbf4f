"""Tests of what a log's bounds assume: of its seats, and of how its groups ended.

docs/proofs/logs.md shows that an honest log passes them.
"""

import numpy as np
from scipy.special import rel_entr

from equiprobe.arrays import Floats, Ints
from equiprobe.core.declarations import FALSE_ALARM
from equiprobe.core.errors import AssumptionError
from equiprobe.families.logs.game import MatchLog

MOST_WINS = 50
SERIES_FALSE_ALARM = 1e-9
# Of k + 1 to 2k - 1 tosses of any coin, the commoner side shows just k times at most this often.
CHANCE_OF_JUST_ENOUGH = 0.75
FEWEST_SWEEPS, SHARE_OF_SWEEPS = 10, 0.9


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


def refuse_series(ahead: Ints, behind: Ints, weights: Floats, column: str) -> None:
    """Raise if the scores of the groups show a race to some number of wins.

    Args:
        ahead: For each score, the wins of the side that has more.
        behind: Those of the other.
        weights: The groups with that score. The pairings of one group share a weight of 1.
        column: What the rows were grouped by.
    """
    decided = ahead + behind
    for wins in range(2, MOST_WINS + 1):
        short, long = decided == wins, (wins < decided) & (decided < 2 * wins)
        sweeps, ended = (weights[each & (ahead == wins)].sum() for each in (short, long))
        # Judges who always split would pass the test of the long groups, but not this one.
        if sweeps < max(FEWEST_SWEEPS, SHARE_OF_SWEEPS * weights[short].sum()):
            continue
        if _chernoff_exponent(ended, weights[long].sum()) > np.log(MOST_WINS / SERIES_FALSE_ALARM):
            raise AssumptionError(
                f"the groups of {column!r} are series that end when a side has {wins} wins, so "
                f"a group's size depends on its results, and its average favours the stronger "
                f"side. Leave out the group, or give one row for each series with its winner"
            )


def _chernoff_exponent(hits: float, trials: float) -> float:
    """Minus the log of Chernoff's bound on the chance of this many hits or more."""
    expected = CHANCE_OF_JUST_ENOUGH * trials
    if hits <= expected:
        return 0.0
    return float(rel_entr([hits, max(trials - hits, 0)], [expected, trials - expected]).sum())
