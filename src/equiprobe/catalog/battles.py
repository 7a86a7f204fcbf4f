"""Colonel Blotto, with luck on every battlefield."""

import math
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from equiprobe.catalog.parts import postings, with_origin, within
from equiprobe.core.arrays import Floats
from equiprobe.core.errors import InputError
from equiprobe.core.sampled import SampledGame
from equiprobe.core.validation import MAX_TABLE_ENTRIES, as_count


@with_origin
def blotto(soldiers: int = 5, fields: int = 3, noise: float = 0.5) -> SampledGame:
    """Two colonels split their soldiers over battlefields; whoever takes more fields wins.

    An action is a tuple with the soldiers sent to each field. A field goes to the larger force
    after Gaussian luck is added to the difference. A win pays 1, a draw 1/2 and a loss 0.

    Args:
        soldiers: The size of each army.
        fields: The number of battlefields.
        noise: The standard deviation of the luck, in soldiers. At 0, equal forces take nothing.
    """
    splits = _splits(as_count(soldiers, "soldiers"), as_count(fields, "fields"))
    luck = within(noise, "noise", 0, math.inf)
    return SampledGame(
        partial(_battle, fields=len(splits[0]), noise=luck),
        [splits, splits],
        (0, 1),
        batched=True,
        constant_sum=1,
        symmetric=True,
        deterministic=luck == 0,
        players=["Blotto", "Enemy"],
    )


def _splits(soldiers: int, fields: int) -> list[tuple[int, ...]]:
    count = math.comb(soldiers + fields - 1, soldiers)
    if count**2 > MAX_TABLE_ENTRIES:
        raise InputError(
            f"{soldiers} soldiers on {fields} fields give {count:,} actions each, too many for a "
            f"table; use fewer soldiers or fields"
        )
    return postings(soldiers, fields)


def _battle(profiles: NDArray[Any], rng: np.random.Generator, fields: int, noise: float) -> Floats:
    forces = np.reshape(profiles.tolist(), (len(profiles), 2, fields))
    leads = rng.normal(forces[:, 0] - forces[:, 1], noise)
    outcomes: Floats = np.sign(np.sign(leads).sum(axis=1))
    return np.stack([1 + outcomes, 1 - outcomes], axis=1) / 2
