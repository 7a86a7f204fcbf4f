"""Opening a log with the columns that were named, and the others, which may hold its ids."""

import os
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from equiprobe.formats.paths import existing_file
from equiprobe.formats.tables import Table, open_table
from equiprobe.formats.tables.delimited import delimited_header
from equiprobe.formats.tables.json_lines import plain_keys
from equiprobe.formats.tables.pgn import open_pgn, pgn_tags
from equiprobe.formats.tables.sources import MAX_FILE_BYTES, read_sheets
from equiprobe.formats.tables.table import HEADER_ROWS, find_header, plain_name

_JSON = (".json", ".jsonl", ".ndjson")
_UNREADABLE = (TypeError, ValueError, NotImplementedError, OverflowError, pl.exceptions.PolarsError)


def suffix_of(source: Any) -> str | None:
    """A file's suffix in lower case, or None for a data frame."""
    return Path(source).suffix.lower() if isinstance(source, str | os.PathLike) else None


def open_log(source: Any, wanted: Sequence[str], others: Sequence[str] = ()) -> Table:
    """The wanted columns of a table or of a PGN file, and then the others."""
    if suffix_of(source) == ".pgn":
        return open_pgn(existing_file(source, MAX_FILE_BYTES), [*wanted, *others])
    table = open_table(source, [*wanted, *others])
    if not others or suffix_of(source) in _JSON:
        return table
    return replace(table, batches=(_without_notes(own, len(wanted)) for own in table.batches))


def _without_notes(batch: pl.DataFrame, wanted: int) -> pl.DataFrame:
    """Without the rows that are blank in the wanted columns, such as a footnote."""
    filled = pl.nth(range(1, wanted + 1)).cast(pl.String).str.contains(r"\S")
    if batch.to_series(1).cast(pl.String).str.contains(r"\S").all(ignore_nulls=False):
        return batch
    return batch.filter(pl.any_horizontal(filled))


def other_columns(source: Any, wanted: Sequence[str]) -> list[str]:
    """The log's other columns that have a name of their own and plain values."""
    names = []
    # Whatever is wrong with the log is explained when it is opened.
    with suppress(*_UNREADABLE):
        if suffix_of(source) is not None:
            source = existing_file(source, MAX_FILE_BYTES)
        names = [name for name in _header(source, wanted) if isinstance(name, str)]
    uses = Counter(map(plain_name, [*names, *wanted, "", ""]))
    return [name for name in names if uses[plain_name(name)] == 1]


def _header(source: Any, wanted: Sequence[str]) -> Sequence[str | None]:
    match suffix_of(source):
        case None if hasattr(source, "iloc"):
            # Polars cannot take every kind of column that pandas holds.
            return [name for name, values in source.items() if _is_plain(values)]
        case None:
            frame = (
                source if isinstance(source, pl.LazyFrame) else pl.DataFrame(source, strict=False)
            )
            return _plain_columns(frame.lazy())
        case ".parquet" | ".pq":
            return _plain_columns(pl.scan_parquet(source, glob=False))
        case suffix if suffix in _JSON:
            return plain_keys(Path(source))
        case ".pgn":
            return pgn_tags(Path(source))
        case ".xlsx" | ".xlsm" | ".xls":
            sheets = read_sheets(Path(source)).values()
            rows = (row for sheet in sheets for row in sheet.head(HEADER_ROWS).rows())
            return find_header(rows, wanted, str(source)).names
    return delimited_header(Path(source), wanted).names


def _plain_columns(frame: pl.LazyFrame) -> list[str]:
    kinds = frame.collect_schema().items()
    return [name for name, kind in kinds if not kind.is_nested() and kind != pl.Object]


def _is_plain(values: Any) -> bool:
    with suppress(*_UNREADABLE):
        return bool(_plain_columns(pl.DataFrame(values.to_frame("values"), strict=False).lazy()))
    return False
