"""How to play the next episodes, how many of them, and at what stakes."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from equiprobe.core.arrays import Floats
from equiprobe.core.heartbeat import beating
from equiprobe.families.markov.certificate.audit import is_known
from equiprobe.families.markov.certificate.returns import Wager, shared_weights
from equiprobe.families.markov.forecast import TINY, Forecast, Prediction
from equiprobe.families.markov.model import LayerModel

# How often each part of a design is improved: plan and stake together, size, first plan, stake.
ITERATIONS, RESIZINGS, COVERING_ITERATIONS, STAKE_ITERATIONS = 5, 3, 8, 3
# Every cell that counts keeps a share of its state's visits, in case the model is wrong.
EVEN_SHARE = 0.12
# One iteration changes a cell's share by at most this factor, and keeps this much of its demand.
LONGEST_STEP, MEMORY = 1.8, 0.8
# A quiet quantity is bet on harder than the loudest, by at most this factor.
LARGEST_BOLDNESS = 1.5
# The best stake grows as this power of the episodes.
STAKE_GROWTH = 0.7
# Stands for endless visits.
PLENTY = 1e12


# A sum of quantities.
Statement = Sequence[Forecast]


def model_value(statement: Statement) -> float:
    """What a statement is in the model."""
    return sum(each.value for each in statement)


class Design(NamedTuple):
    """A plan with its size and stake, and the bound that it is expected to give.

    Attributes:
        plan: Per layer, (states, profiles).
        demands: Per layer and cell, a running mean of its pressure times its visits squared.
    """

    plan: list[Floats]
    episodes: float
    stake: float
    bound: float = math.inf
    demands: Sequence[Floats] = ()


class Designer:
    """Improves a plan, the stakes and the size in turn, each along the forecast's slopes.

    Args:
        level: The logarithm that the bound pays for its share of delta.
    """

    def __init__(self, statement: Statement, models: Sequence[LayerModel], level: float) -> None:
        self.statement, self._models, self._level = statement, models, level
        places = [model.places for model in models]
        self._open = [each for each in statement if not is_known(each.quantity, places)]
        self._width = float(np.ptp(places[0].limits[:-1], axis=1).max()) or 1.0

    def wagers(self) -> list[Wager]:
        """What an audit of the statement bets on."""
        return [each.wager(self._boldness.get(each, 1.0)) for each in self.statement]

    def floor(self) -> tuple[float, float]:
        """The bound that an endless audit is expected to give, and the standard error of that."""
        visits = [np.full(model.visits.shape, PLENTY) for model in self._models]
        weights = [np.zeros(count.shape) for count in visits]
        predictions = {each: each.predict(visits, weights, fresh=True) for each in self._open}
        doubt = math.hypot(*(prediction.doubt for prediction in predictions.values()))
        return self._sum(predictions), doubt

    def frontier(self) -> float:
        """The largest share, at any layer, of the tempting cells that have never been tried."""
        wanted = self._interests(self._width / (1 + self._models[0].visits.sum()) ** 0.5)
        pairs = zip(wanted, self._models, strict=True)
        return float(max(want.sum(where=m.visits == 0) / (want.sum() + TINY) for want, m in pairs))

    def explore(self, episodes: int) -> Design:
        """The episodes that help most when added to those behind the model."""
        return self._settle(self._start(episodes, fresh=False), fresh=False)

    def spend(self, episodes: int) -> Design:
        """The best audit of this size."""
        return self._settle(self._settle(self._start(episodes), fresh=True), fresh=True)

    def attain(self, target: float, floor: float, episodes: float) -> Design:
        """The smallest audit that is expected to reach the target, from a guess at its size."""
        design = self._start(episodes)
        for _ in range(RESIZINGS):
            design = self._settle(design, fresh=True)
            ratio = max(design.bound - floor, TINY) / (target - floor)
            growth = min(max(ratio**1.5, 0.1), 10.0)
            design = design._replace(
                episodes=design.episodes * growth, stake=design.stake * growth**STAKE_GROWTH
            )
        return design

    def stake_for(self, design: Design) -> float:
        """The stake that suits a plan made for other quantities, or for another purpose."""
        stake = self._first_stake(design.episodes)
        for _ in range(STAKE_ITERATIONS):
            stake = self._improved(design._replace(stake=stake, demands=()), fresh=True).stake
        return stake

    def _start(self, episodes: float, fresh: bool = True) -> Design:
        """A plan that covers every cell in proportion to the flow that could tempt a deviator."""
        seen = episodes + self._models[0].visits.sum()
        wanted = self._interests(self._width / seen**0.5)
        plan = self._shares(wanted)
        for _ in range(COVERING_ITERATIONS):
            visits = self._visits(plan, episodes, fresh)
            plan = self._steered(
                plan,
                [(want / (count + 0.1)) ** 2 for want, count in zip(wanted, visits, strict=True)],
            )
        return Design(plan, episodes, self._first_stake(seen))

    def _visits(self, plan: list[Floats], episodes: float, fresh: bool) -> list[Floats]:
        visits, arrivals = [], np.full(1, float(episodes))
        for model, shares in zip(beating(self._models), plan, strict=True):
            planned = arrivals[:, None] * shares
            visits.append(planned if fresh else planned + model.visits)
            arrivals = model.arrivals(planned)
        return visits

    def _first_stake(self, episodes: float) -> float:
        return min(2 * math.sqrt(episodes), episodes / 20) / self._width

    @cached_property
    def _boldness(self) -> dict[Forecast, float]:
        loudest = max((each.noise for each in self._open), default=0) + TINY
        return {each: loudest / max(each.noise, loudest / LARGEST_BOLDNESS) for each in self._open}

    @cached_property
    def _weights(self) -> dict[Forecast, tuple[Floats, ...]]:
        by_layer = zip(*(each.most_flows for each in self._open), strict=True)
        weights = (shared_weights(flows, list(self._boldness.values())) for flows in by_layer)
        return dict(zip(self._open, zip(*weights, strict=True), strict=True))

    def _sum(self, predictions: dict[Forecast, Prediction]) -> float:
        return sum(predictions.get(each, each).value for each in self.statement)

    @cached_property
    def _even(self) -> list[Floats]:
        return self._shares(self._interests(PLENTY * self._width))

    def _settle(self, design: Design, fresh: bool) -> Design:
        tried = []
        for _ in range(ITERATIONS):
            improved = self._improved(design, fresh)
            tried.append(design._replace(bound=improved.bound))
            design = improved
        return min(tried, key=lambda each: each.bound)

    def _improved(self, design: Design, fresh: bool) -> Design:
        """One step on the plan and the stakes. The bound returned is the one before the step."""
        visits = self._visits(design.plan, design.episodes, fresh)
        predictions = {
            each: each.predict(visits, [design.stake * weight for weight in weights], fresh)
            for each, weights in self._weights.items()
        }
        margin, slope = self._level / design.stake, TINY
        pressures = [np.zeros(count.shape) for count in visits]
        for prediction in predictions.values():
            slope += prediction.stake_slope
            pressures = list(map(np.add, pressures, prediction.pressures))
        stake = design.stake * min(max((margin / slope) ** 0.3, 0.5), 1.6)
        # A starved cell soon looks like the best deviation and then like the worst, so a cell's
        # pressure is read from a running mean of what it would be at any number of visits.
        squares = [(count + 0.5) ** 2 for count in visits]
        demands = [pressure * square for pressure, square in zip(pressures, squares, strict=True)]
        for demand, earlier in zip(demands, design.demands, strict=False):
            demand += MEMORY * (earlier - demand)
        plan = self._steered(design.plan, list(map(np.divide, demands, squares)))
        return Design(plan, design.episodes, stake, self._sum(predictions) + margin, demands)

    def _steered(self, plan: list[Floats], pressures: list[Floats]) -> list[Floats]:
        """Play more of the profiles that help most, at once or by where they lead."""
        steered: list[Floats] = []
        later: Floats = np.zeros(0)
        for model, shares, even, pressure in reversed(
            list(zip(self._models, plan, self._even, pressures, strict=True))
        ):
            worth = pressure + model.expected(later)
            later = (shares * worth).sum(axis=1)
            ratios = np.sqrt(worth / (later[:, None] + TINY))
            moved = normalised(shares * np.clip(ratios, 1 / LONGEST_STEP, LONGEST_STEP), shares)
            steered.insert(0, np.maximum(moved, EVEN_SHARE * even))
        return [normalised(shares, shares) for shares in steered]

    def _interests(self, tolerance: float) -> list[Floats]:
        totals = [np.zeros(model.visits.shape) for model in self._models]
        for each in self._open:
            totals = list(map(np.add, totals, each.interest(tolerance)))
        return totals

    def _shares(self, weights: list[Floats]) -> list[Floats]:
        return list(map(normalised, weights, (model.places.uniform() for model in self._models)))


def normalised(weights: Floats, otherwise: Floats) -> Floats:
    """Each row over its sum or, if that is 0, the other table's row."""
    totals = weights.sum(axis=1, keepdims=True)
    shares: Floats = np.divide(weights, totals, out=otherwise.copy(), where=totals > 0)
    return shares
