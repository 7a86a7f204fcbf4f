"""No-regret learning by all the players at once. It only has to be good: no bound rests on it."""

import math
from abc import ABC, abstractmethod

import numpy as np
from scipy.special import softmax

from equiprobe.core.arrays import Floats
from equiprobe.families.many_players.arms import Arms
from equiprobe.families.many_players.certificate.wagers import Sightings, Wager

# A policy is held for this many times the square root of the calls so far,
BLOCK = 1.5
SMALLEST_BLOCK = 16
# and for longer if the policies of a run would otherwise hold more numbers than this per e-fold.
NUMBERS_KEPT = 2_000_000
# Later calls count for more, as this power of their number, so that early play fades.
WEIGHT_POWER = 1 / 3
# A call's weight reaches 1 after this many per action, which sets the scale of the bets.
CALLS_PER_ACTION_AT_FULL_WEIGHT = 500
# Guesses remember this share of the calls so far.
MEMORY = 0.25
# Old samples count for at most this many calls per action: the other players will move.
WARM_CALLS_PER_ACTION = 100
# Rates that fall with the calls start as if this many were made, so that the first are not wild.
HEAD_START = 200


class Dynamics(ABC):
    """Each player keeps scores (S, A): one row, or with swaps a row per recommended action."""

    def __init__(self, arms: Arms) -> None:
        self.arms = arms
        self.calls = 0
        self._scores = np.zeros((arms.players, arms.slots, arms.width))
        self._counts, self._sums = np.zeros(arms.legal.shape), np.zeros(arms.legal.shape)

    @property
    def guesses(self) -> Floats:
        """(K, A): each arm's recent mean reward, drawn towards the player's own."""
        sums, counts = (part.sum(axis=1, keepdims=True) for part in (self._sums, self._counts))
        guesses: Floats = (self._sums + (sums + 0.5) / (counts + 1)) / (self._counts + 1)
        return guesses

    def block(self, planned: int) -> int:
        """For how many calls to hold the next policy."""
        frugal = planned * self.arms.legal.size / NUMBERS_KEPT
        return int(max(SMALLEST_BLOCK, BLOCK * math.sqrt(planned), frugal))

    def weight(self, calls: float) -> float:
        """What a call counts for, after this many."""
        return float((calls / CALLS_PER_ACTION_AT_FULL_WEIGHT / self.arms.width) ** WEIGHT_POWER)

    def wager(self, planned: int) -> Wager:
        """The next policy to play."""
        weight = self.weight(planned + self.block(planned))
        logits, floors = self._logits(weight)
        rows = softmax(np.where(self.arms.legal[:, None], logits, -np.inf), axis=2)
        mixtures = _stationary(rows) if self.arms.swaps else rows[:, 0]
        floors = np.minimum(floors, 0.5 / self.arms.counts)
        mixtures = self.arms.legal * (floors + (1 - floors * self.arms.counts) * mixtures)
        components = _rounded(mixtures, float(floors.min()))[None]
        no_solos, guesses = np.zeros(mixtures.shape), self.guesses[..., None]
        return Wager(np.ones(1), components, no_solos, self.arms.swaps, guesses, weight)

    def update(self, wager: Wager, seen: Sightings) -> None:
        """Learn from calls that were drawn from one of this object's wagers."""
        self.calls += seen.calls
        counts = self.arms.sums(seen.arms, np.ones(len(seen.arms)))
        mixtures = wager.components[0]
        gains = self._gains(wager, seen, np.where(self.arms.legal, mixtures, 1.0))
        self._scores += self._by_row(gains, mixtures)
        kept = math.exp(-seen.calls / (MEMORY * self.calls + 50))
        self._counts = kept * self._counts + counts
        self._sums = kept * self._sums + self.arms.sums(seen.arms, seen.rewards)

    def warm_start(self, calls: Floats, sums: Floats) -> None:
        """Start from each arm's calls and sum of rewards in some old samples."""
        kept = min(1.0, WARM_CALLS_PER_ACTION * self.arms.width / max(calls[0].sum(), 1))
        self._counts, self._sums = kept * calls, kept * sums

    def _by_row(self, gains: Floats, mixtures: Floats) -> Floats:
        """Each row of scores answers for the share of the time that it is recommended."""
        return gains[:, None] * (mixtures[..., None] if self.arms.swaps else 1.0)

    @abstractmethod
    def _logits(self, weight: float) -> tuple[Floats, Floats]:
        """The logarithms (K, S, A) of the next rows, and each player's least chance (K, 1)."""

    @abstractmethod
    def _gains(self, wager: Wager, seen: Sightings, chances: Floats) -> Floats:
        """(K, A): what these calls add to the scores."""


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
