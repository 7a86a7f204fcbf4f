"""What every learner of a finite class does: read outcomes, check the fit, and report."""

from abc import abstractmethod
from numbers import Integral
from typing import Any

import numpy as np

from equiprobe.core.arrays import Floats, Ints
from equiprobe.core.concepts import Concept
from equiprobe.core.errors import AssumptionError, InputError
from equiprobe.core.results import Result, Status
from equiprobe.engine.method import Goal
from equiprobe.theory.classes.certificate.likelihood import ClassEvidence
from equiprobe.theory.classes.dead_ends import DeadEnds
from equiprobe.theory.classes.findings import Guarantee, describe, guarantee_over
from equiprobe.theory.classes.game import SampledClass
from equiprobe.theory.classes.kinds import ModelClass
from equiprobe.theory.complexity.instance import Instance
from equiprobe.theory.complexity.safest import safest_policy
from equiprobe.theory.counting import CountingMethod, Plan

# While the fit is checked: the shares of the decisions so far, of the policy and of all decisions.
CHECKING_SHARES = np.array([0.5, 0.25, 0.25])
# The fit is weighed again once the samples have grown by this factor.
CHECK_GROWTH = 1.05


class ClassLearner(CountingMethod[Plan]):
    """A `Method` that certifies only once its bound meets epsilon and the class fits the samples.

    A subclass explores, and keeps `_guarantee` up to date.
    """

    def __init__(
        self, problem: SampledClass, concept: Concept, goal: Goal, cover_radius: float = 0.0
    ) -> None:
        self._instance = instance = Instance(problem, concept)
        super().__init__(instance.models.actions, instance.laws.shape[2], goal)
        self._plays_profiles = not isinstance(instance.models, ModelClass)
        self._version = problem.version
        self._everyone = np.arange(len(instance.laws))
        self._evidence = ClassEvidence(instance.laws, self._delta, cover_radius)
        self._fit, self._weighed = self._evidence.weigh(self._counts), 0
        self._premise = f"The simulator follows one of the {len(instance.laws):,} models."
        self._dead_ends = DeadEnds(instance, goal.epsilon)
        self._guarantee = self._first_guarantee()
        self._reported = self._guarantee._replace(bound=np.inf)
        self._report()

    @property
    def gap_bound(self) -> float:
        """The best bound so far."""
        return self._reported.bound

    def plan(self, least: int, most: int | None) -> Ints:
        """The next round: to explore or, once that is done, to check the fit."""
        if self._guarantee.bound > self._goal.epsilon:
            return self._explore(least, most)
        played = self._counts.sum(axis=1) + self._uniform
        shares = CHECKING_SHARES @ [played / played.sum(), self._guarantee.joint, self._uniform]
        return self._send_shares(shares, least, most)

    def absorb(self, outcomes: Ints) -> None:
        """Take the next outcomes, or raise if no model explains the samples."""
        decisions, plan = self._receive(outcomes)
        is_due = self._absorbed >= min(CHECK_GROWTH * self._weighed, self._goal.budget or np.inf)
        if is_due or len(outcomes) > 1:
            self._weigh()
        if self.verdict is None:
            self._learn(decisions, outcomes, plan)
            self._report()

    def read(self, decisions: Ints, returned: Any, batched: bool) -> Ints:
        """The index of one outcome."""
        return np.array([self._position(decisions[0], returned)], dtype=np.intp)

    def _position(self, decision: int, returned: Any) -> int:
        count = self._counts.shape[1]
        is_whole = isinstance(returned, Integral | np.bool_) or (
            isinstance(returned, float | np.floating) and float(returned).is_integer()
        )
        if not is_whole or not 0 <= int(returned) < count:
            raise InputError(
                f"at {self._instance.models.decision(decision)!r} the simulator returned "
                f"{returned!r}, not the index of an outcome from 0 to {count - 1}"
            )
        return int(returned)

    def result(self, calls: int, status: Status) -> Result:
        """The best policy so far with its bounds."""
        guarantee = self._reported
        assumptions = (self._premise, "Calls are independent, given what is played.")
        findings = describe(
            self._instance, guarantee, self._fit.posterior, assumptions, self._version
        )
        return self._result(findings, calls, status)

    @abstractmethod
    def _explore(self, least: int, most: int | None) -> Ints:
        """Send the next round, while the guarantee misses epsilon."""

    @abstractmethod
    def _learn(self, decisions: Ints, outcomes: Ints, plan: Plan | None) -> None:
        """Take samples that were sent with this plan."""

    def _aim_at(self, epsilon: float) -> None:
        """`aim_at`, for the subclasses whose bound holds at all times."""
        if self._reopen(epsilon):
            self._record(self._reported.bound)
        else:
            self._reported = self._guarantee._replace(bound=np.inf)
        self._dead_ends = DeadEnds(self._instance, epsilon)
        if self.verdict is None:
            self._report()

    def _belief(self) -> Floats:
        """The posterior to explore by: with a warm start's samples too, among the survivors."""
        if not self._hints.any():
            return self._fit.posterior
        belief, survivors = np.zeros(len(self._everyone)), self._fit.survivors
        belief[survivors] = self._evidence.weigh(self._guiding_counts()).posterior[survivors]
        belief[survivors] += 1e-9 * self._fit.posterior[survivors]
        return np.asarray(belief / belief.sum())

    def _first_guarantee(self) -> Guarantee:
        """What holds before any sample."""
        return self._safest_guarantee(self._everyone)

    def _safest_guarantee(self, members: Ints) -> Guarantee:
        return guarantee_over(self._instance, safest_policy(self._instance, members).joint, members)

    def _weigh(self) -> None:
        self._fit, self._weighed = self._evidence.weigh(self._counts), self._absorbed
        if self._fit.refuted:
            raise AssumptionError(self._misfit_message())

    def _report(self) -> None:
        if self._guarantee.bound <= self._goal.epsilon and self._weighed < self._absorbed:
            self._weigh()
        bound = self._withheld(self._guarantee.bound, self._fit.confirmed)
        if bound <= self._reported.bound:
            self._reported = self._guarantee._replace(bound=bound)
            self._record(bound)

    def _give_up(self, reason: str, status: Status = Status.UNDECIDED) -> None:
        """End a method that cannot go on: for this reason, unless the class itself is to blame."""
        if self._dead_ends.hold_all(self._everyone):
            status, reason = Status.REFUTED, self._dead_ends.reason(self._everyone)
        self._end(status, reason)

    def _misfit_message(self) -> str:
        models, leader = self._instance.models, int(self._fit.posterior.argmax())
        law, plays = self._instance.laws[leader], self._counts.sum(axis=1)
        excess = np.sqrt(self._counts) - np.sqrt(plays[:, None] * law)
        excess[(law == 0) & (self._counts > 0)] = np.inf
        cell, outcome = divmod(int(excess.argmax()), law.shape[1])
        return (
            f"no model in the class explains the samples. The likeliest, {models.names[leader]!r}, "
            f"gives {models.outcomes[outcome]!r} a chance of {law[cell, outcome]:.3g} at "
            f"{models.decision(cell)!r}, where it came {self._counts[cell, outcome]:,.0f} times "
            f"in {plays[cell]:,.0f}. Widen the class, or check the simulator"
        )
