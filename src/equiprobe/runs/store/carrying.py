"""Carries samples from a store or a log over to a game whose actions may have changed since."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, Protocol, runtime_checkable

import numpy as np

from equiprobe.errors import InputError
from equiprobe.games import ActionSets, SampledConcaveGame, SampledMarkovGame
from equiprobe.games.episodes import Episode
from equiprobe.games.samples import Sample
from equiprobe.games.symmetric import SampledSymmetricGame
from equiprobe.results.writing import PathLike
from equiprobe.runs.store.database import Database, is_same_file
from equiprobe.runs.store.encoding import Codec, frozen, listed_actions, to_text
from equiprobe.runs.store.identity import action_texts, has_episodes

# The position of an action that the other list lacks. As an index, it picks the padding at the end.
GONE = -1


@runtime_checkable
class HasSamples(Protocol):
    """A log of matches, as `read_log` returns."""

    def samples(self) -> Sequence[Sample]: ...


WarmStart = PathLike | HasSamples


def warm_samples(
    source: WarmStart | None, game: object, actions: ActionSets, store: PathLike | None
) -> Sequence[Sample]:
    """The samples that a user's `warm_start` names. A run's own store is read in any case."""
    if source is None or (store is not None and is_same_file(source, store)):
        return ()
    if isinstance(source, HasSamples):
        return _from_log(source.samples(), game, actions)
    if not isinstance(source, str | os.PathLike):
        raise InputError(
            f"warm_start must be the path of a store, or a log from read_log, "
            f"not a {type(source).__name__}"
        )
    with Database(source, writing=False) as database:
        for leg in database.legs()[:1]:
            if _form(leg.game) != (wanted := _form_of(game)):
                raise InputError(
                    f"the warm start {source} holds {_form(leg.game)}, and the game needs {wanted}"
                )
        return stored_samples(database, game, actions, database.calls)


def stored_samples(
    database: Database, game: object, actions: ActionSets, calls: int
) -> list[Sample]:
    """The first `calls` samples to arrive in a store."""
    codec, carried = Codec(actions), []
    for leg in database.legs() if calls else ():
        samples = codec.samples(database.distinct(leg.number, calls))
        if isinstance(game, SampledSymmetricGame):
            labels = game.roles.labels
            samples = list(_counts(samples, leg.game.get("strategies", labels), labels))
        elif isinstance(game, SampledMarkovGame):
            samples = list(_episodes(samples, leg.game["actions"], listed_actions(actions)))
        carried += samples
    return carried


def _form(described: dict[str, Any]) -> str:
    if has_episodes(described):
        return "episodes"
    is_symmetric = described["kind"] == "SampledSymmetricGame"
    return "counts of strategies" if is_symmetric else "single moves"


def _form_of(game: object) -> str:
    if isinstance(game, SampledMarkovGame):
        return "episodes"
    return "counts of strategies" if isinstance(game, SampledSymmetricGame) else "single moves"


def _counts(samples: list[Sample], old: Sequence[str], new: Sequence[str]) -> Iterator[Sample]:
    """A profile has a count for every strategy, so a new one moves the others along."""
    places = {label: place for place, label in enumerate(old)}
    order = range(len(new)) if list(old) == list(new) else [places.get(n, GONE) for n in new]
    for played, observed, calls in samples:
        counts, payoffs = (*played, 0), (*observed, 0.0)
        yield Sample(tuple(counts[n] for n in order), tuple(payoffs[n] for n in order), calls)


def _episodes(samples: list[Sample], old: list[Any], new: list[Any]) -> Iterator[Sample]:
    """An episode holds its actions as positions. Each comes as often as it happened."""
    if len(old) != len(new):
        return
    moved = list(map(_positions, old, new))
    for _, observed, calls in samples:
        episode = Episode(*observed)
        if old != new:
            actions = tuple(tuple(map(list.__getitem__, moved, own)) for own in episode.actions)
            if any(GONE in own for own in actions):
                continue
            legal = tuple(own and tuple(map(_kept, moved, own)) for own in episode.legal)
            episode = episode._replace(actions=actions, legal=legal)
        yield from [Sample(None, tuple(episode))] * calls


def _positions(old: int | list[str], new: int | list[str]) -> list[int]:
    places = {text: place for place, text in enumerate(action_texts(new))}
    return [places.get(text, GONE) for text in action_texts(old)]


def _kept(moved: list[int], legal: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(sorted(place for index in legal if (place := moved[index]) != GONE))


def _from_log(samples: Sequence[Sample], game: object, actions: ActionSets) -> list[Sample]:
    """A log's samples with the game's own actions, of which a table holds only the text."""
    if _form_of(game) == "episodes":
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
