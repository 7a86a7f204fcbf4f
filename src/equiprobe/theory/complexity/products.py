"""Local search over product policies, where the gap is not convex."""

import numpy as np

from equiprobe.core.arrays import Floats
from equiprobe.core.policies import marginals_of, product_table
from equiprobe.theory.complexity.deadline import NEVER, Deadline
from equiprobe.theory.complexity.gap_table import TOLERANCE, GapTable, minimax

MAX_STEPS = 40
SMALLEST_REACH = 1e-4


def independent(joint: Floats, shape: tuple[int, ...]) -> Floats:
    """The product of a flat policy's marginals, flat."""
    return product_table(marginals_of(joint.reshape(shape))).ravel()


def descend(
    table: GapTable, shape: tuple[int, ...], start: Floats, deadline: Deadline = NEVER
) -> Floats:
    """A product policy at which the largest gap is locally least, from the marginals of `start`.

    Each step solves the problem with the product linearised, within a trust region.
    """
    joint, reach = independent(start, shape), 0.5
    value, tolerance = table.gaps(joint).max(), TOLERANCE * table.scale
    for _ in range(MAX_STEPS):
        if reach < SMALLEST_REACH or deadline.passed:
            break
        mixtures = marginals_of(joint.reshape(shape))
        centre = np.concatenate(mixtures)
        box = np.maximum(centre - reach, 0), centre + reach
        step = minimax(table.through(_linearised(mixtures)), shape, deadline, box)
        promised = value - step.upper
        if promised <= max(tolerance, 1e-4 * abs(value)):
            break
        moved = product_table(np.split(step.point, np.cumsum(shape)[:-1])).ravel()
        gained = value - table.gaps(moved).max()
        if gained > 0:
            joint, value = moved, value - gained
        if gained < promised / 4:
            reach = float(np.abs(step.point - centre).max()) / 3
        elif gained > 3 * promised / 4:
            reach = min(2 * reach, 1.0)
    return joint


def _linearised(mixtures: list[Floats]) -> Floats:
    """(cells, all actions): to first order, the product of mixtures near these."""
    columns = [
        product_table([*mixtures[:player], action, *mixtures[player + 1 :]]).ravel()
        for player, mixture in enumerate(mixtures)
        for action in np.eye(len(mixture))
    ]
    # The K mixtures sum to K, which lets the constant term be spread over the columns.
    surplus = product_table(mixtures).ravel() * (1 - 1 / len(mixtures))
    return np.asarray(np.transpose(columns) - surplus[:, None])
