"""The one policy whose largest gap over a set of models is least."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from equiprobe.arrays import Floats, Ints
from equiprobe.complexity.deadline import NEVER, Deadline
from equiprobe.complexity.gap_table import TOLERANCE, minimax
from equiprobe.complexity.instance import Instance
from equiprobe.complexity.products import descend
from equiprobe.concepts import PolicySpace
from equiprobe.games import JointPolicy, Policy, ProductPolicy
from equiprobe.games.policies import marginals_of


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
    corners = table.corner_gaps().max(axis=0)
    corner = np.eye(1, len(corners), int(corners.argmin()))[0]
    if instance.space is PolicySpace.PURE:
        return Safest(float(corners.min()), float(corners.min()), corner)
    relaxed = minimax(instance.relaxation.of(members), deadline=deadline)
    lower = max(relaxed.lower, 0.0)
    if instance.space is PolicySpace.JOINT:
        return Safest(lower, relaxed.upper, relaxed.point)
    best = Safest(lower, float(corners.min()), corner)
    for start in (*starts, relaxed.point, np.full(len(corners), 1 / len(corners)), corner):
        if best.upper - lower <= TOLERANCE * table.scale:
            break
        joint = descend(table, instance.models.actions.shape, start.ravel(), deadline)
        if (upper := float(table.gaps(joint).max())) < best.upper:
            best = Safest(lower, upper, joint)
    return best._replace(lower=min(lower, best.upper))


def as_policy_of(instance: Instance, joint: Floats) -> Policy:
    """Flat joint probabilities as a policy of the instance's space."""
    actions = instance.models.actions
    table = joint.reshape(actions.shape)
    if instance.space is PolicySpace.JOINT:
        return JointPolicy(table, actions)
    return ProductPolicy(marginals_of(table), actions)
