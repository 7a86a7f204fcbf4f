"""E2D+ for PAC (Theorems 3.1 and D.1): explore by the constrained DEC, then pick a good round."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from equiprobe.core.arrays import Bools, Floats, Ints
from equiprobe.core.concepts import Concept
from equiprobe.core.errors import InputError
from equiprobe.core.results import Status
from equiprobe.engine.method import Goal
from equiprobe.theory.classes.base import ClassLearner
from equiprobe.theory.classes.certificate.estimation import e2d_schedule
from equiprobe.theory.classes.findings import Guarantee
from equiprobe.theory.classes.game import SampledClass
from equiprobe.theory.classes.oracles import Oracle, as_oracle
from equiprobe.theory.complexity.any_reference import AnyReference
from equiprobe.theory.complexity.at_reference import constrained_at
from equiprobe.theory.complexity.deadline import NEVER, Deadline
from equiprobe.theory.complexity.divergences import squared_hellinger
from equiprobe.theory.complexity.exclusion import TIE
from equiprobe.theory.complexity.instance import Instance
from equiprobe.theory.complexity.question import Question
from equiprobe.theory.counting import capped

# The DEC is solved exactly, many times, and without a clock.
MAX_MODELS, MAX_MODEL_DECISIONS = 64, 640
# The lengths of run that are tried, a factor of √2 apart, since each takes a bound on the DEC.
HORIZONS = [round(2 ** (half / 2)) for half in range(16, 47)]
# A solution that is no worse at the new estimate is kept, until the estimate has moved by this
# share of the radius or the round is a power of 2.
DRIFT = 0.1


@dataclass(frozen=True)
class E2DPlus:
    """The method "e2d+" with an estimation oracle of your choice: `method=E2DPlus(oracle)`."""

    oracle: Oracle | None = None

    def __call__(self, problem: SampledClass, concept: Concept, goal: Goal) -> "E2DLearner":
        return E2DLearner(problem, concept, goal, as_oracle(self.oracle, problem))


class _Solution(NamedTuple):
    """Problem (7) at the law `estimate`: q, each model's mean gap under p, and the value."""

    estimate: Floats
    explore: Floats
    gaps: Floats
    value: float


def theorem_bound(
    ceiling: AnyReference, oracle: Oracle, samples: int, delta: float, deadline: Deadline = NEVER
) -> float:
    """Theorem D.1: the supremum of the DEC at the oracle's radius, or more."""
    radius = e2d_schedule(samples, delta, oracle.error_bound).radius + oracle.cover_radius
    return ceiling.upper(Question(radius=radius), deadline) + oracle.gap_error


class E2DLearner(ClassLearner[int]):
    """Runs for as long as Theorem D.1 asks, or for the budget if that is less.

    A round's plan is its phase: 0 to explore, and then the number of the check.
    """

    def __init__(self, problem: SampledClass, concept: Concept, goal: Goal, oracle: Oracle) -> None:
        _check_size(Instance(problem, concept))
        self._oracle = oracle
        super().__init__(problem, concept, goal, oracle.cover_radius)
        if oracle.cover_radius or oracle.gap_error:
            self._premise = (
                f"The simulator is within {oracle.cover_radius:g} of one of the models in "
                f"Hellinger distance, and its gaps within {oracle.gap_error:g} of that model's."
            )
        self._premise += " The oracle keeps to its error bound."
        horizon = self._horizon()
        self._checks, self._length, radius = e2d_schedule(horizon, self._delta, oracle.error_bound)
        self._radius = radius + oracle.cover_radius
        # Drawn now, so that only these rounds need be remembered. Nothing played depends on them.
        self._drawn = self._rng.integers(max(self._length, 1), size=self._checks).tolist()
        self._kept: dict[int, _Solution] = {}
        self._last: _Solution | None = None
        self._state = oracle.start()
        self._predictions = np.zeros((self._checks, len(self._everyone)))

    def _horizon(self) -> int:
        ceiling, goal = AnyReference(self._instance, NEVER), self._goal
        longest = min(HORIZONS[-1], goal.budget or HORIZONS[-1])
        for samples in (horizon for horizon in HORIZONS if horizon <= longest):
            if theorem_bound(ceiling, self._oracle, samples, self._delta) <= goal.epsilon:
                return samples
        if goal.budget is not None:
            return longest
        self._give_up(
            f"Theorem D.1 does not promise epsilon within {HORIZONS[-1]:,} calls; "
            f"give a budget, or use the default method."
        )
        return 1

    def _explore(self, least: int, most: int | None) -> Ints:
        total = self._length * (self._checks + 1)
        # Each round of the first phase needs the outcome of the one before.
        if self._planned >= total or self._absorbed < self._planned <= self._length:
            return np.zeros(0, np.intp)
        phase, done = divmod(self._planned, self._length)
        if phase:
            solution, size = self._kept[self._drawn[phase - 1]], capped(self._length - done, most)
        else:
            solution, size = self._solve(), 1
            if done in self._drawn:
                self._kept[done] = solution
        self.calls_left = total - self._planned
        edges = solution.explore.cumsum()[:-1]
        return self._send(edges.searchsorted(self._rng.random(size), side="right"), phase)

    def _solve(self) -> _Solution:
        """Solve (7) at the oracle's estimate, unless the last solution still serves."""
        instance, last = self._instance, self._last
        estimate = instance.mixture(self._prediction())
        if last is not None:
            value = last.gaps[self._near(estimate, last.explore)].max(initial=0.0)
            moved = squared_hellinger(estimate, last.estimate).max()
            is_fresh = self._planned.bit_count() > 1 and moved <= (DRIFT * self._radius) ** 2
            if value <= instance.rounding or (is_fresh and value <= last.value):
                return last._replace(estimate=estimate)
        saddle = constrained_at(instance, instance.distances(estimate), self._radius)
        assert saddle.policies is not None
        gaps = instance.table.gaps(saddle.policies.T) @ saddle.exploit
        value = gaps[self._near(estimate, saddle.explore)].max(initial=0.0)
        self._last = _Solution(estimate, saddle.explore, gaps, value)
        return self._last

    def _near(self, estimate: Floats, explore: Floats) -> Bools:
        return self._instance.distances(estimate) @ explore <= TIE * self._radius**2

    def _prediction(self) -> Floats:
        return self._instance.models.as_weights(self._oracle.predict(self._state))

    def _learn(self, decisions: Ints, outcomes: Ints, plan: int | None) -> None:
        if plan is None:
            return
        for decision, outcome in zip(decisions.tolist(), outcomes.tolist(), strict=True):
            if plan:
                self._predictions[plan - 1] += self._oracle.predict(self._state)
            self._state = self._oracle.update(self._state, decision, outcome)
        if self._absorbed % self._length == 0:
            self._state = self._oracle.start()
            if plan == self._checks:
                self._choose()

    def _choose(self) -> None:
        """Take the round whose estimate is nearest to its check's mean prediction."""
        instance = self._instance
        rounds = [self._kept[drawn] for drawn in self._drawn]
        means = map(instance.models.as_weights, self._predictions / self._length)
        errors = [
            squared_hellinger(kept.estimate, instance.mixture(mean)) @ kept.explore
            for kept, mean in zip(rounds, means, strict=True)
        ]
        chosen = rounds[int(np.argmin(errors))]
        near = np.flatnonzero(self._near(chosen.estimate, chosen.explore))
        self._weigh()
        # A run that ends near no model, or only near those that the samples rule out, has failed.
        if not self._fit.plausible[near].any():
            self._give_up(
                "The oracle's estimate is far from every model that explains the samples, against "
                "its error_bound; correct the oracle, or use the default method."
            )
            return
        self._guarantee = self._safest_guarantee(near)
        if self._guarantee.bound > self._goal.epsilon:
            # The phases use up a budget, but for what is left from dividing it among them.
            is_spent = (self._goal.budget or np.inf) - self._absorbed <= self._checks
            status = Status.BUDGET if is_spent else Status.UNDECIDED
            self._give_up("E2D+ ended its two phases without reaching epsilon.", status)

    def _safest_guarantee(self, members: Ints) -> Guarantee:
        guarantee, oracle = super()._safest_guarantee(members), self._oracle
        if oracle.cover_radius or oracle.gap_error:
            return Guarantee(guarantee.joint, guarantee.bound + oracle.gap_error, members[:0])
        return guarantee


def _check_size(instance: Instance) -> None:
    models, decisions, _ = instance.laws.shape
    if models > MAX_MODELS or models * decisions > MAX_MODEL_DECISIONS:
        raise InputError(
            f"e2d+ takes at most {MAX_MODELS} models and {MAX_MODEL_DECISIONS} pairs of a model "
            f"and a decision, not {models:,} and {models * decisions:,}; use the default method"
        )
