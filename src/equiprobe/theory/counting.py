"""What the methods share whose samples are one of a few outcomes of one of a few decisions."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from equiprobe.core.actions import ActionSets
from equiprobe.core.arrays import Floats, Ints
from equiprobe.core.errors import InputError
from equiprobe.core.results import Effort, Result, Status
from equiprobe.core.samples import Sample
from equiprobe.engine.findings import Findings
from equiprobe.engine.method import PLANNING_STREAM, Goal
from equiprobe.engine.warm import placed

# What results call the concept where one player only seeks a good decision.
BEST_DECISION = "best-decision"
SMALLEST_ROUND, LARGEST_ROUND = 4, 100_000
ROUND_GROWTH = 1 / 8
# Every decision keeps being played, so a wrong design costs time and a wrong class shows.
UNIFORM_SHARE = 0.05
# A warm start weighs no more than this many calls, or than the run's own if those are more.
HINTS_WORTH = 100
UNCONFIRMED = (
    "The bound is held just above epsilon until more samples show that the simulator behaves as "
    "described."
)

Plan = TypeVar("Plan")


class CountingMethod(ABC, Generic[Plan]):
    """Keeps the rounds that are out, each with the plan behind it, and counts what comes back."""

    purpose = 10
    _plays_profiles = False

    is_adjustable = False

    def __init__(self, actions: ActionSets, outcomes: int, goal: Goal) -> None:
        self.verdict: Status | None = None
        self.calls_left: int | None = None
        self._actions, self._goal = actions, goal
        self._counts = np.zeros((actions.cell_count, outcomes))
        self._hints = np.zeros_like(self._counts)
        self._delta = goal.spending.whole_leg
        self._uniform = np.full(actions.cell_count, 1 / actions.cell_count)
        self._out: deque[tuple[Ints, Plan | None]] = deque()
        self._planned = self._absorbed = 0
        self._history: list[tuple[int, float]] = []
        self._rng = goal.rng(self.purpose, PLANNING_STREAM)
        self._reason: str | None = None

    def warm_start(self, samples: Sequence[Sample]) -> None:
        """Count samples from elsewhere apart from the run's own, to guide what is played."""
        for cell, sample in placed(samples, self._actions, not self._plays_profiles):
            with suppress(InputError):
                self._hints[cell, self._position(cell, sample.observed)] += sample.calls

    def inputs(self, decisions: Ints) -> Sequence[Any]:
        """What the simulator is given for each decision."""
        if self._plays_profiles:
            return self._actions.profiles_at(decisions)
        return [self._actions[0][decision] for decision in decisions.tolist()]

    def batch(self, decisions: Ints) -> NDArray[Any]:
        """The same, as an array."""
        return self._actions.batch(self._actions.indices(decisions))

    @abstractmethod
    def _position(self, decision: int, returned: Any) -> int:
        """Which of the decision's outcomes the simulator returned, or an InputError."""

    def _guiding_counts(self) -> Floats:
        """The run's own counts with the hints, which may be wrong and so never swamp them."""
        worth = max(HINTS_WORTH, self._absorbed) / max(self._hints.sum(), 1.0)
        counts: Floats = self._counts + min(worth, 1.0) * self._hints
        return counts

    def _reopen(self, epsilon: float) -> bool:
        """Take a new epsilon. Returns whether the bound so far had passed the check of the fit."""
        confirmed = self.verdict is Status.CERTIFIED
        self._goal = self._goal.aimed_at(epsilon)
        self.verdict = self._reason = self.calls_left = None
        return confirmed

    def _send(self, decisions: Ints, plan: Plan | None = None) -> Ints:
        if len(decisions):
            self._out.append((decisions, plan))
            self._planned += len(decisions)
        return decisions

    def _send_shares(self, shares: Floats, least: int, most: int | None) -> Ints:
        """A round that grows with the run, in which each decision gets its share to within 1."""
        size = max(least, SMALLEST_ROUND, int(self._planned * ROUND_GROWTH))
        size = capped(size, most)
        edges = np.cumsum((1 - UNIFORM_SHARE) * shares + UNIFORM_SHARE * self._uniform)
        points = (self._rng.permutation(size) + self._rng.random()) / size
        return self._send(np.searchsorted(edges[:-1], points, side="right"))

    def _receive(self, outcomes: Ints) -> tuple[Ints, Plan | None]:
        """Count the next outcomes, and return their decisions and plan."""
        decisions, plan = self._out.popleft()
        if len(decisions) > len(outcomes):
            self._out.appendleft((decisions[len(outcomes) :], plan))
        decisions = decisions[: len(outcomes)]
        np.add.at(self._counts, (decisions, outcomes), 1)
        self._absorbed += len(outcomes)
        return decisions, plan

    def _withheld(self, bound: float, confirmed: bool) -> float:
        """The bound to report: not one that certifies, until the fit has been checked."""
        return bound if confirmed else max(bound, self._goal.held_bound)

    def _record(self, bound: float) -> None:
        if not self._history or bound < self._history[-1][1]:
            self._history.append((self._absorbed, bound))
        if bound <= self._goal.epsilon:
            self.verdict = Status.CERTIFIED

    def _end(self, status: Status, reason: str) -> None:
        self.verdict, self._reason = status, reason

    def _result(self, findings: Findings, calls: int, status: Status) -> Result:
        reason = UNCONFIRMED if findings.gap_bound == self._goal.held_bound else self._reason
        effort = Effort.of(findings.players, self._counts.sum(axis=1), self._actions.profiles_at)
        return findings._replace(effort=effort).result(
            self._goal, calls, status, self._history, reason
        )


def capped(size: int, most: int | None) -> int:
    """A round's size, within the budget and within what memory holds with ease."""
    return min(size, LARGEST_ROUND, size if most is None else most)
