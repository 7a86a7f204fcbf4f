"""Writing a table, in which users' names stay text."""

import io
import math
import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from equiprobe.errors import InputError
from equiprobe.formats.paths import by_suffix
from equiprobe.formats.tables.table import FORMULA_START
from equiprobe.results.writing import PathLike, write_atomically

MAX_SHEET_ROWS = 1_048_575
MAX_SHEET_COLUMNS = 16_384
MAX_CELL_LENGTH = 32_767
# Spreadsheets keep 15 digits of a number.
LARGEST_EXACT = 10**15
_NEGATIVE_NUMBER = r"^-\d+(\.\d+)?$"


def write_table(path: PathLike, columns: Mapping[str, Sequence[Any]]) -> None:
    """Write columns as .csv, .tsv, .parquet, .jsonl or .xlsx, or else leave the file as it was.

    A column that is not all numbers, or all truth values, is written as text. In CSV and TSV, text
    that a spreadsheet would run as a formula gets an apostrophe, which `read_log` takes off.
    """
    write = by_suffix(_WRITERS, path, "write")
    if len({len(values) for values in columns.values()}) > 1:
        raise InputError("the columns of a table must all be of one length")
    content = io.BytesIO()
    write(pl.DataFrame({name: _series(own) for name, own in columns.items()}), content)
    write_atomically(path, content.getvalue())


def _series(values: Sequence[Any]) -> pl.Series:
    if isinstance(values, np.ndarray) and values.ndim == 1 and values.dtype.kind in "biuf":
        return pl.Series(values)
    plain = [value.item() if isinstance(value, np.generic) else value for value in values]
    kinds = set(map(type, plain)) - {type(None)}
    if kinds == {bool}:
        return pl.Series(plain)
    if kinds == {int} and all(abs(value or 0) < 2**63 for value in plain):
        return pl.Series(plain, dtype=pl.Int64)
    if float in kinds and kinds <= {int, float}:
        return pl.Series(plain, dtype=pl.Float64, strict=False)
    return pl.Series([None if value is None else str(value) for value in plain], dtype=pl.String)


def _write_delimited(frame: pl.DataFrame, file: io.BytesIO, separator: str) -> None:
    text = pl.col(pl.String)
    risky = text.str.contains(f"^{FORMULA_START}") & ~text.str.contains(_NEGATIVE_NUMBER)
    frame = frame.with_columns(pl.when(risky).then("'" + text).otherwise(text).name.keep())
    frame = frame.rename(lambda name: f"'{name}" if re.match(FORMULA_START, name) else name)
    # Quotes keep a name whole in a spreadsheet that splits at another separator.
    frame.write_csv(file, separator=separator, quote_style="non_numeric")


def _write_workbook(frame: pl.DataFrame, file: io.BytesIO) -> None:
    import xlsxwriter

    if frame.height > MAX_SHEET_ROWS or frame.width > MAX_SHEET_COLUMNS:
        raise InputError(
            f"a sheet holds {MAX_SHEET_ROWS:,} rows and {MAX_SHEET_COLUMNS:,} columns, and the "
            f"table has {frame.height:,} and {frame.width:,}; write .csv or .parquet"
        )
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        for column, series in enumerate(frame):
            for row, value in enumerate([series.name, *series]):
                if _is_sheet_number(value):
                    sheet.write(row, column, value)
                elif value is not None:
                    if len(str(value)) > MAX_CELL_LENGTH:
                        raise InputError(f"a cell holds {MAX_CELL_LENGTH:,} characters; write .csv")
                    # Polars' own writer lets text such as {=A1} become a formula.
                    sheet.write_string(row, column, str(value))


def _is_sheet_number(value: Any) -> bool:
    if isinstance(value, int):
        return abs(value) < LARGEST_EXACT
    return isinstance(value, float) and math.isfinite(value)


_WRITERS: dict[str, Callable[[pl.DataFrame, io.BytesIO], object]] = {
    ".csv": partial(_write_delimited, separator=","),
    ".tsv": partial(_write_delimited, separator="\t"),
    ".parquet": pl.DataFrame.write_parquet,
    ".jsonl": pl.DataFrame.write_ndjson,
    ".xlsx": _write_workbook,
}
