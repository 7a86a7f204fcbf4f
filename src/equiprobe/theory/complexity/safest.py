"""The one policy whose largest gap over a set of models is least."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from equiprobe.core.arrays import Floats, Ints
from equiprobe.core.concepts import PolicySpace
from equiprobe.core.errors import NoEquilibriumError
from equiprobe.core.policies import JointPolicy, Policy, ProductPolicy, marginals_of, product_table
from equiprobe.solvers import nash_equilibrium
from equiprobe.theory.complexity.deadline import NEVER, Deadline
from equiprobe.theory.complexity.gap_table import GapTable, Minimax, minimax
from equiprobe.theory.complexity.instance import Instance
from equiprobe.theory.complexity.products import descend


class Safest(NamedTuple):
    """`joint` (flat) has a gap of at most `upper` in each model; no policy does below `lower`."""

    lower: float
    upper: float
    joint: Floats


def safest_policy(
    instance: Instance, members: Ints, starts: Iterable[Floats] = (), deadline: Deadline = NEVER
) -> Safest:
    """Minimise, over the concept's policies, the largest gap among these models.

    The bounds meet for pure and joint policies, and for products in two-player constant-sum
    games. Other products come from a local search, which also tries the policies in `starts`.
    """
    table = instance.table.of(members)
    if instance.space is PolicySpace.PURE:
        joint = _best_corner(table)
        gap = float(table.gaps(joint).max())
        return Safest(gap, gap, joint)
    relaxed = minimax(instance.relaxation.of(members), deadline=deadline)
    joint = relaxed.point
    if instance.space is PolicySpace.PRODUCT:
        joint = safest_product(instance, members, table, relaxed, starts, deadline)
    upper = float(table.gaps(joint).max())
    return Safest(min(max(relaxed.lower, 0.0), upper), upper, joint)


def safest_product(
    instance: Instance,
    members: Ints,
    table: GapTable,
    relaxed: Minimax,
    starts: Iterable[Floats],
    deadline: Deadline,
) -> Floats:
    """The best product policy that descent finds for the members' table, given its relaxation."""
    best = _best_corner(table)

    def guesses() -> Iterator[Floats]:
        yield from (*starts, relaxed.point)
        # Descent alone can stall short of an equilibrium even where there is one model.
        with suppress(NoEquilibriumError):
            if not deadline.passed:
                mean = np.tensordot(relaxed.weights, instance.models.payoffs[members], 1)
                yield product_table(nash_equilibrium(mean))
        yield from (np.full(len(best), 1 / len(best)), best)

    def is_optimal() -> bool:
        return bool(table.gaps(best).max() - relaxed.lower <= instance.rounding)

    for start in () if is_optimal() else guesses():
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
