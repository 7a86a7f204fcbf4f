"""How far apart two laws of the outcome are."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import kl_div

from equiprobe.arrays import Floats
from equiprobe.errors import InputError
from equiprobe.games import FiniteClass
from equiprobe.games.class_tables import as_laws


def squared_hellinger(first: Floats, second: Floats) -> Floats:
    """Along the last axis, with no factor of a half: between 0 and 2."""
    return np.asarray(np.square(np.sqrt(first) - np.sqrt(second)).sum(axis=-1))


def _f_divergence(
    generator: Callable[[Floats], ArrayLike], first: Floats, second: Floats, slope: float | None
) -> Floats:
    shared = second > 0
    ratios = np.divide(first, second, out=np.ones_like(first), where=shared)
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        terms = second * np.asarray(generator(ratios), dtype=np.float64)
    if np.isnan(terms).any():
        raise InputError(f"the divergence's function gives NaN at {ratios[np.isnan(terms)][0]:g}")
    unmatched = ~shared & (first > 0)
    if unmatched.any():
        if slope is None:
            raise InputError(
                f"first{np.argwhere(unmatched)[0].tolist()} is positive where second is 0; "
                f"give slope=, the limit of f(x) / x as x grows"
            )
        terms[unmatched] = slope * first[unmatched]
    return np.asarray(terms.sum(axis=-1))


_NAMED: dict[str, Callable[[Floats, Floats], Floats]] = {
    "hellinger": squared_hellinger,
    "kl": lambda first, second: kl_div(first, second).sum(axis=-1),
    "chi-squared": lambda first, second: _f_divergence(
        lambda ratio: (ratio - 1) ** 2, first, second, math.inf
    ),
    "total-variation": lambda first, second: np.abs(first - second).sum(axis=-1) / 2,
}


def divergence(
    first: ArrayLike,
    second: ArrayLike,
    kind: str | Callable[[Floats], ArrayLike] = "hellinger",
    *,
    slope: float | None = None,
) -> Floats:
    """D(first || second) along the last axis; the other axes broadcast.

    Args:
        first: Probabilities (..., outcomes).
        second: Probabilities (..., outcomes).
        kind: "hellinger" (squared, between 0 and 2), "kl", "chi-squared", "total-variation", or a
            convex function f of an array with f(1) = 0, for the mean of f(first / second).
        slope: With a function, the limit of f(x) / x. It is needed only if `first` has an outcome
            that `second` lacks.
    """
    one, other = as_laws(first, "first"), as_laws(second, "second")
    try:
        one, other = np.broadcast_arrays(one, other)
    except ValueError:
        raise InputError(f"the shapes {one.shape} and {other.shape} do not match") from None
    if np.shape(first)[-1:] != np.shape(second)[-1:]:
        raise InputError("first and second need the same number of outcomes")
    if callable(kind):
        return _f_divergence(kind, one, other, slope)[()]
    if not isinstance(kind, str) or kind.lower() not in _NAMED:
        raise InputError(f"unknown divergence {kind!r}; choose from {', '.join(_NAMED)}")
    return _NAMED[kind.lower()](one, other)[()]


def density_ratio(models: FiniteClass) -> float:
    """The largest ratio of two models' chances of one event, and at least e (the paper's V)."""
    most, least = models.observations.max(axis=0), models.observations.min(axis=0)
    possible = most > 0
    with np.errstate(divide="ignore", over="ignore"):
        return max(math.e, float((most[possible] / least[possible]).max()))
