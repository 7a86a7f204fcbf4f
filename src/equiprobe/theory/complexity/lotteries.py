"""From a search over a convex table of gaps to bounds over lotteries on a concept's policies."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from equiprobe.core.arrays import Floats
from equiprobe.core.concepts import PolicySpace
from equiprobe.theory.complexity.deadline import Deadline
from equiprobe.theory.complexity.gap_table import TOLERANCE, GapTable
from equiprobe.theory.complexity.instance import Instance
from equiprobe.theory.complexity.products import descend, independent
from equiprobe.theory.complexity.safest import safest_policy

MAX_ROUNDS = 12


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


# From a table of gaps and the distances (models, columns of q) to a saddle point.
Solver = Callable[[GapTable, Floats, Deadline], Saddle]


def over_lotteries(
    instance: Instance,
    solver: Solver,
    distances: Floats,
    regret: bool,
    deadline: Deadline,
    price: float = 0.0,
) -> Saddle:
    """Run the solver over the instance's policies. The result has its `policies`.

    For products, the convex relaxation gives the lower bound, and lotteries over a growing pool
    of products give the upper one. `price` is what a unit of distance is worth in that pool.
    """
    is_convex = instance.space is not PolicySpace.PRODUCT
    relaxed = solver(instance.relaxation, distances, deadline.share(1.0 if is_convex else 0.5))
    if is_convex:
        return with_policies(instance, relaxed)
    table, shape = instance.table, instance.models.actions.shape
    worth = table.plus(-price * distances) if regret else table
    pool, gaps = np.eye(distances.shape[1]), table.corner_gaps()
    weights, best = relaxed.weights, None
    safest = safest_policy(instance, np.flatnonzero(weights), (), deadline.share(0.2))
    starts = np.array([independent(relaxed.exploit, shape), safest.joint])
    for _ in range(MAX_ROUNDS):
        target = worth.averaged(weights)
        new = np.array([descend(target, shape, start, deadline.share(0.2)) for start in starts])
        new = np.vstack([starts, new]) if best is None else new
        pool, gaps = np.vstack([pool, new]), np.hstack([gaps, table.gaps(new.T)])
        reach = distances @ pool.T if regret else distances
        found = solver(GapTable.of_rows(gaps), reach, deadline.share(0.5))
        if best is not None and found.upper > best.upper - 1e-5 * table.scale:
            break
        used = found.exploit > 0
        best = found._replace(
            lower=min(relaxed.lower, found.upper),
            exploit=found.exploit[used],
            explore=found.exploit @ pool if regret else found.explore,
            policies=pool[used],
        )
        if best.upper - best.lower <= TOLERANCE * table.scale or deadline.passed:
            break
        starts, weights = np.vstack([pool[used], new[-1]]), found.weights
    assert best is not None
    return best


def with_policies(instance: Instance, saddle: Saddle) -> Saddle:
    """Spell out a distribution over cells: a lottery over pure policies, or one joint policy."""
    if instance.space is PolicySpace.JOINT:
        return saddle._replace(exploit=np.ones(1), policies=saddle.exploit[None])
    used = saddle.exploit > 0
    return saddle._replace(exploit=saddle.exploit[used], policies=np.eye(len(used))[used])
