"""Multi-agent exploration by optimization (the paper's Algorithm 1) for a finite class."""

from typing import NamedTuple

import numpy as np

from equiprobe.core.arrays import Floats, Ints
from equiprobe.core.concepts import Concept
from equiprobe.engine.method import Goal
from equiprobe.theory.classes.base import ClassLearner
from equiprobe.theory.classes.certificate.regret import regret_bound, regret_spending
from equiprobe.theory.classes.findings import guarantee_over
from equiprobe.theory.classes.game import SampledClass
from equiprobe.theory.complexity.agents import by_slot, require_joint
from equiprobe.theory.complexity.exploration import ExplorationProgram, Round
from equiprobe.theory.counting import capped

# The solver's accuracy, as a share of epsilon.
ACCURACY = 0.05
# What holding the weights still may cost, as a share of the headway; below 1, so that runs end.
STALENESS = 0.2
# The best rate drifts slowly, so a neighbour this factor away is tried only every few rounds.
RATE_STEP, ROUNDS_PER_TRIAL = 1.5, 3
# In units of one over the largest gain.
LARGEST_RATE, FIRST_STRIDE = 4.0, 1.0
# A run that would take more calls than this is given up.
MAX_FORECAST = 1e9


class Block(NamedTuple):
    """One solution of program (56), to be used for several samples.

    Attributes:
        rate: The learning rate (eta).
        solution: What to play, and how to update the weights.
        headway: The rate times what is left of epsilon; the calls needed go as its inverse.
    """

    rate: float
    solution: Round
    headway: float


class Maexo(ClassLearner[Block]):
    """Each agent keeps exponential weights on its deviations; play is optimised jointly."""

    def __init__(self, problem: SampledClass, concept: Concept, goal: Goal) -> None:
        super().__init__(problem, concept, goal)
        require_joint(self._instance, "MAExO")
        self._agents = by_slot(self._instance)
        self._rate = min(goal.epsilon / self._instance.table.scale, 1) / self._instance.table.scale
        self._program = ExplorationProgram(self._instance.laws, self._agents, self._rate)
        self._spending = regret_spending(self._agents.counts, self._delta)
        self._estimates = np.zeros(len(self._agents.gains))
        self._played = np.zeros(len(self._uniform))
        self._objective, self._overrun, self._rounds = 0.0, 0.0, 0
        # A block's samples times its rate.
        self._stride = FIRST_STRIDE / self._instance.table.scale

    def aim_at(self, epsilon: float) -> None:
        """Seek another gap, with the same weights and regret."""
        self._aim_at(epsilon)

    def _explore(self, least: int, most: int | None) -> Ints:
        # Weights that lag a block behind swing wildly, so each block waits for the last.
        if self._absorbed < self._planned:
            return np.zeros(0, np.intp)
        block = self._best_block()
        if block is None:
            self._give_up(
                f"MAExO cannot reach epsilon within {MAX_FORECAST:,.0f} calls at any learning "
                f"rate, as it guards against every model and every mixture of them; the default "
                f"method may."
            )
            return np.zeros(0, np.intp)
        self._rate, self._rounds = block.rate, self._rounds + 1
        self._adjust_stride()
        size = capped(max(1, int(self._stride / block.rate)), most)
        return self._send(self._rng.choice(len(self._played), size, p=block.solution.policy), block)

    def _adjust_stride(self) -> None:
        """Shorten the blocks whenever holding the weights still has cost another unit of regret.

        Algorithm 1 updates after every sample, and then the log of the summed weights never moves.
        """
        growth = self._log_totals().sum() - np.log(self._agents.counts).sum()
        headway = self._goal.epsilon * self._played.sum() - self._objective
        overrun = growth - STALENESS * headway
        if overrun > self._overrun + 1:
            self._stride, self._overrun = self._stride / 2, overrun

    def _log_totals(self) -> Floats:
        return np.logaddexp.reduceat(self._estimates, self._agents.start)

    def _best_block(self) -> Block | None:
        """Solve at the last rate and now and then at a neighbour; lower it if neither serves."""
        weights = np.exp(self._estimates - self._agents.spread(self._log_totals()))
        block = self._solve(weights, self._rate)
        trial, turn = divmod(self._rounds, ROUNDS_PER_TRIAL)
        if turn == 0:
            rate = self._rate / RATE_STEP if trial % 2 else self._rate * RATE_STEP
            other = self._solve(weights, min(rate, LARGEST_RATE / self._instance.table.scale))
            block = other if other.headway > block.headway else block
        while block.headway * MAX_FORECAST < self._spending:
            if block.rate * self._goal.epsilon * MAX_FORECAST < self._spending:
                return None
            block = self._solve(weights, block.rate / 3)
        return block

    def _solve(self, weights: Floats, rate: float) -> Block:
        self._program.eta = rate
        solution = self._program.solve(weights, ACCURACY * self._goal.epsilon)
        # Where little of epsilon is to spare, the solver's error must not take it all.
        spare = self._goal.epsilon - solution.lower
        if 0 < spare < 4 * (solution.achieved - solution.lower):
            solution = self._program.solve(weights, ACCURACY * spare)
        return Block(rate, solution, rate * (self._goal.epsilon - solution.achieved))

    def _learn(self, decisions: Ints, outcomes: Ints, plan: Block | None) -> None:
        if plan is None or self._guarantee.bound <= self._goal.epsilon:
            return
        solution, weight = plan.solution, plan.rate * len(decisions)
        self._estimates += solution.estimates[:, decisions, outcomes].sum(axis=1)
        self._objective += weight * solution.achieved
        self._played += weight * solution.policy
        total = float(self._played.sum())
        bound = regret_bound(
            self._objective, self._estimates, self._agents.counts, total, self._delta
        )
        self.calls_left = int(total * max(bound - self._goal.epsilon, 0) / plan.headway)
        guarantee = guarantee_over(self._instance, self._played / total, self._everyone)
        members = np.flatnonzero(self._instance.gaps(guarantee.joint) <= bound)
        # A bound that no model meets has failed, and is not used.
        if bound < guarantee.bound and len(members):
            guarantee = guarantee._replace(bound=bound, members=members)
        self._guarantee = guarantee
