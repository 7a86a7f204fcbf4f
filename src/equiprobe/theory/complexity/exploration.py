"""The exploration-by-optimization program (56), solved through its dual by Newton's method.

The dual puts weight `prior[d, m]` on "the model is m and the best deviation is d", with one
marginal on the models for all agents. Any such prior gives the best estimator in closed form,
and with it both bounds, so a solve that stops early is still safe.
"""

from typing import NamedTuple

import numpy as np

from equiprobe.arrays import Floats
from equiprobe.core.errors import InputError
from equiprobe.theory.complexity.agents import Agents
from equiprobe.theory.complexity.arguments import NEVER, Deadline
from equiprobe.theory.complexity.newton_system import NewtonSystem, Point, Response

MAX_STEPS = 80
TINY = 1e-280
ROUNDING = 4e-15
# Multiplications in one step; this many take seconds.
MAX_STEP_WORK = 50_000_000_000
# The share of a warm start that is spread evenly, and of the first gap that the barrier takes.
WARM_BLEND, FIRST_BARRIER = 0.005, 0.3
# A step aims at no less than these shares of the barrier and of the tolerance.
LEAST_SHRINKAGE, TOLERANCE_SHARE = 0.001, 0.4
# How far a step goes towards the boundary: normally, and when it only restores centrality.
TO_BOUNDARY, CAUTIOUS_REACH = 0.99, 0.9
OFF_CENTRE = 10.0


class Round(NamedTuple):
    """A feasible point of the program, and how far it is from the best.

    Attributes:
        lower: No point does better.
        achieved: The objective at this point.
        policy: (cells,), what to play (pi).
        estimates: (deviations, cells, outcomes). After seeing an outcome, multiply the weights by
            the exponential of these, and normalise (eta g / pi).
        prior: (deviations, models), the dual point.
    """

    lower: float
    achieved: float
    policy: Floats
    estimates: Floats
    prior: Floats


class ExplorationProgram:
    """Solves the program for one set of weights after another, each from the last solution.

    Args:
        laws: (models, cells, outcomes).
        agents: The deviations and their gains.
        eta: The learning rate.
    """

    def __init__(self, laws: Floats, agents: Agents, eta: float) -> None:
        check_program_size(laws, len(agents.gains))
        self.agents, self.eta = agents, eta
        self._laws = laws
        self._flat = laws.reshape(len(laws), -1)
        self._by_cell = np.ascontiguousarray(laws.transpose(1, 2, 0))
        self._last: tuple[Floats, Round] | None = None

    def solve(self, weights: Floats, tolerance: float, deadline: Deadline = NEVER) -> Round:
        """A point within `tolerance` of the best, for each agent's weights (deviations,) (q)."""
        weights = np.maximum(weights, 1e-30)
        best = None
        if self._last is not None:
            prior, policy = self._warm_start(weights, *self._last)
            best = self._iterate(weights, prior, policy, tolerance, deadline, MAX_STEPS // 4)
        if best is None or (best.achieved - best.lower > tolerance and not deadline.passed):
            models, cells, _ = self._laws.shape
            even = self.agents.normalised(weights + 0.1 * self.agents.uniform)
            prior, policy = np.outer(even, np.full(models, 1 / models)), np.full(cells, 1 / cells)
            best = self._iterate(weights, prior, policy, tolerance, deadline, MAX_STEPS)
        self._last = weights, best
        return best

    def _warm_start(self, weights: Floats, old: Floats, last: Round) -> tuple[Floats, Floats]:
        """The last solution, tilted as the weights were, and drawn back from the boundary."""
        tilted = self.agents.normalised(last.prior * (weights / old)[:, None] + TINY)
        floor = weights + 0.01 * self.agents.uniform
        choices = self.agents.normalised(tilted + WARM_BLEND * floor[:, None])
        return choices * _blended(last.prior.sum(axis=0)), _blended(last.policy)

    def _iterate(
        self,
        weights: Floats,
        prior: Floats,
        policy: Floats,
        tolerance: float,
        deadline: Deadline,
        steps: int,
    ) -> Round:
        point, best, lower = None, None, -np.inf
        for _ in range(steps):
            response = self._respond(weights, prior)
            payoffs = response.objectives @ policy
            values = np.tensordot(prior, response.objectives, 2)
            achieved = self._worst(payoffs)
            if values.min() > lower:
                lower, proof = float(values.min()), prior
            if best is None or achieved < best[0]:
                best = achieved, policy, response.factors
            if best[0] - lower <= tolerance or deadline.passed:
                break
            if point is None:
                centre = FIRST_BARRIER * (achieved - values.min()) / (prior.size + policy.size)
                point = Point(prior, centre / prior, policy, centre / policy)
            point = self._step(weights, point, response, payoffs, values, tolerance)
            if point is None:
                break
            # The lower bound needs one marginal on the models, whatever rounding did to the step.
            marginal = point.prior.sum(axis=0)
            prior = self.agents.normalised(point.prior) * (marginal / marginal.sum())
            policy = point.policy / point.policy.sum()
            point = point._replace(prior=prior, policy=policy)
        assert best is not None
        estimates = -np.log(best[2]).reshape(len(weights), *self._laws.shape[1:])
        # The objective divides a difference from 1 by eta, and its rounding with it.
        rounding = ROUNDING * len(self.agents.start) / self.eta
        return Round(min(lower, best[0]) - rounding, best[0] + rounding, best[1], estimates, proof)

    def _worst(self, payoffs: Floats) -> float:
        """The objective: the sum of the agents' best deviations, in the worst model."""
        return float(np.maximum.reduceat(payoffs, self.agents.start).sum(axis=0).max())

    def _respond(self, weights: Floats, prior: Floats) -> Response:
        evidence = prior @ self._flat + TINY
        roots, root_weights = np.sqrt(evidence), np.sqrt(weights)[:, None]
        affinity = self.agents.spread(self.agents.totals(root_weights * roots))
        factors = affinity * root_weights / roots
        by_cell = factors.reshape(len(prior), *self._laws.shape[1:]).transpose(1, 0, 2)
        penalties = ((by_cell - 1) @ self._by_cell).transpose(1, 2, 0)
        return Response(evidence, factors, self.agents.gains + penalties / self.eta)

    def _step(
        self,
        weights: Floats,
        point: Point,
        response: Response,
        payoffs: Floats,
        values: Floats,
        tolerance: float,
    ) -> Point | None:
        """A predictor and corrector step, or None once rounding has spoilt the system."""
        now, size = point.complementarity(), payoffs.size + values.size
        try:
            system = NewtonSystem(self._flat, self.agents, self.eta, weights, point, response)
            # On the central path the gap is below the barrier. Far off it, return there first.
            if self._worst(payoffs) - values.min() > OFF_CENTRE * now:
                centre = now / size
                step = system.step(payoffs, values, centre / point.prior, centre / point.policy)
                return point.moved(step, min(1.0, CAUTIOUS_REACH * point.reach(step)))
            predictor = system.step(payoffs, values, np.zeros_like(payoffs), np.zeros_like(values))
            ratio = point.moved(predictor, min(1.0, point.reach(predictor))).complementarity() / now
            centre = max(now * max(ratio**3, LEAST_SHRINKAGE), tolerance * TOLERANCE_SHARE) / size
            step = system.step(
                payoffs,
                values,
                (centre - predictor.prior * predictor.prior_slack) / point.prior,
                (centre - predictor.policy * predictor.policy_slack) / point.policy,
            )
        except np.linalg.LinAlgError:
            return None
        return point.moved(step, min(1.0, TO_BOUNDARY * point.reach(step)))


def _blended(weights: Floats) -> Floats:
    return np.asarray((1 - WARM_BLEND) * weights / weights.sum() + WARM_BLEND / len(weights))


def check_program_size(laws: Floats, deviations: int) -> None:
    """Refuse a program whose single steps would outlast any time limit."""
    models, width = len(laws), laws[0].size
    if deviations * models * (models + width) ** 2 + width**3 > MAX_STEP_WORK:
        raise InputError(
            f"exploration by optimization is out of reach for {deviations:,} deviations, "
            f"{models:,} models and {width:,} pairs of a decision and an outcome"
        )
