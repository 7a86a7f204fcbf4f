"""The cells of a matrix, from text or a workbook, and the payoff or pair that each holds."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from equiprobe.arrays import Floats
from equiprobe.core.errors import InputError
from equiprobe.formats.matrix.readings import AmbiguityError, Payoffs
from equiprobe.formats.tables import Column, NumberReader
from equiprobe.formats.tables.sources import read_sheets
from equiprobe.formats.tables.table import GROUPED, SPREADSHEET_ERROR
from equiprobe.formats.tables.text import first_lines, split

MAX_ENTRIES = 10_000_000
_MINUS = "\N{MINUS SIGN}"
_PAYOFF = re.compile(
    rf"[(\[]?[\s+\-{_MINUS}$€£]*[.,]?\d[\d\s.,;eE+\-{_MINUS}/%$€£]*[)\]]?"
    rf"|(?i:[+\-]?inf|nan|n/?a|<na>|null)|{SPREADSHEET_ERROR}"
)
_WORD = r"""\([^)]*\)|\[[^\]]*\]|"[^"]*"|\S+"""
_BRACKETED = re.compile(r'(^|,) *(\([^)"]*\)|\[[^\]"]*\]) *(?=,|$)')
# A tuple as Python prints it: two names, then numbers.
_TUPLE = re.compile(r"""\(\s*(['"])(.*)\1,\s*(['"])(.*)\3,([^'"]*)\),?""")
# An array as NumPy prints it, or as Python or MATLAB would take it.
_ARRAY = re.compile(r"\s*(?:\w+\s*=\s*)?(?:[\w.]+\()?(\[[^\"']*\])(?:,\s*dtype=[\w.]+)?\)?;?\s*")
# Comments, Markdown's rules and fences, and the name that MATLAB or Julia prints above an array.
_NO_CELLS = re.compile(r"# .*|```.*|[\s|:+]*-{3}[\s|:+\-]*|\w+ =|.*\{\w+\}:")
_PARTIAL_PRINT = re.compile(r"\s*(Columns? \d+( (through|and) \d+)?:?|\S+ \*)")

Cells = list[str | None]
_PAIR = r"^[(\[]?\s*([^,;()\[\]\s]+)\s*[,;]\s*([^,;()\[\]\s]+)\s*[)\]]?$"
_FRACTION = r"^([^/]+?)\s*/\s*([^/]+)$"
# What one number with a decimal comma looks like, and what no pair of payoffs does.
_DECIMAL = "^[+\\-\N{MINUS SIGN}]?\\d+,\\d+([eE][+\\-]?\\d+|\\s*[%€])?$"
_SURELY_DECIMAL = r",(0\d|\d{5}|\d+\s*[eE%€])"
_BLANK = re.compile("(?i)[-\N{EN DASH}\N{EM DASH}]*|x|nan|n/?a|<na>|null")


class Row(NamedTuple):
    """A row's number in the file and its cells, of which a blank row has none."""

    number: int
    cells: Cells


class Grid(NamedTuple):
    """Rows of a file. The separator is " " for any run of blanks, and None in a workbook."""

    file: Path
    rows: list[Row]
    separator: str | None

    def place(self, row: Row) -> str:
        """Where a row stands, in words."""
        return f"{self.file}, {'line' if self.separator else 'row'} {row.number}"


def is_payoff(cell: str | None) -> bool:
    """Whether a cell is meant as a number or a pair, even a faulty one, and so not as a label."""
    return cell is not None and _PAYOFF.fullmatch(cell) is not None


def is_text(cell: str | None) -> bool:
    """Whether a cell is neither empty nor meant as a payoff."""
    return cell is not None and not is_payoff(cell)


def read_grid(file: Path) -> Grid:
    """Every row, without the empty cells to the left and right of the table."""
    rows, separator = (_sheet(file), None) if file.suffix.lower() == ".xlsx" else _text(file)
    if sum(len(row.cells) for row in rows) > MAX_ENTRIES:
        raise InputError(f"{file} has more than the limit of {MAX_ENTRIES:,} cells")
    filled = [cells for _, cells in rows if any(map(is_payoff, cells))]
    if not filled:
        raise InputError(f"{file} holds no payoffs: no row has a number in it")
    margin = min(next(at for at, cell in enumerate(cells) if cell) for cells in filled)
    for _, cells in rows:
        if not any(cells[:margin]):
            del cells[:margin]
        while cells and cells[-1] is None:
            cells.pop()
    return Grid(file, rows, separator)


def _sheet(file: Path) -> list[Row]:
    """The rows of the one sheet that has payoffs."""
    filled = {}
    for name, sheet in read_sheets(file).items():
        rows = [[(cell or "").strip() or None for cell in row] for row in sheet.iter_rows()]
        if any(is_payoff(cell) for row in rows for cell in row):
            filled[name] = _numbered(rows)
    if len(filled) > 1:
        raise InputError(f"{file} has numbers in the sheets {list(filled)}; keep only the matrix")
    return next(iter(filled.values()), [])


def _text(file: Path) -> tuple[list[Row], str]:
    lines = [line.rstrip() for line in first_lines(file, MAX_ENTRIES)]
    lines = ["" if _NO_CELLS.fullmatch(line) else line for line in lines]
    for number, line in enumerate(lines, 1):
        if line.count('"') % 2 and re.search(r'(^|[,;\t])"', line):
            raise InputError(f"{file}, line {number}: a quoted value must end on its own line")
        if _PARTIAL_PRINT.fullmatch(line):
            raise InputError(
                f"{file}, line {number}: the matrix was printed in parts or with a common factor; "
                f"save it whole, as with writematrix"
            )
    if any("[,1]" in line for line in lines):  # as R prints the numbers of rows and columns
        lines = [re.sub(r"\[,(\d+)\]|\[(\d+),\]", r"\1\2", line) for line in lines]
    if array := _array_rows("\n".join(lines)):
        return array, " "
    cells, separator = _split(lines)
    return _numbered(cells), separator


def _split(lines: list[str]) -> tuple[list[Cells], str]:
    # Titles come first and notes last, so the last line that ends in a number is the best guide.
    ends = (line for end in (r"\d\W*$", r"\d") for line in lines[::-1] if re.search(end, line))
    last = next(ends, "").strip()
    if _TUPLE.fullmatch(last):
        return [_tuple_cells(line.strip()) for line in lines], ","
    bare = re.sub(r'\([^)]*\)|\[[^\]]*\]|"[^"]*"', "0", last)
    spaced = re.search(r",[+\-]?[\d.]+ +[+\-.]*\d|^[+\-\d.]+ +[+\-.]*\d[\d\s.,+\-]*$", bare)
    marks = "\t;|," if re.search(r"\|\s*[+\-]?\d", bare) else "\t;,"
    separator = next((mark for mark in marks if mark in bare), " ")
    if separator == " " or (separator == "," and spaced):
        words = pl.Series(lines, dtype=pl.String).str.extract_all(_WORD)
        return words.list.eval(pl.element().str.strip_chars('"')).to_list(), " "
    # Within brackets a comma parts two payoffs, and not two cells.
    if separator == ",":
        lines = [
            _BRACKETED.sub(r'\1"\2"', own) if "(" in own or "[" in own else own for own in lines
        ]
    return [split(line, separator) for line in lines], separator


def _array_rows(text: str) -> list[Row]:
    """The rows of an array in square brackets, or none if the text is something else."""
    array = _ARRAY.fullmatch(text)
    if array is None:
        return []
    is_nested = re.match(r"\[\s*\[", array[1])
    if not is_nested and re.search(r"\].*\[", array[1]):
        return []  # pairs side by side

    def rows() -> Iterator[Row]:
        pattern = r"(?<=\[)[^\[\]]+(?=\])" if array[1].count("[") > 1 else r"[^\[\];\n]+"
        number, end = 1, 0
        for row in re.compile(pattern).finditer(text, *array.span(1)):
            number += text.count("\n", end, row.start())
            if text.count("]", end, row.start()) > 1:  # another matrix starts
                yield Row(number, [])
            yield Row(number, re.findall(r"\([^)]*\)|[^\s,]+", row[0]))
            end = row.start()

    return list(rows())


def _tuple_cells(line: str) -> Cells:
    parts = _TUPLE.fullmatch(line)
    return [parts[2], parts[4], *map(str.strip, parts[5].split(","))] if parts else [line or None]


def _numbered(rows: list[Cells]) -> list[Row]:
    return [Row(number, cells) for number, cells in enumerate(rows, 1)]


def has_blank_diagonal(rows: list[Cells]) -> bool:
    """Whether the rows make a square in which nobody meets themselves."""
    diagonal = (cells[at] if at < len(cells) else None for at, cells in enumerate(rows))
    return len(rows) == len(rows[0]) > 1 and all(_BLANK.fullmatch(own or "") for own in diagonal)


def read_payoffs(grid: Grid, skipped: int, payoffs: Payoffs | None) -> Floats:
    """(1 or 2, rows, columns), from rows of one length, past the `skipped` labels.

    A diagonal that is blank throughout is NaN.
    """
    rows = [row.cells[skipped:] for row in grid.rows]
    shape = height, width = len(rows), len(rows[0])
    text = pl.Series([cell for cells in rows for cell in cells], dtype=pl.String)
    kept = np.arange(height * width)
    if has_blank_diagonal(rows):
        kept = kept[kept % (width + 1) != 0]

    def place(index: int) -> str:
        return f"{grid.place(grid.rows[index // width])}, column {skipped + index % width + 1}"

    cells = Column(None, text.gather(kept), pl.Series(kept), place)
    parts, separator = [cells.values], grid.separator
    if pattern := _pair_pattern(cells, separator, payoffs):
        parts, separator = _halves(cells.values, pattern), None
    reader = NumberReader(separator)
    numbers = np.full((len(parts), height * width), np.nan)
    numbers[:, kept] = [_numbers(cells._replace(values=part), reader) for part in parts]
    reader.finish()
    return numbers.reshape(-1, *shape)


def even_score(table: Floats, place: str) -> float:
    """What a blank diagonal holds: half of what the two sides of every other pairing add up to."""
    sums = (table + table.T)[~np.eye(len(table), dtype=bool)]
    # One pairing alone shows no constant sum. Chances of winning may be rounded to whole percents.
    for total, rounding in [(0, 0), (1, 0.0101), (100, 1.01), (sums[0], 0)][: 3 + (len(table) > 2)]:
        if abs(sums - total).max() <= rounding + 1e-9 * np.nanmax(abs(table)):
            return float(total / 2)
    raise InputError(
        f"{place}: the diagonal is blank, and opposite entries have no constant sum from which to "
        f"tell it; fill in what each action earns against itself"
    )


def _numbers(cells: Column, reader: NumberReader) -> Floats:
    """Fractions, percentages and sums of money too."""
    if not cells.values.str.contains("[/%$€£]").any():
        return reader.read(cells).to_numpy()
    is_percent = cells.values.str.ends_with("%").fill_null(False)
    text = cells.values.str.replace(r"\s*[%$€£]\s*", "")
    is_fraction = text.str.contains(r"\d\s*/\s*\d").fill_null(False)
    above, below = _halves(text, _FRACTION)
    ones = pl.repeat("1", len(text), eager=True)
    numerators, denominators = (
        reader.read(cells._replace(values=part.zip_with(is_fraction, otherwise)))
        for part, otherwise in [(above, text), (below, ones)]
    )
    cells.refuse(denominators == 0, "divides by zero")
    numbers = numerators / denominators
    if is_percent.any():
        cells.refuse(~is_percent & (numbers.abs() > 1), "lacks the % that other cells have")
    values: Floats = numbers.to_numpy() / np.where(is_percent.to_numpy(), 100, 1)
    return values


def _pair_pattern(cells: Column, separator: str | None, payoffs: Payoffs | None) -> str | None:
    """What parts the two payoffs in each cell, if there are two."""
    text = cells.values.str
    paired = text.contains(_PAIR).fill_null(False)
    if (paired & ~text.contains(_DECIMAL) & ~text.contains(GROUPED)).any():
        cells.refuse(~paired, "is not a pair of payoffs, as other cells are")
        return _PAIR
    if paired.all():
        pattern, single = _PAIR, "decimal"
        is_single = separator == ";" or text.contains(_SURELY_DECIMAL).any()
        is_single = is_single or text.starts_with("0,").all()
    elif text.contains(r"^-?\d+/-?\d+$").fill_null(False).all():
        pattern, single = _FRACTION, "fraction"
        halves = _halves(cells.values, pattern)
        above, below = (half.cast(pl.Int64, strict=False).fill_null(1) for half in halves)
        is_single = bool((below > 1).all() and (np.gcd(above, below) == 1).all())
    else:
        return None
    if payoffs is None and not is_single:
        doubt = f"{cells.cell(0)}: {cells.values[0]!r} could be a {single} or a pair of payoffs"
        raise AmbiguityError(doubt, "payoffs", ["zero-sum", "both"])
    return pattern if payoffs == "both" else None


def _halves(text: pl.Series, pattern: str) -> list[pl.Series]:
    return text.str.extract_groups(pattern).struct.unnest().get_columns()
