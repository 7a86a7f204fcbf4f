"""Text files in blocks of lines, since Polars would map them whole, and CSV and its kin."""

import codecs
import csv
import io
import itertools
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import polars as pl

from equiprobe.core.errors import InputError
from equiprobe.formats.tables.table import FORMULA_START, HEADER_ROWS, Table, Wanted

BLOCK_BYTES = 8_000_000
MAX_ROW_BYTES = 10_000_000
SEPARATORS = ("\t", ";", ",", "|")
MAX_COLUMNS = 20_000
_ESCAPED = re.compile(f"^'({FORMULA_START})")


class Block(NamedTuple):
    """Some lines of UTF-8, and the number of the first."""

    first: int
    content: bytes

    def lines(self) -> pl.DataFrame:
        """The columns "number" and "line"."""
        return pl.read_lines(self.content, row_index_name="number", row_index_offset=self.first)


def blocks(path: Path, skipped: int = 0, *, quoted: bool = False) -> Iterator[Block]:
    """The lines after the `skipped` ones. If `quoted`, no block ends between quotation marks."""
    # Latin-1 leaves each byte as it is, so this only turns every kind of line end into "\n".
    with path.open(encoding="latin-1") as file:
        for _ in range(skipped):
            file.readline()
        first = skipped + 1
        while text := file.read(BLOCK_BYTES):
            rest = [file.readline(MAX_ROW_BYTES)]
            if len(rest[0]) == MAX_ROW_BYTES:
                number = first + text.count("\n")
                raise InputError(f"{path}, line {number} is over {MAX_ROW_BYTES:,} bytes long")
            is_open, room = quoted and (text.count('"') + rest[0].count('"')) % 2, MAX_ROW_BYTES
            while is_open and rest[-1] and room > 0:
                rest.append(file.readline(MAX_ROW_BYTES))
                is_open, room = is_open ^ rest[-1].count('"') % 2, room - len(rest[-1])
            content = "".join([text, *rest]).encode("latin-1").removeprefix(codecs.BOM_UTF8)
            _check_encoding(path, Block(first, content))
            yield Block(first, content)
            first += content.count(b"\n")


def first_lines(path: Path, count: int) -> list[str]:
    """The lines at the top of a text file."""
    every = (line for block in blocks(path) for line in block.lines()["line"].head(count))
    return list(itertools.islice(every, count))


def _check_encoding(path: Path, block: Block) -> None:
    fault = block.content.find(b"\0")
    try:
        block.content.decode("utf-8")
    except UnicodeDecodeError as error:
        fault = error.start
    if fault >= 0:
        number = block.first + block.content.count(b"\n", 0, fault)
        raise InputError(f"{path}, line {number} is not UTF-8 text; save the file as UTF-8")


def open_delimited(path: Path, wanted: Wanted) -> Table:
    """The header is the first line that, split at some separator, names every wanted column."""
    lines = first_lines(path, HEADER_ROWS)
    header = wanted.find((split(line, mark) for line in lines for mark in SEPARATORS), str(path))
    above, which = divmod(header.row, len(SEPARATORS))
    separator, width = SEPARATORS[which], header.width
    # One field more than the header has shows up the rows that are too long.
    read = partial(_read, separator=separator, width=width + 1, chosen=[*header.positions, width])

    def batches() -> Iterator[pl.DataFrame]:
        for block in blocks(path, above + 1, quoted=True):
            try:
                fields = read(block)
            except pl.exceptions.PolarsError:
                fields = read(_requoted(path, block, separator))
            too_long = fields.filter(pl.col(str(width)).str.strip_chars() != "")
            if len(too_long):
                raise InputError(
                    f"{path}, line {too_long['number'][0]}, column {width + 1}: the header has "
                    f"only {width} columns; put quotes around a value that contains {separator!r}"
                )
            yield _unescaped(fields.drop(str(width)))

    return Table(str(path), header, batches(), "line", separator)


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


def _requoted(path: Path, block: Block, separator: str) -> Block:
    """Polars stumbles on a quotation mark within a bare value, such as 9" board."""
    text, clean, lines = io.StringIO(block.content.decode()), io.StringIO(), 0
    reader = csv.reader(text, delimiter=separator, skipinitialspace=True, strict=True)
    writer = csv.writer(clean, delimiter=separator, lineterminator="\n")
    try:
        for row in reader:
            writer.writerow(row)
            lines = reader.line_num
    except csv.Error:
        raise InputError(
            f"{path}, line {block.first + lines}: a quotation mark is out of place; quotes go "
            f"around a whole value, and one within it is written twice"
        ) from None
    return Block(block.first, clean.getvalue().encode())
