"""Some columns of a table, a batch of rows at a time, with the place that each row came from."""

import reprlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from equiprobe.core.errors import InputError

# The header is looked for among this many rows at the top.
HEADER_ROWS = 100
# Spreadsheets take text that starts so for a formula, unless an apostrophe comes first.
FORMULA_START = r"'*[=+\-@\t\r]"
# What a spreadsheet shows for a formula that failed, in any language, or for too narrow a column.
SPREADSHEET_ERROR = r"#N/[AD]|#NV|#[^\sa-z\d][^\sa-z]+[!?]|#{3,}|Err:\d{3}"


class Column(NamedTuple):
    """A batch of one column's values, the number of each one's row, and that number in words."""

    name: str | None
    values: pl.Series
    rows: pl.Series
    place: Callable[[int], str]

    def text(self) -> pl.Series:
        """The values as text, none of which may be missing."""
        self.refuse(self.values.is_null(), "is not allowed")
        text = self.values.cast(pl.String)
        self.refuse(text.str.contains(f"^(?:{SPREADSHEET_ERROR})$"), "is a spreadsheet's error")
        return text

    def refuse(self, faults: pl.Series, complaint: str) -> None:
        """Raise for the first fault, if there is one."""
        if faults.any():
            raise self.error(faults, complaint)

    def error(self, faults: pl.Series, complaint: str) -> InputError:
        """The error for the first fault. The complaint follows the value."""
        first = faults.arg_true()[0]
        value = self.values[first]
        shown = "an empty cell" if value is None else reprlib.repr(value)
        return InputError(f"{self.cell(first)}: {shown} {complaint}")

    def cell(self, index: int) -> str:
        """Where one of the values stands, in words."""
        column = "" if self.name is None else f", column {self.name!r}"
        return f"{self.place(self.rows[index])}{column}"


@dataclass(frozen=True)
class Table:
    """The columns that were asked for, not yet read.

    Attributes:
        name: What messages call the table.
        columns: The columns' names.
        batches: Frames whose first column numbers the rows, and whose others are `columns`.
        place: A row's number in words, such as "log.csv, line 3".
        separator: Between the fields, if the table is delimited text.
    """

    name: str
    columns: Sequence[str]
    batches: Iterator[pl.DataFrame]
    place: Callable[[int], str]
    separator: str | None = None

    def __iter__(self) -> Iterator[list[Column]]:
        """The columns in batches, without stray spaces or blank rows. An empty cell is null."""
        for batch in self.batches:
            batch = batch.with_columns(pl.col(pl.String).str.strip_chars().replace("", None))
            batch = batch.filter(pl.any_horizontal(pl.exclude(batch.columns[0]).is_not_null()))
            rows, *values = batch.get_columns()
            if len(rows):
                named = zip(self.columns, values, strict=True)
                yield [Column(name, own, rows, self.place) for name, own in named]


class Header(NamedTuple):
    """Which row is the header, its names, and where among them the wanted columns stand."""

    row: int
    names: Sequence[str | None]
    positions: list[int]


def placing(table: str, unit: str) -> Callable[[int], str]:
    """Puts the number of a "line" or a "row" into words."""
    return lambda number: f"{table}, {unit} {number}"


def plain_name(name: object) -> str:
    """A column's name, apart from its letter case and stray spaces."""
    return " ".join(str(name or "").split()).casefold()


def find_header(rows: Iterable[Sequence[str | None]], wanted: Sequence[str], table: str) -> Header:
    """The first of some rows that names all the wanted columns."""
    best: Sequence[str | None] = []
    best_score, missing = (0, 0), list(wanted)
    for index, row in enumerate(rows):
        present = set(map(plain_name, row))
        absent = [name for name in wanted if plain_name(name) not in present]
        if not absent:
            return Header(index, row, [_position(row, name, table) for name in wanted])
        # Failing a whole match, the header is most likely the first of the fullest rows.
        score = len(wanted) - len(absent), sum(map(bool, row))
        if score > best_score:
            best, best_score, missing = row, score, absent
    if not best:
        raise InputError(f"{table} is empty")
    names = ", ".join(reprlib.repr(name) for name in best[:30] if name)
    raise InputError(f"{table} has no column {missing[0]!r}; its columns are {names}")


def _position(header: Sequence[str | None], name: str, table: str) -> int:
    alike = [at for at, own in enumerate(header) if plain_name(own) == plain_name(name)]
    best = [at for at in alike if header[at] == name] or alike
    if len(best) > 1:
        raise InputError(
            f"{table}: columns {best[0] + 1} and {best[1] + 1} are both called {name!r}; rename one"
        )
    return best[0]
