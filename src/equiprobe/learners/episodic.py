"""What the methods for Markov games share: episodes in, and the best bounds so far."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from equiprobe.arrays import Ints
from equiprobe.concepts import Concept
from equiprobe.concepts.markov import deviation_of
from equiprobe.games import Sample, SampledMarkovGame
from equiprobe.games.episodes import Episode, EpisodePlan
from equiprobe.learners.method import Goal, verdict_of
from equiprobe.results import Status

# Episodes wait as Python objects until their round is absorbed, so a round holds this many steps.
STEPS_A_ROUND = 200_000
BEST_DEVIATION = "the best deviation over all steps and states"

Best = TypeVar("Best")


class EpisodicMethod(ABC, Generic[Best]):
    """Part of a `Method` whose calls are episodes. `Best` is what it keeps with its best bound.

    Args:
        read: An episode from what the simulator returned, or an InputError.
    """

    def __init__(
        self,
        game: SampledMarkovGame,
        concept: Concept,
        goal: Goal,
        purpose: int,
        read: Callable[[Any], Episode],
    ) -> None:
        self.purpose = purpose
        self.gap_bound = float(np.diff(game.return_limits).sum())
        self._concept, self._goal, self._read = concept, goal, read
        self._deviation = deviation_of(concept)
        self._absorbed, self._lower_bound = 0, 0.0
        self._best: Best | None = None
        self._history: list[tuple[int, float]] = []

    @property
    def verdict(self) -> Status | None:
        return verdict_of(self._lower_bound, self.gap_bound, self._goal.epsilon)

    def read(self, decisions: Ints, returned: Any, batched: bool) -> NDArray[Any]:
        return np.fromiter([self._read(returned)], dtype=object, count=1)

    @abstractmethod
    def inputs(self, decisions: Ints) -> list[EpisodePlan]:
        """How to play the episode of each decision."""

    def batch(self, decisions: Ints) -> NDArray[Any]:
        return np.array(self.inputs(decisions), dtype=object)

    def _note(self, best: Best, bound: float, refutes: bool) -> None:
        """Take a bound on a policy's gap or, if it `refutes`, on minus the gap."""
        if refutes:
            self._lower_bound = max(self._lower_bound, -float(bound))
        elif bound < self.gap_bound:
            self._best, self.gap_bound = best, max(float(bound), 0.0)
            self._history.append((self._absorbed, self.gap_bound))


def fitting_episodes(samples: Sequence[Sample], read: Callable[[Any], Episode]) -> list[Episode]:
    """The samples from elsewhere that could be episodes of this game."""
    episodes = []
    for sample in samples:
        with suppress(ValueError, IndexError):
            episodes.append(read(sample.observed))
    return episodes
