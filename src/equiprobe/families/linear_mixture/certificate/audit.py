"""A confidence sequence for one frozen policy, which pays no factor for the dimension.

The sets bet on every direction of the parameter. An audit bets only on those that its returns need,
with the same supermartingale, and applies Ville's inequality once to all of them together.
"""

import math
from collections.abc import Sequence

import numpy as np

from equiprobe.arrays import Floats
from equiprobe.core.heartbeat import beating
from equiprobe.families.linear_mixture.certificate.ellipsoid import Ellipsoid, Moments, quadratic
from equiprobe.families.linear_mixture.certificate.returns import Estimand

# Directions that a round has not seen are left to the set, by a ridge of this times its shape.
RIDGE = 0.05


class Audit:
    """The running bound on an estimand. It holds after every round, but for a chance of delta.

    Args:
        bet_sizes: Per return, how hard each episode is bet on; fixed before the first is planned.
    """

    def __init__(self, estimand: Estimand, bet_sizes: Floats, delta: float) -> None:
        self.estimand, self._level = estimand, -math.log(delta)
        self._bet_sizes = np.fmax(bet_sizes, 1e-100)
        self.episodes = 0
        self._sums = [
            [np.zeros(forms.shape[:-1]) for forms in each.forms] for each in estimand.returns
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
        for each, bet_size, sums in zip(
            self.estimand.returns, self._bet_sizes, self._sums, strict=True
        ):
            for h, ceilings in enumerate(beating(each.ceilings(after))):
                base, slopes = each.forms[h][..., 0], each.forms[h][..., 1:]
                ridge = RIDGE * before[h].shape
                bets = slopes @ np.linalg.inv(moments[h].information + ridge)
                # Found this way, what the bets leave out is right even if the inverse is not.
                unseen = slopes - bets @ moments[h].information
                estimates = base + bets @ moments[h].score + after[h].most(unseen)
                rate = bet_size * episodes / (2 * np.maximum(each.masses[h], 1e-100))
                # Where a bet would cost more than the set's width, most is left to the set. This
                # share may depend on where the samples fell, but not on what they showed.
                costs = rate * quadratic(bets, moments[h].information)
                shares = np.minimum(before[h].width(slopes) / (2 * costs + 1e-100), 1.0)
                penalties = shares**2 * rate * quadratic(bets, moments[h].variation)
                sums[h] += episodes * (shares * estimates + (1 - shares) * ceilings + penalties)

    def bounds(self, sets: Sequence[Ellipsoid]) -> tuple[float, float]:
        """The bound now, and what it would fall to if its estimates stayed as they are."""
        values = np.array(
            [
                each.trace(sets, [total / self.episodes for total in sums]).bound
                for each, sums in zip(self.estimand.returns, self._sums, strict=True)
            ]
        )
        margins = self._level / (self._bet_sizes * self.episodes)
        return float(self.estimand.total(values + margins)), float(self.estimand.total(values))
