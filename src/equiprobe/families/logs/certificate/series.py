"""Tells when a log's groups are series that end once a side has won enough."""

import numpy as np
from scipy.special import rel_entr

from equiprobe.core.arrays import Floats, Ints
from equiprobe.core.errors import AssumptionError

MOST_WINS = 50
FALSE_ALARM = 1e-9
# Of k + 1 to 2k - 1 tosses of any coin, the commoner side shows just k times at most this often.
CHANCE_OF_JUST_ENOUGH = 0.75
FEWEST_SWEEPS, SHARE_OF_SWEEPS = 10, 0.9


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
        if _surprise(ended, weights[long].sum()) > np.log(MOST_WINS / FALSE_ALARM):
            raise AssumptionError(
                f"the groups of {column!r} are series that end when a side has {wins} wins, so "
                f"a group's size depends on its results, and its average favours the stronger "
                f"side. Leave out the group, or give one row for each series with its winner"
            )


def _surprise(hits: float, trials: float) -> float:
    """Minus the log of Chernoff's bound on the chance of this many hits or more."""
    expected = CHANCE_OF_JUST_ENOUGH * trials
    if hits <= expected:
        return 0.0
    return float(rel_entr([hits, max(trials - hits, 0)], [expected, trials - expected]).sum())
