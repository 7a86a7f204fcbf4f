"""The Decision-Estimation Coefficient of a finite class at one reference.

With H2 the squared Hellinger distance from the reference, averaged over q:

    constrained DEC = min over p, q of the largest gap(p) among models with H2 <= radius^2
    offset DEC      = min over p, q of the largest gap(p) - gamma H2

These are (2), (7) and (18) of Foster, Foster, Golowich and Rakhlin, "On the Complexity of
Multi-Agent Decision Making" (2023), which this package calls the paper.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from equiprobe.arrays import Floats
from equiprobe.core.concepts import PolicySpace
from equiprobe.core.errors import InputError
from equiprobe.theory.classes.tables import as_laws, as_table
from equiprobe.theory.complexity.arguments import NEVER, Deadline
from equiprobe.theory.complexity.exclusion import search_exclusions
from equiprobe.theory.complexity.gap_table import TOLERANCE, GapTable, Saddle, minimax
from equiprobe.theory.complexity.instance import Instance
from equiprobe.theory.complexity.minimax_policies import descend, independent, minimax_policy

MAX_ROUNDS = 12

# From a table of gaps and the distances (models, columns of q) to a saddle point.
Solver = Callable[[GapTable, Floats, Deadline], Saddle]


class Reference(NamedTuple):
    """A law of the outcome, or a distribution over the models' laws.

    Attributes:
        roots: (cells, outcomes), the mean of the square roots of the chances.
        spread: (cells,), their variance summed over outcomes; 0 for a single law.
        weights: (models,), if the reference is made of the class's models.
    """

    roots: Floats
    spread: Floats
    weights: Floats | None

    @classmethod
    def of_law(cls, law: Floats, weights: Floats | None = None) -> Self:
        """One law, (cells, outcomes)."""
        return cls(np.sqrt(law), np.zeros(len(law)), weights)

    @classmethod
    def of_weights(cls, instance: Instance, weights: Floats, distributional: bool) -> Self:
        """The mixture, or with `distributional` a model drawn with these weights."""
        if not distributional:
            return cls.of_law(_mean(weights, instance.laws), weights)
        roots = np.sqrt(instance.laws)
        mean = _mean(weights, roots)
        return cls(mean, weights @ np.square(roots - mean).sum(axis=2), weights)

    def distances(self, instance: Instance) -> Floats:
        """(models, cells): the mean squared Hellinger distance of each model from this."""
        return np.asarray(np.square(np.sqrt(instance.laws) - self.roots).sum(axis=2) + self.spread)


def _mean(weights: Floats, tables: Floats) -> Floats:
    """Exact where the tables agree, so that no radius, however small, excludes them by rounding."""
    base = tables[weights.argmax()]
    return np.asarray(np.maximum(base + np.tensordot(weights, tables - base, 1), 0))


@dataclass(frozen=True)
class DecVariant:
    """The constrained DEC if `radius` is finite, and otherwise the offset DEC at `gamma`."""

    radius: float = np.inf
    gamma: float = 0.0
    regret: bool = False
    distributional: bool = False
    hull: bool = False

    @property
    def is_constrained(self) -> bool:
        """Whether far models are dropped, rather than discounted."""
        return self.radius < np.inf

    def of_finite_class(
        self, instance: Instance, reference: Reference, deadline: Deadline
    ) -> Saddle:
        """The answer for the instance's own models, without their mixtures."""
        distances = reference.distances(instance)
        if self.is_constrained:
            return constrained_at(instance, distances, self.radius, self.regret, deadline)
        return offset_at(instance, distances, self.gamma, self.regret, deadline)


def as_reference(instance: Instance, reference: ArrayLike, distributional: bool) -> Reference:
    """A reference from one weight per model, or from a law of the outcome at each decision."""
    models, table = instance.models, as_table(reference, "reference")
    if table.ndim <= 1:
        return Reference.of_weights(instance, models.as_weights(table), distributional)
    if distributional:
        raise InputError("with distributional=True, reference must be one weight per model")
    if table.shape != models.observations.shape[1:]:
        raise InputError(
            f"reference must be {len(models)} weights, one per model, or a law of shape "
            f"{models.observations.shape[1:]}, not an array of shape {table.shape}"
        )
    return Reference.of_law(as_laws(table, "reference").reshape(instance.laws.shape[1:]))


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
    robust = minimax_policy(instance, np.flatnonzero(weights), (), deadline.share(0.2))
    starts = np.array([independent(relaxed.exploit, shape), robust.joint])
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
