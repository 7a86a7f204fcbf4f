"""A store's samples as a table."""

from collections.abc import Callable, Iterator, Sequence
from operator import attrgetter
from typing import Any

from equiprobe.core.errors import InputError
from equiprobe.core.plain import from_texts, to_text
from equiprobe.core.results.writing import PathLike, is_same_file
from equiprobe.engine.problem import stored_codec
from equiprobe.runs.store.database import Database, Row

# Samples are read in parts of about this many characters.
PART_LENGTH = 1_000_000
FIRST_COLUMNS = ("leg", "id", "seed")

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
    yield {name: [] for name in FIRST_COLUMNS}
    read = 0
    for leg in database.legs():
        codec = stored_codec(leg.game)
        for rows in _in_parts(database.rows(leg.number)):
            played = from_texts(row.played for row in rows)
            observed = from_texts(row.observed for row in rows)
            samples, columns = codec.export(leg.game, played, observed)
            calls = [rows[sample] for sample in samples]
            first = {name: list(map(attrgetter(name), calls)) for name in FIRST_COLUMNS}
            yield first | {name: _cells(values) for name, values in columns.items()}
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


def _cells(values: Sequence[Any]) -> list[Any]:
    return list(values if {dict, list}.isdisjoint(map(type, values)) else map(_cell, values))


def _cell(value: Any) -> Any:
    if isinstance(value, dict):
        return value["action"]
    return to_text(value) if isinstance(value, list) else value
