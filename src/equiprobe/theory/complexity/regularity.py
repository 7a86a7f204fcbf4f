"""How fast the DEC may fall with the radius (Assumption 3.1), and what follows from that."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from equiprobe.arrays import Floats
from equiprobe.core.errors import InputError
from equiprobe.core.validation import as_count, as_number
from equiprobe.theory.classes.tables import as_table
from equiprobe.theory.complexity.arguments import (
    DEFAULT_SECONDS,
    ConceptLike,
    Deadline,
    Models,
    as_deadline,
    as_positive,
)
from equiprobe.theory.complexity.at_reference import DecVariant
from equiprobe.theory.complexity.instance import Instance
from equiprobe.theory.complexity.risk import as_small_chance
from equiprobe.theory.complexity.supremum import UpperBounds, supremum


@dataclass(frozen=True)
class Regularity:
    """An interval for the least c with `dec(r) <= c**2 * dec(r / shrink)` at every radius tried.

    Attributes:
        shrink: What the radius is divided by (C_reg).
        lower: No smaller c serves. It is at least 1.
        upper: This c serves (c_reg).
    """

    shrink: float
    lower: float
    upper: float

    @property
    def holds(self) -> bool | None:
        """Whether c < shrink, as Proposition 3.1 needs; None if the interval leaves it open."""
        return True if self.upper < self.shrink else False if self.lower >= self.shrink else None

    @property
    def exponent(self) -> float:
        """Proposition 3.1's beta: the upper bound is the lower to the power 1 / (1 + beta)."""
        if not self.holds:
            return math.inf
        return math.log(self.upper) / math.log(self.shrink / self.upper)

    def upper_order(
        self, lower_dec: float, models: int, samples: int, delta: float = 0.05
    ) -> float:
        """Proposition 3.1, less its constant: from Theorem 3.2's DEC to the order of Theorem 3.1's.

        Args:
            lower_dec: The DEC at the radius of Theorem 3.2.
            models: The number of models.
            samples: The number of samples (T).
            delta: Theorem 3.1's chance of failure.
        """
        lower_dec, chance = as_positive(lower_dec, "lower_dec"), as_small_chance(delta)
        logs = math.log(1 / chance) * math.log(as_count(models, "models", least=2))
        logs *= max(math.log(as_count(samples, "samples")), 1)
        if not self.holds:
            return math.inf
        power = 1 / (1 + self.exponent)
        return float((logs * self.shrink / self.upper) ** (1 - power) * lower_dec**power)


def regularity(
    models: Models | Callable[[float], float],
    radii: ArrayLike,
    shrink: float = 4.0,
    concept: ConceptLike = None,
    *,
    time_limit: float | None = DEFAULT_SECONDS,
) -> Regularity:
    """Check Assumption 3.1 at some radii. A finite class fails it where its DEC drops to 0.

    Args:
        models: A class, or a function from a radius to the DEC.
        radii: Each above 0 and below 2.
        shrink: Above 1 (C_reg).
        concept: For a `GameClass`; Nash by default.
        time_limit: Seconds, after which the interval is returned as it stands; or None.
    """
    wide, deadline = as_table(radii, "radii").ravel(), as_deadline(time_limit)
    if not ((wide > 0) & (wide < 2)).all():
        raise InputError(f"radii must be above 0 and below 2, not {wide.tolist()}")
    if as_number(shrink, "shrink") <= 1:
        raise InputError(f"shrink must be above 1, not {shrink:g}")
    tried, places = np.unique([wide, wide / shrink], return_inverse=True)
    if callable(models):
        lower = upper = as_table([models(radius) for radius in tried.tolist()], "the DEC")
        if lower.min() < 0:
            raise InputError(f"the DEC must be at least 0, but the function gave {lower.min():g}")
    else:
        lower, upper = _suprema(Instance(models, concept), tried, deadline)
    outer, inner = places.reshape(2, -1)
    least, most = _root(lower[outer], upper[inner]), _root(upper[outer], lower[inner])
    return Regularity(float(shrink), least, most)


def _suprema(instance: Instance, radii: Floats, deadline: Deadline) -> tuple[Floats, Floats]:
    ceiling, ends = UpperBounds(instance, deadline), np.zeros((2, len(radii)))
    for point, radius in enumerate(radii):
        limit = deadline.share(1 / (len(radii) - point))
        ends[:, point] = supremum(instance, DecVariant(radius=radius), ceiling, limit)[:2]
    ends[ends <= instance.rounding] = 0
    return np.maximum.accumulate(ends[0]), np.minimum.accumulate(ends[1, ::-1])[::-1]


def _root(outer: Floats, inner: Floats) -> float:
    """The least c of at least 1 with `outer <= c**2 * inner` throughout."""
    if (inner[outer > 0] <= 0).any():
        return math.inf
    return math.sqrt((outer[outer > 0] / inner[outer > 0]).max(initial=1.0))
