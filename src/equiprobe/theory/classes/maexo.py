"""Multi-agent exploration by optimization (the paper's Algorithm 1) for a finite class."""

from functools import partial
from typing import NamedTuple

import numpy as np

from equiprobe.arrays import Floats, Ints
from equiprobe.core.concepts import Concept
from equiprobe.engine.family import NO_CALLS, Batch
from equiprobe.engine.run import Run
from equiprobe.theory.classes.certificate.guarantee import Guarantee
from equiprobe.theory.classes.certificate.regret import Block, RegretSums, confidence_term
from equiprobe.theory.classes.family import ClassLearner
from equiprobe.theory.classes.game import SampledClass
from equiprobe.theory.complexity.agents import by_slot, require_joint
from equiprobe.theory.complexity.exploration import ExplorationProgram, Round

# The solver's accuracy, as a share of epsilon.
ACCURACY = 0.05
# What holding the weights still may cost, as a share of the progress; below 1, so that runs end.
STALENESS = 0.2
# The best rate drifts slowly, so a neighbour this factor away is tried only every few rounds.
RATE_STEP, ROUNDS_PER_TRIAL = 1.5, 3
# In units of one over the largest gain.
LARGEST_RATE, FIRST_STRIDE = 4.0, 1.0
# A run that would take more calls than this is given up.
MAX_FORECAST = 1e9


class _Design(NamedTuple):
    """One solution of program (56), to be used for several samples.

    Attributes:
        rate: The learning rate (eta).
        solution: What to play, and how to update the weights.
        progress: The rate times what is left of epsilon; the calls needed go as its inverse.
    """

    rate: float
    solution: Round
    progress: float


class Maexo(ClassLearner):
    """Each agent keeps exponential weights on its deviations; play is optimised jointly."""

    def __init__(self, problem: SampledClass, concept: Concept, run: Run[Guarantee]) -> None:
        super().__init__(problem, concept, run)
        instance, scale = self._instance, self._instance.table.scale
        require_joint(instance, "MAExO")
        self._agents = by_slot(instance)
        self._sums = RegretSums(instance, self._agents, self._delta)
        self._rate = min(run.epsilon / scale, 1) / scale
        self._program = ExplorationProgram(instance.laws, self._agents, self._rate)
        self._overrun, self._rounds = 0.0, 0
        # A block's samples times its rate.
        self._stride = FIRST_STRIDE / scale

    def _explore(self) -> Batch:
        run, sums = self.run, self._sums
        # Weights that lag a block behind swing wildly, so each block waits for the last.
        if run.absorbed < run.planned:
            return NO_CALLS
        if (design := self._best_design()) is None:
            return self._give_up(
                f"MAExO cannot reach epsilon within {MAX_FORECAST:,.0f} calls at any learning "
                f"rate, as it guards against every model and every mixture of them; the default "
                f"method may."
            )
        rate, solution, progress = design
        if self._rounds:
            self.calls_left = sums.played.sum() * max(sums.bound - run.epsilon, 0) / progress
        self._rate, self._rounds = rate, self._rounds + 1
        self._adjust_stride()
        size = min(max(1, int(self._stride / rate)), self._room)
        block = sums.draw(rate, solution.policy, solution.estimates, size, run.rng)
        return self._round(block.decisions, partial(self._settle, block))

    def _settle(self, block: Block, outcomes: Ints) -> None:
        self._sums.settle(block, outcomes)
        self._report(self._sums.guarantee())

    def _adjust_stride(self) -> None:
        """Shorten the blocks whenever holding the weights still has cost another unit of regret.

        Algorithm 1 updates after every sample, and then the log of the summed weights never moves.
        """
        growth = self._log_totals().sum() - np.log(self._agents.counts).sum()
        progress = self.run.epsilon * self._sums.played.sum() - self._sums.objective
        overrun = growth - STALENESS * progress
        if overrun > self._overrun + 1:
            self._stride, self._overrun = self._stride / 2, overrun

    def _log_totals(self) -> Floats:
        return np.logaddexp.reduceat(self._sums.estimates, self._agents.start)

    def _best_design(self) -> _Design | None:
        """Solve at the last rate and now and then at a neighbour; lower it if neither serves."""
        weights = np.exp(self._sums.estimates - self._agents.spread(self._log_totals()))
        design = self._solve(weights, self._rate)
        trial, turn = divmod(self._rounds, ROUNDS_PER_TRIAL)
        if turn == 0:
            rate = self._rate / RATE_STEP if trial % 2 else self._rate * RATE_STEP
            other = self._solve(weights, min(rate, LARGEST_RATE / self._instance.table.scale))
            design = other if other.progress > design.progress else design
        needed = confidence_term(self._agents.counts, self._delta)
        while design.progress * MAX_FORECAST < needed:
            if design.rate * self.run.epsilon * MAX_FORECAST < needed:
                return None
            design = self._solve(weights, design.rate / 3)
        return design

    def _solve(self, weights: Floats, rate: float) -> _Design:
        self._program.eta = rate
        solution = self._program.solve(weights, ACCURACY * self.run.epsilon)
        # Where little of epsilon is to spare, the solver's error must not take it all.
        spare = self.run.epsilon - solution.lower
        if 0 < spare < 4 * (solution.achieved - solution.lower):
            solution = self._program.solve(weights, ACCURACY * spare)
        return _Design(rate, solution, rate * (self.run.epsilon - solution.achieved))
