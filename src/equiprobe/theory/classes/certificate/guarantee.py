"""From a confidence set of models to a bound on a policy's gap, and to intervals."""

from typing import NamedTuple

import numpy as np

from equiprobe.arrays import Floats, Ints
from equiprobe.theory.complexity.instance import Instance

# Sums taken in another order differ by less than this share of the largest term.
ROUNDING = 1e-12


class Guarantee(NamedTuple):
    """The gap of `joint` (flat) is at most `bound`, and the truth is one of the `members`.

    Where the class only covers the truth, there are no members.
    """

    joint: Floats
    bound: float
    members: Ints


class Estimates(NamedTuple):
    """Rows of an estimate, a lower bound and an upper bound."""

    values: Floats
    gains: Floats
    player_gaps: Floats
    gap: Floats


def guarantee_over(instance: Instance, joint: Floats, members: Ints) -> Guarantee:
    """The guarantee that follows from the truth being among these models."""
    worst = float(instance.gaps(joint)[members].max())
    return Guarantee(joint, worst + ROUNDING * instance.table.scale, members)


def estimates_of(instance: Instance, guarantee: Guarantee, posterior: Floats) -> Estimates:
    """Estimates are posterior means over the members, and bounds their least and greatest."""
    models, deviations = instance.models, instance.deviations
    is_bounded = len(guarantee.members) > 0
    members = guarantee.members if is_bounded else np.arange(len(models))
    weights, payoffs = posterior[members] + 1e-300, models.payoffs[members]
    rounding = ROUNDING * float(np.abs(payoffs).max()) if is_bounded else np.inf

    def rows(table: Floats) -> Floats:
        # What is 0 in every model, such as the gain from not deviating, stays exact.
        padding = np.where(np.any(table, axis=0) | (not is_bounded), rounding, 0.0)
        mean = weights / weights.sum() @ table
        return np.column_stack([mean, table.min(axis=0) - padding, table.max(axis=0) + padding])

    joint = guarantee.joint.reshape(models.actions.shape)
    values = payoffs.reshape(*payoffs.shape[:2], -1) @ guarantee.joint
    gains = np.array([deviations.gains(table, joint) for table in payoffs])
    gaps = np.array([deviations.player_gaps(row) for row in gains])
    return Estimates(*map(rows, (values, gains, gaps, gaps.sum(axis=1, keepdims=True))))
