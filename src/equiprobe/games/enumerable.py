"""A Markov game whose chances can be listed, so that it is both a simulator and a known game."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
from scipy import sparse

from equiprobe.errors import InputError
from equiprobe.games.actions import Profile
from equiprobe.games.episodes import Legal, StateKey, legal_masks
from equiprobe.games.markov import MarkovGame
from equiprobe.games.sampled_markov import SampledMarkovGame

# The state in which finished episodes stay.
END = "<end>"
# A table of 160 MB, which is filled by a loop in Python.
MAX_REWARDS = 20_000_000

T = TypeVar("T")
Move = tuple[Any, Sequence[float], bool]


def draw(chances: Iterable[tuple[T, float]], rng: np.random.Generator) -> T:
    """One of some (outcome, probability) pairs."""
    left = rng.random()
    for outcome, chance in chances:
        if chance > 0:
            drawn, left = outcome, left - chance
            if left < 0:
                break
    return drawn


class Dynamics(ABC):
    """The rules of a game, as lists of (outcome, probability)."""

    @abstractmethod
    def starts(self) -> Iterable[tuple[Any, float]]:
        """The first states."""

    @abstractmethod
    def moves(self, h: int, state: Any, profile: Profile) -> Iterable[tuple[Move, float]]:
        """Each `(state, rewards, done)` that may follow. The state given stays as it is."""

    def reset(self, rng: np.random.Generator) -> Any:
        """Draw a first state."""
        return draw(self.starts(), rng)

    def step(self, h: int, state: Any, profile: Profile, rng: np.random.Generator) -> Move:
        """Draw what follows."""
        return draw(self.moves(h, state, profile), rng)


class _Step(NamedTuple):
    """The states reached at a step, and one entry for each thing that may happen in them."""

    states: list[int]
    legal: list[Legal]
    entries: list[tuple[int, int, float]]
    rewards: list[Sequence[float]]


class EnumerableMarkovGame(SampledMarkovGame):
    """A `SampledMarkovGame` that can also list itself. Learners never look at the list."""

    def __init__(self, dynamics: Dynamics, *arguments: Any, **declared: Any) -> None:
        super().__init__(dynamics.reset, dynamics.step, *arguments, **declared)
        self._dynamics = dynamics

    def exact(self) -> MarkovGame:
        """The same game with the same keys, for `solve` and `gap`.

        Finished episodes stay in one more state, "<end>". It is also where a state leads at a
        step at which it cannot be reached.
        """
        numbers: dict[StateKey, int] = {END: 0}
        reached: dict[int, Any] = {}
        starts = [
            (self._number(0, state, numbers, reached), chance)
            for state, chance in self._dynamics.starts()
        ]
        steps = []
        for h in range(self.horizon):
            step, reached = self._explore(h, reached, numbers)
            steps.append(step)
        count, shape = len(numbers), self.actions.shape
        rewards = np.zeros((self.horizon, count * self.actions.cell_count, len(shape)))
        legal = [np.ones((self.horizon, count, actions), dtype=bool) for actions in shape]
        transitions = []
        for h, step in enumerate(steps):
            rows, targets, chances = np.reshape(step.entries, (-1, 3)).T
            paid = chances[:, None] * np.reshape(step.rewards, (-1, len(shape)))
            np.add.at(rewards[h], rows.astype(int), paid)
            idle = np.setdiff1d(np.arange(rewards.shape[1]), rows)
            places = np.r_[rows, idle].astype(int), np.r_[targets, 0 * idle].astype(int)
            chances = np.r_[chances, np.ones(len(idle))]
            transitions.append(sparse.csr_array((chances, places), (rewards.shape[1], count)))
            for mask, own in zip(legal, legal_masks(step.legal, shape), strict=True):
                mask[h, step.states] = own
        first, weights = zip(*starts, strict=True)
        return MarkovGame(
            transitions,
            np.moveaxis(rewards, -1, 0).reshape(len(shape), self.horizon, count, *shape),
            np.bincount(first, weights, count),
            actions=self.actions,
            states=numbers,
            legal=legal,
            players=self.players,
        )

    def _explore(
        self, h: int, states: dict[int, Any], numbers: dict[StateKey, int]
    ) -> tuple[_Step, dict[int, Any]]:
        """List one step from these states. Also returns the states that it leads to."""
        step = _Step(list(states), [], [], [])
        reached: dict[int, Any] = {}
        shape = self.actions.shape
        cells = {indices: cell for cell, indices in enumerate(np.ndindex(shape))}
        profiles = list(itertools.product(*self.actions))
        for number, state in states.items():
            step.legal.append(self.situation(h, state)[1])
            for indices in itertools.product(*step.legal[-1] or map(range, shape)):
                cell = cells[indices]
                for (after, paid, done), chance in self._dynamics.moves(h, state, profiles[cell]):
                    over = done or h + 1 == self.horizon
                    target = 0 if over else self._number(h + 1, after, numbers, reached)
                    step.entries.append((number * len(cells) + cell, target, chance))
                    step.rewards.append(paid)
        return step, reached

    def _number(
        self, h: int, state: Any, numbers: dict[StateKey, int], reached: dict[int, Any]
    ) -> int:
        """The state's place in the list. The first to reach a key at a step stands for them all."""
        number = numbers.setdefault(self.situation(h, state)[0], len(numbers))
        reached.setdefault(number, state)
        if len(self.actions) * self.horizon * len(numbers) * self.actions.cell_count > MAX_REWARDS:
            raise InputError(
                f"the game is too large to list: by step {h} of {self.horizon:,} it has "
                f"{len(numbers):,} states, so its table of rewards is over the limit of "
                f"{MAX_REWARDS:,} entries; choose a shorter horizon or a smaller game"
            )
        return number
