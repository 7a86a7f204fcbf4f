"""Games of many players whose true gaps can be worked out without a table."""

from typing import NamedTuple

import numpy as np

import equiprobe as ep
from equiprobe.arrays import Floats
from equiprobe.games.mixture_policy import MixturePolicy


class Ring(NamedTuple):
    """Each player's mean reward is the average of a table with each neighbour.

    Attributes:
        left, right: (K, A, A), by the player, their own action and the neighbour's.
        shape: Each player's number of actions, up to A.
    """

    left: Floats
    right: Floats
    shape: tuple[int, ...]

    def means(self, profiles):
        """(n, K), at profiles (n, K)."""
        own = np.arange(len(self.shape)), profiles
        before, after = np.roll(profiles, 1, axis=1), np.roll(profiles, -1, axis=1)
        return (self.left[*own, before] + self.right[*own, after]) / 2

    def toss(self, profiles, rng):
        return rng.random(profiles.shape) < self.means(profiles)

    def game(self) -> ep.SampledGame:
        """A simulator that pays 0 or 1."""
        return ep.SampledGame(self.toss, self.shape, (0, 1), batched=True)

    def truth(
        self, policy: ep.Policy, swaps: bool, lows=0.0, widths=1.0
    ) -> tuple[Floats, Floats, dict]:
        """The players' gaps, their values and each deviation's gain, for rescaled rewards."""
        if not isinstance(policy, MixturePolicy):
            policy = MixturePolicy([1], [own[None] for own in policy.marginals()])
        played = np.zeros((len(policy.weights), *self.left.shape[:2]))
        for player, rows in enumerate(policy.mixtures):
            played[:, player, : rows.shape[1]] = rows
        sides = (self.left, 1), (self.right, -1)
        earned = sum(
            np.einsum("kab,tkb->tka", table, np.roll(played, by, 1)) for table, by in sides
        )
        told = np.einsum(
            "t,tki,tka,k->kia",
            policy.weights,
            played,
            earned / 2,
            widths + np.zeros(len(self.shape)),
        )
        gaps, gains = np.zeros(len(self.shape)), {}
        for player, count in enumerate(self.shape):
            swap = (told[player] - np.diag(told[player])[:, None])[:count, :count]
            gaps[player] = swap.max(axis=1).sum() if swaps else max(swap.sum(axis=0).max(), 0)
            gains |= {(player, f"play {a}"): gain for a, gain in enumerate(swap.sum(axis=0))}
            gains |= {
                (player, f"when told {i}, play {a}"): gain for (i, a), gain in np.ndenumerate(swap)
            }
        return gaps, lows + np.einsum("kaa->k", told), gains


def ring(players: int, actions: int, rng: np.random.Generator, shared: bool = False) -> Ring:
    """Uniform random tables. If they are `shared`, both neighbours earn the same from each."""
    left, right = rng.random((2, players, actions, actions))
    left = np.roll(right, 1, axis=0).swapaxes(1, 2) if shared else left
    return Ring(left, right, (actions,) * players)
