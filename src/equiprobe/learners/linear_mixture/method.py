"""Learns a linear mixture game: explore until an audit looks worth its episodes, then audit."""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from equiprobe.arrays import Ints
from equiprobe.certificates.linear_mixture.checks import LinearMixtureReader
from equiprobe.certificates.linear_mixture.ellipsoid import Moments
from equiprobe.certificates.linear_mixture.knowledge import Knowledge
from equiprobe.certificates.linear_mixture.signals import Weights
from equiprobe.concepts import Concept
from equiprobe.concepts.markov import hears_advice
from equiprobe.games import Sample
from equiprobe.games.episodes import EpisodePlan
from equiprobe.games.linear_mixture import SampledLinearMixtureGame
from equiprobe.learners.linear_mixture.case import Case
from equiprobe.learners.linear_mixture.findings import findings
from equiprobe.learners.linear_mixture.model import Candidate, Model
from equiprobe.learners.linear_mixture.schedule import Round, Schedule
from equiprobe.learners.method import RESOLUTION, Goal
from equiprobe.results import Result, Status


class LinearMixtureMethod:
    """The `Method` for a `SampledLinearMixtureGame`. A decision is the number of a round.

    Args:
        given: The policy to judge; without one, an equilibrium is sought.
    """

    def __init__(
        self,
        game: SampledLinearMixtureGame,
        concept: Concept,
        goal: Goal,
        purpose: int,
        given: Candidate | None,
    ) -> None:
        self.purpose = purpose
        self.gap_bound = float(np.diff(game.return_limits).sum())
        self.calls_left: int | None = None
        self._game, self._concept, self._goal, self._given = game, concept, goal, given
        self._swaps = hears_advice(concept, game.actions)
        self._reader, self._knowledge = LinearMixtureReader(game), Knowledge(game, goal.allowance)
        self._schedule = Schedule(goal, purpose, refutes=given is not None)
        self._earlier = [Moments.empty(step.dimension) for step in game.features]
        self._out: deque[Round] = deque()
        self._rounds = self._absorbed = self._inherited = 0
        self._lower_bound = 0.0
        self._history: list[tuple[int, float]] = []
        self._best: Candidate | None = None
        self._latest = self._review()

    @property
    def verdict(self) -> Status | None:
        epsilon = self._goal.epsilon
        if self.gap_bound <= epsilon:
            return Status.CERTIFIED
        if self._lower_bound > epsilon:
            return Status.REFUTED
        close = self.gap_bound - self._lower_bound <= RESOLUTION * epsilon
        return Status.UNDECIDED if close else None

    def warm_start(self, samples: Sequence[Sample]) -> None:
        """Episodes of an earlier run improve the model, and never enter a bound."""
        episodes = []
        for sample in samples:
            try:
                episode = self._reader.read(sample.observed)
                self._reader.visits([episode])
            except (ValueError, IndexError):
                continue
            episodes.append(episode)
        if episodes:
            visits = self._reader.visits(episodes)
            self._earlier = list(map(Weights.moments, self._knowledge.weights, visits))
            self._inherited, self._latest = len(episodes), self._review()

    def aim_at(self, epsilon: float) -> None:
        """Seek another gap, with the same sets. An audit under way goes on while it has hope."""
        self._goal, self._schedule.epsilon = replace(self._goal, epsilon=epsilon), epsilon
        self._latest = self._review()

    def plan(self, least: int, most: int | None) -> Ints:
        seen, weights = self._absorbed + self._inherited, self._knowledge.weights
        self._out.append(self._schedule.next_round(self._latest, weights, seen, least, most))
        self._rounds, self.calls_left = self._rounds + 1, self._schedule.calls_left
        return np.full(self._out[-1].size, self._rounds - 1)

    def absorb(self, outcomes: NDArray[Any]) -> None:
        oldest = self._out[0]
        oldest.episodes += outcomes.tolist()
        if len(oldest.episodes) < oldest.size:
            return
        self._out.popleft()
        self._absorbed += oldest.size
        moments = self._knowledge.add(self._reader.visits(oldest.episodes), oldest.weights)
        if (audit := oldest.audit) is not None:
            sets, epsilon = self._knowledge.sets, self._goal.epsilon
            audit.ledger.add(oldest.size, moments, [each.known for each in oldest.weights], sets)
            bound, floor = audit.ledger.bounds(sets)
            self._note(
                audit.case.policy, min(bound, audit.ledger.statement.bound(sets)), audit.refutes
            )
            goal = -epsilon if audit.refutes else epsilon
            if audit is self._schedule.audit and audit.is_hopeless(goal, bound, floor):
                self._schedule.audit = None
        if self._schedule.audit is None and self.verdict is None:
            self._latest = self._review()

    def read(self, decisions: Ints, returned: Any, batched: bool) -> NDArray[Any]:
        return np.fromiter([self._reader.read(returned)], dtype=object, count=1)

    def inputs(self, decisions: Ints) -> list[EpisodePlan]:
        finished = self._rounds - len(self._out)
        return [self._out[number - finished].plan for number in decisions.tolist()]

    def batch(self, decisions: Ints) -> NDArray[Any]:
        return np.array(self.inputs(decisions), dtype=object)

    def result(self, calls: int, status: Status) -> Result:
        case = self._case(self._best or self._latest.policy)
        found = findings(
            case, self._concept.name, self._knowledge, self._lower_bound, self.gap_bound
        )
        return found.result(self._goal, calls, status, self._history)

    def _case(self, policy: Candidate | None) -> Case:
        model = Model(self._game, list(map(Moments.plus, self._knowledge.moments, self._earlier)))
        tolerance = self._goal.epsilon / (4 * self._game.horizon)
        return Case(policy or model.equilibrium(self._concept), model, self._swaps, tolerance)

    def _review(self) -> Case:
        """The policy to try next, bounded by the sets alone."""
        case, sets = self._case(self._given), self._knowledge.sets
        self._note(case.policy, case.gap.bound(sets), refutes=False)
        if self._given is not None:
            self._note(case.policy, case.minus_gap.bound(sets), refutes=True)
        return case

    def _note(self, policy: Candidate, bound: float, refutes: bool) -> None:
        if refutes:
            self._lower_bound = max(self._lower_bound, -bound)
        elif bound < self.gap_bound:
            self._best, self.gap_bound = policy, bound
            self._history.append((self._absorbed, bound))
