"""A confidence set for the law of an outcome that is seen only through signals.

It holds the laws whose likelihood is at least delta times that under Jeffreys' mixture, which is a
confidence sequence by Ville's inequality. The proof is in docs/proofs/partial-monitoring.md.
"""

import math
from typing import NamedTuple

import clarabel
import numpy as np
from scipy import sparse

from equiprobe.arrays import Floats
from equiprobe.theory.classes.certificate.likelihood import (
    REFUSAL_LEVEL,
    jeffreys_log_likelihoods,
    log_chances,
    outcome_log_ratio,
    waiting_level,
)

# Keeps chances and prices above 0 for their logarithms, and pads a bound against rounding.
ROUNDING = 1e-12


class Extreme(NamedTuple):
    """No law in the set gives more than `bound`, and `law` is the solver's best."""

    bound: float
    law: Floats


class OutcomeSet:
    """The laws that the counts do not rule out. The truth stays in, but for a chance of delta.

    Args:
        signals: (views, signals, outcomes), 1 where an outcome shows that signal.
        counts: (views, signals), how often each was seen.
        delta: The chance allowed.

    Attributes:
        likeliest: (outcomes,), a law of greatest likelihood.
        depth: How far the set reaches below that log likelihood.
        refuted: No law explains the counts.
        confirmed: Some law explains them as well as unrelated laws for each view do, and is
            plainly wrong about no signal.
    """

    def __init__(self, signals: Floats, counts: Floats, delta: float) -> None:
        seen = counts > 0
        self._rows, self._total = signals[seen], max(float(counts.sum()), 1.0)
        self._shares = counts[seen] / self._total
        self._lay_out_cones()
        self.likeliest = self._maximise_likelihood()
        chances = np.maximum(self._rows @ self.likeliest, ROUNDING)
        reached = float(counts[seen] @ log_chances(chances))
        steepest = ((self._shares / chances) @ self._rows).max() if seen.any() else 1.0
        free = float(jeffreys_log_likelihoods(counts, np.any(signals, axis=2)).sum())
        self.refuted = free - reached - self._total * math.log(steepest) >= REFUSAL_LEVEL
        # Views that fit well would otherwise hide one that does not.
        stands_out = outcome_log_ratio(counts, signals @ self.likeliest) >= waiting_level(delta)
        self.confirmed = reached >= free - 1e-6 and not stands_out
        # Going lower than the proof asks keeps the set from shrinking to nothing on a poor fit.
        self.depth = max(reached - free, 0.0) - math.log(delta)
        self._level = (reached - self.depth) / self._total
        self._solver: clarabel.DefaultSolver | None = None

    def largest(self, scores: Floats) -> Extreme:
        """Bound the mean of `scores` (outcomes,). The bound rests on no solver's tolerance."""
        top, spread = float(scores.max()), float(np.ptp(scores))
        if not spread or not len(self._rows):
            return Extreme(top, np.eye(1, len(scores), int(scores.argmax()))[0])
        unit = (scores - top) / spread
        cost = np.append(-unit, np.zeros(len(self._rows)))
        if self._solver is None:
            self._solver = self._program(cost, self._level)
        else:
            self._solver.update(q=cost)
        solution = self._solver.solve()
        duals = np.nan_to_num(solution.z)
        price = max(duals[1], ROUNDING)
        slopes = np.maximum(duals[2 + len(unit) :][2::3], ROUNDING * price)
        # Any positive price and slopes give a bound, as a logarithm lies below its tangents.
        offset = self._shares @ np.log(price * self._shares / slopes) - 1 - self._level
        bound = (unit + slopes @ self._rows).max() + price * offset + ROUNDING * (1 + price)
        return Extreme(top + spread * float(np.fmin(bound, 0.0)), self._law(solution.x))

    def least(self, scores: Floats) -> float:
        """Bound that mean from below."""
        return -self.largest(-scores).bound

    def _maximise_likelihood(self) -> Floats:
        outcomes = self._rows.shape[1]
        if not len(self._rows):
            return np.full(outcomes, 1 / outcomes)
        # The uniform law lies above this level, so it does not bind.
        program = self._program(np.append(np.zeros(outcomes), -self._shares), -1.0 - outcomes)
        return self._law(program.solve().x)

    def _lay_out_cones(self) -> None:
        """The variables are the law, and a number below the log chance of each signal seen."""
        count, outcomes = self._rows.shape
        matrix = np.zeros((2 + outcomes + 3 * count, outcomes + count))
        matrix[0, :outcomes], matrix[1, outcomes:] = 1, -self._shares
        matrix[2 : 2 + outcomes, :outcomes] = -np.eye(outcomes)
        matrix[2 + outcomes :: 3, outcomes:] = -np.eye(count)
        matrix[4 + outcomes :: 3, :outcomes] = -self._rows
        self._matrix = sparse.csc_array(matrix)
        self._no_squares = sparse.csc_array((outcomes + count, outcomes + count))

    def _program(self, cost: Floats, level: float) -> clarabel.DefaultSolver:
        count, outcomes = self._rows.shape
        sides = np.concatenate([[1, -level], np.zeros(outcomes), np.tile([0, 1, 0], count)])
        cones = [clarabel.ZeroConeT(1), clarabel.NonnegativeConeT(1 + outcomes)]
        cones += [clarabel.ExponentialConeT()] * count
        settings = clarabel.DefaultSettings()
        settings.verbose = settings.presolve_enable = False
        return clarabel.DefaultSolver(self._no_squares, cost, self._matrix, sides, cones, settings)

    def _law(self, variables: list[float]) -> Floats:
        law = np.maximum(np.nan_to_num(variables[: self._rows.shape[1]]), ROUNDING)
        return np.asarray(law / law.sum())


class Guarantee(NamedTuple):
    """An action, its gap at most, and the most that each action may gain over it within a set."""

    action: int
    bound: float
    rivals: list[Extreme]
    laws: OutcomeSet


def guarantee_of(action: int, loss: Floats, laws: OutcomeSet) -> Guarantee:
    """The guarantee for any action, given the losses (actions, outcomes)."""
    rivals = [laws.largest(loss[action] - other) for other in loss]
    return Guarantee(action, max(rival.bound for rival in rivals), rivals, laws)
