"""Carries a store's samples over to a game whose actions may have changed since."""

from collections.abc import Iterator, Sequence
from typing import Any

from equiprobe.core.actions import ActionSets
from equiprobe.core.samples import Sample
from equiprobe.families.markov.episodes import Episode
from equiprobe.families.markov.game import SampledMarkovGame
from equiprobe.families.symmetric.game import SampledSymmetricGame
from equiprobe.runs.store.database import Database
from equiprobe.runs.store.encoding import Codec
from equiprobe.runs.store.identity import strategy_labels
from equiprobe.runs.store.names import action_names, listed_actions
from equiprobe.runs.store.records import Leg

# The position of an action that the other list lacks. As an index, it picks the padding at the end.
GONE = -1


def stored_samples(
    database: Database, game: object, actions: ActionSets, calls: int, legs: Sequence[Leg]
) -> list[Sample]:
    """What some legs have among the first `calls` samples to arrive in a store."""
    listed, codec, carried = listed_actions(actions), Codec(actions), []
    for leg in legs if calls else ():
        samples = codec.samples(database.distinct(leg.number, calls))
        if isinstance(game, SampledSymmetricGame):
            samples = list(_counts(samples, leg.game["strategies"], strategy_labels(game)))
        elif isinstance(game, SampledMarkovGame):
            samples = list(_episodes(samples, leg.game["actions"], listed))
        carried += samples
    return carried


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
    places = {text: place for place, text in enumerate(action_names(new))}
    return [places.get(text, GONE) for text in action_names(old)]


def _kept(moved: list[int], legal: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(sorted(place for index in legal if (place := moved[index]) != GONE))
