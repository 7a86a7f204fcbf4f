"""A store's samples as a table."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from equiprobe.core.errors import InputError
from equiprobe.core.results.writing import PathLike, is_same_file
from equiprobe.families.markov.episodes import Episode
from equiprobe.runs.plain import from_texts, to_text
from equiprobe.runs.store.database import Database
from equiprobe.runs.store.identity import has_episodes
from equiprobe.runs.store.names import action_names
from equiprobe.runs.store.records import Row

# Samples are read in parts of about this many characters.
PART_LENGTH = 1_000_000

Columns = dict[str, list[Any]]


def export_samples(
    store: PathLike, path: PathLike, *, progress: Callable[[int, int], object] | None = None
) -> int:
    """Write a store's samples as .csv, .tsv, .parquet, .jsonl or .xlsx. Returns how many.

    There is one row for each call, or each step of an episode, in the order asked. The columns
    are in docs/long-runs.md. `progress` is called with the samples read so far, and their total.
    """
    from equiprobe.formats.table_writing import write_table

    if is_same_file(path, store):
        raise InputError(f"the table would replace the store {store}; name another file")
    with Database(store, writing=False) as database:
        write_table(path, _parts(database, progress), database.calls)
    return database.calls


def _parts(database: Database, progress: Callable[[int, int], object] | None) -> Iterator[Columns]:
    yield {"leg": [], "id": [], "seed": []}
    read = 0
    for leg in database.legs():
        for rows in _in_parts(database.rows(leg.number)):
            calls = [(row.leg, row.id, row.seed) for row in rows]
            played = from_texts(row.played for row in rows)
            observed = from_texts(row.observed for row in rows)
            yield _leg_columns(leg.game, calls, played, observed)
            read += len(rows)
            if progress is not None:
                progress(read, database.calls)


def _in_parts(rows: Iterator[Row]) -> Iterator[list[Row]]:
    part, length = [], 0
    for row in rows:
        part.append(row)
        length += len(row.played or "") + len(row.observed)
        if length > PART_LENGTH:
            yield part
            part, length = [], 0
    if part:
        yield part


def _leg_columns(
    game: dict[str, Any], calls: list[Any], played: list[Any], observed: list[Any]
) -> Columns:
    players, first = _distinct(game["players"]), ["leg", "id", "seed"]
    inputs, outputs = (_titled(players, what) for what in ("action", "reward"))
    if has_episodes(game):
        first += ["step", "state"]
        steps = _steps(game["actions"], calls, observed)
        calls, played, observed = map(list, zip(*steps, strict=True))
    elif "strategies" in game:
        strategies = _distinct(game["strategies"])
        inputs, outputs = (_titled(strategies, what) for what in ("count", "payoff"))
        pairs = map(zip, played, observed)
        observed = [[payoff if count else None for count, payoff in own] for own in pairs]
    return (
        _split(calls, "call", first)
        | _split(played, "played", inputs)
        | _split(observed, "observed", outputs)
    )


def _steps(listed: list[Any], calls: list[Any], episodes: list[Any]) -> Iterator[tuple[Any, ...]]:
    actions = [list(map(_action, action_names(own))) for own in listed]
    for call, fields in zip(calls, episodes, strict=True):
        episode = Episode(*fields)
        for step, state in enumerate(episode.states):
            profile = list(map(list.__getitem__, actions, episode.actions[step]))
            yield (*call, step, state), profile, episode.rewards[step]


def _action(text: str) -> Any:
    with suppress(ValueError):
        return json.loads(text)
    return text


def _distinct(names: list[str]) -> Iterable[Any]:
    return names if len(set(names)) == len(names) else range(len(names))


def _titled(names: Iterable[Any], what: str) -> list[str]:
    return [f"{name} {what}" for name in names]


def _split(values: list[Any], whole: str, parts: list[str]) -> Columns:
    """A column for each part if every value has them all, and otherwise one for the whole."""
    if all(isinstance(value, list | tuple) and len(value) == len(parts) for value in values):
        return dict(zip(parts, map(_cells, zip(*values, strict=True)), strict=True))
    return {whole: _cells(values)}


def _cells(values: Sequence[Any]) -> list[Any]:
    return list(values if {dict, list}.isdisjoint(map(type, values)) else map(_cell, values))


def _cell(value: Any) -> Any:
    if isinstance(value, dict):
        return value["action"]
    return to_text(value) if isinstance(value, list) else value
