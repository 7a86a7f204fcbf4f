"""The constrained and offset DEC of a finite class, given the distances to one reference."""

import numpy as np

from equiprobe.core.arrays import Floats
from equiprobe.theory.complexity.deadline import NEVER, Deadline
from equiprobe.theory.complexity.exclusion import search_exclusions
from equiprobe.theory.complexity.gap_table import GapTable, minimax
from equiprobe.theory.complexity.instance import Instance
from equiprobe.theory.complexity.lotteries import Saddle, over_lotteries


def constrained_at(
    instance: Instance,
    distances: Floats,
    radius: float,
    regret: bool = False,
    deadline: Deadline = NEVER,
) -> Saddle:
    """Equations (2) and (7), for `distances = instance.distances(law)` from any law.

    The result explores with `explore` (cells,), and plays `policies[i]` with chance `exploit[i]`.
    """

    def solver(table: GapTable, reach: Floats, limit: Deadline) -> Saddle:
        return search_exclusions(table, reach, radius, regret, limit)

    return over_lotteries(instance, solver, distances, regret, deadline)


def offset_at(
    instance: Instance,
    distances: Floats,
    gamma: float,
    regret: bool = False,
    deadline: Deadline = NEVER,
) -> Saddle:
    """The offset DEC; with `regret`, equation (18). The result is as for `constrained_at`."""

    def solver(table: GapTable, reach: Floats, limit: Deadline) -> Saddle:
        return offset_saddle(table, gamma * reach, regret, limit)

    return over_lotteries(instance, solver, distances, regret, deadline, gamma)


def offset_saddle(table: GapTable, offsets: Floats, regret: bool, deadline: Deadline) -> Saddle:
    """Minimise the largest `gap(p) - offsets @ q`: one linear program."""
    if regret:
        found = minimax(table.plus(-offsets), deadline=deadline, unit=table.scale)
        return Saddle(found.lower, found.upper, found.point, found.point, found.weights)
    blocks = table.linear.shape[1], offsets.shape[1]
    found = minimax(table.beside(-offsets), blocks, deadline, unit=table.scale)
    exploit, explore = np.split(found.point, [blocks[0]])
    return Saddle(found.lower, found.upper, exploit, explore, found.weights)
