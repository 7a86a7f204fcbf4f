"""No-regret learning by all the players at once. It only has to be good: no bound rests on it.

Each player runs exponential weights on importance-weighted rewards, as in Exp3 (Auer, Cesa-Bianchi,
Freund and Schapire, 2002), so the average of their play nears a CCE. For a CE a player keeps one
row of weights for each recommended action, and follows the mixture that the rows leave as it is
(Blum and Mansour, 2007).
"""

import math
from abc import ABC, abstractmethod

import numpy as np
from scipy.special import softmax

from equiprobe.arrays import Floats
from equiprobe.families.many_players.certificate.bets import Bet, WeightedSamples
from equiprobe.families.many_players.game import Arms

# A policy is held for this many times the square root of the calls so far,
BLOCK = 1.5
SMALLEST_BLOCK = 16
# and for longer if the policies of a run would otherwise hold more numbers than this per e-fold.
NUMBERS_KEPT = 2_000_000
# Later calls count for more, as this power of their number, so that early play fades.
WEIGHT_POWER = 1 / 3
# A call's weight reaches 1 after this many per action, which sets the scale of the bets.
CALLS_PER_ACTION_AT_FULL_WEIGHT = 500
# The control variates remember this share of the calls so far.
MEMORY = 0.25
# Old samples count for at most this many calls per action: the other players will move.
WARM_CALLS_PER_ACTION = 100
# Rates that fall with the calls start as if this many were made, so that the first are not wild.
HEAD_START = 200

# Hedge's learning rate, over the root of the player's summed squared residuals.
RATE = 0.25
# Residuals that agree within a block mean that the others are moving, and count this much more.
# Otherwise quiet rewards would let the players chase each other round in ever wider circles.
DRIFT = 0.25
# A row that is seldom recommended learns faster, by this power of its share.
RARE_ROW_POWER = 0.75
# The scores run this many blocks ahead, at the controls, which damps cycles.
LOOK_AHEAD = 2.0
# A bound on a rarely played action pays for noise and for the range. Scores get a bonus in the
# same proportions, and chances a floor, so that no such bound stays in the lead.
NOISE_BONUS, RANGE_BONUS = 0.9, 13.0
NOISE_FLOOR, RANGE_FLOOR = 1.0, 10.0

# MAExO's multiple of the usual learning rate, the root of ln(A) / (A calls).
MAEXO_RATE = 2.0
# Its closed forms need no floor, but a bound from the data needs every action played now and then.
MAEXO_FLOOR = 0.3


class Dynamics(ABC):
    """Each player keeps scores (S, A): one row, or with swaps a row per recommended action.

    Attributes:
        calls: Those that it has learned from.
        planned: Those that it has asked for.
    """

    def __init__(self, arms: Arms) -> None:
        self.arms = arms
        self.calls = self.planned = self._block_end = 0
        self._scores = np.zeros((arms.players, arms.slots, arms.width))
        self._counts, self._sums = np.zeros(arms.legal.shape), np.zeros(arms.legal.shape)

    @property
    def controls(self) -> Floats:
        """(K, A): each arm's recent mean reward, drawn towards the player's own."""
        sums, counts = (part.sum(axis=1, keepdims=True) for part in (self._sums, self._counts))
        controls: Floats = (self._sums + (sums + 0.5) / (counts + 1)) / (self._counts + 1)
        return controls

    @property
    def mixtures(self) -> Floats:
        """(K, A): the policy of the last round."""
        mixtures: Floats = self._bet.components[0]
        return mixtures

    def block(self, planned: int) -> int:
        """For how many calls to hold the next policy."""
        frugal = planned * self.arms.legal.size / NUMBERS_KEPT
        return int(max(SMALLEST_BLOCK, BLOCK * math.sqrt(planned), frugal))

    def weight(self, calls: float) -> float:
        """What a call counts for, after this many."""
        return float((calls / CALLS_PER_ACTION_AT_FULL_WEIGHT / self.arms.width) ** WEIGHT_POWER)

    def next_round(self, most: float) -> tuple[Bet, int]:
        """The policy to play next, and for how many calls."""
        if self.planned == self._block_end:
            self._block_end += self.block(self.planned)
            self._bet = self._next_bet(self.weight(self._block_end))
        size = math.ceil(min(self._block_end - self.planned, most, self.arms.largest_round))
        self.planned += size
        return self._bet, size

    def update(self, bet: Bet, seen: WeightedSamples) -> None:
        """Learn from calls that were drawn from one of this object's bets."""
        self.calls += seen.calls
        counts = self.arms.sums(seen.arms, np.ones(len(seen.arms)))
        mixtures = bet.components[0]
        gains = self._gains(bet, seen, np.where(self.arms.legal, mixtures, 1.0))
        self._scores += self._by_row(gains, mixtures)
        kept = math.exp(-seen.calls / (MEMORY * self.calls + 50))
        self._counts = kept * self._counts + counts
        self._sums = kept * self._sums + self.arms.sums(seen.arms, seen.rewards)

    def warm_start(self, calls: Floats, sums: Floats) -> None:
        """Start from each arm's calls and sum of rewards in some old samples."""
        kept = min(1.0, WARM_CALLS_PER_ACTION * self.arms.width / max(calls[0].sum(), 1))
        self._counts, self._sums = kept * calls, kept * sums

    def _next_bet(self, weight: float) -> Bet:
        logits, floors = self._logits(weight)
        rows = softmax(np.where(self.arms.legal[:, None], logits, -np.inf), axis=2)
        mixtures = _stationary(rows) if self.arms.swaps else rows[:, 0]
        floors = np.minimum(floors, 0.5 / self.arms.counts)
        mixtures = self.arms.legal * (floors + (1 - floors * self.arms.counts) * mixtures)
        components = _rounded(mixtures, float(floors.min()))[None]
        deviations, controls = np.zeros(mixtures.shape), self.controls[..., None]
        return Bet(np.ones(1), components, deviations, self.arms.swaps, controls, weight)

    def _by_row(self, gains: Floats, mixtures: Floats) -> Floats:
        """Each row of scores answers for the share of the time that it is recommended."""
        return gains[:, None] * (mixtures[..., None] if self.arms.swaps else 1.0)

    @abstractmethod
    def _logits(self, weight: float) -> tuple[Floats, Floats]:
        """The logarithms (K, S, A) of the next rows, and each player's least chance (K, 1)."""

    @abstractmethod
    def _gains(self, bet: Bet, seen: WeightedSamples, chances: Floats) -> Floats:
        """(K, A): what these calls add to the scores."""


class Hedge(Dynamics):
    """The default dynamics. They adapt to each player's noise, so loose ranges cost little.

    Each action is explored as much as its certificate will need.
    """

    def __init__(self, arms: Arms) -> None:
        super().__init__(arms)
        self._squares, self._squared_weights = np.zeros((arms.players, 1)), 0.0
        self._drift = np.zeros((arms.players, 1))
        self._latest = arms.uniform
        self._recommended = 1e-9 + 0 * arms.uniform

    def warm_start(self, calls: Floats, sums: Floats) -> None:
        super().warm_start(calls, sums)
        count = self._counts[0].sum()
        weight = self.weight(count) / 2
        self._scores += self._by_row(count * weight * self.controls, self._latest)
        self._squares += count * weight**2 / 4
        self._squared_weights += count * weight**2

    def _logits(self, weight: float) -> tuple[Floats, Floats]:
        ahead = LOOK_AHEAD * self.block(self.calls) * weight * self.controls
        variation = self._squares + DRIFT * self._drift.clip(0) + 5 * weight**2
        rates = RATE / np.sqrt(variation)[..., None]
        if self.arms.swaps:
            shares = self._recommended / self._recommended.sum(axis=1, keepdims=True)
            rates = rates / shares[..., None] ** RARE_ROW_POWER
        floors = NOISE_FLOOR * self._noise(weight) + RANGE_FLOOR / (self.calls + 1)
        return rates * (self._scores + self._by_row(ahead, self._latest)), floors

    def _gains(self, bet: Bet, seen: WeightedSamples, chances: Floats) -> Floats:
        controls, weight = bet.controls[..., 0], bet.weight
        errors = seen.rewards - controls.ravel()[seen.arms]
        sums, squares = self.arms.sums(seen.arms, errors), self.arms.sums(seen.arms, errors**2)
        self._squares += weight**2 * squares.sum(axis=1, keepdims=True)
        self._drift += weight**2 * ((sums**2 - squares) / chances).sum(axis=1, keepdims=True)
        self._squared_weights += seen.calls * weight**2
        self._latest = bet.components[0]
        self._recommended += seen.calls * weight * self._latest
        unseen = (1 - controls) / (self.calls + HEAD_START)
        bonus = np.minimum(
            np.hypot(NOISE_BONUS * self._noise(weight), RANGE_BONUS * unseen) / chances, 1
        )
        gains: Floats = seen.calls * (controls + bonus) + sums / chances
        return weight * gains

    def _noise(self, weight: float) -> Floats:
        """(K, 1): the standard error of a player's mean reward, over the root of their actions."""
        variances = (self._squares + weight**2) / (self._squared_weights + 4 * weight**2)
        errors: Floats = np.sqrt(variances / self.arms.counts / (self.calls + HEAD_START))
        return errors


class ClosedForms(Dynamics):
    """MAExO over all normal-form games, where its optimisation has a closed form.

    After a loss l on action j, its weight is divided by 1 + eta l / pi_j. With swaps, row i
    takes that factor to the power pi_i.
    """

    def _logits(self, weight: float) -> tuple[Floats, Floats]:
        return self._scores, MAEXO_FLOOR / np.sqrt(self.arms.counts * (self.calls + HEAD_START))

    def _gains(self, bet: Bet, seen: WeightedSamples, chances: Floats) -> Floats:
        counts = self.arms.counts
        rows = counts if self.arms.swaps else 1
        etas = MAEXO_RATE * np.sqrt(rows * np.log(counts) / counts / (self.calls + HEAD_START))
        steps = (etas / chances).ravel()[seen.arms] * (1 - seen.rewards)
        return -self.arms.sums(seen.arms, np.log1p(steps))


def _stationary(rows: Floats) -> Floats:
    """Each player's mixture that their rows (A, A) leave as it is."""
    width = rows.shape[1]
    # A little leakage makes the mixture unique.
    system = np.eye(width) - (1 - 1e-9) * rows.swapaxes(1, 2)
    mixtures = np.linalg.solve(system, rows.mean(axis=1)[..., None])[..., 0].clip(0)
    normalised: Floats = mixtures / mixtures.sum(axis=1, keepdims=True)
    return normalised


def _rounded(mixtures: Floats, floor: float) -> Floats:
    """Short decimals make a small file, and the policy that is saved is the one that was played."""
    units: float = 10.0 ** math.ceil(math.log10(3 / floor))
    steps: Floats = np.diff(np.rint(mixtures.cumsum(axis=1) * units), axis=1, prepend=0)
    return steps / units
