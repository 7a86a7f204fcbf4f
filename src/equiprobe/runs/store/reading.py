"""A store's samples outside of its own runs: as a warm start, or as a table."""

import json
import os
from collections.abc import Sequence
from typing import Any, Protocol, runtime_checkable

from equiprobe.errors import InputError
from equiprobe.games import ActionSets
from equiprobe.games.samples import Sample
from equiprobe.results.writing import PathLike, as_path
from equiprobe.runs.store.database import Database
from equiprobe.runs.store.encoding import Codec, to_text


@runtime_checkable
class HasSamples(Protocol):
    """A log of matches, as `read_log` returns."""

    def samples(self) -> Sequence[Sample]: ...


WarmStart = PathLike | HasSamples


def warm_samples(
    source: WarmStart | None, actions: ActionSets, store: PathLike | None
) -> Sequence[Sample]:
    """The samples that a user's `warm_start` names. A run's own store is read in any case."""
    if source is None or (store is not None and _same_file(source, store)):
        return ()
    if isinstance(source, HasSamples):
        return _in_terms_of(actions, source.samples())
    if not isinstance(source, str | os.PathLike):
        raise InputError(
            f"warm_start must be the path of a store, or a log from read_log, "
            f"not a {type(source).__name__}"
        )
    with Database(source, writing=False) as database:
        return Codec(actions).samples(database.distinct(database.calls))


def _in_terms_of(actions: ActionSets, samples: Sequence[Sample]) -> list[Sample]:
    """A log's samples with the game's own actions, of which a table holds only the text."""
    named = [{str(action): action for action in own} for own in actions]
    translated = [
        sample._replace(played=tuple(map(dict.get, named, map(str, sample.played))))
        for sample in samples
        if len(sample.played) == len(named)
        and all(str(name) in own for name, own in zip(sample.played, named, strict=True))
    ]
    if samples and not translated:
        raise InputError(
            f"no match in the warm start is a profile of the game; the first is {samples[0].played}"
        )
    return translated


def export_samples(store: PathLike, path: PathLike) -> int:
    """Write a store's samples as .csv, .tsv, .parquet, .jsonl or .xlsx. Returns how many.

    There is one row for each call, in the order asked, with its `leg`, `id` and `seed`. Where
    each player has an action and a reward, each gets a column for both; otherwise the columns
    are `played` and `observed`, with JSON for whatever is not one number or text.
    """
    from equiprobe.formats.table_writing import write_table

    if _same_file(path, store):
        raise InputError(f"the table would replace the store {store}; name another file")
    columns: dict[str, list[Any]] = {"leg": [], "id": [], "seed": []}
    played, observed = [], []
    with Database(store, writing=False) as database:
        players: list[str] = next((leg.game["players"] for leg in database.legs()), [])
        for row in database.rows():
            for name, column in columns.items():
                column.append(getattr(row, name))
            played.append(row.played or "null")
            observed.append(row.observed)
    names = players if len(set(players)) == len(players) else range(len(players))
    columns |= _columns(played, "played", [f"{name} action" for name in names])
    columns |= _columns(observed, "observed", [f"{name} reward" for name in names])
    write_table(path, columns)
    return len(played)


def _columns(texts: list[str], whole: str, parts: list[str]) -> dict[str, list[Any]]:
    values = json.loads(f"[{','.join(texts)}]")
    splits = all(isinstance(value, list) and len(value) == len(parts) for value in values)
    # An episode has no `played`, and its four lists are not the rewards of four players.
    if splits and (whole == "played" or not any(isinstance(v[0], list) for v in values[:1])):
        return {name: [_cell(value[place]) for value in values] for place, name in enumerate(parts)}
    return {whole: list(map(_cell, values))}


def _cell(value: Any) -> Any:
    if isinstance(value, dict):
        return value.get("action", to_text(value))
    return to_text(value) if isinstance(value, list) else value


def _same_file(one: object, other: PathLike) -> bool:
    is_path = isinstance(one, str | os.PathLike)
    return is_path and as_path(one).resolve() == as_path(other).resolve()  # type: ignore[arg-type]
