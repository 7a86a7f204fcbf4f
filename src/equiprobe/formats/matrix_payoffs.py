"""The cells of a payoff matrix: one number in each, or a pair."""

import re

import numpy as np
import polars as pl

from equiprobe.core.arrays import Floats
from equiprobe.core.errors import InputError
from equiprobe.formats.matrix_cells import Cells, Grid
from equiprobe.formats.readings import AmbiguityError, Payoffs
from equiprobe.formats.tables import Column, NumberReader
from equiprobe.formats.tables.numbers import GROUPED

_PAIR = r"^[(\[]?\s*([^,;()\[\]\s]+)\s*[,;]\s*([^,;()\[\]\s]+)\s*[)\]]?$"
_FRACTION = r"^([^/]+?)\s*/\s*([^/]+)$"
# What one number with a decimal comma looks like, and what no pair of payoffs does.
_DECIMAL = "^[+\\-\N{MINUS SIGN}]?\\d+,\\d+([eE][+\\-]?\\d+|\\s*[%€])?$"
_SURELY_DECIMAL = r",(0\d|\d{5}|\d+\s*[eE%€])"
_BLANK = re.compile("(?i)[-\N{EN DASH}\N{EM DASH}]*|x|nan|n/?a|<na>|null")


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
