"""A game of many players as arrays over arms, which is all that these methods ever allocate."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from equiprobe.arrays import Floats, Ints, sum_by
from equiprobe.core.errors import InputError
from equiprobe.core.policies import ProductPolicy
from equiprobe.core.sampled import SampledGame
from equiprobe.core.samples import Sample, rewards_of

# Each takes about 2 kB at the peak.
MAX_TERMS = 500_000
# The most rewards in one round, times the terms that each informs.
LARGEST_ROUND = 2_000_000


class Arms:
    """Each player's actions, padded to the same number A, with rewards scaled to [0, 1].

    Attributes:
        legal: (K, A), the arms that are not padding.
        counts: (K, 1), each player's number of actions.
        slots: S, the number of recommendations that a deviation tells apart.
        lows: (K,), the least that each player can earn.
        widths: (K,), the width of each player's range. Without a range, rewards are not scaled.
    """

    def __init__(self, game: SampledGame, swaps: bool) -> None:
        self.game, self.counts = game, np.array(game.actions.shape)[:, None]
        self.players, self.width = len(self.counts), int(self.counts.max())
        self.swaps = swaps and self.width > 1
        self.slots = self.width if self.swaps else 1
        if (terms := self.players * self.width * (1 + self.slots)) > MAX_TERMS:
            raise InputError(
                f"the game is too large for memory: {self.players:,} players with up to "
                f"{self.width:,} actions take {terms:,} running sums, and the limit "
                f"is {MAX_TERMS:,}" + '; "cce" takes far fewer' * swaps
            )
        self.legal = np.arange(self.width) < self.counts
        limits = np.tile([0.0, 1.0], (self.players, 1))
        self.lows, highs = (limits if game.reward_range is None else game.reward_range).T
        self.widths: Floats = highs - self.lows
        self.largest_round = max(LARGEST_ROUND // (self.players * (1 + self.slots)), 1)

    @property
    def uniform(self) -> Floats:
        """(K, A): every player mixes evenly."""
        return np.where(self.legal, 1 / self.counts, 0.0)

    def scaled(self, rewards: Floats) -> Floats:
        """Rewards (n, K) as shares of their ranges."""
        scaled: Floats = (rewards - self.lows) / self.widths
        return scaled

    def padded(self, mixtures: Sequence[Floats]) -> Floats:
        """(..., K, A) from one array (..., A_k) per player."""
        padded = np.zeros((*mixtures[0].shape[:-1], *self.legal.shape))
        padded[..., self.legal] = np.concatenate(mixtures, axis=-1)
        return padded

    def unpadded(self, padded: Floats) -> list[Floats]:
        """The inverse of `padded`."""
        return [padded[..., k, :count] for k, count in enumerate(self.game.actions.shape)]

    def product(self, mixtures: Floats) -> ProductPolicy:
        """The policy in which the players mix independently, by the rows of (K, A)."""
        return ProductPolicy(self.unpadded(mixtures), self.game.actions)

    def pure(self, profile: Ints) -> Floats:
        """(K, A): the mixtures that always play these action indices."""
        mixtures: Floats = (np.arange(self.width) == profile[:, None]).astype(float)
        return mixtures

    def sums(self, positions: Ints, values: Floats) -> Floats:
        """(K, A): the sum of the values at each flat position."""
        return sum_by(positions, values, self.legal.size).reshape(self.legal.shape)

    def tally(self, samples: Sequence[Sample]) -> tuple[Floats, Floats]:
        """Each arm's calls and sum of scaled rewards, in the samples that fit the game."""
        calls, sums = np.zeros((2, *self.legal.shape))
        for sample in samples:
            with suppress(InputError):
                played = np.arange(self.players), self.game.actions.locate(sample.played)
                rewards = self.scaled(rewards_of(sample, self.players)).clip(0, 1)
                calls[played] += sample.calls
                sums[played] += sample.calls * rewards
        return calls, sums
