"""Checks on the arguments that the instances share."""

import contextlib

import numpy as np
from numpy.typing import ArrayLike

from equiprobe.arrays import Ints
from equiprobe.catalog.parts import count_within
from equiprobe.core.errors import InputError
from equiprobe.core.validation import as_count
from equiprobe.theory.classes.tables import MAX_CLASS_ENTRIES

Seed = np.random.Generator | int | None


def as_generator(rng: Seed) -> np.random.Generator:
    """The generator itself, or a new one from a seed."""
    is_seed = rng is not None and not isinstance(rng, np.random.Generator)
    return np.random.default_rng(as_count(rng, "a seed", least=0) if is_seed else rng)


def as_samples(samples: int, least: int = 1) -> int:
    """The length of a run in which each sample is drawn and kept."""
    return count_within(samples, "samples", least, MAX_CLASS_ENTRIES)


def as_indices(values: ArrayLike, most: ArrayLike, rule: str) -> Ints:
    """An array of whole numbers from 0 to `most`, or an error that states the rule."""
    with contextlib.suppress(ValueError):
        array = np.asarray(values)
        if not array.size or (array.dtype.kind in "iu" and ((array >= 0) & (array <= most)).all()):
            return array.astype(np.intp)
    raise InputError(rule)
