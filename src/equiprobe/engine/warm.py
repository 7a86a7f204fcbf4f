"""Finds the cells of a table that samples from elsewhere were played in."""

from collections.abc import Hashable, Iterator, Sequence
from typing import Any

from equiprobe.core.actions import ActionSets
from equiprobe.core.samples import Sample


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
