"""What the methods for many players share: the `Method` interface, over a script of rounds."""

import math
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from equiprobe.arrays import Floats, Ints
from equiprobe.certificates import RewardReader
from equiprobe.certificates.wagers import Draws, Sightings, Wager
from equiprobe.games import Policy, Profile, Sample
from equiprobe.learners.many.arms import Arms
from equiprobe.learners.many.evidence import Evidence, findings, unknown
from equiprobe.learners.method import Goal
from equiprobe.results import Effort, Result, Status

# The most rewards in one round, times the terms that each informs.
LARGEST_ROUND = 2_000_000
PLANNING_STREAM = 1


class Round(NamedTuple):
    """Profiles (n, K) to play, and who takes the scaled rewards of each next few of them."""

    indices: Ints
    take: Callable[[slice, Floats], None]


# None waits until every round that is out has come back.
Script = Iterator[Round | None]


class ManyMethod(ABC):
    """A `Method` whose decisions are the numbers of its own calls, since cells would overflow."""

    def __init__(self, arms: Arms, concept: str, goal: Goal, purpose: int, start: Policy) -> None:
        self.purpose = purpose
        self.calls_left: int | None = None
        self.verdict: Status | None = None
        self._arms, self._concept, self._goal = arms, concept, goal
        self._rng = goal.rng(purpose, PLANNING_STREAM)
        self._reader = RewardReader(arms.game, lambda call: self.inputs(np.array([call]))[0])
        self._rounds: deque[tuple[int, Round]] = deque()
        self._planned = self._absorbed = 0
        self._budget_left = math.inf
        self._played = np.zeros(arms.legal.shape)
        self._warm = (np.zeros(arms.legal.shape), np.zeros(arms.legal.shape))
        self._best = unknown(arms, start)
        self._history: list[tuple[int, float]] = []
        self._steps = self._script()

    @property
    def gap_bound(self) -> float:
        return self._best.gap_bound

    def warm_start(self, samples: Sequence[Sample]) -> None:
        """Take guesses and a starting policy from old samples, which enter no bound."""
        self._warm = self._arms.tally(samples)

    def plan(self, least: int, most: int | None) -> Ints:
        self._budget_left = math.inf if most is None else most
        for step in self._steps:
            if step is not None:
                first, indices = self._planned, step.indices[:most]
                self._rounds.append((first, Round(indices, step.take)))
                self._planned += len(indices)
                return np.arange(first, self._planned)
            if self._rounds:
                break
        return np.zeros(0, dtype=np.intp)

    def absorb(self, outcomes: Floats) -> None:
        first, (indices, take) = self._rounds[0]
        part = slice(self._absorbed - first, self._absorbed - first + len(outcomes))
        self._absorbed += len(outcomes)
        if part.stop == len(indices):
            self._rounds.popleft()
        self._played += self._arms.sums(self._arms.positions(indices[part]), np.ones(outcomes.size))
        take(part, self._arms.scaled(outcomes))

    def read(self, decisions: Ints, returned: Any, batched: bool) -> Floats:
        return self._reader.read(decisions, returned, batched)

    def inputs(self, decisions: Ints) -> list[Profile]:
        return self._arms.game.actions.profiles(self._indices(decisions))

    def batch(self, decisions: Ints) -> NDArray[Any]:
        return self._arms.game.actions.batch(self._indices(decisions))

    def result(self, calls: int, status: Status) -> Result:
        effort = Effort.of(("player", "action"), self._played.ravel(), self._name_arms)
        found = findings(self._arms, self._concept, self._best)._replace(effort=effort)
        return found.result(self._goal, calls, status, self._history, self._reason(status))

    @abstractmethod
    def _script(self) -> Script:
        """The rounds to play. It may end only with a verdict."""

    def _reason(self, status: Status) -> str | None:
        return None

    def _wait(self) -> Script:
        while self._rounds:
            yield None

    def _note(self, evidence: Evidence) -> None:
        """Keep the evidence, unless an earlier policy has a lower bound."""
        if evidence.gap_bound < self.gap_bound:
            self._history.append((self._absorbed, evidence.gap_bound))
        if evidence.gap_bound <= self.gap_bound:
            self._best = evidence
        if self.gap_bound <= self._goal.epsilon:
            self.verdict = Status.CERTIFIED

    def _bet(self, wager: Wager, size: float, take: Callable[[Wager, Sightings], None]) -> Round:
        """About this many calls, drawn as the wager says."""
        largest = max(LARGEST_ROUND // (self._arms.players * wager.shares.shape[2]), 1)
        draws = wager.draw(int(min(max(size, 1), largest, self._budget_left)), self._rng)

        def sight(part: slice, rewards: Floats) -> None:
            take(wager, wager.sight(Draws(*(column[part] for column in draws)), rewards))

        return Round(draws.indices, sight)

    def _indices(self, decisions: Ints) -> Ints:
        if not len(decisions):
            return np.zeros((0, self._arms.players), dtype=np.intp)
        first, found = next(each for each in reversed(self._rounds) if each[0] <= decisions[0])
        indices: Ints = found.indices[decisions - first]
        return indices

    def _name_arms(self, positions: Ints) -> list[tuple[str, Any]]:
        game = self._arms.game
        pairs = (divmod(position, self._arms.width) for position in positions.tolist())
        return [(game.players[player], game.actions[player][action]) for player, action in pairs]
