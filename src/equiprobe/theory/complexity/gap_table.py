"""Every model's gap as a convex, piecewise linear function, and its minimax point."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from equiprobe.arrays import Floats, Ints, best_in_groups, sum_by
from equiprobe.solvers.lp import LinearProgram
from equiprobe.theory.complexity.arguments import NEVER, Deadline

# Bounds this close, in units of the table's largest entry, have met.
TOLERANCE = 1e-9
FIRST_ROWS = 200
# Even past a deadline, a small program is worth solving.
LEAST_SECONDS = 0.05


@dataclass(frozen=True, eq=False)
class GapTable:
    """Model m's gap at x is `linear[m] @ x` plus each slot's best gain, if that is positive.

    Attributes:
        linear: (models, columns).
        gains: (models, options, columns). A gap that is linear has no options.
        slot_start: Each slot's first option.
    """

    linear: Floats
    gains: Floats
    slot_start: Ints

    @classmethod
    def of_rows(cls, rows: Floats) -> Self:
        """The table whose gaps are `rows @ x`."""
        return cls(rows, np.zeros((len(rows), 0, rows.shape[1])), np.zeros(0, np.intp))

    def __len__(self) -> int:
        return len(self.linear)

    @cached_property
    def option_slot(self) -> Ints:
        """The slot of each option."""
        return np.searchsorted(self.slot_start, np.arange(self.gains.shape[1]), side="right") - 1

    @cached_property
    def scale(self) -> float:
        """The largest entry in size, or 1 if all are 0."""
        return float(max(np.abs(part).max(initial=0) for part in (self.linear, self.gains))) or 1.0

    def gaps(self, points: Floats) -> Floats:
        """(models,) at one point, or (models, n) at the n columns of a matrix."""
        best = np.maximum.reduceat(self.gains @ points, self.slot_start, axis=1)
        return np.asarray(self.linear @ points + np.maximum(best, 0).sum(axis=1))

    def corner_gaps(self) -> Floats:
        """(models, columns): the gaps when one column has all the mass."""
        best = np.maximum.reduceat(self.gains, self.slot_start, axis=1)
        return np.asarray(self.linear + np.maximum(best, 0).sum(axis=1))

    def tangent(self, model: int, point: Floats) -> Floats:
        """A row that equals the model's gap at this point and is nowhere above it."""
        if not len(self.slot_start):
            return np.asarray(self.linear[model])
        gains = self.gains[model] @ point
        best = best_in_groups(gains, self.option_slot, self.slot_start)
        return np.asarray(self.linear[model] + self.gains[model, best[gains[best] > 0]].sum(axis=0))

    def of(self, members: Ints) -> Self:
        """The table of some of the models."""
        return replace(self, linear=self.linear[members], gains=self.gains[members])

    def plus(self, rows: Floats) -> Self:
        """With `rows @ x` added to the gaps."""
        return replace(self, linear=self.linear + rows)

    def beside(self, rows: Floats) -> Self:
        """With further columns y, and `rows @ y` added to the gaps."""
        gains = np.pad(self.gains, ((0, 0), (0, 0), (0, rows.shape[1])))
        return replace(self, linear=np.hstack([self.linear, rows]), gains=gains)

    def through(self, matrix: Floats) -> Self:
        """As a function of y, where x is `matrix @ y`."""
        return replace(self, linear=self.linear @ matrix, gains=self.gains @ matrix)

    def averaged(self, weights: Floats) -> "GapTable":
        """A table of one model, whose gap is the weighted sum of these models' gaps."""
        used = np.flatnonzero(weights)
        gains = (self.gains[used] * weights[used, None, None]).reshape(1, -1, self.gains.shape[2])
        starts = np.arange(len(used))[:, None] * self.gains.shape[1] + self.slot_start
        return GapTable((weights @ self.linear)[None], gains, starts.ravel())


class Minimax(NamedTuple):
    """The worst gap at `point` is `upper`. Averaged with `weights`, no point's is below `lower`."""

    lower: float
    upper: float
    point: Floats
    weights: Floats


class Saddle(NamedTuple):
    """Bounds, the distributions p and q that attain the upper one, and weights on the models.

    If `policies` (n, cells) is given, `exploit` is a lottery over its rows.
    """

    lower: float
    upper: float
    exploit: Floats
    explore: Floats
    weights: Floats
    policies: Floats | None = None


def minimax(
    table: GapTable,
    blocks: tuple[int, ...] | None = None,
    deadline: Deadline = NEVER,
    box: tuple[Floats, Floats] | None = None,
    unit: float | None = None,
) -> Minimax:
    """Minimise the largest gap over distributions, one on each consecutive block of columns.

    Both bounds are recomputed from the solver's answer, so neither rests on its tolerances.
    `box` confines the search, and the lower bound ignores it. Accuracy is relative to `unit`, by
    default the table's scale.
    """
    sizes = np.array(blocks or table.linear.shape[1:])
    starts, scale = np.cumsum(sizes) - sizes, max(unit or table.scale, 1e-9 * table.scale)
    point = np.repeat(1 / sizes, sizes) if box is None else _rescaled(box[0] + box[1], sizes)
    gaps = table.gaps(point)
    worst = int(gaps.argmax())
    lower = float(np.minimum.reduceat(table.tangent(worst, point), starts).sum())
    best = Minimax(lower, float(gaps[worst]), point, np.eye(1, len(table), worst)[0])
    # Few models bind, so a large class starts from those that look worst and adds the rest.
    batch = max(8, FIRST_ROWS // (1 + table.gains.shape[1]))
    members = np.argsort(-gaps)[:batch]
    while best.upper - best.lower > TOLERANCE * scale:
        solved = _solve(table.of(members), sizes, scale, box, deadline)
        if solved is None:
            break
        point, weights, row = solved
        gaps, lower = table.gaps(point), float(np.minimum.reduceat(row, starts).sum())
        if gaps.max() < best.upper:
            best = best._replace(upper=float(gaps.max()), point=point)
        if lower > best.lower:
            best = best._replace(lower=lower, weights=sum_by(members, weights, len(table)))
        missed = np.flatnonzero(gaps > gaps[members].max())
        if not len(missed) or deadline.passed:
            break
        members = np.concatenate([members, missed[np.argsort(-gaps[missed])[:batch]]])
    return best._replace(lower=min(best.lower, best.upper))


def _solve(
    table: GapTable,
    sizes: Ints,
    scale: float,
    box: tuple[Floats, Floats] | None,
    deadline: Deadline,
) -> tuple[Floats, Floats, Floats] | None:
    """One linear program: its point, its weights on the models, and a row below their mean gap."""
    models, options, columns = table.gains.shape
    slots, cuts = len(table.slot_start), models * options
    slot_of_cut = (np.arange(models)[:, None] * slots + table.option_slot).ravel()
    # The rows are the models, the options and the blocks; the variables are x, the slots and t.
    dense = np.vstack([table.linear, table.gains.reshape(cuts, columns)]) / scale
    rows, cols = np.nonzero(dense)
    level = columns + models * slots
    parts = [
        (rows, cols, dense[rows, cols]),
        (np.repeat(np.arange(models), slots), np.arange(columns, level), 1.0),
        (np.arange(models), level, -1.0),
        (models + np.arange(cuts), columns + slot_of_cut, -1.0),
        (len(dense) + np.repeat(np.arange(len(sizes)), sizes), np.arange(columns), 1.0),
    ]
    rows, cols, entries = map(
        np.concatenate, zip(*(np.broadcast_arrays(*part) for part in parts), strict=True)
    )
    is_block = np.arange(len(dense) + len(sizes)) >= len(dense)
    least, most = np.append(np.zeros(level), -np.inf), np.full(level + 1, np.inf)
    if box is not None:
        least[:columns], most[:columns] = box
    program = LinearProgram(TOLERANCE)
    program.limit_time(max(deadline.left, LEAST_SECONDS))
    program.add_rows(np.zeros((len(is_block), 0)), (np.where(is_block, 1.0, -np.inf), is_block))
    matrix = sparse.csc_array((entries, (rows, cols)), shape=(len(is_block), level + 1))
    program.add_columns(np.eye(1, level + 1, level)[0], matrix, (least, most))
    solution = program.solve()
    if solution is None:
        return None
    duals = np.maximum(-solution.duals, 0)
    weights, shares = duals[:models] / duals[:models].sum(), duals[models : len(dense)]
    # A slot's options may together weigh no more than their model does.
    totals = sum_by(slot_of_cut, shares, models * slots)[slot_of_cut]
    shares *= np.minimum(1, np.repeat(weights, options) / np.maximum(totals, 1e-300))
    row = np.concatenate([weights, shares]) @ dense * scale
    return _rescaled(solution.variables[:columns], sizes), weights, row


def _rescaled(point: Floats, sizes: Ints) -> Floats:
    """The point with each block made a distribution."""
    point = np.maximum(point, 0)
    return np.asarray(point / np.repeat(np.add.reduceat(point, np.cumsum(sizes) - sizes), sizes))
