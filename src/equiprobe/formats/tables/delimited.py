"""CSV, TSV and their kin."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import polars as pl

from equiprobe.errors import InputError
from equiprobe.formats.tables.table import (
    FORMULA_START,
    HEADER_ROWS,
    Table,
    find_header,
    in_batches,
)

SEPARATORS = ("\t", ";", ",", "|")
MAX_COLUMNS = 20_000


def scan_lines(path: Path) -> pl.LazyFrame:
    """The columns "number" and "line" of a text file, without its byte-order mark."""
    lines = pl.scan_lines(path, row_index_name="number", row_index_offset=1, glob=False)
    return lines.with_columns(pl.col("line").str.strip_prefix("\ufeff"))


def first_lines(path: Path, count: int) -> list[str]:
    """The lines at the top of a text file."""
    try:
        lines = scan_lines(path).head(count).collect()["line"]
    except pl.exceptions.PolarsError as error:
        raise unreadable(path, error) from None
    if lines.str.contains("\0", literal=True).any():
        raise InputError(f"{path} is not UTF-8 text; save it as CSV UTF-8")
    if len(lines) == 1 and "\r" in lines[0].strip():
        raise InputError(f"{path} ends its lines with a bare carriage return; save it as CSV UTF-8")
    return lines.to_list()


def split(lines: Sequence[str], separator: str) -> list[list[str | None]]:
    """Each line's fields, trimmed. A line whose quotes are amiss stays in one piece."""
    return [_fields(line, separator) for line in lines]


def open_delimited(path: Path, wanted: Sequence[str]) -> Table:
    """The header is the first line that, split at some separator, names every wanted column."""
    lines = first_lines(path, HEADER_ROWS)
    headers = [_fields(line, separator) for line in lines for separator in SEPARATORS]
    index, positions = find_header(headers, wanted, str(path))
    above, separator = index // len(SEPARATORS), SEPARATORS[index % len(SEPARATORS)]
    # One field more than the header has shows up the rows that are too long.
    width = len(headers[index])
    fields = _scan(path, separator, width + 1, skipped=above + 1)
    place = partial(_place, path, fields)

    def batches() -> Iterator[pl.DataFrame]:
        chosen = fields.select("number", *map(str, positions), extra=str(width))
        try:
            for batch in in_batches(chosen):
                too_long = batch.filter(pl.col("extra").str.strip_chars() != "")
                if len(too_long):
                    raise InputError(
                        f"{place(too_long['number'][0])}, column {width + 1}: the header has only "
                        f"{width} columns; put quotes around a value that contains {separator!r}"
                    )
                yield _unescaped(batch.drop("extra"))
        except pl.exceptions.PolarsError as error:
            raise unreadable(path, error, separator, above) from None

    return Table(str(path), wanted, batches(), place, separator)


def unreadable(path: Path, error: Exception, separator: str = "", above: int = 0) -> InputError:
    """Polars does not say which line it stumbled on, so look for that line."""
    field = f'(?:"(?:[^"]|"")*"|[^"{separator}]*)'
    well_quoted = re.compile(f"{field}(?:[{separator or ' '}]{field})*")
    record, start = "", 1
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            try:
                record += line.decode("utf-8")
            except UnicodeDecodeError:
                return InputError(f"{path}, line {number} is not UTF-8 text; save it as CSV UTF-8")
            if separator and number > above + 1 and '"' in record:
                if record.count('"') % 2 and len(record) < 100_000:
                    continue
                if not well_quoted.fullmatch(record.rstrip("\r\n")):
                    break
            record, start = "", number + 1
    if record:
        return InputError(
            f"{path}, line {start}: a quotation mark is out of place; quotes go around a whole "
            f"value, and one within it is written twice"
        )
    return InputError(f"cannot read {path}: {str(error).splitlines()[0]}")


def _scan(source: Path | bytes, separator: str, width: int, skipped: int = 0) -> pl.LazyFrame:
    """The column "number", then the fields as text in the columns "0", "1" and so on."""
    return pl.scan_csv(
        source,
        has_header=False,
        separator=separator,
        schema=dict.fromkeys(map(str, range(width)), pl.String),
        skip_lines=skipped,
        row_index_name="number",
        row_index_offset=skipped + 1,
        missing_columns="insert",
        extra_columns="ignore",
        truncate_ragged_lines=True,
        glob=False,
    )


def _fields(line: str, separator: str) -> list[str | None]:
    if line.count(separator) > MAX_COLUMNS:
        raise InputError(f"a table may have at most {MAX_COLUMNS:,} columns")
    fields: Sequence[str | None] = line.split(separator)
    if '"' in line:
        try:
            row = pl.read_csv(
                line.encode(), has_header=False, separator=separator, infer_schema=False
            )
            fields = _unescaped(row).row(0)
        except pl.exceptions.PolarsError:
            fields = [line]
    return [(field or "").strip() or None for field in fields]


def _unescaped(fields: pl.DataFrame) -> pl.DataFrame:
    """Without the quotes that Polars keeps after a stray space, or a formula's apostrophe."""
    text = pl.col(pl.String).str
    marked = pl.any_horizontal(text.starts_with(" "), text.starts_with("'")).any()
    if not fields.select(marked).item():
        return fields
    unquoted = text.replace(r'^ +"(.*)" *$', "$1")
    return fields.with_columns(unquoted.str.replace(f"^'({FORMULA_START})", "$1"))


def _place(path: Path, fields: pl.LazyFrame, number: int) -> str:
    """A row's line is further down by each line break within the quoted values above it."""
    breaks = pl.sum_horizontal(pl.col(pl.String).str.count_matches("\n", literal=True)).sum()
    try:
        first = fields.select("number").head(1).collect().item()
        number += fields.head(number - first).select(breaks).collect(engine="streaming").item()
    except pl.exceptions.PolarsError:
        pass  # A later fault in the file must not hide this one.
    return f"{path}, line {number:d}"
