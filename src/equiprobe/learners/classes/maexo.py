"""Multi-agent exploration by optimization (the paper's Algorithm 1) for a finite class."""

from typing import NamedTuple

import numpy as np

from equiprobe.arrays import Floats, Ints
from equiprobe.certificates.regret import regret_allowance, regret_bound
from equiprobe.complexity.agents import by_slot, require_joint
from equiprobe.complexity.estimation import ExplorationProgram, Round
from equiprobe.concepts import Concept
from equiprobe.games import SampledClass
from equiprobe.learners.classes.base import ClassLearner
from equiprobe.learners.classes.findings import claim_over
from equiprobe.learners.counting import capped
from equiprobe.learners.method import Goal

# Shares of epsilon: the solver's accuracy, and what holding the weights still may cost.
ACCURACY, STALENESS = 0.05, 0.1
RATE_STEP, ROUNDS_PER_TRIAL = 1.5, 3
# In units of one over the largest gain.
LARGEST_RATE = 4.0
MAX_FORECAST = 1e9


class Block(NamedTuple):
    """One solution of program (56), to be used for several samples.

    Attributes:
        rate: The learning rate (eta).
        solution: What to play, and how to update the weights.
        staleness: Each further sample at the same weights adds about this to the bound.
        headway: The rate times what is left of epsilon; the calls needed go as its inverse.
    """

    rate: float
    solution: Round
    staleness: float
    headway: float


class Maexo(ClassLearner[Block]):
    """Each agent keeps exponential weights on its deviations; play is optimised jointly."""

    def __init__(self, problem: SampledClass, concept: Concept, goal: Goal) -> None:
        super().__init__(problem, concept, goal)
        require_joint(self._instance, "MAExO")
        self._agents = by_slot(self._instance)
        self._rate = min(goal.epsilon / self._instance.table.scale, 1) / self._instance.table.scale
        self._program = ExplorationProgram(self._instance.laws, self._agents, self._rate)
        self._allowance = regret_allowance(self._agents.counts, goal.delta)
        self._estimates = np.zeros(len(self._agents.gains))
        self._played = np.zeros(len(self._uniform))
        self._objective, self._rounds = 0.0, 0

    def _explore(self, least: int, most: int | None) -> Ints:
        block = self._best_block(least)
        if block is None:
            self._give_up(
                "MAExO cannot reach epsilon at any learning rate, since it also guards against "
                "mixtures of the models; the default method may."
            )
            return np.zeros(0, np.intp)
        self._rate, self._rounds = block.rate, self._rounds + 1
        epsilon, scale = self._goal.epsilon, self._instance.table.scale
        longest = min(2 / (block.rate * scale), self._allowance / block.headway / 10)
        size = max(least, int(1 / max(block.staleness / (STALENESS * epsilon), 1 / longest)))
        decisions = self._rng.choice(
            len(self._uniform), capped(size, most), p=block.solution.policy
        )
        return self._send(decisions, block)

    def _best_block(self, least: int) -> Block | None:
        """Solve at the last rate and now and then at a neighbour; lower it if neither serves."""
        tops = self._agents.spread(np.maximum.reduceat(self._estimates, self._agents.start))
        weights = self._agents.normalised(np.exp(self._estimates - tops))
        block = self._solve(weights, self._rate, least)
        trial, turn = divmod(self._rounds, ROUNDS_PER_TRIAL)
        if turn == 0:
            rate = self._rate / RATE_STEP if trial % 2 else self._rate * RATE_STEP
            other = self._solve(
                weights, min(rate, LARGEST_RATE / self._instance.table.scale), least
            )
            block = other if other.headway > block.headway else block
        while block.headway * MAX_FORECAST < self._allowance:
            if block.rate * self._goal.epsilon * MAX_FORECAST < self._allowance:
                return None
            block = self._solve(weights, block.rate / 3, least)
        return block

    def _solve(self, weights: Floats, rate: float, least: int) -> Block:
        agents, epsilon = self._agents, self._goal.epsilon
        self._program.eta = rate
        solution = self._program.solve(weights, ACCURACY * epsilon)
        chances = solution.policy[:, None] * self._instance.mixture(self._fit.posterior)
        drift = np.tensordot(solution.estimates, chances, 2)
        variance = weights @ np.square(drift - agents.spread(agents.totals(weights * drift)))
        staleness = float(variance) / (2 * rate)
        # Calls in flight make the weights late by a round as well as still within one.
        room = epsilon - solution.achieved - 3 * (least - 1) * staleness
        return Block(rate, solution, staleness, rate * room)

    def _learn(self, decisions: Ints, outcomes: Ints, plan: Block | None) -> None:
        if plan is None or self._claim.bound <= self._goal.epsilon:
            return
        solution, weight = plan.solution, plan.rate * len(decisions)
        self._estimates += solution.estimates[:, decisions, outcomes].sum(axis=1)
        self._objective += weight * solution.achieved
        self._played += weight * solution.policy
        total = float(self._played.sum())
        bound = regret_bound(
            self._objective, self._estimates, self._agents.counts, total, self._goal.delta
        )
        self.calls_left = int(total * max(bound - self._goal.epsilon, 0) / plan.headway)
        claim = claim_over(self._instance, self._played / total, self._everyone)
        members = np.flatnonzero(self._instance.gaps(claim.joint) <= bound)
        # A bound that no model meets has failed, and is not used.
        if bound < claim.bound and len(members):
            claim = claim._replace(bound=bound, members=members)
        self._claim = claim
