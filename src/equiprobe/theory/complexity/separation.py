"""How well samples tell the models of a class apart."""

from typing import NamedTuple

import numpy as np

from equiprobe.arrays import Bools, Floats, Ints
from equiprobe.theory.complexity.arguments import Deadline
from equiprobe.theory.complexity.divergences import squared_hellinger
from equiprobe.theory.complexity.gap_table import GapTable, minimax
from equiprobe.theory.complexity.instance import Instance
from equiprobe.theory.complexity.minimax_policies import minimax_policy

# Chances that agree to this many decimal places count as equal.
SAME_LAW_DIGITS = 12
MAX_CONFLICTS = 300
MAX_PAIRS = 1_000_000


class Floor(NamedTuple):
    """The `members` show the same law, and no policy has a gap below `gap` in all of them.

    No lottery over policies has a mean gap below `mean_gap`, so neither is the DEC at any radius.
    """

    gap: float
    mean_gap: float
    members: Ints


class Conflict(NamedTuple):
    """Two models, and a gap that every policy reaches in one of them."""

    first: int
    second: int
    gap: float


class Separations:
    """Squared Hellinger distances between models, averaged over a distribution of decisions."""

    def __init__(self, instance: Instance, explore: Floats) -> None:
        self.explore = explore
        roots = np.sqrt(instance.laws * explore[:, None])
        self._roots = roots.reshape(len(roots), -1)

    def from_model(self, model: int | Ints) -> Floats:
        """(models,), or (n, models) for several; rounded down."""
        return np.asarray(np.maximum(2 - 2 * (self._roots[model] @ self._roots.T) - 1e-12, 0))


def spread_out(count: int, most: int) -> Ints:
    """At most `most` of the positions below `count`, evenly spaced."""
    return np.arange(0, count, -(-count // most))


def uniform_separations(instance: Instance) -> Separations:
    """The distances when every decision is played equally often."""
    cells = instance.laws.shape[1]
    return Separations(instance, np.full(cells, 1 / cells))


def irreducible_gap(instance: Instance, deadline: Deadline) -> Floor:
    """The largest gap that is forced by models which no sample tells apart."""
    groups = indistinguishable_groups(instance.laws.reshape(len(instance.laws), -1))
    groups = [members for members in groups if len(members) > 1 or not instance.has_equilibria]
    corners = instance.table.corner_gaps()
    # The best single decision caps a group's floor, so the groups that may matter most go first.
    caps = np.array([corners[members].max(axis=0).min() for members in groups])
    floor = Floor(0.0, 0.0, np.zeros(0, np.intp))
    for group in np.argsort(-caps, kind="stable"):
        members, known = groups[group], max(floor.gap, instance.rounding)
        if caps[group] <= known:
            break
        gap = minimax_policy(instance, members, deadline=deadline).lower
        if gap > known:
            mean_gap = minimax(instance.relaxation.of(members), deadline=deadline).lower
            floor = Floor(gap, max(mean_gap, 0.0), members)
        if deadline.passed:
            break
    return floor


def are_indistinguishable(laws: Floats, other: Floats) -> Bools:
    """Whether the chances along the last axis differ by no more than rounding."""
    return np.asarray(np.abs(laws - other).max(axis=-1) <= 10.0**-SAME_LAW_DIGITS)


def indistinguishable_groups(laws: Floats) -> list[Ints]:
    """The rows, in groups that look alike. Rounding them would part those astride a digit."""
    # Rows that look alike have weighted means as near, so only neighbours need comparing.
    means = laws @ np.random.default_rng(0).dirichlet(np.ones(laws.shape[1]))
    order = np.argsort(means)
    breaks = np.flatnonzero(np.diff(means[order]) > 2 * 10.0**-SAME_LAW_DIGITS) + 1
    groups = []
    for rest in map(np.sort, np.split(order, breaks)):
        while len(rest):
            alike = are_indistinguishable(laws[rest], laws[rest[0]])
            groups.append(rest[alike])
            rest = rest[~alike]
    return sorted(groups, key=lambda members: members[0])


def nearest_conflicts(instance: Instance, epsilon: float, deadline: Deadline) -> list[Conflict]:
    """Pairs of near models that no one policy serves to within `epsilon`, the nearest first."""
    count = len(instance.laws)
    firsts = spread_out(count, MAX_PAIRS // count)
    distances = uniform_separations(instance).from_model(firsts)
    # Each pair is taken once.
    distances[:, firsts] += np.where(firsts[:, None] >= firsts, np.inf, 0)
    order = np.argsort(distances, axis=None, kind="stable")[: np.isfinite(distances).sum()]
    # A policy that serves one pair usually serves many, which spares their programs.
    served = np.zeros((count, count), bool)
    conflicts: list[Conflict] = []
    for pair in order:
        first, second = int(firsts[pair // count]), int(pair % count)
        if not served[first, second]:
            found = minimax_policy(instance, np.array([first, second]), deadline=deadline)
            if found.lower > epsilon + instance.rounding:
                conflicts.append(Conflict(first, second, found.lower))
            else:
                good = np.flatnonzero(instance.gaps(found.joint) <= epsilon)
                served[np.ix_(good, good)] = True
        if len(conflicts) == MAX_CONFLICTS or deadline.passed:
            break
    return conflicts


def pair_distances(instance: Instance, conflicts: list[Conflict]) -> Floats:
    """(pairs, cells): the squared Hellinger distance within each pair."""
    laws = instance.laws
    rows = [squared_hellinger(laws[first], laws[second]) for first, second, _ in conflicts]
    return np.reshape(rows, (len(conflicts), laws.shape[1]))


def separating_design(distances: Floats, deadline: Deadline) -> Floats:
    """The distribution of decisions under which the least of these distances is largest."""
    distances = distances[distances.max(axis=1) > 10.0 ** (-2 * SAME_LAW_DIGITS)]
    if not len(distances):
        return np.full(distances.shape[1], 1 / distances.shape[1])
    # The nearest pair sets the scale; capping the others keeps the program well conditioned.
    relative = np.minimum(distances / distances.max(axis=1).min(), 1e4)
    return minimax(GapTable.of_rows(-relative), deadline=deadline).point
