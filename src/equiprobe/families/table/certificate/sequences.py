"""An audit's running sums, from which its bounds are read at the end of any round.

With a weight W, sums S and a prior p over the choices d of one option in each slot,
gap <= (max_d [S_d + ln(1 / p_d)] + ln(1 / delta)) / W. See docs/proofs/tables.md.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np

from equiprobe.arrays import Bools, Floats, Ints, best_in_groups
from equiprobe.confidence.betting import INTERVALS_SHARE, ConfidenceSequence, two_sided_radii
from equiprobe.families.table.certificate.estimand import Estimand
from equiprobe.families.table.certificate.estimator import Estimator, split_cross_terms

# Terms handled at a time, which bounds the memory that a large round takes.
CHUNK_TERMS = 200_000
# Increments below this say little about those to come.
SMALL_INCREMENT = 0.5


class Bet:
    """One round of an audit: an estimator, its bet size, and the calls that will settle it.

    Args:
        wanted: The calls wished for at each of the functionals' cells. The bet adds what it must.

    Attributes:
        positions: The cell of each call, as a position in the functionals' cells.
        scales: Per cell, the importance weight of a call, times the bet size.
        predicted: Per functional, what the control variate gives, times the bet size.
    """

    def __init__(
        self, estimator: Estimator, weight: float, wanted: Floats, rng: np.random.Generator
    ) -> None:
        self.estimator, self.weight = estimator, weight
        self.predicted = weight * estimator.predicted
        calls = np.where(estimator.needed, np.maximum(wanted, weight * estimator.least_calls), 0.0)
        if estimator.game.noise_scale is not None:
            # Without a range a mean may be anywhere, so no cell's weight can be left to chance.
            calls = np.maximum(np.floor(calls + rng.random(len(calls))), estimator.needed)
            self.positions = rng.permutation(np.repeat(np.arange(len(calls)), calls.astype(int)))
        else:
            size = math.ceil(calls.sum())
            calls *= size / calls.sum()
            self.positions = rng.choice(len(calls), size, p=calls / size)
        self.scales = np.divide(weight, calls, out=np.zeros(len(calls)), where=calls > 0)

    @property
    def cells(self) -> Ints:
        """The cell of each call."""
        cells: Ints = self.estimator.functionals.cells[self.positions]
        return cells


@dataclass(frozen=True)
class Totals:
    """Bounds an estimand, except with chance `delta`, at the end of every round at once.

    Attributes:
        opening: The options' sequence before the first round.
        singles: Their sequence now, but for the `cross_terms` of pairs of options.
        moving: Which options have changed the policy in any round. The others gain exactly 0.
        sums, squares, largest: Per functional, what `two_sided_radii` needs of its residuals.
    """

    estimand: Estimand
    delta: float
    opening: ConfidenceSequence
    singles: ConfidenceSequence
    moving: Bools
    sums: Floats
    squares: Floats
    largest: Floats
    bounded: bool = True
    cross_terms: Floats | None = None

    @classmethod
    def start(cls, estimand: Estimand, delta: float, prior: Floats | None = None) -> Self:
        """The totals before any round.

        Args:
            prior: None if every round bets on the same policy. Otherwise a weight for each option:
                the best one then depends on the samples, and the bound pays for covering them all.
        """
        count = len(estimand.options)
        shares = (
            np.ones(count) if prior is None else prior / estimand.slot_sums(prior)[estimand.slot]
        )
        opening = ConfidenceSequence.start(delta * (1 - INTERVALS_SHARE), shares)
        zeros = np.zeros(count + len(estimand.deviations.shape))
        return cls(estimand, delta, opening, opening, np.zeros(count, bool), zeros, zeros, zeros)

    @cached_property
    def sequence(self) -> ConfidenceSequence:
        """The options' sequence, with each one's part of the cross terms."""
        if self.cross_terms is None:
            return self.singles
        return self.singles.after(0.0, split_cross_terms(self.estimand, self.cross_terms))

    @property
    def variance_inflation(self) -> float:
        """For planning: what noise has cost the leading choice, over what it cost its options."""
        if self.cross_terms is None:
            return 1.0
        now, opening = self.sequence, self.opening
        leaders = best_in_groups(now.sums, self.estimand.slot, self.estimand.start)
        added = (now.sums - opening.sums)[leaders].sum() + now.common - opening.common
        for_noise, alone = added - self.sums[leaders].sum(), self.squares[leaders].sum() / 2
        return float((for_noise + SMALL_INCREMENT) / (alone + SMALL_INCREMENT))

    def after(self, bet: Bet, rewards: Floats) -> Self:
        """The totals with one more round, from all of its rewards."""
        estimator, functionals, totals = bet.estimator, bet.estimator.functionals, self
        step = max(1, CHUNK_TERMS // int(np.diff(functionals.cell_start).max()))
        for first in range(0, len(rewards), step):
            positions = bet.positions[first : first + step]
            added = estimator.increments(positions, bet.scales[positions], rewards[first:][:step])
            terms = [each for each in (totals.cross_terms, added.cross_terms) if each is not None]
            totals = replace(
                totals,
                singles=totals.singles.after(0.0, added.options, added.common),
                cross_terms=np.sum(terms, axis=0) if terms else None,
                sums=totals.sums + added.sums,
                squares=totals.squares + added.squares,
            )
        largest = functionals.largest(estimator.largest_terms * bet.scales[functionals.position])
        return replace(
            totals,
            singles=totals.singles.after(bet.weight, bet.predicted[: len(self.moving)]),
            moving=self.moving | functionals.moving,
            sums=totals.sums + bet.predicted,
            largest=np.maximum(self.largest, largest),
            bounded=estimator.game.noise_scale is None,
        )

    def bound(self) -> float:
        """An upper bound on the estimand for the weighted average of the rounds' masses."""
        bound = self.sequence.bound(partial(self.estimand.largest_sum, moving=self.moving))
        can_stay = np.logical_or.reduceat(~self.moving, self.estimand.start).all()
        return max(bound, 0.0) if can_stay else bound

    def intervals(self) -> Floats:
        """(functionals, 2): bounds on `factor` times each option's gain, then on each value."""
        delta = INTERVALS_SHARE * self.delta
        radii = two_sided_radii(self.squares, self.largest, self.bounded, delta)
        ends: Floats = np.column_stack([self.sums - radii, self.sums + radii]) / self.singles.weight
        return ends
