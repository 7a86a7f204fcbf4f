"""Games of many players with two actions each: the family of Proposition 5.1."""

import numpy as np
from numpy.typing import ArrayLike

from equiprobe.arrays import Floats
from equiprobe.catalog.parts import count_within
from equiprobe.core.errors import InputError
from equiprobe.core.normal_form import NormalFormGame
from equiprobe.core.sampled import SampledGame
from equiprobe.core.validation import as_count, as_floats

MAX_TABLE_PLAYERS = 18


class TwoActionGame:
    """A random member of Proposition 5.1's family, whose payoffs are computed on demand.

    Half of a player's chance of earning 1 depends on the player and the next one round a ring.
    The other half is a wave in all the players' actions, so every profile has its own payoffs.

    Args:
        players: Between 2 and 2,000 (K).
        seed: Picks the game.
    """

    def __init__(self, players: int, seed: int = 0) -> None:
        self.players = count_within(players, "players", 2, 2_000)
        rng = np.random.default_rng(as_count(seed, "seed", least=0))
        self._ring = rng.random((self.players, 2, 2))
        self._phases = 2 * np.pi * rng.random((self.players + 1, self.players))

    def means(self, profiles: ArrayLike) -> Floats:
        """(..., K): the mean rewards of profiles (..., K), whose actions are 0 or 1."""
        actions = as_floats(profiles, "profiles")
        if actions.shape[-1:] != (self.players,) or ((actions != 0) & (actions != 1)).any():
            raise InputError(f"a profile must be {self.players} actions, each 0 or 1")
        own = actions.astype(np.intp)
        ring = self._ring[np.arange(self.players), own, np.roll(own, -1, axis=-1)]
        wave = np.cos(actions @ self._phases[1:] + self._phases[0])
        return np.asarray(ring / 2 + (1 + wave) / 4)

    def sampled(self) -> SampledGame:
        """The game as a simulator, for `learn`."""
        return SampledGame(self._play, [2] * self.players, (0, 1), batched=True)

    def known(self) -> NormalFormGame:
        """The whole table, for at most 18 players."""
        count_within(self.players, "the players of a table", 2, MAX_TABLE_PLAYERS)
        profiles = np.moveaxis(np.indices([2] * self.players), 0, -1)
        return NormalFormGame(np.moveaxis(self.means(profiles), -1, 0))

    def _play(self, profiles: ArrayLike, rng: np.random.Generator) -> Floats:
        means = self.means(profiles)
        return (rng.random(means.shape) < means).astype(float)
