"""The DEC of the convex hull of a class: finitely many mixtures below, cone programs above."""

from typing import Any, NamedTuple

import clarabel
import numpy as np
from scipy import sparse

from equiprobe.arrays import Floats
from equiprobe.theory.classes.tables import MAX_CLASS_ENTRIES
from equiprobe.theory.complexity.arguments import Deadline
from equiprobe.theory.complexity.at_reference import DecVariant, Reference
from equiprobe.theory.complexity.gap_table import LEAST_SECONDS, Saddle
from equiprobe.theory.complexity.instance import MAX_MODELS, Instance

MAX_ROUNDS = 150
# Rounds in a row in which the interval may fail to shrink by a hundredth.
PATIENCE = 6
CLOSE_ENOUGH = 2e-7
# A worst mixture lies on the ball's edge and is easy to exclude; points further in are not.
INWARDS = np.array([0.999, 0.9, 0.6])
MAX_PIECES = 1024
MAX_PROGRAMS = 64


def dec_at(
    instance: Instance, variant: DecVariant, reference: Reference, deadline: Deadline
) -> Saddle:
    """Bound the DEC at one reference, for the class or for its hull."""
    if not variant.hull:
        return variant.of_finite_class(instance, reference, deadline)
    mixtures, finite = np.eye(len(instance.laws)), instance
    entries = max(instance.laws[0].size, instance.gains[0].size, instance.relaxation.gains[0].size)
    room = min(MAX_MODELS, MAX_CLASS_ENTRIES // entries)
    if reference.weights is not None and len(mixtures) < room:
        # At a large gamma or a small radius it is the worst mixture, and cones only come near it.
        mixtures = np.vstack([mixtures, reference.weights])
        finite = Instance(instance.models.mixtures(mixtures), instance.concept)
    best, lower, width, idle = None, -np.inf, np.inf, 0
    for _ in range(MAX_ROUNDS):
        plan = variant.of_finite_class(finite, reference, deadline.share(0.25))
        worst = worst_mixture(instance, variant, reference, plan, deadline.share(0.5))
        lower = max(lower, plan.lower)
        if best is None or worst.upper < best.upper:
            best = plan._replace(upper=worst.upper, weights=plan.weights @ mixtures)
        idle = 0 if best.upper - lower < 0.99 * width else idle + 1
        width = min(width, best.upper - lower) if not idle else width
        mixtures = np.vstack([mixtures, _to_add(worst.mixtures, variant, reference)])
        is_tight = best.upper - lower <= CLOSE_ENOUGH * instance.table.scale
        if is_tight or idle > PATIENCE or len(mixtures) > room or deadline.passed:
            break
        finite = Instance(instance.models.mixtures(mixtures), instance.concept)
    assert best is not None
    return best._replace(lower=min(lower, best.upper))


def _to_add(worst: Floats, variant: DecVariant, reference: Reference) -> Floats:
    if not variant.is_constrained or reference.weights is None:
        return worst
    inside = reference.weights + INWARDS[:, None, None] * (worst - reference.weights)
    return np.asarray(inside.reshape(-1, worst.shape[1]))


class Worst(NamedTuple):
    """No mixture does worse than `upper`. The rows of `mixtures` are the worst that were found."""

    upper: float
    mixtures: Floats


def worst_mixture(
    instance: Instance, variant: DecVariant, reference: Reference, plan: Saddle, deadline: Deadline
) -> Worst:
    """Bound the DEC's inner supremum over the convex hull, at the plan's distributions."""
    pieces = _gap_pieces(instance, plan)
    weights = (plan.explore[:, None] * reference.roots).ravel()
    laws = instance.laws.reshape(len(instance.laws), -1)
    seen = (weights > 0) & laws.any(axis=0)
    laws, weights = laws[:, seen], weights[seen]
    program = _ConeProgram(laws, weights, variant)
    scale = float(np.abs(pieces).max()) or 1.0
    bounds, mixtures = pieces.max(axis=1), []
    solved: set[int] = set()
    while (piece := int(bounds.argmax())) not in solved and len(solved) < MAX_PROGRAMS:
        solved.add(piece)
        mixture, dual_rows = program.solve(pieces[piece], scale, deadline)
        if mixture is not None:
            mixtures.append(mixture)
        for row in dual_rows:
            bounds = np.fmin(bounds, (pieces + row).max(axis=1))
        if deadline.passed:
            break
    upper = max(bounds.max(), 0.0) if variant.is_constrained else bounds.max()
    return Worst(float(upper), np.reshape(mixtures, (-1, len(laws))))


def _gap_pieces(instance: Instance, plan: Saddle) -> Floats:
    """(pieces, models): a mixture's mean gap is at most the largest entry of `pieces @ mixture`.

    It is equal while the choices of one option per slot are few enough to list. In the other
    slots each model takes its own best option, which can only gain more.
    """
    assert plan.policies is not None
    ends = instance.deviations.slot_start[1:]
    slots = []
    for chance, policy in zip(plan.exploit, plan.policies, strict=True):
        for gains in np.split(chance * (instance.gains @ policy).T, ends):
            slots.append(np.unique(np.vstack([gains, np.zeros(gains.shape[1])]), axis=0))
    pieces = np.zeros((1, len(instance.laws)))
    for gains in sorted(slots, key=lambda gains: -np.abs(gains).max()):
        # An option that gains in no model is no better than staying.
        gains = gains[(gains.max(axis=1) > 0) | ~gains.any(axis=1)]
        if len(pieces) * len(gains) > MAX_PIECES and len(pieces) > 1:
            gains = gains.max(axis=0, keepdims=True)
        pieces = (pieces[:, None] + gains).reshape(-1, pieces.shape[1])
    return pieces


class _ConeProgram:
    """Maximise a linear gain over mixtures v, paying for or confined by their distance.

    The distance is 2 - 2 `weights @ r`, where the cones keep r below the root of `v @ laws`.
    """

    def __init__(self, laws: Floats, weights: Floats, variant: DecVariant) -> None:
        self._laws, self._weights, self._variant = laws, weights, variant
        models, count = laws.shape
        radius = min(variant.radius, 2.0)
        self._slack = radius**2 if variant.is_constrained else 0.0
        # Each cone is (u + 1, u - 1, 2r), for the mixture's chance u of one outcome.
        blocks: list[list[Any]] = [
            [np.ones((1, models)), None],
            [None, -2 * weights[None]],
            [-sparse.eye_array(models), None],
            [
                sparse.kron(sparse.coo_array(laws.T), np.array([[-1.0], [-1.0], [0.0]])),
                sparse.kron(sparse.eye_array(count), np.array([[0.0], [0.0], [-2.0]])),
            ],
        ]
        self._matrix = sparse.block_array(blocks, format="csc")
        cones = np.tile([1.0, -1.0, 0.0], count)
        self._limits = np.concatenate([[1.0, radius**2 - 2], np.zeros(models), cones])
        self._cones = [clarabel.ZeroConeT(1), clarabel.NonnegativeConeT(1 + models)]
        self._cones += [clarabel.SecondOrderConeT(3)] * count

    def solve(
        self, gains: Floats, scale: float, deadline: Deadline
    ) -> tuple[Floats | None, Floats]:
        """The best mixture, and rows whose sum with any gains bounds that program's value."""
        models, gamma = len(gains), self._variant.gamma
        settings = clarabel.DefaultSettings()
        settings.verbose, settings.time_limit = False, max(deadline.left, LEAST_SECONDS)
        cost = -np.concatenate([gains, 2 * gamma * self._weights]) / scale
        flat = sparse.csc_array((len(cost), len(cost)))
        solver = clarabel.DefaultSolver(
            flat, cost, self._matrix, self._limits, self._cones, settings
        )
        solution = solver.solve()
        duals = np.nan_to_num(solution.z) * scale
        if self._variant.is_constrained:
            gamma = max(duals[1], 0.0)
        # For any y > 0, 2 gamma w sqrt(u) <= y u + (gamma w)^2 / y; the duals give the best y.
        slopes = np.maximum(duals[2 + models :: 3] + duals[3 + models :: 3], 1e-100)
        constant = (np.square(gamma * self._weights) / slopes).sum()
        row = self._laws @ slopes + constant - gamma * (2 - self._slack)
        # The sum above cancels terms of size gamma, so allow for their rounding.
        row += 1e-14 * gamma
        mixture = np.maximum(np.nan_to_num(solution.x[:models]), 0)
        found = mixture / mixture.sum() if abs(mixture.sum() - 1) < 1e-3 else None
        # Where no mixture is near, the duals are a ray along which the bound falls for ever.
        return found, np.outer([1, 1e9] if self._variant.is_constrained else [1], row)
