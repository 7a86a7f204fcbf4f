"""How hard a class is, in the terms that someone about to pay for samples asks."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from equiprobe.arrays import Floats
from equiprobe.core.concepts import default_epsilon
from equiprobe.theory.complexity.arguments import (
    ConceptLike,
    Deadline,
    Models,
    as_deadline,
    as_positive,
)
from equiprobe.theory.complexity.at_reference import DecVariant
from equiprobe.theory.complexity.instance import Instance
from equiprobe.theory.complexity.minimax_policies import minimax_policy
from equiprobe.theory.complexity.risk import (
    Curve,
    RiskBounds,
    as_small_chance,
    bounds_from_curve,
    dec_curve,
    first_radius,
)
from equiprobe.theory.complexity.separation import (
    Conflict,
    Floor,
    are_indistinguishable,
    irreducible_gap,
    nearest_conflicts,
    pair_distances,
    separating_design,
)
from equiprobe.theory.complexity.supremum import UpperBounds

SMALLEST_RADIUS = 1e-6
BISECTIONS = 12
# A gap within this factor of epsilon is epsilon itself, but for rounding.
ON_TARGET = 1 + 1e-12


class HardPair(NamedTuple):
    """Two models that need different policies.

    Attributes:
        first: A model's position.
        second: The other's.
        gap: Every policy has at least this gap in one of the two.
        cell: The decision that tells them apart best.
        distance: Their squared Hellinger distance there.
        calls: No method that makes fewer calls is right, with probability 1 - delta, in both.
    """

    first: int
    second: int
    gap: float
    cell: int
    distance: float
    calls: float


@dataclass(frozen=True, eq=False)
class Assessment:
    """Everything that `equiprobe complexity` reports.

    Attributes:
        instance: The class and the concept.
        epsilon: The gap aimed for.
        delta: The chance allowed for missing it.
        blind_gap: A gap that can be had with no sample.
        floor: The gap that no sample removes, and the models that force it.
        curve: The DEC against the radius.
        risk: The theorems' bounds against the number of samples.
        enough_calls: With this many, Theorem 3.1 promises `epsilon`; None if none is shown to.
        pairs: The models that are hard to tell apart, the hardest first.
        explore: (cells,), the play that best tells those pairs apart; None if there is none.
    """

    instance: Instance
    epsilon: float
    delta: float
    blind_gap: float
    floor: Floor
    curve: Curve
    risk: RiskBounds
    enough_calls: int | None
    pairs: tuple[HardPair, ...]
    explore: Floats | None

    @property
    def least_calls(self) -> float:
        """With fewer calls, any method misses `epsilon` too often in some model."""
        return math.inf if self.is_hopeless else max((pair.calls for pair in self.pairs), default=0)

    @property
    def is_hopeless(self) -> bool:
        """Whether, for some true model, no amount of sampling can certify `epsilon`."""
        return self.floor.gap > self.epsilon + self.instance.rounding


def assess(
    models: Models,
    concept: ConceptLike,
    epsilon: float | None,
    delta: float,
    time_limit: float | None,
) -> Assessment:
    """Assess a class. By default `epsilon` is that of `learn`."""
    deadline, delta = as_deadline(time_limit), as_small_chance(delta)
    instance = Instance(models, concept)
    if epsilon is None:
        epsilon = default_epsilon(instance.models.payoffs)
    epsilon = as_positive(epsilon, "epsilon")
    floor = irreducible_gap(instance, deadline.share(0.3))
    ceiling = UpperBounds(instance, deadline)
    pairs, explore = _hard_pairs(instance, epsilon, delta, deadline.share(0.2))
    if pairs and math.isinf(pairs[0].calls) and floor.gap < pairs[0].gap - instance.rounding:
        # The search for the floor ran out of time before it came to these two.
        floor = floor._replace(gap=pairs[0].gap, members=np.sort(pairs[0][:2]))
    everything = np.arange(len(instance.laws))
    blind = minimax_policy(instance, everything, deadline=deadline.share(0.1)).upper
    enough = 0 if blind <= epsilon * ON_TARGET else None
    if enough is None and floor.gap <= epsilon + instance.rounding:
        enough = _enough_calls(instance, ceiling, epsilon, delta, deadline.share(0.3))
    curve = dec_curve(instance, ceiling, floor, deadline.share(0.8))
    last = max(7, math.ceil(math.log10(enough or 1)))
    samples = np.unique([float(enough or 1), *(10.0**power for power in range(last + 1))])
    risk = bounds_from_curve(instance, ceiling, curve, floor, samples, delta, deadline)
    return Assessment(instance, epsilon, delta, blind, floor, curve, risk, enough, pairs, explore)


def _hard_pairs(
    instance: Instance, epsilon: float, delta: float, deadline: Deadline
) -> tuple[tuple[HardPair, ...], Floats | None]:
    conflicts = nearest_conflicts(instance, epsilon, deadline)
    distances = pair_distances(instance, conflicts)
    pairs = [
        _hard_pair(instance, conflict, row, delta)
        for conflict, row in zip(conflicts, distances, strict=True)
    ]
    separable = [row for row, pair in enumerate(pairs) if math.isfinite(pair.calls)]
    explore = separating_design(distances[separable], deadline) if separable else None
    return tuple(sorted(pairs, key=lambda pair: (pair.distance, -pair.gap))), explore


def _hard_pair(instance: Instance, conflict: Conflict, distances: Floats, delta: float) -> HardPair:
    if are_indistinguishable(instance.laws[conflict.first], instance.laws[conflict.second]).all():
        return HardPair(*conflict, 0, 0.0, math.inf)
    distance = float(distances.max())
    return HardPair(*conflict, int(distances.argmax()), distance, _least_calls(distance, delta))


def _least_calls(distance: float, delta: float) -> float:
    """Each call keeps 1 - distance / 2 of two models' affinity, which a test must bring down."""
    shrinkage = math.log1p(-min(distance / 2, 1 - 1e-16))
    return math.ceil(math.log(4 * delta * (1 - delta)) / 2 / shrinkage - 1e-9)


def _enough_calls(
    instance: Instance, ceiling: UpperBounds, epsilon: float, delta: float, deadline: Deadline
) -> int | None:
    """The calls at which Theorem 3.1's radius is small enough, by bisection on the radius."""
    low, high, is_reached = SMALLEST_RADIUS, 2.0, False
    for _ in range(BISECTIONS):
        middle = math.sqrt(low * high)
        if ceiling.upper(DecVariant(radius=middle), deadline.share(0.5)) <= epsilon * ON_TARGET:
            low, is_reached = middle, True
        else:
            high = middle
    return math.ceil((first_radius(len(instance.laws), delta) / low) ** 2) if is_reached else None
