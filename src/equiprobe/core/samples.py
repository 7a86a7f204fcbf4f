"""A call that was made, apart from the run that asked for it, and its place in a table."""

from collections.abc import Hashable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from equiprobe.arrays import Floats
from equiprobe.core.actions import ActionSets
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


def placed(
    samples: Sequence[Sample], actions: ActionSets, bare: bool = False
) -> Iterator[tuple[int, Sample]]:
    """Each sample with its cell, but for those that name no profile of these actions.

    With `bare`, what was played is the only player's action and not a tuple of it.
    """
    places = [{_key(action): place for place, action in enumerate(own)} for own in actions]
    for sample in samples:
        profile = (sample.played,) if bare else sample.played
        if not isinstance(profile, tuple) or len(profile) != len(places):
            continue
        cell = 0
        for action, own, count in zip(profile, places, actions.shape, strict=True):
            if (place := own.get(_key(action))) is None:
                break
            cell = cell * count + place
        else:
            yield cell, sample


def _key(action: Any) -> Hashable:
    """The action in a form that can be looked up. A stored list or array comes back as a tuple."""
    if isinstance(action, str | int | float):
        return action
    if hasattr(action, "tolist"):
        return _key(action.tolist())
    return tuple(map(_key, action)) if type(action) in (tuple, list) else id(action)
