"""How to play the next episodes, how many of them, and at what stakes."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from equiprobe.arrays import Floats
from equiprobe.certificates.markov.audit import is_known
from equiprobe.learners.markov.forecast import TINY, Forecast
from equiprobe.learners.markov.model import LayerModel

ITERATIONS = 8
# Every cell that counts keeps a share of its state's visits, in case the model is wrong.
EVEN_SHARE = 0.03
# Taking off most of what all of a state's profiles have in common makes the plan settle sooner.
COMMON_SHARE = 0.8
LEAST_PART_WEIGHT = 0.05
PLENTY = 1e12


class Statement(NamedTuple):
    """A sum of quantities, in parts. With `floored`, each part counts as 0 at the least."""

    parts: Sequence[Sequence[Forecast]]
    floored: bool

    def total(self, parts: Sequence[float]) -> float:
        """The whole, from a figure for each part."""
        return sum(max(part, 0.0) if self.floored else part for part in parts)

    @property
    def value(self) -> float:
        """What it is in the model."""
        return self.total([sum(each.value for each in part) for part in self.parts])


class Design(NamedTuple):
    """A plan with its size, each quantity's stake, and the bound that it is expected to give."""

    plan: list[Floats]
    episodes: float
    stakes: dict[Forecast, float]
    bound: float


class Designer:
    """Improves a plan, the stakes and the size in turn, each along the forecast's slopes.

    Args:
        level: The logarithm that the bound pays for its share of delta.
    """

    def __init__(self, statement: Statement, models: Sequence[LayerModel], level: float) -> None:
        self._statement, self._models, self._level = statement, models, level
        places = [model.places for model in models]
        self._open = [
            each for part in statement.parts for each in part if not is_known(each.quantity, places)
        ]
        self._width = float(np.ptp(places[0].limits[:-1], axis=1).max()) or 1.0

    def floor(self) -> tuple[float, float]:
        """The bound that an endless audit is expected to give, and the standard error of that."""
        visits = [np.full(model.visits.shape, PLENTY) for model in self._models]
        predictions = {each: each.predict(visits, 0.0, fresh=True) for each in self._open}
        parts = [
            sum(predictions[each].value if each in predictions else each.value for each in part)
            for part in self._statement.parts
        ]
        return self._statement.total(parts), math.hypot(*(p.doubt for p in predictions.values()))

    def explore(self, episodes: int) -> Design:
        """The episodes that help most when added to those behind the model."""
        return self._settle(self._start(episodes), fresh=False)

    def spend(self, episodes: int) -> Design:
        """The best audit of this size."""
        return self._settle(self._start(episodes), fresh=True)

    def attain(self, target: float, floor: float, episodes: float) -> Design:
        """The smallest audit that is expected to reach the target, from a guess at its size."""
        design = self._start(episodes)
        for _ in range(2 * ITERATIONS):
            design = self._improved(design, fresh=True)
            ratio = max(design.bound - floor, TINY) / (target - floor)
            growth = min(max(ratio**1.3, 0.3), 3.0)
            stakes = {each: stake * growth**0.7 for each, stake in design.stakes.items()}
            design = design._replace(episodes=design.episodes * growth, stakes=stakes)
        return design

    def stakes_for(self, design: Design) -> dict[Forecast, float]:
        """The stakes that suit a plan made for other quantities, or for another purpose."""
        stakes = dict.fromkeys(self._open, self._first_stake(design.episodes))
        for _ in range(ITERATIONS // 2):
            stakes = self._improved(design._replace(stakes=stakes), fresh=True).stakes
        return stakes

    def _start(self, episodes: float) -> Design:
        seen = episodes + self._models[0].visits.sum()
        plan = self._shares(self._width / seen**0.5)
        return Design(plan, episodes, dict.fromkeys(self._open, self._first_stake(seen)), math.inf)

    def _first_stake(self, episodes: float) -> float:
        return min(2 * math.sqrt(episodes), episodes / 8) / self._width

    @cached_property
    def _even(self) -> list[Floats]:
        return self._shares(PLENTY * self._width)

    def _settle(self, design: Design, fresh: bool) -> Design:
        for _ in range(ITERATIONS):
            design = self._improved(design, fresh)
        return design

    def _improved(self, design: Design, fresh: bool) -> Design:
        """One step on the plan and the stakes. The bound returned is the one before the step."""
        visits, arrivals = [], np.full(1, float(design.episodes))
        for model, shares in zip(self._models, design.plan, strict=True):
            planned = arrivals[:, None] * shares
            visits.append(planned if fresh else planned + model.visits)
            arrivals = model.arrivals(planned)
        bound, stakes = 0.0, dict(design.stakes)
        pressures = [np.zeros(count.shape) for count in visits]
        for part in self._statement.parts:
            predictions = {e: e.predict(visits, stakes[e], fresh) for e in part if e in self._open}
            margin = sum(self._level / stakes[each] for each in predictions)
            value = margin + sum(predictions.get(each, each).value for each in part)
            weight = 1.0
            if self._statement.floored:
                weight = max(float(ndtr(value / (margin / 2 + TINY))), LEAST_PART_WEIGHT)
            bound += self._statement.total([value])
            for each, prediction in predictions.items():
                balance = self._level / stakes[each] / (prediction.stake_slope + TINY)
                stakes[each] *= min(max(balance**0.3, 0.5), 1.6)
                for total, pressure in zip(pressures, prediction.pressures, strict=True):
                    total += weight * pressure
        return Design(self._steered(design.plan, pressures), design.episodes, stakes, bound)

    def _steered(self, plan: list[Floats], pressures: list[Floats]) -> list[Floats]:
        """Play more of the profiles that help most, at once or by where they lead."""
        steered: list[Floats] = []
        later: Floats = np.zeros(0)
        for model, shares, even, pressure in reversed(
            list(zip(self._models, plan, self._even, pressures, strict=True))
        ):
            worth = pressure + model.expected(later)
            later = (shares * worth).sum(axis=1)
            common = worth.min(axis=1, where=shares > 0, initial=np.inf, keepdims=True)
            moved = _normalised(
                shares * np.sqrt(np.maximum(worth - COMMON_SHARE * common, 0)), shares
            )
            steered.insert(0, np.maximum(moved, EVEN_SHARE * even))
        return [_normalised(shares, shares) for shares in steered]

    def _shares(self, tolerance: float) -> list[Floats]:
        interests = [each.interest(tolerance) for each in self._open]
        return [
            _normalised(sum(layers, np.zeros(model.visits.shape)), model.places.uniform())
            for model, *layers in zip(self._models, *interests, strict=True)
        ]


def _normalised(weights: Floats, otherwise: Floats) -> Floats:
    totals = weights.sum(axis=1, keepdims=True)
    return np.divide(weights, totals, out=otherwise.copy(), where=totals > 0)
