"""The mixture of models that is worst for a given plan, by second-order cone programs."""

from typing import Any, NamedTuple

import clarabel
import numpy as np
from scipy import sparse

from equiprobe.core.arrays import Floats
from equiprobe.theory.complexity.deadline import Deadline
from equiprobe.theory.complexity.gap_table import LEAST_SECONDS
from equiprobe.theory.complexity.instance import Instance
from equiprobe.theory.complexity.lotteries import Saddle
from equiprobe.theory.complexity.question import Question, Reference

MAX_PIECES = 1024
MAX_PROGRAMS = 64


class Worst(NamedTuple):
    """No mixture does worse than `upper`. The rows of `mixtures` are the worst that were found."""

    upper: float
    mixtures: Floats


def worst_mixture(
    instance: Instance, question: Question, reference: Reference, plan: Saddle, deadline: Deadline
) -> Worst:
    """Bound the DEC's inner supremum over the convex hull, at the plan's distributions."""
    pieces = _gap_pieces(instance, plan)
    weights = (plan.explore[:, None] * reference.roots).ravel()
    laws = instance.laws.reshape(len(instance.laws), -1)
    seen = (weights > 0) & laws.any(axis=0)
    laws, weights = laws[:, seen], weights[seen]
    program = _ConeProgram(laws, weights, question)
    scale = float(np.abs(pieces).max()) or 1.0
    bounds, mixtures = pieces.max(axis=1), []
    solved: set[int] = set()
    while (piece := int(bounds.argmax())) not in solved and len(solved) < MAX_PROGRAMS:
        solved.add(piece)
        mixture, allowance = program.solve(pieces[piece], scale, deadline)
        if mixture is not None:
            mixtures.append(mixture)
        for row in allowance:
            bounds = np.fmin(bounds, (pieces + row).max(axis=1))
        if deadline.passed:
            break
    upper = max(bounds.max(), 0.0) if question.is_constrained else bounds.max()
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

    def __init__(self, laws: Floats, weights: Floats, question: Question) -> None:
        self._laws, self._weights, self._question = laws, weights, question
        models, count = laws.shape
        radius = min(question.radius, 2.0)
        self._slack = radius**2 if question.is_constrained else 0.0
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
        models, gamma = len(gains), self._question.gamma
        settings = clarabel.DefaultSettings()
        settings.verbose, settings.time_limit = False, max(deadline.left, LEAST_SECONDS)
        cost = -np.concatenate([gains, 2 * gamma * self._weights]) / scale
        flat = sparse.csc_array((len(cost), len(cost)))
        solver = clarabel.DefaultSolver(
            flat, cost, self._matrix, self._limits, self._cones, settings
        )
        solution = solver.solve()
        duals = np.nan_to_num(solution.z) * scale
        if self._question.is_constrained:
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
        return found, np.outer([1, 1e9] if self._question.is_constrained else [1], row)
