"""Bounds on sums of returns, from episodes whose number and plan were fixed beforehand."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from equiprobe.families.markov.certificate.atlas import Places
from equiprobe.families.markov.certificate.returns import Quantity, Wager, optimistic_returns
from equiprobe.families.markov.certificate.steps import Steps

# The rest of an audit's share of delta goes to the intervals that a result lists.
BOUND_SHARE = 0.95


def bound_level(delta: float) -> float:
    """The logarithm that the main bound of a look pays for its share of delta."""
    return -math.log(BOUND_SHARE * delta)


def interval_level(delta: float, ends: int) -> float:
    """The same for each of the ends of its intervals."""
    return -math.log((1 - BOUND_SHARE) * delta / ends)


def is_known(quantity: Quantity, places: Sequence[Places]) -> bool:
    """Whether the declarations alone fix the quantity, as a sum of 0 does the welfare."""
    return not np.ptp(places[0].limits[quantity.channel])


class Look(NamedTuple):
    """The episodes of an audit, up to one of the counts at which it may stop."""

    places: Sequence[Places]
    steps: Sequence[Steps]

    def bound(self, wagers: Sequence[Wager], stake: float, level: float) -> float:
        """A bound on a sum of quantities. It is wrong with a chance of at most exp(-level)."""
        unknown = [each for each in wagers if not is_known(each.quantity, self.places)]
        known = sum(
            float(self.places[0].span(quantity.channel, quantity.sign)[1, 0])
            for quantity, *_ in wagers
            if is_known(quantity, self.places)
        )
        found = optimistic_returns(unknown, stake, self.places, self.steps)
        return known + sum(found) + level / stake
