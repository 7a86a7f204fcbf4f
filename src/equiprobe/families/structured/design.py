"""Where an audit's calls should go, and a forecast of how many it needs.

Per unit of bet size, an option adds about its gain and half its variance to the confidence
sequence. So the design is the allocation under which no option's sum of the two stands out.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from equiprobe.arrays import Floats, sum_by
from equiprobe.confidence.betting import ConfidenceSequence
from equiprobe.engine.allocation import fewest_calls, lone_prices
from equiprobe.families.structured.certificate.estimand import Estimand, Slot
from equiprobe.families.structured.model import Prediction

# The calls per unit of bet size to choose among, relative to those of the allocation.
SCALES = 2.0 ** np.arange(-4, 4.1, 0.5)
# A residual adds about this many times its variance, while its usual size is below the second.
CURVATURE, USUAL_RESIDUAL = 0.65, 0.5
# The share of its lag behind the best that an option may spend on variance. The rest is for luck.
LAG_SPENT = 0.45
# How many times the slots' shares of the margin are balanced.
BALANCING_STEPS = 3
# Among very many options, a forecast follows only this many that lead by each measure.
LEADERS = 30
# Every profile gets this share of an even spread, so that the players' values are bounded too.
EVEN_SHARE = 0.02
# A target that this many calls would not reach counts as out of reach.
MOST_CALLS = 1e15


class Designs(NamedTuple):
    """One slot's part of the design at each of the `SCALES`, per unit of bet size.

    Attributes:
        calls: (scales, profiles).
        increments: (scales, options), as expected.
        leaders: The sums so far and the increments of the options that may end highest.
    """

    calls: Floats
    increments: Floats
    leaders: tuple[Floats, Floats]


@dataclass(frozen=True)
class Plan:
    """The engine's `Plan`, for an audit that has got as far as `sequence`.

    Attributes:
        pessimism: The standard errors that the design adds to each gain.
        is_search: Whether more exploration may bring another policy.
    """

    estimand: Estimand
    predictions: Sequence[Prediction]
    sequence: ConfidenceSequence
    target: float
    pessimism: float
    known: float
    is_search: bool
    is_steered = False

    @property
    def controls(self) -> list[Floats]:
        """Per slot, the predicted means, which serve as the control variate."""
        return [own.means for own in self.predictions]

    @property
    def estimate(self) -> float:
        return self.predicted(0)

    @property
    def standard_error(self) -> float:
        return self.predicted(1) - self.predicted(0)

    def predicted(self, errors: float, exact: bool = False) -> float:
        """The estimand, or its `exact` options alone, with gains this many standard errors up."""
        pairs = zip(self.estimand.slots, self.predictions, strict=True)
        gains = [
            (own.gains + errors * own.errors)[: s.exact if exact else None] for s, own in pairs
        ]
        return sum(map(self._best, gains))

    @cached_property
    def calls(self) -> float:
        low, high = 0.0, math.log(MOST_CALLS)
        if self._bounds(MOST_CALLS).min() > self.target:
            return math.inf
        while high - low > 0.02:
            middle = (low + high) / 2
            enough = self._bounds(math.exp(middle)).min() <= self.target
            low, high = (low, middle) if enough else (middle, high)
        return max(math.exp(high), self.estimand.least_round)

    @property
    def ideal_calls(self) -> float:
        """A search may get rid of the policy's own gap, though not of a cover's error."""
        target = self.target + self.is_search * self.predicted(0, exact=True)
        fresh = self.sequence._replace(sums=0 * self.sequence.sums, weight=np.zeros(()))
        return replace(self, sequence=fresh, target=target, pessimism=0).calls

    def design(self, calls: float) -> tuple[list[Floats], Floats]:
        """The design that brings the bound lowest in this many calls, and its increments."""
        best, designs = int(self._bounds(calls).argmin()), self._designs
        increments = np.concatenate([own.increments[best] for own in designs])
        return [own.calls[best] for own in designs], increments

    def _best(self, gains: Floats) -> float:
        return float(gains.max(initial=0 if self.estimand.is_gap else -np.inf))

    def _bounds(self, calls: float) -> Floats:
        """The bound after this many more calls, at each scale."""
        added, sequence = calls / self._total_calls, self.sequence
        sums = [own.leaders[0] + added[:, None] * own.leaders[1] for own in self._designs]
        bounds: Floats = sequence.common + self.estimand.largest_sum(sums)
        return bounds / (sequence.weight + added)

    @cached_property
    def _total_calls(self) -> Floats:
        total: Floats = np.hstack([own.calls for own in self._designs]).sum(axis=1)
        return total

    @cached_property
    def _designs(self) -> list[Designs]:
        """For the target or, if that is out of reach, for learning more."""
        slots, predictions = self.estimand.slots, self.predictions
        room = self.target - self.predicted(self.pessimism)
        margin = room if room > 0 else max(self.standard_error, abs(self.target) / 2)
        gains = [own.gains + self.pessimism * own.errors for own in predictions]
        floors = list(map(self._floors, slots, predictions))
        lags = [self._best(own) - own for own in gains]
        allocated = _allocate(slots, predictions, floors, lags, margin)
        even = EVEN_SHARE * np.concatenate(allocated).mean() + 1e-20 * margin
        designs, sums = [], self.estimand.by_slot(self.sequence.sums)
        for index, (slot, prediction) in enumerate(zip(slots, predictions, strict=True)):
            calls = np.maximum(SCALES[:, None] * np.maximum(allocated[index], even), floors[index])
            of_arms = [slot.by_arm(slot.chance * prediction.variances / own) for own in calls]
            increments = gains[index] + CURVATURE * np.array(of_arms) @ slot.squares.T
            kept = np.flatnonzero(slot.moving)
            if len(kept) > 20 * LEADERS:
                measures = np.vstack([sums[index], increments])[:, kept]
                kept = kept[np.unique(np.argpartition(-measures, LEADERS)[:, :LEADERS])]
            designs.append(Designs(calls, increments, (sums[index][kept], increments[:, kept])))
        return designs

    def _floors(self, slot: Slot, prediction: Prediction) -> Floats:
        """The calls that the proof needs, or more where increments would outgrow the variance."""
        least = slot.least_calls(self.estimand.game, prediction.means)
        usual = np.maximum(*slot.extremes)[slot.arm] * slot.chance * np.sqrt(prediction.variances)
        return np.maximum(least, (least > 0) * usual / USUAL_RESIDUAL)


def _allocate(
    slots: Sequence[Slot],
    predictions: Sequence[Prediction],
    floors: Sequence[Floats],
    lags: Sequence[Floats],
    margin: float,
) -> list[Floats]:
    """Per slot, the calls at each profile such that variance takes half of the margin.

    The slots share that half so that the prices of their constraints add up alike. All is worked
    out in units of the margin.
    """
    shares, problems, prices = np.full(len(slots), 0.5 / len(slots)), [], []
    for slot, prediction, floor, lag in zip(slots, predictions, floors, lags, strict=True):
        of_arms = slot.by_arm(np.sqrt(prediction.variances))
        variances = CURVATURE * slot.squares * (of_arms / margin) ** 2
        free = sum_by(slot.arm, floor, len(of_arms)) / margin + 1e-30
        problems.append((variances, LAG_SPENT * lag / margin, free))
        prices.append(lone_prices(variances, LAG_SPENT * lag / margin + shares[0]))
    for _ in range(BALANCING_STEPS):
        for index, (variances, spare, free) in enumerate(problems):
            prices[index] = fewest_calls(
                variances, spare + shares[index], free, prices[index]
            ).prices
        shares *= np.sqrt([own.sum() + 1e-60 for own in prices])
        shares = np.maximum(shares, 1e-3 * shares.max())
        shares *= 0.5 / shares.sum()
    allocated = []
    for slot, prediction, own, problem in zip(slots, predictions, prices, problems, strict=True):
        # Within an arm, Neyman's allocation follows each profile's chance times its spread.
        spreads = np.sqrt(prediction.variances)
        per_spread = margin * np.sqrt(own @ problem[0]) / slot.by_arm(spreads)
        allocated.append(per_spread[slot.arm] * slot.chance * spreads)
    return allocated
