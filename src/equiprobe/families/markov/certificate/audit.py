"""A group-sequential test: fresh episodes under one plan, looked at after counts fixed with it.

Each look bounds a sum of returns by Markov's inequality, and the looks share the audit's delta by a
union bound. Everything that an audit is given affects how tight its bounds are, and nothing else.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from equiprobe.arrays import Floats, Ints
from equiprobe.confidence.betting import INTERVALS_SHARE
from equiprobe.families.markov.certificate.policies import Candidate
from equiprobe.families.markov.certificate.returns import Bet, Quantity, optimistic_returns
from equiprobe.families.markov.certificate.states import StateIndex, States, Steps, merged_layers
from equiprobe.families.markov.episodes import Episode
from equiprobe.families.markov.gap import Deviation

# Its multiples, less their whole parts, spread evenly over [0, 1) in every stretch.
GOLDEN_RATIO = (5**0.5 - 1) / 2


class Estimand(NamedTuple):
    """A policy's gap or, with `choices`, minus the gains of one fixed deviation of each player."""

    policy: Candidate
    deviation: Deviation
    players: int
    choices: Sequence[Sequence[Floats]] | None = None

    def value(self, channel: int, sign: float) -> Quantity:
        """The return of the policy itself, times a sign."""
        return Quantity(channel, sign, self.policy.table)

    def quantities(self) -> list[Quantity]:
        """Its terms: each deviator's return, and the welfare. No best response gains below 0."""
        table, kind = self.policy.table, self.deviation.against(self.policy.independent)
        sign, choices = (-1.0, self.choices) if self.choices else (1.0, [None] * self.players)
        deviators = [Quantity(k, sign, table, k, kind, choices[k]) for k in range(self.players)]
        return [*deviators, self.value(self.players, -sign)]


def bound_level(delta: float) -> float:
    """The logarithm that the main bound of a look pays for its share of delta."""
    return -math.log((1 - INTERVALS_SHARE) * delta)


def is_known(quantity: Quantity, start: States) -> bool:
    """Whether the declarations alone fix the quantity, as a sum of 0 does the welfare."""
    return not np.ptp(start.limits[quantity.channel])


class Look(NamedTuple):
    """The episodes of an audit up to one of its counts, and the delta that goes with that."""

    states: Sequence[States]
    steps: Sequence[Steps]
    delta: float

    def bound(self, bets: Sequence[tuple[Quantity, Bet]], bet_size: float, level: float) -> float:
        """A bound on a sum of quantities. It is wrong with a chance of at most exp(-level)."""
        if not (bet_size > 0 and all(bet.weight > 0 for _, bet in bets)):
            return math.inf
        start = self.states[0]
        known = [each for each, _ in bets if is_known(each, start)]
        unknown = [pair for pair in bets if not is_known(pair[0], start)]
        total = sum(start.span(each.channel, each.sign)[1, 0] for each in known) + level / bet_size
        total += sum(optimistic_returns(unknown, bet_size, self.states, self.steps))
        return math.inf if math.isnan(total) else float(total)

    def intervals(
        self,
        estimand: Estimand,
        bet_on: Callable[[Quantity, float], tuple[Bet, float]],
        limits: Floats,
    ) -> Floats:
        """(2, K, 2): an interval on each player's value, and on their best gain.

        Args:
            estimand: With the deviations that give the lower ends.
            bet_on: From a quantity and a level to a bet and its size. Like those deviations, it
                must use only what was known before the audit.
            limits: (K, 2), the least and the most that an episode can pay.
        """
        players = range(estimand.players)
        ends = [estimand.value(k, sign) for k in players for sign in (-1.0, 1.0)]
        fixed, best = estimand.quantities(), estimand._replace(choices=None).quantities()
        ends += [end[k] for k in players for end in (fixed, best)]
        level, bounds = -math.log(INTERVALS_SHARE * self.delta / len(ends)), []
        for each in ends:
            bet, size = bet_on(each, level)
            bounds.append(each.sign * self.bound([(each, bet)], size, level))
        values, responses = np.clip(np.reshape(bounds, (2, -1, 2)), *limits.T[:, :, None])
        return np.array([values, responses - values[:, ::-1]])


class Stop(NamedTuple):
    """A count of episodes to look after, with the bet size and the delta of that look."""

    episodes: int
    bet_size: float
    delta: float


class Audit:
    """Deals out the episodes of one audit, and bounds its estimand at each look.

    Args:
        stops: Their deltas are scaled to add up to the audit's.
        shares: Of the episodes, for each of the plans that they may follow.

    Attributes:
        stops: The looks still to come.
        planned: The episodes dealt so far.
    """

    def __init__(
        self,
        estimand: Estimand,
        bets: Sequence[Bet],
        stops: Sequence[Stop],
        shares: Floats,
        index: StateIndex,
        delta: float,
    ) -> None:
        self._bets = list(zip(estimand.quantities(), bets, strict=True))
        scale, self._edges = delta / sum(stop.delta for stop in stops), shares.cumsum()[:-1]
        self.stops = sorted(stop._replace(delta=scale * stop.delta) for stop in stops)
        # Other episodes may be planned between two looks, so they must not narrow its limits.
        self._index = index.copy()
        self._steps: list[Steps] = []
        self.planned = self._absorbed = 0

    def deal(self, most: float) -> Ints:
        """Which plan each episode up to the next look follows, whatever the others have shown."""
        size = int(min(most, self.stops[0].episodes - self.planned))
        draws = (self.planned + np.arange(size)) * GOLDEN_RATIO % 1
        self.planned += size
        return self._edges.searchsorted(draws)

    def add(self, episodes: Sequence[Episode]) -> tuple[Look, float] | None:
        """Take the next episodes that were dealt. Returns the look that they complete, if any."""
        self._steps = merged_layers(self._steps, self._index.add(episodes), keep_rewards=True)
        self._absorbed += len(episodes)
        if self._absorbed < self.stops[0].episodes:
            return None
        stop = self.stops.pop(0)
        look = Look(self._index.states(), self._steps, stop.delta)
        return look, look.bound(self._bets, stop.bet_size, bound_level(look.delta))
