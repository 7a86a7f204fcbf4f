"""Rewards with finitely many outcomes, so that a million calls are one multinomial draw."""

from itertools import product
from typing import NamedTuple, Self

import numpy as np

from equiprobe.arrays import Bools, Floats, Ints


def luck(seed: int) -> np.random.Generator:
    """A stream for rewards. The seed's own stream drew the table, and would echo it."""
    return np.random.default_rng(seed).spawn(1)[0]


class Lottery(NamedTuple):
    """Each profile's outcomes: rewards (A1, ..., AK, M, K), with chances (A1, ..., AK, M)."""

    rewards: Floats
    chances: Floats

    @classmethod
    def coins(cls, means: Floats, *, one_winner: bool = False) -> Self:
        """0/1 rewards with these means (K, A1, ..., AK): a coin each, or a 1 for one player."""
        odds = np.moveaxis(means, 0, -1)
        if one_winner:
            rewards, chances = np.eye(len(means)), odds
        else:
            rewards = np.array(list(product([0.0, 1.0], repeat=len(means))))
            chances = np.where(rewards, odds[..., None, :], 1 - odds[..., None, :]).prod(axis=-1)
        return cls(np.broadcast_to(rewards, (*chances.shape, len(means))), chances)

    def paying(self, base: Floats, prize: float) -> Self:
        """Rewards of `base` (K, A1, ..., AK), plus `prize` times the present ones."""
        return self._replace(rewards=np.moveaxis(base, 0, -1)[..., None, :] + prize * self.rewards)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.chances.shape[:-1]

    @property
    def means(self) -> Floats:
        """(K, A1, ..., AK)."""
        return np.einsum("...m,...mk->k...", self.chances, self.rewards)

    def play(self, profiles: Ints, rng: np.random.Generator) -> Floats:
        """A batched simulator."""
        edges = self.chances[*profiles.T].cumsum(axis=1)[:, :-1]
        return self.rewards[*profiles.T, (rng.random((len(profiles), 1)) >= edges).sum(axis=1)]

    def totals(self, calls: int, where: Bools, rng: np.random.Generator) -> Floats:
        """(2, K, n): the sums of rewards, and of their squares, over calls at n profiles each."""
        counts, rewards = rng.multinomial(calls, self.chances[where]), self.rewards[where]
        return np.einsum("nm,pnmk->pkn", counts, np.stack([rewards, rewards**2]))
