"""A call that was made, apart from the run that asked for it."""

from typing import Any, NamedTuple

import numpy as np

from equiprobe.core.arrays import Floats
from equiprobe.core.errors import InputError
from equiprobe.core.validation import as_floats


class Sample(NamedTuple):
    """What a simulator was given and what it returned, as numbers, text and tuples of them.

    Attributes:
        played: A profile or a decision. None where `observed` says it all, as an episode does.
        observed: What the simulator returned; with a `calls` above 1, the mean of that.
        calls: How many calls it stands for.
    """

    played: Any
    observed: Any
    calls: int = 1


def rewards_of(sample: Sample, players: int) -> Floats:
    """A sample's rewards (K,), or an InputError if it does not have one for each player."""
    rewards = as_floats(sample.observed, "rewards").ravel()
    if len(rewards) != players or not np.isfinite(rewards).all():
        raise InputError(f"expected {players} finite rewards, not {sample.observed!r}")
    return rewards
