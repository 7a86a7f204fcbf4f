"""The samples that a user's `warm_start` names: those of another store, or of a log."""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Protocol, runtime_checkable

import numpy as np

from equiprobe.core.actions import ActionSets
from equiprobe.core.errors import InputError
from equiprobe.core.results.writing import PathLike, is_same_file
from equiprobe.core.samples import Sample
from equiprobe.families.concave.game import SampledConcaveGame
from equiprobe.families.markov.game import SampledMarkovGame
from equiprobe.families.symmetric.game import SampledSymmetricGame
from equiprobe.runs.errors import StoreError
from equiprobe.runs.plain import frozen, to_text
from equiprobe.runs.store.carrying import stored_samples
from equiprobe.runs.store.database import Database, NotAStoreError
from equiprobe.runs.store.identity import has_episodes


@runtime_checkable
class HasSamples(Protocol):
    """A log of matches, as `read_log` returns."""

    def samples(self) -> Sequence[Sample]: ...


WarmStart = PathLike | HasSamples


def warm_samples(
    source: WarmStart | None, game: object, actions: ActionSets, store: PathLike | None
) -> Sequence[Sample]:
    """In the game's own actions. A run's own store gives none, since it is read in any case."""
    if source is None or (store is not None and is_same_file(source, store)):
        return ()
    if isinstance(source, HasSamples):
        return _from_log(source.samples(), game, actions)
    if not isinstance(source, str | os.PathLike):
        raise InputError(
            f"warm_start must be the path of a store, or a log from read_log, "
            f"not a {type(source).__name__}"
        )
    wanted = _form(isinstance(game, SampledMarkovGame), isinstance(game, SampledSymmetricGame))
    try:
        database = Database(source, writing=False)
    except NotAStoreError as error:
        raise StoreError(
            f"{error}. If it is a log, name its columns, as in "
            f'warm_start=read_log(path, "a,b", winner="winner")'
        ) from None
    with database:
        for leg in database.legs()[:1]:
            if (held := _form(has_episodes(leg.game), "strategies" in leg.game)) != wanted:
                raise InputError(
                    f"the warm start {source} holds {held}, and the game needs {wanted}"
                )
        return stored_samples(database, game, actions, database.calls, database.legs())


def _form(episodes: bool, counts: bool) -> str:
    return "episodes" if episodes else "counts of strategies" if counts else "single moves"


def _from_log(samples: Sequence[Sample], game: object, actions: ActionSets) -> list[Sample]:
    """A log's samples with the game's own actions, of which a table holds only the text."""
    if isinstance(game, SampledMarkovGame):
        raise InputError("a log of matches has no states; warm-start a Markov game from a store")
    named = [_by_text(own) for own in actions]
    carried = []
    for sample in samples:
        if len(sample.played) != len(named):
            continue
        texts = list(map(str, sample.played))
        if isinstance(game, SampledConcaveGame):
            carried += [sample._replace(played=points) for points in _as_points(texts)]
        elif all(map(dict.__contains__, named, texts)):
            places = list(map(dict.__getitem__, named, texts))
            if isinstance(game, SampledSymmetricGame):
                carried.append(_as_counts(sample, places, game))
            else:
                played = tuple(own[place] for own, place in zip(actions, places, strict=True))
                carried.append(sample._replace(played=played))
    if samples and not carried:
        raise InputError(
            f"no match in the warm start is a profile of the game; the first is {samples[0].played}"
        )
    return carried


def _by_text(own: Sequence[Any]) -> dict[str, int]:
    """Each action's position by its text, and a tuple's also by the JSON that an export has."""
    places = {str(action): place for place, action in enumerate(own)}
    for place, action in enumerate(own):
        if isinstance(action, tuple):
            with suppress(TypeError):
                places.setdefault(to_text(action), place)
    return places


def _as_points(texts: list[str]) -> list[Any]:
    try:
        return [frozen(list(map(json.loads, texts)))]
    except ValueError:
        return []


def _as_counts(sample: Sample, places: list[int], game: SampledSymmetricGame) -> Sample:
    roles = game.roles
    strategies = roles.starts[roles.role_of_player] + places
    counts = np.bincount(strategies, minlength=len(roles.owner))
    means = np.bincount(strategies, sample.observed, len(counts)) / np.maximum(counts, 1)
    return Sample(tuple(counts.tolist()), tuple(means.tolist()), sample.calls)
