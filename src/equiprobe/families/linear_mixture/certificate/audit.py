"""A bound for one frozen policy, from fresh episodes, with no factor for the dimension in delta."""

import math
from collections.abc import Sequence

import numpy as np

from equiprobe.core.arrays import Floats
from equiprobe.core.heartbeat import beating
from equiprobe.families.linear_mixture.certificate.ellipsoid import Ellipsoid, Moments, quadratic
from equiprobe.families.linear_mixture.certificate.returns import Statement

# Directions that a round has not seen are left to the set, by a ridge of this times its shape.
RIDGE = 0.05


def audit_level(delta: float) -> float:
    """What an audit charges for its share of delta."""
    return -math.log(delta)


class Ledger:
    """The running bound on a statement. It holds after every round, but for a chance of delta.

    Args:
        stakes: Per return, how hard each episode is bet on; fixed before the first is planned.
    """

    def __init__(self, statement: Statement, stakes: Floats, delta: float) -> None:
        self.statement, self._stakes, self._level = statement, stakes, audit_level(delta)
        self.episodes = 0
        self._sums = [
            [np.zeros(forms.shape[:-1]) for forms in each.forms] for each in statement.returns
        ]

    def add(
        self,
        episodes: int,
        moments: Sequence[Moments],
        before: Sequence[Ellipsoid],
        after: Sequence[Ellipsoid],
    ) -> None:
        """Take a whole round, with the sets from when it was planned and from now."""
        self.episodes += episodes
        for each, stake, sums in zip(self.statement.returns, self._stakes, self._sums, strict=True):
            for h, ceilings in enumerate(beating(each.ceilings(after))):
                base, slopes = each.forms[h][..., 0], each.forms[h][..., 1:]
                ridge = RIDGE * before[h].shape
                bets = slopes @ np.linalg.inv(moments[h].information + ridge)
                # Found this way, what the bets leave out is right even if the inverse is not.
                unseen = slopes - bets @ moments[h].information
                estimates = base + bets @ moments[h].score + after[h].most(unseen)
                rate = stake * episodes / (2 * np.maximum(each.masses[h], 1e-100))
                # Where a bet would cost more than the set's width, most is left to the set. This
                # share may depend on where the samples fell, but not on what they showed.
                costs = rate * quadratic(bets, moments[h].information)
                shares = np.minimum(before[h].width(slopes) / (2 * costs + 1e-100), 1.0)
                charges = shares**2 * rate * quadratic(bets, moments[h].variation)
                sums[h] += episodes * (shares * estimates + (1 - shares) * ceilings + charges)

    def bounds(self, sets: Sequence[Ellipsoid]) -> tuple[float, float]:
        """The bound now, and what it would fall to if its estimates stayed as they are."""
        values = np.array(
            [
                each.trace(sets, [total / self.episodes for total in sums]).bound
                for each, sums in zip(self.statement.returns, self._sums, strict=True)
            ]
        )
        margins = self._level / (self._stakes * self.episodes)
        return float(self.statement.total(values + margins)), float(self.statement.total(values))
