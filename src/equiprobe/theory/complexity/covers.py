"""A few models that stand for a whole class (Definition D.1)."""

import math
from dataclasses import dataclass, field
from functools import reduce

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.spatial.distance import pdist, squareform

from equiprobe.arrays import Bools, Floats, Ints
from equiprobe.core.errors import InputError
from equiprobe.core.validation import as_count, as_number
from equiprobe.theory.classes.game import FiniteClass
from equiprobe.theory.complexity.arguments import DEFAULT_SECONDS, Deadline, Models, as_deadline
from equiprobe.theory.complexity.divergences import TIE
from equiprobe.theory.complexity.instance import Instance

MAX_MODELS = 1_000


@dataclass(frozen=True, eq=False)
class ModelCover:
    """A subclass with a model near each one of the class, at every decision.

    Attributes:
        models: The subclass.
        members: Its models' positions in the class.
        least: No cover at this radius has fewer models. It is `len(models)` unless time ran out.
        gap_error: At every policy, a model's gap exceeds its nearest member's by at most this.
    """

    models: FiniteClass
    members: Ints = field(repr=False)
    least: int
    gap_error: float


def cover(
    models: Models, radius: float, *, time_limit: float | None = DEFAULT_SECONDS
) -> ModelCover:
    """Definition D.1: the smallest subclass within this Hellinger distance of every model."""
    if as_number(radius, "radius") < 0:
        raise InputError(f"radius must be at least 0, not {radius:g}")
    deadline, instance = as_deadline(time_limit), Instance(models)
    distances = _worst_distances(instance)
    members, least = _smallest(distances <= TIE * min(radius, 2) ** 2, deadline)
    payoffs = instance.models.payoffs.reshape(len(distances), len(instance.models.actions), -1)
    errors = payoffs - payoffs[members[distances[:, members].argmin(axis=1)]]
    gap_error = float(np.ptp(errors, axis=2).sum(axis=1).max())
    return ModelCover(instance.models.subset(members), members, least, gap_error)


def estimation_complexity(
    models: Models, samples: int, *, time_limit: float | None = DEFAULT_SECONDS
) -> float:
    """Definition D.1's est(M, T): the least ln(size of a cover) + samples * radius**2.

    If time runs out, it is the least found, which is larger.
    """
    count, deadline = as_count(samples, "samples"), as_deadline(time_limit)
    distances = _worst_distances(Instance(models))
    levels = np.unique(distances)

    def log_size(level: int) -> float:
        return math.log(len(_smallest(distances <= TIE * levels[level], deadline.share(0.3))[0]))

    best = min(log_size(0), count * float(distances.max(axis=1).min()))
    # Each span of levels comes with the log size at a level above it, which none in it can beat.
    spans = [(1, len(levels) - 1, 0.0)]
    while spans and not deadline.passed:
        start, stop, floor = spans.pop()
        if start < stop and floor + count * levels[start] < best:
            middle = (start + stop) // 2
            size = log_size(middle)
            best = min(best, size + count * float(levels[middle]))
            spans += [(middle + 1, stop, floor), (start, middle, size)]
    return best


def _worst_distances(instance: Instance) -> Floats:
    """(models, models): the largest squared Hellinger distance at any decision."""
    if len(instance.laws) > MAX_MODELS:
        raise InputError(f"a cover takes at most {MAX_MODELS:,} models, not {len(instance.laws):,}")
    by_decision = (pdist(roots, "sqeuclidean") for roots in np.sqrt(instance.laws).swapaxes(0, 1))
    return np.asarray(squareform(reduce(np.maximum, by_decision)))


def _smallest(near: Bools, deadline: Deadline) -> tuple[Ints, int]:
    """The members of a small cover, and a size that none is below."""
    greedy, bare = [], np.ones(len(near), bool)
    while bare.any():
        greedy.append(int(near[:, bare].sum(axis=1).argmax()))
        bare &= ~near[greedy[-1]]
    ones = np.ones(len(near))
    found = milp(
        ones,
        integrality=ones.astype(int),
        bounds=Bounds(0, 1),
        constraints=LinearConstraint(near.astype(float), lb=1),
        options={"time_limit": max(deadline.left, 0.05)},
    )
    members = np.sort(greedy)
    if found.x is not None and found.x.sum() < len(members) - 0.5:
        members = np.flatnonzero(found.x > 0.5)
    return members, math.ceil(np.fmax(found.mip_dual_bound or 1, 1) - 1e-6)
