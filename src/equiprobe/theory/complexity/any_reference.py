"""Upper bounds on the DEC that hold at every reference in the convex hull at once."""

import heapq
from collections.abc import Callable
from functools import cached_property, partial

import numpy as np

from equiprobe.core.arrays import Floats
from equiprobe.core.concepts import PolicySpace
from equiprobe.theory.complexity.deadline import Deadline
from equiprobe.theory.complexity.gap_table import minimax
from equiprobe.theory.complexity.instance import Instance
from equiprobe.theory.complexity.question import Question
from equiprobe.theory.complexity.safest import safest_product
from equiprobe.theory.complexity.sensitivity import bandit_sensitivities, overall_sensitivities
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


class AnyReference:
    """Bounds for one instance. What is learnt in answering one question serves the next."""

    def __init__(self, instance: Instance, deadline: Deadline) -> None:
        self._instance, self._deadline = instance, deadline
        self._known_gaps = self._safest(np.zeros(len(instance.laws)), deadline.share(0.2))[None]
        # What can be had without a sample; also in the hull, as gaps are convex in the model.
        self.blind = float(self._known_gaps.max())

    def upper(self, question: Question, deadline: Deadline) -> float:
        """At least the supremum, over references, of the DEC asked for."""
        best = min(self.blind, self._by_sensitivity(question))
        if question.hull:
            return best
        for separations in self._designs:
            for share in EXPLORING_SHARES if question.regret else (0.0,):
                shifts = partial(self._shifts, question, separations, share)
                worst = self._worst_anchor(shifts, best / (1 - share), deadline)
                best = min(best, (1 - share) * worst)
        return best

    @cached_property
    def _sensitivities(self) -> tuple[Floats, Floats]:
        return overall_sensitivities(self._instance), bandit_sensitivities(self._instance)

    def _by_sensitivity(self, question: Question) -> float:
        """Play at or near an equilibrium of the reference."""
        if not self._instance.has_equilibria:
            return np.inf
        overall, bandit = self._sensitivities
        if question.regret:
            # Uniform play takes a share of the one distribution.
            kept, scaled = 1 - FINE_SHARES, overall[:, 0] / np.sqrt(FINE_SHARES)
            residues = kept * overall[:, 1] + FINE_SHARES * self._instance.largest_gap
            overall = np.stack([kept * scaled, residues], axis=-1).reshape(-1, 2)
        slope, residue = np.vstack([overall, bandit]).T
        if question.is_constrained:
            return float(np.min(residue + slope * min(question.radius, 2.0), initial=np.inf))
        return float(np.min(residue + slope**2 / (4 * question.gamma), initial=np.inf))

    @cached_property
    def _designs(self) -> list[Separations]:
        """Uniform play, and the play that best separates near models with unlike gaps."""
        instance, uniform = self._instance, uniform_separations(self._instance)
        corners, conflicts = instance.table.corner_gaps(), []
        for model in spread_out(len(corners), MAX_CONFLICTS).tolist():
            if self._deadline.passed:
                break
            unlike, apart = np.abs(corners - corners[model]).max(axis=1), uniform.from_model(model)
            urgency = np.divide(unlike**2, apart, out=np.zeros(len(apart)), where=apart > 0)
            conflicts += [
                Conflict(model, other, unlike[other] / instance.table.scale)
                for other in np.argsort(-urgency)[:4]
                if urgency[other] > 0 and unlike[other] > instance.rounding
            ]
        stakes = np.array([conflict.gap for conflict in conflicts])[:, None]
        design = separating_design(pair_distances(instance, conflicts) / stakes**2, self._deadline)
        return [Separations(instance, 0.9 * design + 0.1 * uniform.explore), uniform]

    def _shifts(
        self, question: Question, separations: Separations, share: float, anchor: int
    ) -> Floats:
        """What to add to each model's gap when the anchor is the model nearest the reference.

        No model is then more than twice as far from the anchor as it is from the reference.
        """
        apart = separations.from_model(anchor) / 4 * (share if question.regret else 1.0)
        if question.is_constrained:
            shifts = np.where(apart <= min(question.radius, 2.0) ** 2, 0.0, -np.inf)
        else:
            shifts = -question.gamma * apart
        if question.regret:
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
                gaps = self._safest(shifts, deadline)
                self._known_gaps = np.vstack([gaps, self._known_gaps[:MAX_REMEMBERED_POLICIES]])
                value = min(-stale, float((gaps + shifts).max()))
                if value >= useless:
                    return useless
            heapq.heapreplace(heap, (-value, not is_solved, anchor))
        return min(useless, -heap[0][0])

    def _safest(self, shifts: Floats, deadline: Deadline) -> Floats:
        """Every model's gap, under a lottery that keeps the largest shifted gap small."""
        instance = self._instance
        # A model shifted this far down cannot be the worst.
        members = np.flatnonzero(shifts >= shifts.max() - instance.largest_gap)
        raised = shifts[members, None] - shifts.max()
        relaxed = minimax(instance.relaxation.of(members).plus(raised), deadline=deadline)
        if instance.space is not PolicySpace.PRODUCT:
            return instance.gaps(relaxed.point)
        table = instance.table.of(members).plus(raised)
        return instance.gaps(safest_product(instance, members, table, relaxed, (), deadline))
