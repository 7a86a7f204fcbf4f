"""How far apart two laws of the outcome are."""

import math
from collections.abc import Callable
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import kl_div

from equiprobe.arrays import Floats
from equiprobe.core.errors import InputError
from equiprobe.theory.classes.game import FiniteClass, SampledClass, as_class
from equiprobe.theory.classes.tables import as_laws

# A squared distance within this factor of the squared radius is a tie, and the model survives.
TIE = 1 + 1e-9


def squared_hellinger(first: Floats, second: Floats) -> Floats:
    """Along the last axis, with no factor of a half: between 0 and 2."""
    return np.asarray(np.square(np.sqrt(first) - np.sqrt(second)).sum(axis=-1))


def _f_divergence(
    generator: Callable[[Floats], ArrayLike], first: Floats, second: Floats, slope: float | None
) -> Floats:
    shared = second > 0
    ratios = np.divide(first, second, out=np.ones_like(first), where=shared)
    terms = second * _values_of(generator, ratios)
    unmatched = ~shared & (first > 0)
    if unmatched.any():
        if slope is None:
            raise InputError(
                f"first{np.argwhere(unmatched)[0].tolist()} is positive where second is 0; "
                f"give slope=, the limit of f(x) / x as x grows"
            )
        terms[unmatched] = slope * first[unmatched]
    return np.asarray(terms.sum(axis=-1))


def _values_of(generator: Callable[[Floats], ArrayLike], ratios: Floats) -> Floats:
    """The function at each ratio, refused if it cannot be that of a divergence."""
    points = np.append(ratios, 1.0)
    try:
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            values = np.asarray(generator(points), dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"the divergence's function must take an array: {error}") from error
    if values.shape != points.shape:
        raise InputError("the divergence's function must return one value for each ratio")
    if np.isnan(values).any():
        raise InputError(
            f"the divergence's function gives NaN at {points[np.isnan(values)][0]:g}; "
            f"return its limit there, as scipy.special.xlogy does"
        )
    if abs(values[-1]) > 1e-12:
        raise InputError(f"the divergence's function must be 0 at 1, not {values[-1]:g}")
    return values[:-1].reshape(ratios.shape)


def _chi_squared(first: Floats, second: Floats) -> Floats:
    # Squaring the ratio would overflow where the divergence itself does not.
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        terms = (first - second) / second * (first - second)
    return np.asarray(np.where(first == second, 0.0, terms).sum(axis=-1))


_NAMED: dict[str, Callable[[Floats, Floats], Floats]] = {
    "hellinger": squared_hellinger,
    "kl": lambda first, second: np.maximum(kl_div(first, second), 0).sum(axis=-1),
    "chi-squared": _chi_squared,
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
    if slope is not None and not (isinstance(slope, Real) and slope > -math.inf):
        raise InputError(f"slope must be a number or math.inf, not {slope!r}")
    if callable(kind):
        return _f_divergence(kind, one, other, slope)[()]
    if not isinstance(kind, str) or kind.lower() not in _NAMED:
        raise InputError(f"unknown divergence {kind!r}; choose from {', '.join(_NAMED)}")
    return _NAMED[kind.lower()](one, other)[()]


def density_ratio(models: FiniteClass | SampledClass) -> float:
    """The largest ratio of two models' chances of one event, and at least e (the paper's V)."""
    laws = as_class(models).observations
    most, least = laws.max(axis=0), laws.min(axis=0)
    possible = most > 0
    with np.errstate(divide="ignore", over="ignore"):
        return max(math.e, float((most[possible] / least[possible]).max()))
