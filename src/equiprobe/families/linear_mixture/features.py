"""The features of a linear mixture game, as functions of the part of the parameter that is unknown.

Rows of transitions sum to 1, which pins down some directions of the parameter. What is left is a
vector u of d numbers. A *form* is an array (..., 1 + d) that stands for `form[0] + form[1:] @ u`.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from equiprobe.arrays import Floats, Ints
from equiprobe.core.errors import InputError
from equiprobe.core.validation import MAX_TABLE_ENTRIES, PROBABILITY_TOLERANCE, as_floats

# Every round inverts a square matrix of this side for each step.
MAX_DIMENSION = 200
# A direction is pinned down only if the facts say this much of it, beside the best-known one.
# Otherwise rounding in the features would pass for knowledge of the parameter.
LEAST_STRENGTH = 0.01
# A norm bound this many times looser than the ranges would make the estimates ill-conditioned.
LOOSENESS = 30.0
# With one this many times looser, the last digits of the features would decide the rewards.
ROUNDING_LOOSENESS = 1e12


@dataclass(frozen=True, eq=False)
class StepFeatures:
    """One step. A *cell* is a state with a profile, and a *move* a cell with a possible next state.

    Attributes:
        rewards: (K, cells, 1 + d), the forms of the mean rewards.
        chances: (moves, 1 + d), the forms of the moves' probabilities. The last step has no moves.
        sources: (moves,), each move's cell, in increasing order.
        targets: (moves,), each move's next state, increasing within a cell.
        norm_bound: The length of u is at most this.
    """

    rewards: Floats
    chances: Floats
    sources: Ints
    targets: Ints
    norm_bound: float

    @property
    def dimension(self) -> int:
        """d, the number of unknowns."""
        return int(self.rewards.shape[2]) - 1

    @cached_property
    def starts(self) -> Ints:
        """(cells + 1,): where each cell's moves begin."""
        return self.sources.searchsorted(np.arange(self.rewards.shape[1] + 1))

    def expected(self, values: Floats) -> Floats:
        """(cells, 1 + d): the form of the mean of the next state's value (S,)."""
        count = len(self.sources)
        entries = values[self.targets], np.arange(count), self.starts
        return np.asarray(sparse.csr_array(entries, (len(self.starts) - 1, count)) @ self.chances)

    def largest(self, values: Floats) -> Floats:
        """(cells,): the largest value (S,) among the possible next states."""
        if not len(self.sources):
            return np.zeros(self.rewards.shape[1])
        return np.maximum.reduceat(values[self.targets], self.starts[:-1])


def read_features(
    transitions: Any,
    rewards: Any,
    sizes: tuple[int, int, tuple[int, ...]],
    norm_bound: float,
    reward_range: Floats,
    constant_sum: float | None,
) -> list[StepFeatures]:
    """Each step's features, from what the user gave. `sizes` is (H, S, (A1, ..., AK))."""
    horizon, states, shape = sizes
    table = as_floats(rewards, "reward_features")
    players, place = len(shape), (states, *shape)
    if table.shape[:-1] not in ((players, *place), (players, horizon, *place)):
        raise InputError(
            f"reward_features must have shape (K, H, S, A1, ..., AK, d), here "
            f"{(players, horizon, *place)} and d, or the same without H; not {table.shape}"
        )
    dimension = table.shape[-1]
    if not 0 < dimension <= MAX_DIMENSION:
        raise InputError(f"the dimension must be from 1 to {MAX_DIMENSION}, not {dimension:,}")
    paying = table.reshape(players, -1, math.prod(place), dimension)
    moving = _by_step(transitions, horizon, (*place, states, dimension))
    if not all(np.isfinite(values).all() for values in (table, *(m.data for m in moving))):
        raise InputError("the features must be finite, but they hold NaN or infinity")
    steps: list[StepFeatures] = []
    for h in range(horizon):
        last = h + 1 == horizon
        if h and not last and paying.shape[1] == len(moving) == 1:
            steps.append(steps[0])
            continue
        matrix, paid = moving[h % len(moving)], paying[:, h % paying.shape[1]]
        step = _reduced(matrix, paid, h, last, norm_bound, constant_sum)
        steps.append(_rescaled(step, reward_range))
    return steps


def _by_step(given: Any, horizon: int, shape: tuple[int, ...]) -> list[sparse.coo_array]:
    """Matrices (cells * S, d): one for each step, or one for them all."""
    *place, states, dimension = shape
    flat = math.prod(place), states
    wanted = (
        f"transition_features must have shape (H, S, A1, ..., AK, S, d), here {(horizon, *shape)}, "
        f"or the same without H, or be {dimension} sparse matrices of shape {flat}"
    )
    if isinstance(given, Sequence) and any(map(sparse.issparse, given)):
        if [getattr(matrix, "shape", None) for matrix in given] != [flat] * dimension:
            raise InputError(wanted)
        columns = [sparse.coo_array(matrix).reshape((-1, 1)) for matrix in given]
        return [sparse.coo_array(sparse.hstack(columns, format="coo"))]
    table: Any = given if sparse.issparse(given) else as_floats(given, "transition_features")
    if table.shape not in (shape, (horizon, *shape)):
        raise InputError(f"{wanted}; not {table.shape}")
    whole, size = sparse.coo_array(table.reshape((-1, dimension))), math.prod(flat)
    steps, rows = np.divmod(whole.row.astype(np.intp), size)
    return [
        sparse.coo_array((whole.data[own], (rows[own], whole.col[own])), (size, dimension))
        for own in (steps == h for h in range(whole.shape[0] // size))
    ]


def _reduced(
    matrix: sparse.coo_array,
    rewards: Floats,
    h: int,
    last: bool,
    norm_bound: float,
    constant_sum: float | None,
) -> StepFeatures:
    _, cells, dimension = rewards.shape
    matrix.eliminate_zeros()
    moves, place = np.unique(matrix.row.astype(np.intp), return_inverse=True)
    if len(moves) * dimension > MAX_TABLE_ENTRIES:
        raise InputError(
            f"transition_features: {len(moves):,} possible moves times {dimension} dimensions are "
            f"over the limit of {MAX_TABLE_ENTRIES:,}"
        )
    chances = sparse.coo_array(
        (matrix.data, (place, matrix.col)), (len(moves), dimension)
    ).toarray()
    sources, targets = np.divmod(moves, matrix.shape[0] // cells)
    sums = np.zeros((cells, dimension))
    np.add.at(sums, sources, chances)
    # Nothing follows the last step, so its transitions may be left out.
    facts = [(sums, 1.0)] * (not last or bool(len(moves)))
    if constant_sum is not None:
        scale = np.abs(rewards).max() or 1.0
        facts.append((rewards.sum(axis=0) / scale, constant_sum / scale))
    basis = _solutions(facts, dimension)
    what = "makes every row of transitions sum to 1"
    what += "" if constant_sum is None else f", and the mean rewards to {constant_sum:g}"
    if basis is None:
        raise InputError(
            f"at step {h}, no parameter {what}; check the features. To end an episode, move to a "
            f"state that pays 0 and leads to itself"
        )
    least = float(np.linalg.norm(basis[:, 0]))
    if least > norm_bound * (1 + PROBABILITY_TOLERANCE):
        raise InputError(
            f"at step {h}, a parameter that {what} has a length of at least {least:.6g}, which is "
            f"over norm_bound={norm_bound:g}"
        )
    room = norm_bound * math.sqrt((1 + 2 * PROBABILITY_TOLERANCE) ** 2 - (least / norm_bound) ** 2)
    kept = slice(0 if last else None)
    return StepFeatures(rewards @ basis, chances[kept] @ basis, sources[kept], targets[kept], room)


def _rescaled(step: StepFeatures, reward_range: Floats) -> StepFeatures:
    """The same step in units that the ranges set, wherever they say more than the norm bound.

    Chances and mean rewards within range give |A u| <= reach, for the matrix A of their slopes.
    Along A's singular vectors, u / min(norm_bound, reach / size) then has a length of at most √2.
    """
    low, width = reward_range[:, :1, None], np.diff(reward_range)[:, None]
    rewards = (step.rewards - low * np.eye(1, 1 + step.dimension)) / width
    parts = [step.chances, *rewards]
    reach = math.sqrt(sum(((0.5 + np.abs(part[:, 0] - 0.5)) ** 2).sum() for part in parts))
    loosest = reach / (math.hypot(*(np.linalg.norm(part[:, 1:]) for part in parts)) or 1e-300)
    if step.norm_bound < LOOSENESS * loosest:
        return step
    if step.norm_bound > ROUNDING_LOOSENESS * loosest:
        raise InputError(
            f"norm_bound allows a parameter so long that rounding in the features would decide "
            f"the game; give at most {ROUNDING_LOOSENESS * loosest / 10:.0e}"
        )
    triangles = [np.linalg.qr(part[:, 1:], mode="r") for part in parts]
    _, sizes, directions = np.linalg.svd(np.vstack([*triangles, np.zeros((step.dimension,) * 2)]))
    change = np.eye(1 + step.dimension)
    change[1:, 1:] = directions.T / np.maximum(1 / step.norm_bound, sizes / reach)
    return replace(
        step, rewards=step.rewards @ change, chances=step.chances @ change, norm_bound=math.sqrt(2)
    )


def _solutions(facts: list[tuple[Floats, float]], dimension: int) -> Floats | None:
    """What the facts `rows @ parameter = total` pin down, and then the free directions."""
    rows = np.vstack([np.zeros((dimension, dimension)), *(rows for rows, _ in facts)])
    totals = np.concatenate([np.zeros(dimension), *(np.full(len(r), total) for r, total in facts)])
    left, sizes, right = np.linalg.svd(rows, full_matrices=False)
    reached = left[:, sizes > 1e-12 * sizes[0]]
    if np.abs(reached @ (totals @ reached) - totals).max() > PROBABILITY_TOLERANCE:
        return None
    pinned = sizes > LEAST_STRENGTH * max(sizes[0], 1.0)
    shortest = right[pinned].T @ (totals @ left[:, pinned] / sizes[pinned])
    return np.column_stack([shortest, right[~pinned].T])
