"""From the DEC to the paper's bounds on the risk."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from equiprobe.arrays import Floats, sum_by
from equiprobe.core.concepts import PolicySpace
from equiprobe.core.errors import InputError
from equiprobe.core.validation import as_count, as_number
from equiprobe.theory.classes.tables import as_table
from equiprobe.theory.complexity.arguments import (
    DEFAULT_SECONDS,
    ConceptLike,
    Deadline,
    Models,
    as_deadline,
)
from equiprobe.theory.complexity.at_reference import DecVariant
from equiprobe.theory.complexity.divergences import density_ratio
from equiprobe.theory.complexity.instance import Instance
from equiprobe.theory.complexity.separation import (
    SAME_LAW_DIGITS,
    Floor,
    irreducible_gap,
    spread_out,
    uniform_separations,
)
from equiprobe.theory.complexity.supremum import UpperBounds, supremum

CURVE_POINTS = 10
# Theorem 5.1 is minimised over these multiples of the largest gain.
GAMMAS = np.geomspace(1e-3, 1e12, 76)


@dataclass(frozen=True, eq=False)
class RiskBounds:
    """What the paper's theorems say of the gap after some numbers of samples.

    Attributes:
        samples: The numbers of samples (T). The other arrays have an entry for each.
        radius: The radius at which Theorem 3.1 takes the DEC.
        upper: E2D+ has at most this risk, with probability 1 - delta (Theorem 3.1).
        expected_upper: Its expected risk is at most this (Corollary 3.1).
        maexo_upper: MAExO has at most this gap, with probability 1 - delta (Theorem 5.1);
            None for a concept that MAExO does not serve.
        lower_order: The order of the least expected risk of any algorithm (Theorem 3.2 and
            Corollary 3.2). The theorem hides a constant, so this is not a certified number.
        floor: Among some models that no sample tells apart, every policy has at least this gap.
    """

    samples: Floats
    radius: Floats = field(repr=False)
    upper: Floats
    expected_upper: Floats = field(repr=False)
    maexo_upper: Floats | None = field(repr=False)
    lower_order: Floats = field(repr=False)
    floor: float


class Curve(NamedTuple):
    """Bounds on the supremum of the constrained DEC over references, at rising radii."""

    radii: Floats
    lower: Floats
    upper: Floats


def risk_bounds(
    models: Models,
    samples: ArrayLike,
    delta: float = 0.05,
    concept: ConceptLike = None,
    *,
    time_limit: float | None = DEFAULT_SECONDS,
) -> RiskBounds:
    """The bounds of Theorems 3.1, 3.2 and 5.1 after one or several numbers of samples.

    Args:
        models: A `ModelClass` or a `GameClass`.
        samples: The numbers of samples (T).
        delta: The chance that an upper bound may fail; below 0.1.
        concept: For a `GameClass`; Nash by default.
        time_limit: Seconds, after which the bounds are returned as they stand; or None.
    """
    deadline, delta = as_deadline(time_limit), as_small_chance(delta)
    listed = as_table(samples, "samples").ravel().tolist()
    counts = np.array([as_count(count, "a number of samples") for count in listed], dtype=float)
    instance = Instance(models, concept)
    floor = irreducible_gap(instance, deadline.share(0.2))
    ceiling = UpperBounds(instance, deadline)
    curve = dec_curve(instance, ceiling, floor, deadline.share(0.7))
    return bounds_from_curve(instance, ceiling, curve, floor, counts, delta, deadline)


def as_small_chance(delta: float) -> float:
    """A delta for which Theorem 3.1 is stated."""
    if not 1e-100 <= as_number(delta, "delta") < 0.1:
        raise InputError(
            f"delta must be at least 1e-100 and below 0.1 for Theorem 3.1, not {delta:g}"
        )
    return float(delta)


def first_radius(models: int, delta: float) -> float:
    """Theorem 3.1's radius after one sample. It falls as the root of their number."""
    return 16 * math.sqrt(math.ceil(math.log(2 / delta)) * math.log(models / delta))


def dec_curve(instance: Instance, ceiling: UpperBounds, floor: Floor, deadline: Deadline) -> Curve:
    """The DEC from below the nearest two models' distance to beyond the furthest's."""
    separations, count = uniform_separations(instance), len(instance.laws)
    apart = separations.from_model(spread_out(count, 200))
    apart = apart[apart > 10.0**-SAME_LAW_DIGITS]
    least, most = np.sqrt([apart.min(), apart.max()]) if len(apart) else (0.1, 1.0)
    radii = np.geomspace(0.4 * least, min(1.5 * most, math.sqrt(2)), CURVE_POINTS)
    lower, upper, hint = np.zeros(CURVE_POINTS), np.zeros(CURVE_POINTS), None
    for point, radius in enumerate(radii):
        variant, limit = DecVariant(radius=radius), deadline.share(1 / (CURVE_POINTS - point))
        if deadline.passed:
            upper[point] = ceiling.upper(variant, limit)
        else:
            lower[point], upper[point], hint, _ = supremum(instance, variant, ceiling, limit, hint)
    # The DEC rises with the radius, so each bound also serves its neighbours.
    upper = np.minimum.accumulate(upper[::-1])[::-1]
    lower = np.maximum.accumulate(np.maximum(lower, floor.mean_gap))
    return Curve(radii, np.minimum(lower, upper), upper)


def bounds_from_curve(
    instance: Instance,
    ceiling: UpperBounds,
    curve: Curve,
    floor: Floor,
    samples: Floats,
    delta: float,
    deadline: Deadline,
) -> RiskBounds:
    """The three theorems' bounds."""
    radii = first_radius(len(instance.laws), delta) / np.sqrt(samples)
    direct = [ceiling.upper(DecVariant(radius=radius), deadline.share(0.5)) for radius in radii]
    known_radii, known = np.append(curve.radii, radii), np.append(curve.upper, direct)
    upper = np.array([known[known_radii >= radius].min() for radius in radii])
    largest = instance.largest_gap
    return RiskBounds(
        samples=samples,
        radius=radii,
        upper=upper,
        expected_upper=np.minimum(upper + delta * largest, largest),
        maexo_upper=_maexo_bound(instance, ceiling, samples, delta, deadline),
        lower_order=np.maximum(_lower_order(instance, curve, samples), floor.mean_gap / 6),
        floor=floor.gap,
    )


def _lower_order(instance: Instance, curve: Curve, samples: Floats) -> Floats:
    """Theorem 3.2, at the largest radius that the curve's lower ends show to meet (14)."""
    growth = np.log(np.clip(samples, math.e, density_ratio(instance.models)))
    cost = np.outer(growth * instance.largest_gap * samples, curve.radii**2)
    return np.asarray(np.where(cost <= curve.lower / 8, curve.lower / 6, 0.0).max(axis=1))


def _maexo_bound(
    instance: Instance, ceiling: UpperBounds, samples: Floats, delta: float, deadline: Deadline
) -> Floats | None:
    """Theorem 5.1, with the constants of its proof in Appendix F.5."""
    if instance.space is not PolicySpace.JOINT:
        return None
    deviations, players = instance.deviations, len(instance.models.actions)
    log_counts = sum_by(
        deviations.slot_player, np.log(np.bincount(deviations.option_slot)), players
    )
    gammas = GAMMAS * instance.table.scale
    hull = [ceiling.upper(DecVariant(gamma=g, regret=True, hull=True), deadline) for g in gammas]
    estimation = 16 * np.outer((math.log(players / delta) + log_counts.max()) / samples, gammas)
    # The gap without samples is the limit as gamma falls to 0.
    least = (hull + estimation).min(axis=1, initial=ceiling.without_samples)
    return np.asarray(np.minimum(players * least, instance.largest_gap))
