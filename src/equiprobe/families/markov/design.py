"""How to play the next episodes, how many of them, and how hard to bet."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from equiprobe.arrays import Floats
from equiprobe.core.heartbeat import beating
from equiprobe.families.markov.certificate.audit import is_known
from equiprobe.families.markov.certificate.policies import Candidate
from equiprobe.families.markov.certificate.returns import Bet, Quantity, shared_sizes
from equiprobe.families.markov.forecast import TINY, Forecast, Prediction
from equiprobe.families.markov.gap import marginal_rows, normalised
from equiprobe.families.markov.model import LayerModel

# How often each part of a design is improved: plan and bets together, episodes, first plan, bets.
ITERATIONS, RESIZINGS, COVERING_ITERATIONS, BET_ITERATIONS = 5, 3, 8, 3
# Every cell that counts keeps a share of its state's visits, in case the model is wrong.
EVEN_SHARE = 0.12
# One iteration changes a cell's share by at most this factor, and keeps this much of its demand.
LONGEST_STEP, MEMORY = 1.8, 0.8
# A quiet quantity is bet on harder than the loudest, by at most this factor.
LARGEST_WEIGHT = 1.5
# The best bet size grows as this power of the episodes.
BET_GROWTH = 0.7
# Stands for endless visits.
PLENTY = 1e12
# The share of episodes in which the even players stray, and that in which the odd ones do.
LEAST_STRAYING, MOST_STRAYING = 0.05, 1 / 3


class Design(NamedTuple):
    """A plan with its episodes and bet size, and the bound that it is expected to give.

    Attributes:
        plan: Per layer, (states, profiles).
        level: The logarithm that the bound pays for its share of delta.
        demands: Per layer and cell, a running mean of its pressure times its visits squared.
    """

    plan: list[Floats]
    episodes: float
    bet_size: float
    level: float
    bound: float = math.inf
    demands: Sequence[Floats] = ()

    def resized(self, episodes: float) -> "Design":
        """The same plan for another number of episodes."""
        growth = (episodes / self.episodes) ** BET_GROWTH
        return self._replace(episodes=episodes, bet_size=growth * self.bet_size)


class Designer:
    """Designs an audit of a sum of quantities, along the slopes of their forecasts.

    Attributes:
        value: The sum in the model.
    """

    def __init__(self, quantities: Sequence[Quantity], models: Sequence[LayerModel]) -> None:
        self.forecasts = [Forecast(each, models) for each in quantities]
        self.models, self.value = models, sum(each.value for each in self.forecasts)
        start = models[0].states
        self._open = [each for each in self.forecasts if not is_known(each.quantity, start)]
        self._width = float(np.ptp(start.limits[:-1], axis=1).max()) or 1.0

    def bets(self) -> list[Bet]:
        """How to bet on each quantity."""
        return [each.bet(self._weights.get(each, 1.0)) for each in self.forecasts]

    @cached_property
    def floor(self) -> tuple[float, float]:
        """The bound that an endless audit is expected to give, and the standard error of that."""
        visits = [np.full(model.visits.shape, PLENTY) for model in self.models]
        sizes = [np.zeros(count.shape) for count in visits]
        predictions = {each: each.predict(visits, sizes, fresh=True) for each in self._open}
        error = math.hypot(*(each.standard_error for each in predictions.values()))
        return self._sum(predictions), error

    def frontier(self) -> float:
        """The largest share, at any layer, of the tempting cells that have never been tried."""
        wanted = self._interests(self._width / (1 + self.models[0].visits.sum()) ** 0.5)
        pairs = zip(wanted, self.models, strict=True)
        return float(max(want.sum(where=m.visits == 0) / (want.sum() + TINY) for want, m in pairs))

    def explore(self, episodes: int, level: float) -> Design:
        """The episodes that help most when added to those behind the model."""
        return self._settle(self._start(episodes, level, fresh=False), fresh=False)

    def spend(self, episodes: float, level: float) -> Design:
        """The best audit of this size."""
        return self._settle(self._settle(self._start(episodes, level), fresh=True), fresh=True)

    def attain(self, target: float, floor: float, episodes: float, level: float) -> Design:
        """The smallest audit that is expected to reach the target, sought from this size."""
        design = self._start(episodes, level)
        for _ in range(RESIZINGS):
            design = self._settle(design, fresh=True)
            ratio = max(design.bound - floor, TINY) / (target - floor)
            design = design.resized(design.episodes * min(max(ratio**1.5, 0.1), 10.0))
        return design

    def bet_size_for(self, design: Design, level: float) -> float:
        """The bet size that suits a plan made for other quantities, or for another level."""
        size = self._first_bet_size(design.episodes)
        for _ in range(BET_ITERATIONS):
            size = self._improved(Design(design.plan, design.episodes, size, level), True).bet_size
        return size

    def _start(self, episodes: float, level: float, fresh: bool = True) -> Design:
        """A plan that covers every cell in proportion to the flow that could tempt a deviator."""
        seen = episodes + self.models[0].visits.sum()
        wanted = self._interests(self._width / seen**0.5)
        plan = self._shares(wanted)
        for _ in range(COVERING_ITERATIONS):
            visits = self._visits(plan, episodes, fresh)
            plan = self._steered(
                plan,
                [(want / (count + 0.1)) ** 2 for want, count in zip(wanted, visits, strict=True)],
            )
        return Design(plan, episodes, self._first_bet_size(seen), level)

    def _visits(self, plan: list[Floats], episodes: float, fresh: bool) -> list[Floats]:
        visits, arrivals = [], np.full(1, float(episodes))
        for model, shares in zip(beating(self.models), plan, strict=True):
            planned = arrivals[:, None] * shares
            visits.append(planned if fresh else planned + model.visits)
            arrivals = model.arrivals(planned)
        return visits

    def _first_bet_size(self, episodes: float) -> float:
        return min(2 * math.sqrt(episodes), episodes / 20) / self._width

    @cached_property
    def _weights(self) -> dict[Forecast, float]:
        loudest = max((each.noise for each in self._open), default=0) + TINY
        return {each: loudest / max(each.noise, loudest / LARGEST_WEIGHT) for each in self._open}

    @cached_property
    def _sizes(self) -> dict[Forecast, tuple[Floats, ...]]:
        by_layer = zip(*(each.most_flows for each in self._open), strict=True)
        sizes = (shared_sizes(flows, list(self._weights.values())) for flows in by_layer)
        return dict(zip(self._open, zip(*sizes, strict=True), strict=True))

    def _sum(self, predictions: dict[Forecast, Prediction]) -> float:
        return sum(predictions.get(each, each).value for each in self.forecasts)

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
        """One step on the plan and the bet size. The bound returned is the one before the step."""
        visits = self._visits(design.plan, design.episodes, fresh)
        predictions = {
            each: each.predict(visits, [design.bet_size * size for size in sizes], fresh)
            for each, sizes in self._sizes.items()
        }
        margin, slope = design.level / design.bet_size, TINY
        pressures = [np.zeros(count.shape) for count in visits]
        for prediction in predictions.values():
            slope += prediction.size_slope
            pressures = list(map(np.add, pressures, prediction.pressures))
        bet_size = design.bet_size * min(max((margin / slope) ** 0.3, 0.5), 1.6)
        # A starved cell soon looks like the best deviation and then like the worst, so a cell's
        # pressure is read from a running mean of what it would be at any number of visits.
        squares = [(count + 0.5) ** 2 for count in visits]
        demands = [pressure * square for pressure, square in zip(pressures, squares, strict=True)]
        for demand, earlier in zip(demands, design.demands, strict=False):
            demand += MEMORY * (earlier - demand)
        plan = self._steered(design.plan, list(map(np.divide, demands, squares)))
        bound = self._sum(predictions) + margin
        return Design(plan, design.episodes, bet_size, design.level, bound, demands)

    def _steered(self, plan: list[Floats], pressures: list[Floats]) -> list[Floats]:
        """Play more of the profiles that help most, at once or by where they lead."""
        steered: list[Floats] = []
        later: Floats = np.zeros(0)
        for model, shares, even, pressure in reversed(
            list(zip(self.models, plan, self._even, pressures, strict=True))
        ):
            worth = pressure + model.expected(later)
            later = (shares * worth).sum(axis=1)
            ratios = np.sqrt(worth / (later[:, None] + TINY))
            moved = normalised(shares * np.clip(ratios, 1 / LONGEST_STEP, LONGEST_STEP), shares)
            steered.insert(0, np.maximum(moved, EVEN_SHARE * even))
        return [normalised(shares, shares) for shares in steered]

    def _interests(self, tolerance: float) -> list[Floats]:
        totals = [np.zeros(model.visits.shape) for model in self.models]
        for each in self._open:
            totals = list(map(np.add, totals, each.interest(tolerance)))
        return totals

    def _shares(self, weights: list[Floats]) -> list[Floats]:
        return list(map(normalised, weights, (model.states.uniform() for model in self.models)))


def split_plan(
    plan: Sequence[Floats], policy: Candidate, models: Sequence[LayerModel]
) -> tuple[Floats, list[list[Floats]]]:
    """Three plans and their shares, which put a player's unusual actions into the same episodes.

    Hidden state often shows only after two unusual actions, such as taking a key and trying a door.
    In the model, the three together visit each cell as often as the one plan.
    """
    unusual, arrivals, amounts = [], np.ones(1), []
    for layer, (model, chances) in enumerate(zip(beating(models), plan, strict=True)):
        shape = tuple(mask.shape[1] for mask in model.states.legal)
        unusual.append(_unusual(chances, policy.table(layer, model.states), shape))
        amounts.append(unusual[-1].sum(axis=2) @ arrivals / max(arrivals.sum(), 1e-100))
        arrivals = model.arrivals(arrivals[:, None] * chances)
    typical = [np.quantile(own[own > 0], 0.25) if own.any() else 0 for own in np.transpose(amounts)]
    shares = np.clip(typical, LEAST_STRAYING, MOST_STRAYING)
    shares = np.append(shares, 1 - shares.sum())
    by_plan: Floats = shares[:, None]
    layers = []
    for model, chances, strays in zip(beating(models), plan, unusual, strict=True):
        present = (by_plan / np.maximum(by_plan.sum(axis=0), 1e-100))[:, :, None]
        # A plan takes all of its players' straying in a state, if enough of its episodes are there.
        offered, taken = strays.sum(axis=2, keepdims=True), np.zeros((3, *chances.shape))
        taken[:2] = strays * present[:2] / np.maximum(offered, present[:2] + 1e-100)
        rest = normalised(np.maximum(chances - taken.sum(axis=0), 0.0), chances)
        room = np.maximum(present - taken.sum(axis=2, keepdims=True), 0.0)
        layers.append([normalised(own, chances) for own in taken + room * rest])
        pairs = zip(by_plan, layers[-1], strict=True)
        by_plan = np.array([model.arrivals(mass[:, None] * own) for mass, own in pairs])
    return shares, [list(own) for own in zip(*layers, strict=True)]


def _unusual(chances: Floats, policy: Floats, shape: tuple[int, ...]) -> Floats:
    """(2, states, profiles): the part of a plan in which an even player strays, and an odd one."""
    strays = np.zeros((2, *chances.shape))
    actions = np.unravel_index(np.arange(chances.shape[1]), shape)
    pairs = zip(marginal_rows(chances, shape), marginal_rows(policy, shape), strict=True)
    for player, (planned, advised) in enumerate(pairs):
        excess: Floats = np.maximum(planned - advised, 0.0) / np.maximum(planned, 1e-100)
        strays[player % 2] += excess[:, actions[player]]
    parts: Floats = chances * strays / np.maximum(strays.sum(axis=0), 1.0)
    return parts
