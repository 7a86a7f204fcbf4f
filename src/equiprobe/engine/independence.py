"""Tests that calls are independent and keep one distribution, for every family of games.

Each test bets on an e-process, so it may look after every round. The proofs are in
docs/proofs/checks.md.
"""

import math
import zlib
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple, Protocol, cast, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from equiprobe.arrays import Bools, Floats, Ints, expand_ranges
from equiprobe.core.declarations import FALSE_ALARM, at_profile
from equiprobe.core.errors import AssumptionError

# Outcomes this close, as a share of their size, are ties: rounding may depend on a batch's shape.
TIE = 1e-5
# To save time, only so many calls of a round are paired; and fewer for what shows quickly.
MOST_CALLS, FIRST_CALLS = 32_768, 512
# No bet is surer than these log odds, so that a lost one costs little.
LOG_ODDS = 3.0
# So many of each round's most played decisions are watched for drift, and so many in all.
FOLLOWED, SLOTS = 16, 1024
# The prior chance that one of them drifts, and the share of its calls that forecast its next ones.
DRIFT_PRIOR, MEMORY = 1 / 8, 1 / 8
# The forecast adds this to the count of each kind of outcome.
UNSEEN = 0.25
# A simulator that drew from `rng` may give the same outcome fewer times than this by chance.
LEAST_REPEATS = 20

CURE = "take all randomness from rng (in a program, from each request's seed)"
FROZEN = f"If it seeds a generator of its own, the bounds hold only for one frozen outcome: {CURE}."

OWN_GENERATOR = (
    "The simulator ignored rng, so it must draw from a generator of its own that it never seeds "
    f"again. To be sure of that, {CURE}."
)


@runtime_checkable
class Trajectory(Protocol):
    """An outcome with several steps, each with an entry in every field."""

    states: Sequence[Hashable]
    actions: Sequence[Hashable]
    rewards: Sequence[Sequence[float]]


class Dependence(NamedTuple):
    """A way in which calls may share luck, and the correlations that are bet on."""

    correlations: tuple[float, ...]
    finding: str


BATCH = Dependence(
    (0.95, 0.5, 0.1, 0.005),
    "calls of one batch, or of one stretch of the run, share their luck. Give each row of a batch "
    "its own draws, as in rng.random(len(profiles)), and keep no state between calls",
)
PREVIOUS = Dependence(
    (0.9, 0.4, -0.7),
    "a call's outcome depends on the one before. Keep no state between calls, and give each row of "
    "a batch its own draws, as in rng.random(len(profiles))",
)
ROW = Dependence(
    (0.95, 0.4),
    "each batch repeats the luck of earlier ones, row by row, as if the simulator ignored rng and "
    f"seeded itself with a constant. Instead, {CURE}",
)
TURN = Dependence(
    (0.999, 0.8, 0.4),
    "the workers repeat each other's draws, as if each copy of the simulator seeded itself with "
    f"the same constant. Instead, {CURE}",
)


class Stretch(NamedTuple):
    """Consecutive calls, all chosen before any of their outcomes was seen.

    Attributes:
        rows: Each call's position in its batch.
        turns: How many calls its worker had made before it; negative where that is unknown.
        is_shuffled: The decisions all differ, and were put in a uniformly random order.
    """

    decisions: Ints
    outcomes: NDArray[Any]
    rows: Ints
    turns: Ints | None
    is_shuffled: bool


class IndependenceCheck:
    """Raises an AssumptionError once the calls show shared luck or drift.

    Attributes:
        varied: Whether anything that was played again gave another outcome.
        drew: Whether any call drew from its `rng`, or None if nobody has looked.
    """

    def __init__(self) -> None:
        self.drew: bool | None = None
        self._pairs, self._drift = _PairTest(), _DriftTest()
        self._steps: dict[Hashable, Hashable] = {}
        self.varied, self._repeats = False, 0

    @property
    def remarks(self) -> tuple[str, ...]:
        """What a result must say if the simulator has shown no luck, or none from `rng`."""
        if self.varied:
            return (OWN_GENERATOR,) * (self.drew is False)
        if self._repeats >= LEAST_REPEATS:
            return (f"The simulator never varied, so it ignored rng or has no noise. {FROZEN}",)
        if self.drew is False:
            seen = f"never varied in {self._repeats} calls that repeated an earlier one"
            return (f"The simulator ignored rng, and {seen}. {FROZEN}",)
        return ()

    def add(self, stretch: Stretch, inputs: Callable[[Ints], Sequence[Any]]) -> None:
        """Test the next calls, in the order asked. `inputs` tells what some decisions play."""
        numbers = _as_numbers(stretch.outcomes)
        tie = TIE * np.abs(numbers).max()
        values = _summaries(numbers)
        distinct, groups, counts = np.unique(
            stretch.decisions, return_inverse=True, return_counts=True
        )
        alike = np.zeros_like(groups) if stretch.is_shuffled else groups
        differ = self._pairs.add(stretch, values, alike, tie)
        if isinstance(stretch.outcomes[0], Trajectory):
            self._compare_steps(stretch.outcomes)
            return
        followed = np.argsort(-counts, kind="stable")[:FOLLOWED]
        labels = np.full(len(distinct), -1)
        labels[followed] = np.arange(len(followed))
        labels, played = labels[groups], inputs(distinct[followed])
        self._drift.add(played, labels[labels >= 0], values[:, labels >= 0], tie)
        self.varied |= self._drift.varied or (differ and not stretch.is_shuffled)
        self._repeats = self._drift.repeats

    def _compare_steps(self, episodes: NDArray[Any]) -> None:
        """Episodes vary with the actions drawn for them, so it is their steps that must repeat."""
        for episode in episodes:
            states, actions, rewards = episode.states, episode.actions, episode.rewards
            if self.varied:
                self._steps.clear()
                return
            for h, (state, profile) in enumerate(zip(states, actions, strict=True)):
                key, outcome = (h, state, profile), (rewards[h], states[h + 1 : h + 2])
                self._repeats += key in self._steps
                self.varied |= self._steps.setdefault(key, outcome) != outcome


class _PairTest:
    """Pairs a call with a later one like it, and bets on which of their two outcomes is its own.

    The odds come from a random-effects model, in which it shares luck with some earlier calls.
    """

    def __init__(self) -> None:
        kinds = BATCH, PREVIOUS, ROW, TURN
        self._log_wealth = {kind: np.zeros((len(kind.correlations), 2)) for kind in kinds}
        self._earlier = {kind: np.zeros((4, MOST_CALLS)) for kind in (ROW, TURN)}

    def add(self, stretch: Stretch, values: Floats, groups: Ints, tie: float) -> bool:
        """Returns whether any two calls of a group differ."""
        groups = groups[:MOST_CALLS]
        scores, varies = _standardized(values[:, :MOST_CALLS], groups, tie)
        if not varies.any():
            return False
        calls, controls = pairs = _pairs(groups)
        # Sums of these terms are the totals of some scores, and then their counts.
        terms = np.vstack([scores, varies])
        before = np.cumsum(terms, axis=1) - terms
        batch_starts = np.maximum(calls - stretch.rows[calls], 0)
        self._bet(BATCH, before.take(calls, 1) - before.take(batch_starts, 1), scores, pairs)
        early = calls[calls < FIRST_CALLS], controls[calls < FIRST_CALLS]
        self._bet(PREVIOUS, terms.take(early[0] - 1, 1) * (early[0] > 0), scores, early)
        by_row = self._recall(ROW, stretch.rows[:FIRST_CALLS], terms)
        self._bet(ROW, by_row.take(early[0], 1), scores, early)
        if stretch.turns is not None:
            by_turn = self._recall(TURN, stretch.turns[:MOST_CALLS], terms)
            self._bet(TURN, by_turn.take(calls, 1), scores, pairs)
        kind, log_wealth = max(self._log_wealth.items(), key=lambda item: item[1].max())
        if log_wealth.max() > math.log(log_wealth.size / FALSE_ALARM):
            raise AssumptionError(f"the calls are not independent: {kind.finding}")
        return True

    def _bet(
        self, kind: Dependence, sums: Floats, scores: Floats, pairs: tuple[Ints, Ints]
    ) -> None:
        """Swapping a pair negates its log odds, and so turns its payoff f into 2 - f."""
        own, other = (scores.take(each, 1).astype(np.float32) for each in pairs)
        total, count = sums.astype(np.float32).reshape(2, 2, -1)
        rho = np.array(kind.correlations, dtype=np.float32)[:, None, None]
        shrinkage = rho / (1 + (count - 1) * rho)
        variance, middle = 1 - rho * count * shrinkage, (own + other) / 2
        log_odds = (own - other) * (middle + (shrinkage * total - middle) / variance)
        against = np.exp(-log_odds.clip(-LOG_ODDS, LOG_ODDS))
        self._log_wealth[kind] -= np.log(0.5 + 0.5 * against).sum(axis=2, dtype=float)

    def _recall(self, kind: Dependence, positions: Ints, terms: Floats) -> Floats:
        """For each call, the sums of the terms of all earlier calls at its position."""
        known = np.flatnonzero((positions >= 0) & (positions < MOST_CALLS))
        order = known[np.argsort(positions[known], kind="stable")]
        places, ordered = positions[order], terms[:, order]
        before = np.cumsum(ordered, axis=1) - ordered
        before += self._earlier[kind][:, places] - before[:, np.searchsorted(places, places)]
        last = np.diff(places, append=-1) != 0
        self._earlier[kind][:, places[last]] = (before + ordered)[:, last]
        sums = np.zeros((len(terms), len(positions)))
        sums[:, order] = before
        return sums


class _DriftTest:
    """Bets that a forecast which forgets beats the best fixed distribution in hindsight.

    An outcome counts as below, at or above the mean of the first round in which it was followed.
    """

    def __init__(self) -> None:
        self.varied, self.repeats = False, 0
        self._slots: dict[Hashable, int] = {}
        self._played: list[Any] = []
        self._ties = np.zeros(SLOTS)
        self._thresholds, self._log_forecast, self._log_wealth = np.zeros((3, 2, SLOTS))
        self._counts, self._recent = np.zeros((2, 2, SLOTS, 3))

    def add(self, played: Sequence[Any], labels: Ints, values: Floats, tie: float) -> None:
        """`labels` says which of `played` each column of `values` came from."""
        known = len(self._played)
        slots = np.array([self._slot(each) for each in played])[labels]
        values = values[:, slots < SLOTS]
        slots, firsts, labels = np.unique(slots[slots < SLOTS], True, True)
        is_old = slots < known
        if not is_old.all():
            # The mean of equal numbers is exact this way.
            means = values[:, firsts] + _means(values - values[:, firsts[labels]], labels)
            self._thresholds[:, slots[~is_old]] = means[:, ~is_old]
            self._ties[known:] = tie
        excess, ties = values - self._thresholds[:, slots[labels]], self._ties[slots[labels]]
        self.varied |= bool(excess.any())
        self.repeats += len(labels) - int((~is_old).sum())
        cells = 3 * labels + (excess > ties) + (excess >= -ties)
        counts = np.array([np.bincount(row, minlength=3 * len(slots)) for row in cells])
        self._bet(slots[is_old], counts.reshape(2, -1, 3)[:, is_old])

    def _slot(self, played: Any) -> int:
        key = _as_key(played)
        if key not in self._slots and len(self._played) < SLOTS:
            self._slots[key] = len(self._played)
            self._played.append(played)
        return self._slots.get(key, SLOTS)

    def _bet(self, slots: Ints, fresh: Ints) -> None:
        prior = self._recent[:, slots] + UNSEEN
        recent, counts = self._recent[:, slots] + fresh, self._counts[:, slots] + fresh
        totals = counts.sum(axis=2, keepdims=True)
        self._counts[:, slots] = counts
        self._recent[:, slots] = recent * MEMORY * totals / recent.sum(axis=2, keepdims=True)
        self._log_forecast[:, slots] += _log_beta(prior + fresh) - _log_beta(prior)
        best_fixed = (counts * np.log(counts.clip(1) / totals)).sum(axis=2)
        ratios = self._log_forecast[:, slots] - best_fixed
        self._log_wealth[:, slots] = np.logaddexp(
            math.log(1 - DRIFT_PRIOR), math.log(DRIFT_PRIOR) + ratios
        )
        if self._log_wealth.sum(axis=1).max() > math.log(2 / FALSE_ALARM):
            played = self._played[int(self._log_wealth.max(axis=0).argmax())]
            raise AssumptionError(
                f"the calls are not independent draws from one distribution: {at_profile(played)} "
                "the outcomes change as the run goes on. Keep no state between calls, and give "
                "each row of a batch its own draws, as in rng.random(len(profiles))"
            )


def _pairs(groups: Ints) -> tuple[Ints, Ints]:
    """The first half of each group's calls, and for each its mirror image in the second half."""
    order, sizes = np.argsort(groups, kind="stable"), np.bincount(groups)
    starts = np.cumsum(sizes) - sizes
    owners, firsts = expand_ranges(starts, starts + sizes // 2)
    return order[firsts], order[(2 * starts + sizes - 1)[owners] - firsts]


def _standardized(values: Floats, groups: Ints, tie: float) -> tuple[Floats, Bools]:
    """Each value's z-score in its group, and whether its group varies at all."""
    scale = tie or 1.0
    excess = (values - _means(values, groups).take(groups, 1)) / scale
    spreads = np.sqrt(_means(excess * excess, groups)).take(groups, 1)
    return excess / np.where(spreads > 1, spreads, np.inf), spreads > 1


def _means(values: Floats, groups: Ints) -> Floats:
    sizes = np.bincount(groups).clip(1)
    means: Floats = np.array([np.bincount(groups, row) for row in values]) / sizes
    return means


def _log_beta(counts: Floats) -> Floats:
    # Importing SciPy's would delay every run by more than it could save.
    log_gamma: Any = np.frompyfunc(math.lgamma, 1, 1)
    logs: Floats = (log_gamma(counts).sum(axis=-1) - log_gamma(counts.sum(axis=-1))).astype(float)
    return logs


def _as_numbers(outcomes: NDArray[Any]) -> Floats:
    """(n, K): rewards, an episode's returns, or a number that stands for some feedback."""
    if isinstance(outcomes[0], Trajectory):
        return np.array([list(map(sum, zip(*each.rewards, strict=True))) for each in outcomes])
    if outcomes.dtype == object:
        outcomes = np.array([zlib.crc32(repr(each).encode()) for each in outcomes])
    return outcomes.reshape(len(outcomes), -1).astype(float, copy=False)


def _summaries(numbers: Floats) -> Floats:
    """(2, n): the players' mean, which shows common luck, and a contrast, for opposed luck."""
    weights = np.stack([np.ones(numbers.shape[1]), np.cos(2 * np.arange(numbers.shape[1]))])
    # Unlike a matrix product, this rounds equal rows alike.
    summaries: Floats = np.einsum("sk,nk->sn", weights / numbers.shape[1], numbers)
    return summaries


def _as_key(played: Any) -> Hashable:
    if isinstance(played, np.ndarray):
        return played.dtype, played.shape, played.tobytes()
    try:
        hash(played)
    except TypeError:
        return tuple(map(_as_key, played)) if isinstance(played, tuple) else (object, id(played))
    return cast(Hashable, played)
