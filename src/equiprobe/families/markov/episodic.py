"""What the methods for Markov games share: episodes in, and the best bounds so far."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from equiprobe.core.arrays import Ints
from equiprobe.core.concepts import Concept
from equiprobe.core.results import Status
from equiprobe.core.samples import Sample
from equiprobe.engine.method import Goal, verdict_of
from equiprobe.families.markov.certificate.markov_property import MarkovPropertyTest
from equiprobe.families.markov.episodes import Episode, EpisodePlan, Situation
from equiprobe.families.markov.game import SampledMarkovGame
from equiprobe.families.markov.gap import deviation_of

# Episodes wait as Python objects until their round is absorbed, so a round holds this many steps.
STEPS_A_ROUND = 200_000
# Replays to settle a doubt come in rounds of this many, or this share of the episodes so far.
LEAST_REPLAYS, REPLAY_SHARE = 48, 0.02
BEST_DEVIATION = "the best deviation over all steps and states"

Best = TypeVar("Best")


class Replay(EpisodePlan):
    """Plays an earlier episode's profiles again, wherever they are legal."""

    def __init__(self, episode: Episode, shape: tuple[int, ...]) -> None:
        super().__init__([], [], shape)
        self._actions = episode.actions

    def choose(self, step: int, situation: Situation, draw: float) -> tuple[int, ...]:
        for actions in self._actions[step : step + 1]:
            if all(action in own for action, own in zip(actions, situation[1] or (), strict=False)):
                return actions
        return super().choose(step, situation, draw)


class EpisodicMethod(Generic[Best]):
    """Part of a `Method` whose calls are episodes. `Best` is what it keeps with its best bound.

    A decision is the number of a plan.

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
        self._markov_property = MarkovPropertyTest(game)
        self._absorbed, self._lower_bound = 0, 0.0
        self._shape = game.actions.shape
        # The plans of the rounds that are out, each with the count of episodes at which it ends.
        self._plans: dict[int, tuple[EpisodePlan, int]] = {}
        self._numbered = self._planned = 0
        self._best: Best | None = None
        self._history: list[tuple[int, float]] = []

    @property
    def verdict(self) -> Status | None:
        if self._markov_property.in_doubt:
            return None
        return verdict_of(self._lower_bound, self.gap_bound, self._goal.epsilon)

    def read(self, decisions: Ints, returned: Any, batched: bool) -> NDArray[Any]:
        return np.fromiter([self._read(returned)], dtype=object, count=1)

    def inputs(self, decisions: Ints) -> list[EpisodePlan]:
        return [self._plans[number][0] for number in decisions.tolist()]

    def batch(self, decisions: Ints) -> NDArray[Any]:
        return np.array(self.inputs(decisions), dtype=object)

    @property
    def _is_settled(self) -> bool:
        """Whether the bounds give a verdict, though it may wait for a doubt to be settled."""
        return verdict_of(self._lower_bound, self.gap_bound, self._goal.epsilon) is not None

    def _decisions(self, plans: Sequence[EpisodePlan], choices: Ints) -> Ints:
        """The decisions of a round, each of whose episodes follows one of these plans."""
        first = self._numbered
        self._numbered, self._planned = first + len(plans), self._planned + len(choices)
        self._plans |= {number: (plan, self._planned) for number, plan in enumerate(plans, first)}
        return first + choices

    def _replays(self, least: int, most: int | None) -> Ints:
        """A round that repeats the two episodes that most suggest hidden state."""
        plans = [Replay(episode, self._shape) for episode in self._markov_property.witnesses()]
        size = max(least, LEAST_REPLAYS, int(REPLAY_SHARE * self._planned))
        return self._decisions(plans, np.arange(min(size, most or size)) % len(plans))

    def _take(self, episodes: Sequence[Episode]) -> None:
        """Count and test the next episodes, which are all from one round."""
        self._markov_property.check(episodes)
        self._absorbed += len(episodes)
        self._plans = {key: out for key, out in self._plans.items() if out[1] > self._absorbed}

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
