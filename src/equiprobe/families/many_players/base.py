"""What the methods for many players share: the `Method` interface, over a script of rounds."""

import math
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from equiprobe.core.actions import Profile
from equiprobe.core.arrays import Floats, Ints
from equiprobe.core.declarations import RewardReader
from equiprobe.core.policies import Policy
from equiprobe.core.results import Effort, Result, Status
from equiprobe.core.samples import Sample
from equiprobe.engine.method import PLANNING_STREAM, Goal
from equiprobe.families.many_players.arms import Arms
from equiprobe.families.many_players.audit import Audit
from equiprobe.families.many_players.certificate.wagers import Draws, Sightings, Wager
from equiprobe.families.many_players.evidence import Evidence, findings, unknown

# The most rewards in one round, times the terms that each informs.
LARGEST_ROUND = 2_000_000


class Round(NamedTuple):
    """Profiles (n, K) to play, and who takes the rewards of each next few of them."""

    indices: Ints
    take: Callable[[slice, Floats], None]


# None waits for the rounds that are out or, if there are none, ends the run.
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
        # A budget may hold back the end of the last round, which a stored run can take up later.
        self._scripted = self._planned = self._absorbed = 0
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

    def aim_at(self, epsilon: float) -> None:
        """Seek another gap, with all the evidence so far."""
        self._goal = self._goal.aimed_at(epsilon)
        self.verdict = self._decide()

    def plan(self, least: int, most: int | None) -> Ints:
        self._budget_left = math.inf if most is None else most
        first = self._planned
        if first == self._scripted and (step := next(self._steps, None)) is not None:
            self._rounds.append((first, step))
            self._scripted += len(step.indices)
        self._planned = int(min(self._scripted, first + self._budget_left))
        return np.arange(first, self._planned)

    def absorb(self, outcomes: Floats) -> None:
        first, (indices, take) = self._rounds[0]
        part = slice(self._absorbed - first, self._absorbed - first + len(outcomes))
        self._absorbed += len(outcomes)
        if part.stop == len(indices):
            self._rounds.popleft()
        self._played += self._arms.sums(self._arms.positions(indices[part]), np.ones(outcomes.size))
        take(part, outcomes)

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
        """The rounds to play."""

    def _decide(self) -> Status | None:
        return Status.CERTIFIED if self.gap_bound <= self._goal.epsilon else None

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
        self.verdict = self._decide()

    def _bet(self, wager: Wager, size: float, take: Callable[[Wager, Sightings], None]) -> Round:
        """About this many calls, drawn as the wager says."""
        largest = max(LARGEST_ROUND // (self._arms.players * wager.shares.shape[2]), 1)
        draws = wager.draw(int(min(max(size, 1), largest)), self._rng)

        def sight(part: slice, rewards: Floats) -> None:
            drawn = Draws(*(column[part] for column in draws))
            take(wager, wager.sight(drawn, self._arms.scaled(rewards)))

        return Round(draws.indices, sight)

    def _advance(self, audit: Audit, size: float) -> Round:
        """The next round of a frozen policy's audit."""
        audit.candidate.aim_at(self._goal.epsilon)
        return self._bet(audit.candidate.wager(), size, lambda *got: self._note(audit.take(*got)))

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
