"""Games of many players whose true gaps can be worked out without a table."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

import equiprobe as ep
from equiprobe.arrays import Floats
from equiprobe.catalog.crowds import ROADS, ROUTES


class Crowd(ABC):
    """A game in which each action's mean reward against independent players has a closed form.

    Attributes:
        shape: Each player's number of actions, up to A.
    """

    shape: tuple[int, ...]

    @abstractmethod
    def earned(self, played: Floats) -> Floats:
        """(T, K, A): each action's mean reward against T product policies (T, K, A)."""

    def means(self, profiles):
        """(n, K), at profiles (n, K)."""
        played = np.eye(max(self.shape))[profiles]
        return (played * self.earned(played)).sum(axis=2)

    def toss(self, profiles, rng):
        return rng.random(profiles.shape) < self.means(profiles)

    def game(self) -> ep.SampledGame:
        """A simulator that pays 0 or 1."""
        return ep.SampledGame(self.toss, self.shape, (0, 1), batched=True)

    def truth(
        self, policy: ep.Policy, swaps: bool, lows=0.0, widths=1.0
    ) -> tuple[Floats, Floats, dict]:
        """The players' gaps, their values and each deviation's gain, for rescaled rewards."""
        if not isinstance(policy, ep.MixturePolicy):
            policy = ep.MixturePolicy([1], [own[None] for own in policy.marginals()])
        played = np.zeros((len(policy.weights), len(self.shape), max(self.shape)))
        for player, rows in enumerate(policy.mixtures):
            played[:, player, : rows.shape[1]] = rows
        earned = self.earned(played) * np.reshape(widths, (-1, 1))
        told = np.einsum("t,tki,tka->kia", policy.weights, played, earned)
        gaps, gains = np.zeros(len(self.shape)), {}
        for player, count in enumerate(self.shape):
            swap = (told[player] - np.diag(told[player])[:, None])[:count, :count]
            gaps[player] = swap.max(axis=1).sum() if swaps else max(swap.sum(axis=0).max(), 0)
            gains |= {(player, f"play {a}"): gain for a, gain in enumerate(swap.sum(axis=0))}
            gains |= {
                (player, f"when told {i}, play {a}"): gain for (i, a), gain in np.ndenumerate(swap)
            }
        return gaps, lows + np.einsum("kaa->k", told), gains


@dataclass
class Ring(Crowd):
    """Each player's mean reward is the average of a table with each neighbour.

    Attributes:
        left, right: (K, A, A), by the player, their own action and the neighbour's.
    """

    left: Floats
    right: Floats
    shape: tuple[int, ...]

    def means(self, profiles):
        # Looked up, so that the simulator takes little of the time that is measured.
        own = np.arange(len(self.shape)), profiles
        before, after = np.roll(profiles, 1, axis=1), np.roll(profiles, -1, axis=1)
        return (self.left[*own, before] + self.right[*own, after]) / 2

    def earned(self, played):
        before, after = (
            np.einsum("kab,tkb->tka", table, np.roll(played, by, axis=1))
            for table, by in ((self.left, 1), (self.right, -1))
        )
        return (before + after) / 2


@dataclass
class Congestion(Crowd):
    """Each action uses some roads, whose costs grow with the share of the players on them.

    Attributes:
        uses: (A, R), 0 or 1.
        empty, slopes: (R,), each road's cost when empty, and what is added if all take it.
        prize: The reward before costs.
    """

    uses: Floats
    empty: Floats
    slopes: Floats
    prize: float
    shape: tuple[int, ...]

    def earned(self, played):
        on_roads = played @ self.uses
        loads = (1 + on_roads.sum(axis=1, keepdims=True) - on_roads) / len(self.shape)
        return self.prize - (self.empty + self.slopes * loads) @ self.uses.T


def ring(players: int, actions: int, rng: np.random.Generator, shared: bool = False) -> Ring:
    """Uniform random tables. If they are `shared`, both neighbours earn the same from each."""
    left, right = rng.random((2, players, actions, actions))
    left = np.roll(right, 1, axis=0).swapaxes(1, 2) if shared else left
    return Ring(left, right, (actions,) * players)


def parallel_roads(players: int, roads: int, rng: np.random.Generator) -> Congestion:
    """One road per action, with mean rewards within [0, 1]. Players who move together overshoot."""
    empty, slopes = rng.uniform(0, 0.2, roads), rng.uniform(0.4, 0.8, roads)
    return Congestion(np.eye(roads), empty, slopes, 1.0, (roads,) * players)


def town(drivers: int) -> Congestion:
    """The means of the catalog's `traffic`."""
    uses = np.array([[road in route for road in ROADS] for route in ROUTES.values()], dtype=float)
    empty, slopes = np.transpose(list(ROADS.values()))
    return Congestion(uses, empty, slopes, 0.0, (len(ROUTES),) * drivers)
