"""Learns a Markov game: explore until an audit looks worth its episodes, then audit."""

from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from equiprobe.core.arrays import Ints
from equiprobe.core.concepts import Concept
from equiprobe.core.results import Result, Status
from equiprobe.core.samples import Sample
from equiprobe.engine.method import Goal
from equiprobe.families.markov.audit import Audit, Evidence
from equiprobe.families.markov.certificate.atlas import Atlas
from equiprobe.families.markov.certificate.checks import EpisodeReader
from equiprobe.families.markov.certificate.steps import Steps, merged_layers
from equiprobe.families.markov.design import Designer, model_value
from equiprobe.families.markov.episodic import STEPS_A_ROUND, EpisodicMethod, fitting_episodes
from equiprobe.families.markov.findings import findings
from equiprobe.families.markov.game import SampledMarkovGame
from equiprobe.families.markov.model import LayerModel, fit_layers
from equiprobe.families.markov.policies import Candidate, Given
from equiprobe.families.markov.schedule import Schedule
from equiprobe.families.markov.statements import Case

# A policy is dropped once its gap in the model exceeds the best by this share of epsilon.
KEPT_GAP = 0.2


class MarkovMethod(EpisodicMethod[Evidence]):
    """The `Method` for a `SampledMarkovGame`.

    Args:
        propose: From a model to the policy to audit next.
        refutes: Whether to try to show that the policy misses epsilon, when it seems to.
    """

    def __init__(
        self,
        game: SampledMarkovGame,
        concept: Concept,
        goal: Goal,
        purpose: int,
        propose: Callable[[Sequence[LayerModel]], Candidate],
        refutes: bool,
    ) -> None:
        super().__init__(game, concept, goal, purpose, EpisodeReader(game).read)
        self._game, self._propose, self._atlas = game, propose, Atlas(game)
        self._schedule = Schedule(goal, refutes)
        self._steps = self._atlas.add([])
        self._audit: Audit | None = None
        self._out: deque[tuple[Audit | None, int]] = deque()
        self._incumbent: Candidate | None = None

    @property
    def calls_left(self) -> int | None:
        return self._schedule.calls_left

    def aim_at(self, epsilon: float) -> None:
        self._goal = self._goal.aimed_at(epsilon)
        self._schedule.aim_at(epsilon)

    def warm_start(self, samples: Sequence[Sample]) -> None:
        episodes = fitting_episodes(samples, self._read)
        self._learn_from(self._atlas.add(episodes, trusted=False))

    def plan(self, least: int, most: int | None) -> Ints:
        if self._is_settled:
            if self._out:
                return np.zeros(0, dtype=np.intp)
            decisions = self._replays(least, most)
            self._out.append((None, len(decisions)))
            return decisions
        audit = self._audit
        if audit is None or audit.planned == audit.stops[0].episodes:
            if audit is not None and audit.target is not None:
                return np.zeros(0, dtype=np.intp)
            bounds = self._lower_bound, self.gap_bound
            audit = self._audit = self._schedule.next_audit(self._next_case(), bounds, least, most)
        most_at_once = max(STEPS_A_ROUND // (len(self._steps) - 1), least)
        size = min(audit.stops[0].episodes - audit.planned, most_at_once)
        self._schedule.forecast(audit, size)
        self._out.append((audit, size))
        return self._decisions(audit.plans, audit.deal(size))

    def absorb(self, outcomes: NDArray[Any]) -> None:
        audit, size = self._out.popleft()
        if size > len(outcomes):
            self._out.appendleft((audit, size - len(outcomes)))
        steps = self._atlas.add(outcomes.tolist())
        self._learn_from(steps)
        self._take(outcomes.tolist())
        if audit is None or (evidence := audit.absorb(steps, self._atlas.places())) is None:
            return
        if isinstance(audit.case.policy, Given):
            audit.case.policy.check_keys(evidence.look.places)
        self._note(evidence, evidence.bound, audit.refutes)
        if self._schedule.goes_on(audit, evidence, self._case) and not self._is_settled:
            return
        if audit is self._audit:
            self._audit = None

    def result(self, calls: int, status: Status) -> Result:
        case = self._case(None if self._best is None else self._best.case.policy)
        found = findings(self._game, self._concept.name, case, self._best, self.gap_bound)
        lower = min(max(found.gap_lower_bound, self._lower_bound), found.gap_bound)
        return found._replace(gap_lower_bound=lower).result(
            self._goal, calls, status, self._history
        )

    def _learn_from(self, steps: list[Steps]) -> None:
        self._steps = merged_layers(self._steps, steps, keep_rewards=False)

    def _case(self, policy: Candidate | None = None) -> Case:
        models = fit_layers(self._atlas.places(), self._steps)
        return Case(self._propose(models) if policy is None else policy, models, self._deviation)

    def _next_case(self) -> Case:
        """The model's equilibrium, unless the last policy still is one and is better known.

        Where many policies tie, each change would otherwise lead into unexplored states.
        """
        case = self._case()
        if self._incumbent is not None and self._incumbent is not case.policy:
            old = Case(self._incumbent, case.models, self._deviation)
            if model_value(old.gap) <= model_value(case.gap) + KEPT_GAP * self._goal.epsilon:
                case = min(old, case, key=lambda each: Designer(each.gap, each.models, 1).floor())
        self._incumbent = case.policy
        return case
