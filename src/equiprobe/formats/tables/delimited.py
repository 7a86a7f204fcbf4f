"""CSV, TSV and their kin."""

import csv
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import polars as pl

from equiprobe.errors import InputError
from equiprobe.formats.tables.table import FORMULA_START, HEADER_ROWS, Table, find_header, placing
from equiprobe.formats.tables.text import Block, blocks, first_lines

SEPARATORS = ("\t", ";", ",", "|")
MAX_COLUMNS = 20_000
_ESCAPED = re.compile(f"^'({FORMULA_START})")


def open_delimited(path: Path, wanted: Sequence[str]) -> Table:
    """The header is the first line that, split at some separator, names every wanted column."""
    lines = first_lines(path, HEADER_ROWS)
    headers = (split(line, separator) for line in lines for separator in SEPARATORS)
    index, header, positions = find_header(headers, wanted, str(path))
    above, separator = index // len(SEPARATORS), SEPARATORS[index % len(SEPARATORS)]
    place, width = placing(str(path), "line"), len(header)

    def batches() -> Iterator[pl.DataFrame]:
        for block in blocks(path, above + 1, quoted=True):
            try:
                # One field more than the header has shows up the rows that are too long.
                fields = _read(block, separator, width + 1, [*positions, width])
            except pl.exceptions.PolarsError as error:
                raise _misquoted(path, block, separator, error) from None
            too_long = fields.filter(pl.col(str(width)).str.strip_chars() != "")
            if len(too_long):
                raise InputError(
                    f"{place(too_long['number'][0])}, column {width + 1}: the header has only "
                    f"{width} columns; put quotes around a value that contains {separator!r}"
                )
            yield _unescaped(fields.drop(str(width)))

    return Table(str(path), wanted, batches(), place, separator)


def split(line: str, separator: str) -> list[str | None]:
    """One line's fields, trimmed. A line whose quotes are amiss stays in one piece."""
    if line.count(separator) > MAX_COLUMNS:
        raise InputError(f"a table may have at most {MAX_COLUMNS:,} columns")
    fields = _quoted_fields(line, separator) if '"' in line else line.split(separator)
    return [field.strip() or None for field in fields]


def _quoted_fields(line: str, separator: str) -> list[str]:
    # A call to Polars costs milliseconds, which a matrix would pay for each of its rows.
    reader = csv.reader([line, ""], delimiter=separator, skipinitialspace=True)
    try:
        fields = next(reader)
    except csv.Error:
        return [line]
    if reader.line_num > 1:  # a quote is never closed
        return [line]
    return [_ESCAPED.sub(r"\1", field) if field.startswith("'") else field for field in fields]


def _read(block: Block, separator: str, width: int, chosen: list[int]) -> pl.DataFrame:
    """The column "number" with each row's line, then the chosen fields as text."""
    fields = pl.scan_csv(
        # Polars would take a block that starts like a compressed file for one.
        b"\n" + block.content,
        has_header=False,
        skip_lines=1,
        separator=separator,
        schema=dict.fromkeys(map(str, range(width)), pl.String),
        row_index_name="number",
        row_index_offset=block.first,
        missing_columns="insert",
        extra_columns="ignore",
        truncate_ragged_lines=True,
    )
    read = fields.select("number", *map(str, chosen)).collect()
    if b'"' not in block.content or len(read) > block.content.count(b"\n", 0, -1):
        return read
    breaks = pl.sum_horizontal(pl.col(pl.String).str.count_matches("\n", literal=True))
    return fields.select(pl.col("number") + breaks.cum_sum() - breaks, *map(str, chosen)).collect()


def _unescaped(fields: pl.DataFrame) -> pl.DataFrame:
    """Without the quotes that Polars keeps after a stray space, or a formula's apostrophe."""
    text = pl.col(pl.String).str
    marked = pl.any_horizontal(text.starts_with(" "), text.starts_with("'")).any()
    if not fields.select(marked).item():
        return fields
    unquoted = text.replace(r'^ +"(.*)" *$', "$1")
    return fields.with_columns(unquoted.str.replace(_ESCAPED.pattern, "$1"))


def _misquoted(path: Path, block: Block, separator: str, error: Exception) -> InputError:
    """Polars does not say which line it stumbled on, so look for that line."""
    field = f'(?:"(?:[^"]|"")*+"|[^"\\n{separator}]*+)'
    rows = re.compile(f"(?:{field}(?:[{separator}]{field})*+\\r?\\n)*+")
    text = block.content.decode() + "\n"
    sound = rows.match(text)
    if sound is None or sound.end() == len(text):
        return InputError(f"cannot read {path}: {str(error).splitlines()[0]}")
    number = block.first + text.count("\n", 0, sound.end())
    return InputError(
        f"{path}, line {number}: a quotation mark is out of place; quotes go around a whole "
        f"value, and one within it is written twice"
    )
