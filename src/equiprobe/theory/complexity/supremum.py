"""The supremum of a DEC over references: a search below, and general inequalities above.

docs/proofs/dec.md proves those. Two rest on a *sensitivity*: how far the gap can move between two
mixtures, as slope d + residue, where d is the root of their mean squared Hellinger distance. Any
regression of the payoffs on the outcomes' chances gives one, so several strengths of ridge are
tried.
"""

import heapq
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from equiprobe.arrays import Floats, sum_by
from equiprobe.core.concepts import PolicySpace
from equiprobe.theory.complexity.arguments import Deadline
from equiprobe.theory.complexity.at_reference import DecVariant, Reference
from equiprobe.theory.complexity.gap_table import Saddle, minimax
from equiprobe.theory.complexity.hull import dec_at
from equiprobe.theory.complexity.instance import Instance
from equiprobe.theory.complexity.minimax_policies import minimax_product
from equiprobe.theory.complexity.separation import (
    MAX_CONFLICTS,
    Conflict,
    Separations,
    pair_distances,
    separating_design,
    spread_out,
    uniform_separations,
)

# For regret, the shares of play that are tried for exploring.
EXPLORING_SHARES = (0.9, 0.5, 0.2, 0.05, 0.01)
FINE_SHARES = np.geomspace(1e-9, 1, 400)[:, None]
MAX_REMEMBERED_POLICIES = 200
FRESH_TRIES = 24
LOCAL_TRIES = 36
RIDGES = np.geomspace(1e-12, 1, 13)
# Multiplications; more would take over a second.
MAX_WORK = 2_000_000_000


class UpperBounds:
    """Bounds for one instance. What is learnt for one variant of the DEC serves the next."""

    def __init__(self, instance: Instance, deadline: Deadline) -> None:
        self._instance, self._deadline = instance, deadline
        self._known_gaps = self._minimax_gaps(np.zeros(len(instance.laws)), deadline.share(0.2))[
            None
        ]
        # It holds in the hull, as gaps are convex in the model.
        self.without_samples = float(self._known_gaps.max())

    def upper(self, variant: DecVariant, deadline: Deadline) -> float:
        """At least the supremum, over references, of the DEC asked for."""
        best = min(self.without_samples, self._by_sensitivity(variant))
        if variant.hull:
            return best
        for separations in self._designs:
            for share in EXPLORING_SHARES if variant.regret else (0.0,):
                shifts = partial(self._shifts, variant, separations, share)
                worst = self._worst_anchor(shifts, best / (1 - share), deadline)
                best = min(best, (1 - share) * worst)
        return best

    @cached_property
    def _sensitivities(self) -> tuple[Floats, Floats]:
        return overall_sensitivities(self._instance), bandit_sensitivities(self._instance)

    def _by_sensitivity(self, variant: DecVariant) -> float:
        """Play at or near an equilibrium of the reference."""
        if not self._instance.has_equilibria:
            return np.inf
        overall, bandit = self._sensitivities
        if variant.regret:
            # Uniform play takes a share of the one distribution.
            kept, scaled = 1 - FINE_SHARES, overall[:, 0] / np.sqrt(FINE_SHARES)
            residues = kept * overall[:, 1] + FINE_SHARES * self._instance.largest_gap
            overall = np.stack([kept * scaled, residues], axis=-1).reshape(-1, 2)
        slope, residue = np.vstack([overall, bandit]).T
        if variant.is_constrained:
            return float(np.min(residue + slope * min(variant.radius, 2.0), initial=np.inf))
        return float(np.min(residue + slope**2 / (4 * variant.gamma), initial=np.inf))

    @cached_property
    def _designs(self) -> list[Separations]:
        """Uniform play, and the play that best separates near models with unlike gaps."""
        instance, uniform = self._instance, uniform_separations(self._instance)
        corners, conflicts = instance.table.corner_gaps(), []
        for model in spread_out(len(corners), MAX_CONFLICTS).tolist():
            if self._deadline.passed:
                break
            unlike, apart = np.abs(corners - corners[model]).max(axis=1), uniform.from_model(model)
            priority = np.divide(unlike**2, apart, out=np.zeros(len(apart)), where=apart > 0)
            conflicts += [
                Conflict(model, other, unlike[other] / instance.table.scale)
                for other in np.argsort(-priority)[:4]
                if priority[other] > 0 and unlike[other] > instance.rounding
            ]
        gaps = np.array([conflict.gap for conflict in conflicts])[:, None]
        design = separating_design(pair_distances(instance, conflicts) / gaps**2, self._deadline)
        return [Separations(instance, 0.9 * design + 0.1 * uniform.explore), uniform]

    def _shifts(
        self, variant: DecVariant, separations: Separations, share: float, anchor: int
    ) -> Floats:
        """What to add to each model's gap when the anchor is the model nearest the reference.

        No model is then more than twice as far from the anchor as it is from the reference.
        """
        apart = separations.from_model(anchor) / 4 * (share if variant.regret else 1.0)
        if variant.is_constrained:
            shifts = np.where(apart <= min(variant.radius, 2.0) ** 2, 0.0, -np.inf)
        else:
            shifts = -variant.gamma * apart
        if variant.regret:
            shifts = (shifts + share * self._exploring_gaps(separations.explore)) / (1 - share)
        return shifts

    def _exploring_gaps(self, explore: Floats) -> Floats:
        table = self._instance.table
        if self._instance.space is PolicySpace.PRODUCT:
            return np.asarray(table.corner_gaps() @ explore)
        return table.gaps(explore)

    def _worst_anchor(
        self, shifts_of: Callable[[int], Floats], useless: float, deadline: Deadline
    ) -> float:
        """The largest, over anchors, of the least worst shifted gap; at most `useless`."""
        # Each entry is a bound, negated, and whether a program could still improve it.
        heap = [(-np.inf, True, anchor) for anchor in range(len(self._instance.laws))]
        while heap[0][1] and not deadline.passed:
            stale, _, anchor = heap[0]
            shifts = shifts_of(anchor)
            value = float((self._known_gaps + shifts).max(axis=1).min())
            is_solved = value >= -stale
            if is_solved:
                gaps = self._minimax_gaps(shifts, deadline)
                self._known_gaps = np.vstack([gaps, self._known_gaps[:MAX_REMEMBERED_POLICIES]])
                value = min(-stale, float((gaps + shifts).max()))
                if value >= useless:
                    return useless
            heapq.heapreplace(heap, (-value, not is_solved, anchor))
        return min(useless, -heap[0][0])

    def _minimax_gaps(self, shifts: Floats, deadline: Deadline) -> Floats:
        """Every model's gap, under a lottery that keeps the largest shifted gap small."""
        instance = self._instance
        # A model shifted this far down cannot be the worst.
        members = np.flatnonzero(shifts >= shifts.max() - instance.largest_gap)
        raised = shifts[members, None] - shifts.max()
        relaxed = minimax(instance.relaxation.of(members).plus(raised), deadline=deadline)
        if instance.space is not PolicySpace.PRODUCT:
            return instance.gaps(relaxed.point)
        table = instance.table.of(members).plus(raised)
        return instance.gaps(minimax_product(instance, members, table, relaxed, (), deadline))


class Supremum(NamedTuple):
    """Bounds, the reference's weights that prove the lower one, and the answer there."""

    lower: float
    upper: float
    weights: Floats
    saddle: Saddle


def supremum(
    instance: Instance,
    variant: DecVariant,
    ceiling: UpperBounds,
    deadline: Deadline,
    hint: Floats | None = None,
) -> Supremum:
    """Bound the DEC over all references in the hull. The search tries the weights `hint` first."""
    upper = ceiling.upper(variant, deadline.share(0.4))
    rng = np.random.default_rng(0)
    fresh = _fresh_references(instance, rng)

    def attempt(weights: Floats) -> Supremum:
        reference = Reference.of_weights(instance, weights, variant.distributional)
        saddle = dec_at(instance, variant, reference, deadline.share(0.15))
        return Supremum(min(saddle.lower, upper), upper, weights, saddle)

    best = attempt(next(fresh) if hint is None else hint)
    for number in range(FRESH_TRIES + LOCAL_TRIES):
        if best.upper - best.lower <= instance.rounding or deadline.passed:
            break
        weights = next(fresh)
        if number >= FRESH_TRIES and (best.lower > instance.rounding or variant.gamma):
            # The models that bind are best confused by a reference in their midst.
            towards = best.saddle.weights if number % 3 else weights
            step = rng.uniform() ** 2
            weights = (1 - step) * best.weights + step * towards / towards.sum()
        tried = attempt(weights)
        best = tried if tried.lower > best.lower else best
    return best


def _fresh_references(instance: Instance, rng: np.random.Generator) -> Iterator[Floats]:
    """The uniform mixture, one model, then mixtures of near models whose gaps are unlike."""
    count = len(instance.laws)
    yield np.full(count, 1 / count)
    yield np.eye(1, count)[0]
    separations, corners = uniform_separations(instance), instance.table.corner_gaps()
    while True:
        for model in rng.permutation(count):
            # What a pair would lose under the one decision that is best for both.
            shared_loss = np.maximum(corners, corners[model]).min(axis=1) - corners[model].min()
            unlike = np.abs(corners - corners[model]).max(axis=1) * 1e-3 + shared_loss
            priority = unlike / np.sqrt(separations.from_model(model) + 1e-18)
            size = rng.choice([1, 1, 2, 3, 6])
            members = np.append(np.argsort(-priority)[:size], model)
            shares = rng.dirichlet(np.full(len(members), rng.choice([0.5, 1e6, 1e6])))
            yield sum_by(members, shares, count)


def overall_sensitivities(instance: Instance) -> Floats:
    """Any policy's two gaps differ by at most slope d + residue, with d under uniform play."""
    models, cells, outcomes = instance.laws.shape
    payoffs = instance.models.payoffs.reshape(models, -1, cells)
    rows = []
    # A gap ignores the level of a player's payoffs, which the outcomes need not reveal.
    for table in (payoffs, payoffs - payoffs.mean(axis=2, keepdims=True)):
        fits = _regressions(instance.laws.reshape(1, models, -1), table.reshape(1, models, -1))
        for scores, residues in fits:
            ranges = np.ptp(scores.reshape(cells, outcomes, -1), axis=1)
            slopes = np.sqrt(cells * np.square(ranges).sum(axis=0))
            worst = np.stack([slopes, residues[0]]).reshape(2, -1, cells).max(axis=2)
            # A gain is a difference of two payoffs, and each player has one.
            rows.append(2 * worst.sum(axis=1))
    return np.reshape(rows, (-1, 2))


def bandit_sensitivities(instance: Instance) -> Floats:
    """For each reference, some product policy's gap is at most slope d + residue at a given d.

    Here d is under that policy itself, and each payoff is read from its own cell's outcome.
    """
    models, cells, _ = instance.laws.shape
    payoffs = instance.models.payoffs.reshape(models, -1, cells)
    alternatives = np.sqrt(np.array(instance.models.actions.shape) - 1)
    fits = _regressions(instance.laws.transpose(1, 0, 2), payoffs.transpose(2, 0, 1))
    rows = [
        [np.ptp(scores, axis=1).max(axis=0) @ alternatives, 2 * residues.max(axis=0).sum()]
        for scores, residues in fits
    ]
    return np.reshape(rows, (-1, 2))


def _regressions(chances: Floats, payoffs: Floats) -> Iterator[tuple[Floats, Floats]]:
    """Fit (n, models, targets) from (n, models, width), unless that is too much work.

    Yields the scores (n, width, targets) and the ranges of the residuals (n, targets).
    """
    count, models, width = chances.shape
    targets = payoffs.shape[2] * len(RIDGES)
    if count * models * width * max(min(models, width), targets) > MAX_WORK:
        return
    chances, payoffs = (part - part.mean(axis=1, keepdims=True) for part in (chances, payoffs))
    left, singular, right = np.linalg.svd(chances, full_matrices=False)
    projected = left.mT @ payoffs
    for ridge in RIDGES:
        scores = right.mT @ (projected * (singular / (singular**2 + ridge))[..., None])
        yield scores, np.ptp(payoffs - chances @ scores, axis=1)
