"""E2D+ for PAC (Theorems 3.1 and D.1): explore by the constrained DEC, then pick a good round."""

from dataclasses import dataclass
from functools import partial
from typing import ClassVar, NamedTuple

import numpy as np

from equiprobe.arrays import Floats, Ints
from equiprobe.core.concepts import Concept
from equiprobe.core.errors import InputError
from equiprobe.core.results import Status
from equiprobe.engine.engine import Engine
from equiprobe.engine.family import Batch
from equiprobe.engine.method import Goal, Method
from equiprobe.engine.run import Run
from equiprobe.theory.classes.certificate.guarantee import Guarantee
from equiprobe.theory.classes.certificate.oracles import Oracle, as_oracle
from equiprobe.theory.classes.certificate.two_phases import TwoPhases, e2d_schedule, widened
from equiprobe.theory.classes.family import ClassLearner
from equiprobe.theory.classes.game import SampledClass
from equiprobe.theory.complexity.arguments import NEVER, Deadline
from equiprobe.theory.complexity.at_reference import DecVariant, constrained_at
from equiprobe.theory.complexity.divergences import squared_hellinger
from equiprobe.theory.complexity.instance import Instance
from equiprobe.theory.complexity.supremum import UpperBounds
from equiprobe.theory.counting import PURPOSE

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

    variant_of: ClassVar[str] = "e2d+"
    name: ClassVar[str] = "e2d+ with an oracle"
    oracle: Oracle | None = None

    def __call__(self, problem: SampledClass, concept: Concept, goal: Goal) -> Method:
        oracle = as_oracle(self.oracle, problem)
        return Engine(E2DLearner(problem, concept, Run(goal, PURPOSE), oracle))


class _Solution(NamedTuple):
    """Problem (7) at the law `estimate`: q, each model's mean gap under p, and the value."""

    estimate: Floats
    explore: Floats
    gaps: Floats
    value: float


def theorem_bound(
    ceiling: UpperBounds, oracle: Oracle, samples: int, delta: float, deadline: Deadline = NEVER
) -> float:
    """Theorem D.1: the supremum of the DEC at the oracle's radius, or more."""
    radius = e2d_schedule(samples, delta, oracle.error_bound).radius + oracle.cover_radius
    return ceiling.upper(DecVariant(radius=radius), deadline) + oracle.gap_error


class E2DLearner(ClassLearner):
    """Runs for as long as Theorem D.1 asks, or for the budget if that is less."""

    # The phases are laid out for one epsilon.
    is_adjustable = False

    def __init__(
        self, problem: SampledClass, concept: Concept, run: Run[Guarantee], oracle: Oracle
    ) -> None:
        _check_size(Instance(problem, concept))
        self._oracle = oracle
        super().__init__(problem, concept, run, oracle.cover_radius)
        if oracle.cover_radius or oracle.gap_error:
            self._premise = (
                f"The simulator is within {oracle.cover_radius:g} of one of the models in "
                f"Hellinger distance, and its gaps within {oracle.gap_error:g} of that model's."
            )
        self._premise += " The oracle keeps to its error bound."
        self._phases = TwoPhases(self._instance, oracle, self._horizon(), self._delta, run.rng)
        self._last: _Solution | None = None

    def _horizon(self) -> int:
        ceiling, goal = UpperBounds(self._instance, NEVER), self.run.goal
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

    def _explore(self) -> Batch:
        self.calls_left = self._phases.calls_left
        decisions = self._phases.draw(self._design, self._room)
        return self._round(decisions, partial(self._settle, decisions))

    def _design(self, estimate: Floats) -> Floats:
        """Solve (7) at the oracle's estimate, unless the last solution still serves."""
        instance, last, phases = self._instance, self._last, self._phases
        if last is not None:
            value = last.gaps[phases.near(estimate, last.explore)].max(initial=0.0)
            moved = squared_hellinger(estimate, last.estimate).max()
            is_fresh = self.run.planned.bit_count() > 1 and moved <= (DRIFT * phases.radius) ** 2
            if value <= instance.rounding or (is_fresh and value <= last.value):
                return last.explore
        saddle = constrained_at(instance, instance.distances(estimate), phases.radius)
        assert saddle.policies is not None
        gaps = instance.table.gaps(saddle.policies.T) @ saddle.exploit
        value = gaps[phases.near(estimate, saddle.explore)].max(initial=0.0)
        self._last = _Solution(estimate, saddle.explore, gaps, value)
        return saddle.explore

    def _settle(self, decisions: Ints, outcomes: Ints) -> None:
        if (near := self._phases.settle(decisions, outcomes)) is None:
            return
        self._weigh()
        # A run that ends near no model, or only near those that the samples rule out, has failed.
        if not self._fit.plausible[near].any():
            self._give_up(
                "The oracle's estimate is far from every model that explains the samples, against "
                "its error_bound; correct the oracle, or use the default method."
            )
            return
        self._report(self._minimax_guarantee(near))
        if self._guarantee.bound > self.run.epsilon:
            # The phases use up a budget, but for what is left from dividing it among them.
            is_spent = (self.run.goal.budget or np.inf) - self.run.absorbed <= self._phases.checks
            status = Status.BUDGET if is_spent else Status.UNDECIDED
            self._give_up("E2D+ ended its two phases without reaching epsilon.", status)

    def _minimax_guarantee(self, members: Ints) -> Guarantee:
        return widened(super()._minimax_guarantee(members), self._oracle)


def _check_size(instance: Instance) -> None:
    models, decisions, _ = instance.laws.shape
    if models > MAX_MODELS or models * decisions > MAX_MODEL_DECISIONS:
        raise InputError(
            f"e2d+ takes at most {MAX_MODELS} models and {MAX_MODEL_DECISIONS} pairs of a model "
            f"and a decision, not {models:,} and {models * decisions:,}; use the default method"
        )
