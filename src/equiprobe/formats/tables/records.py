"""Records that are read one at a time, as the batches of a table."""

import itertools
from collections.abc import Callable, Iterator, Sequence

import polars as pl

from equiprobe.core.errors import InputError

BATCH_RECORDS = 50_000


def in_batches(
    records: Iterator[list[str | None]], keys: Sequence[str], place: Callable[[int], str]
) -> Iterator[pl.DataFrame]:
    """Each record holds the text of these keys. They are numbered from 1."""
    first, schema = 1, dict.fromkeys(map(str, range(len(keys))), pl.String)
    empty: list[str | None] = [None] * len(keys)
    while batch := list(itertools.islice(records, BATCH_RECORDS)):
        if empty in batch:
            raise InputError(f"{place(first + batch.index(empty))} has none of {list(keys)}")
        yield pl.DataFrame(batch, schema, orient="row").with_row_index("number", first)
        first += len(batch)
