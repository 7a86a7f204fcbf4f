"""Where an audit's calls should go, and a forecast of how many it needs."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from equiprobe.core.arrays import Floats, sum_by
from equiprobe.families.structured.certificate.arms import Slot, best_choice

# Any spread of calls gives a true bound, so it need only be roughly the best.
BALANCING_STEPS = 32
# A price falls by no more than this factor in a step, and not at all in the last few.
LEAST_CHANGE = 0.4
# The calls per unit of weight to choose among, relative to those that balancing finds.
BOLDNESS = 2.0 ** np.arange(-4, 4.1, 0.5)
# A charge is a little more than half a variance, while its usual size is below this.
CURVATURE = 0.65
USUAL_CHARGE = 0.5
# The share of its lag behind the best that an option may spend on variance. The rest is for luck.
LAG_SPENT = 0.45
# Among very many options, a forecast follows only this many that lead by each measure.
LEADERS = 30
# Every profile gets this share of an even spread, so that the players' values are bounded too.
EVEN_SHARE = 0.02
# A target that this many calls would not reach counts as out of reach.
MOST_CALLS = 1e15


class Guess(NamedTuple):
    """What the model says of one slot.

    Attributes:
        means, variances, least_calls: Per profile.
        gains, doubts: Per option, an estimate and its standard error.
    """

    means: Floats
    variances: Floats
    least_calls: Floats
    gains: Floats
    doubts: Floats


class Standing(NamedTuple):
    """An audit's bound is `(price + best_choice(scores)) / weight`."""

    price: float
    scores: Sequence[Floats]
    weight: float


class Stake(NamedTuple):
    """Per unit of weight: the calls at each slot's profiles, and what each option should score."""

    calls: list[Floats]
    levels: list[Floats]


class Plan:
    """A spread of calls under which no option's variance stands out above the best gain.

    Args:
        gains: Per slot, the options' gains to plan for.
        margin: How far above their best sum the bound should end.
    """

    def __init__(
        self,
        slots: Sequence[Slot],
        guesses: Sequence[Guess],
        gains: Sequence[Floats],
        margin: float,
        standing: Standing,
    ) -> None:
        self._standing = standing
        floors = list(map(_floors, slots, guesses))
        balanced = _balanced(slots, guesses, floors, gains, margin)
        even = EVEN_SHARE * np.concatenate(balanced).mean() + 1e-20 * margin
        self._calls, self._levels, self._contenders = [], [], []
        for index, (slot, guess) in enumerate(zip(slots, guesses, strict=True)):
            calls = np.maximum(BOLDNESS[:, None] * np.maximum(balanced[index], even), floors[index])
            spreads = np.array([slot.by_arm(slot.chance * guess.variances / own) for own in calls])
            levels = gains[index] + CURVATURE * spreads @ slot.squares.T
            self._calls.append(calls)
            self._levels.append(levels)
            self._contenders.append(_contenders(slot, standing.scores[index], levels))
        self._totals = np.hstack(self._calls).sum(axis=1)

    def cost(self, target: float) -> float:
        """The calls that should bring the bound down to the target."""
        low, high = 0.0, math.log(MOST_CALLS)
        if self._bounds(MOST_CALLS).min() > target:
            return math.inf
        while high - low > 0.02:
            middle = (low + high) / 2
            enough = self._bounds(math.exp(middle)).min() <= target
            low, high = (low, middle) if enough else (middle, high)
        return math.exp(high)

    def stake(self, calls: float) -> Stake:
        """What brings the bound lowest in this many calls."""
        best = int(self._bounds(calls).argmin())
        return Stake([own[best] for own in self._calls], [own[best] for own in self._levels])

    def _bounds(self, calls: float) -> Floats:
        added = calls / self._totals
        after = best_choice([now + added[:, None] * levels for now, levels in self._contenders])
        bounds: Floats = (self._standing.price + after) / (self._standing.weight + added)
        return bounds


def gap_of(gains: Sequence[Floats]) -> float:
    """The sum of each slot's best gain, or 0."""
    return float(sum(own.max(initial=0) for own in gains))


def _floors(slot: Slot, guess: Guess) -> Floats:
    """The calls that the proof needs, or more where charges would grow faster than variance."""
    spreads = np.maximum(*slot.extremes)[slot.arm] * slot.chance * np.sqrt(guess.variances)
    return np.maximum(guess.least_calls, (guess.least_calls > 0) * spreads / USUAL_CHARGE)


def _contenders(slot: Slot, scores: Floats, levels: Floats) -> tuple[Floats, Floats]:
    """The scores and levels of the moving options that lead in either, to keep forecasts quick."""
    kept = np.flatnonzero(slot.moving)
    if len(kept) > 20 * LEADERS:
        leaders = np.argpartition(-np.vstack([scores, levels])[:, kept], LEADERS)[:, :LEADERS]
        kept = kept[np.unique(leaders)]
    return scores[kept], levels[:, kept]


def _balanced(
    slots: Sequence[Slot],
    guesses: Sequence[Guess],
    floors: Sequence[Floats],
    gains: Sequence[Floats],
    margin: float,
) -> list[Floats]:
    """Per slot, the calls at each profile such that variance takes half of the margin."""
    loads, free, portions = [], [], []
    for slot, guess, floor in zip(slots, guesses, floors, strict=True):
        spreads = np.sqrt(guess.variances)
        of_arms = slot.by_arm(spreads)
        loads.append(CURVATURE * slot.squares * (of_arms / margin) ** 2)
        free.append(sum_by(slot.arm, floor, len(of_arms)) / margin)
        portions.append(slot.chance * spreads / of_arms[slot.arm])
    behind = [LAG_SPENT * (own.max(initial=0) - own) / margin for own in gains]
    parts = zip(slots, _fewest_calls(loads, free, behind), portions, strict=True)
    return [margin * on_arms[slot.arm] * portion for slot, on_arms, portion in parts]


def _fewest_calls(
    loads: Sequence[Floats], floors: Sequence[Floats], behind: Sequence[Floats]
) -> list[Floats]:
    """Per slot, calls on each arm with `loads @ (1 / calls) <= behind + share` for every option.

    The slots' shares add up to a half. Each option has a price, which rises while it is over its
    limit, and the shares shift until the slots' prices add up alike. Calls up to `floors` are free.
    """
    shares = np.full(len(loads), 0.5 / len(loads))
    # The price at which each option would pay for itself.
    pairs = zip(loads, behind, strict=True)
    prices = [(np.sqrt(load).sum(axis=1) / (own + shares[0])) ** 2 for load, own in pairs]
    for step in range(BALANCING_STEPS):
        for index, load in enumerate(loads):
            calls = np.maximum(np.sqrt(prices[index] @ load), floors[index] + 1e-30)
            excess = load @ (1 / calls) / (behind[index] + shares[index])
            change = np.maximum(excess**2, LEAST_CHANGE if step < BALANCING_STEPS - 3 else 1)
            prices[index] = np.clip(prices[index] * change, 1e-60, 1e60)
        totals = np.array([own.sum() for own in prices])
        if step < BALANCING_STEPS - 3:
            shares = np.maximum(shares * (totals / totals.max()) ** 0.1, 1e-3 * shares.max())
            shares *= 0.5 / shares.sum()
    return [np.sqrt(price @ load) for price, load in zip(prices, loads, strict=True)]
