"""Checks on the numbers that users supply."""

import math
from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any

import numpy as np

from equiprobe.arrays import Floats
from equiprobe.errors import InputError

MAX_TABLE_ENTRIES = 100_000_000
# Wide enough for probabilities kept in single precision or printed to six places.
PROBABILITY_TOLERANCE = 1e-5


def as_floats(values: Any, what: str) -> Floats:
    """A fresh array of floats, refused before it is allocated if it is too large."""
    try:
        array = np.asarray(values)
        if array.dtype.kind not in "biufO":
            raise TypeError(f"found {array.dtype.name} values")
        if array.size <= MAX_TABLE_ENTRIES:
            return np.array(array, dtype=np.float64, order="C")
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{what} must be a rectangular array of real numbers: {error}") from None
    raise InputError(f"{what}: {array.size:,} entries are over the limit of {MAX_TABLE_ENTRIES:,}")


def as_number(value: Any, what: str) -> float:
    """A finite real number."""
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise InputError(f"{what} must be a finite number, not {value!r}")
    return float(value)


def as_count(value: Any, what: str, least: int = 1) -> int:
    """A whole number of at least `least`; a float such as 1e6 counts."""
    whole = isinstance(value, Integral) or (isinstance(value, float) and value.is_integer())
    if isinstance(value, bool) or not whole or value < least:
        raise InputError(f"{what} must be a whole number of at least {least}, not {value!r}")
    return int(value)


def as_distribution(values: Any, what: str) -> Floats:
    """Probabilities of any shape, read-only, with rounding in their sum removed."""
    array = as_floats(values, what)
    faults = np.argwhere(~(array >= -1e-12))
    if len(faults):
        index = tuple(faults[0].tolist())
        raise InputError(f"{what} must be probabilities, but entry {list(index)} is {array[index]}")
    total = array.sum()
    if not abs(total - 1) <= PROBABILITY_TOLERANCE:
        raise InputError(f"{what} must sum to 1, not {total:.8g}")
    np.maximum(array, 0, out=array)
    # Dividing by a sum that is 1 to rounding would change a policy each time it is loaded.
    if abs(array.sum() - 1) > 1e-13:
        array /= array.sum()
    array.flags.writeable = False
    return array


def check_simulator(simulator: Any, name: str, argument: str) -> None:
    """Refuse what is neither a function nor None."""
    if simulator is not None and not callable(simulator):
        raise InputError(
            f"{name} must be a function {name}({argument}, rng) or None, not {simulator!r}"
        )


def player_names(names: Iterable[str] | None, count: int) -> tuple[str, ...]:
    """One name per player; by default "player 0", "player 1" and so on."""
    if names is None:
        return tuple(f"player {player}" for player in range(count))
    listed = tuple(map(str, names)) if isinstance(names, Iterable) else ()
    if isinstance(names, str) or len(listed) != count:
        raise InputError(f"players must be a list of {count} names, not {names!r}")
    return listed
