"""Learns a linear mixture game: explore until an audit looks worth its episodes, then audit."""

from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from equiprobe.core.arrays import Ints
from equiprobe.core.concepts import Concept
from equiprobe.core.results import Result, Status
from equiprobe.core.samples import Sample
from equiprobe.engine.method import Goal
from equiprobe.families.linear_mixture.case import Case
from equiprobe.families.linear_mixture.certificate.checks import LinearMixtureReader
from equiprobe.families.linear_mixture.certificate.ellipsoid import Moments
from equiprobe.families.linear_mixture.certificate.knowledge import Knowledge
from equiprobe.families.linear_mixture.certificate.signals import Weights
from equiprobe.families.linear_mixture.findings import findings
from equiprobe.families.linear_mixture.game import SampledLinearMixtureGame
from equiprobe.families.linear_mixture.model import Candidate, Model
from equiprobe.families.linear_mixture.schedule import Round, Schedule
from equiprobe.families.markov.episodes import Episode
from equiprobe.families.markov.episodic import EpisodicMethod, fitting_episodes


class LinearMixtureMethod(EpisodicMethod[Candidate]):
    """The `Method` for a `SampledLinearMixtureGame`.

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
        self._reader, self._knowledge = LinearMixtureReader(game), Knowledge(game, goal.spending)
        super().__init__(game, concept, goal, purpose, self._reader.read)
        self._game, self._given = game, given
        self._schedule = Schedule(goal, purpose, refutes=given is not None)
        self._earlier = [Moments.empty(step.dimension) for step in game.features]
        self._out: deque[Round] = deque()
        self._inherited = 0
        self._latest = self._review()

    @property
    def calls_left(self) -> int | None:
        return self._schedule.calls_left

    def warm_start(self, samples: Sequence[Sample]) -> None:
        """Episodes of an earlier run improve the model, and never enter a bound."""
        if episodes := fitting_episodes(samples, self._read_possible):
            visits = self._reader.visits(episodes)
            self._earlier = list(map(Weights.moments, self._knowledge.weights, visits))
            self._inherited, self._latest = len(episodes), self._review()

    def aim_at(self, epsilon: float) -> None:
        """Seek another gap, with the same sets. An audit under way goes on while it has hope."""
        self._goal, self._schedule.epsilon = self._goal.aimed_at(epsilon), epsilon
        self._latest = self._review()

    def plan(self, least: int, most: int | None) -> Ints:
        seen, weights = self._absorbed + self._inherited, self._knowledge.weights
        if not self._is_settled:
            plan, planned = self._schedule.next_round(self._latest, weights, seen, least, most)
            self._out.append(planned)
            return self._decisions([plan], np.zeros(planned.size, dtype=np.intp))
        if self._out:
            return np.zeros(0, dtype=np.intp)
        decisions = self._replays(least, most)
        self._out.append(Round(weights, len(decisions), None))
        return decisions

    def absorb(self, outcomes: NDArray[Any]) -> None:
        oldest = self._out[0]
        oldest.episodes += outcomes.tolist()
        if len(oldest.episodes) < oldest.size:
            return
        self._out.popleft()
        moments = self._knowledge.add(self._reader.visits(oldest.episodes), oldest.weights)
        self._take(oldest.episodes)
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
        if self._schedule.audit is None and not self._is_settled:
            self._latest = self._review()

    def result(self, calls: int, status: Status) -> Result:
        case = self._case(self._best or self._latest.policy)
        found = findings(
            case, self._concept.name, self._knowledge, self._lower_bound, self.gap_bound
        )
        return found.result(self._goal, calls, status, self._history)

    def _read_possible(self, observed: Any) -> Episode:
        """The episode, if the features allow each of its moves."""
        episode = self._reader.read(observed)
        self._reader.visits([episode])
        return episode

    def _case(self, policy: Candidate | None) -> Case:
        model = Model(self._game, list(map(Moments.plus, self._knowledge.moments, self._earlier)))
        tolerance = self._goal.epsilon / (4 * self._game.horizon)
        return Case(policy or model.equilibrium(self._concept), model, self._deviation, tolerance)

    def _review(self) -> Case:
        """The policy to try next, bounded by the sets alone."""
        case, sets = self._case(self._given), self._knowledge.sets
        self._note(case.policy, case.gap.bound(sets), refutes=False)
        if self._given is not None:
            self._note(case.policy, case.minus_gap.bound(sets), refutes=True)
        return case
