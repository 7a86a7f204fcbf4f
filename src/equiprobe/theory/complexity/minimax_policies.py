"""The one policy whose largest gap over a set of models is least.

For joint policies that is a linear program. For products the gap is not convex, and the search is
sequential linear programming within a trust region.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from equiprobe.arrays import Floats, Ints
from equiprobe.core.concepts import PolicySpace
from equiprobe.core.errors import NoEquilibriumError
from equiprobe.core.policies import JointPolicy, Policy, ProductPolicy, marginals_of, product_table
from equiprobe.solvers import nash_equilibrium
from equiprobe.theory.complexity.arguments import NEVER, Deadline
from equiprobe.theory.complexity.gap_table import TOLERANCE, GapTable, Minimax, minimax
from equiprobe.theory.complexity.instance import Instance

MAX_STEPS = 40
SMALLEST_RADIUS = 1e-4


class MinimaxPolicy(NamedTuple):
    """`joint` (flat) has a gap of at most `upper` in each model; no policy does below `lower`."""

    lower: float
    upper: float
    joint: Floats


def minimax_policy(
    instance: Instance, members: Ints, starts: Iterable[Floats] = (), deadline: Deadline = NEVER
) -> MinimaxPolicy:
    """Minimise, over the concept's policies, the largest gap among these models.

    The bounds meet for pure and joint policies, and for products in two-player constant-sum
    games. Other products come from a local search, which also tries the policies in `starts`.
    """
    table = instance.table.of(members)
    if instance.space is PolicySpace.PURE:
        joint = _best_corner(table)
        gap = float(table.gaps(joint).max())
        return MinimaxPolicy(gap, gap, joint)
    relaxed = minimax(instance.relaxation.of(members), deadline=deadline)
    joint = relaxed.point
    if instance.space is PolicySpace.PRODUCT:
        joint = minimax_product(instance, members, table, relaxed, starts, deadline)
    upper = float(table.gaps(joint).max())
    return MinimaxPolicy(min(max(relaxed.lower, 0.0), upper), upper, joint)


def minimax_product(
    instance: Instance,
    members: Ints,
    table: GapTable,
    relaxed: Minimax,
    starts: Iterable[Floats],
    deadline: Deadline,
) -> Floats:
    """The best product policy that descent finds for the members' table, given its relaxation."""
    best = _best_corner(table)

    def candidates() -> Iterator[Floats]:
        yield from (*starts, relaxed.point)
        # Descent alone can stall short of an equilibrium even where there is one model.
        with suppress(NoEquilibriumError):
            if not deadline.passed:
                mean = np.tensordot(relaxed.weights, instance.models.payoffs[members], 1)
                yield product_table(nash_equilibrium(mean))
        yield from (np.full(len(best), 1 / len(best)), best)

    def is_optimal() -> bool:
        return bool(table.gaps(best).max() - relaxed.lower <= instance.rounding)

    for start in () if is_optimal() else candidates():
        joint = descend(table, instance.models.actions.shape, start.ravel(), deadline)
        best = joint if table.gaps(joint).max() < table.gaps(best).max() else best
        if is_optimal():
            break
    return best


def _best_corner(table: GapTable) -> Floats:
    worst = table.corner_gaps().max(axis=0)
    return np.asarray(np.eye(1, len(worst), int(worst.argmin()))[0])


def as_policy_of(instance: Instance, joint: Floats) -> Policy:
    """Flat joint probabilities as a policy of the instance's space."""
    actions = instance.models.actions
    table = joint.reshape(actions.shape)
    if instance.space is PolicySpace.JOINT:
        return JointPolicy(table, actions)
    return ProductPolicy(marginals_of(table), actions)


def independent(joint: Floats, shape: tuple[int, ...]) -> Floats:
    """The product of a flat policy's marginals, flat."""
    return product_table(marginals_of(joint.reshape(shape))).ravel()


def descend(
    table: GapTable, shape: tuple[int, ...], start: Floats, deadline: Deadline = NEVER
) -> Floats:
    """A product policy at which the largest gap is locally least, from the marginals of `start`.

    Each step solves the problem with the product linearised, within a trust region.
    """
    joint, radius = independent(start, shape), 0.5
    value, tolerance = table.gaps(joint).max(), TOLERANCE * table.scale
    for _ in range(MAX_STEPS):
        if radius < SMALLEST_RADIUS or deadline.passed:
            break
        mixtures = marginals_of(joint.reshape(shape))
        centre = np.concatenate(mixtures)
        box = np.maximum(centre - radius, 0), centre + radius
        step = minimax(table.through(_linearised(mixtures)), shape, deadline, box)
        promised = value - step.upper
        if promised <= max(tolerance, 1e-4 * abs(value)):
            break
        moved = product_table(np.split(step.point, np.cumsum(shape)[:-1])).ravel()
        gained = value - table.gaps(moved).max()
        if gained > 0:
            joint, value = moved, value - gained
        if gained < promised / 4:
            radius = float(np.abs(step.point - centre).max()) / 3
        elif gained > 3 * promised / 4:
            radius = min(2 * radius, 1.0)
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
