"""The cells of a payoff matrix: one number in each, or a pair."""

import re
from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from equiprobe.arrays import Floats
from equiprobe.formats.tables import Column, NumberReader

_MINUS = "\N{MINUS SIGN}"
_PAYOFF = re.compile(rf"\(?\s*[+\-{_MINUS}]?[.,]?\d[\d\s.,;eE+\-{_MINUS}]*\)?|(?i:-?inf|nan|n/?a)")
_PAIR = r"^\(?\s*(?<first>[^,;()\s]+)\s*[,;]\s*(?<second>[^,;()\s]+)\s*\)?$"
# What one number with a decimal comma looks like, and what no pair of payoffs does.
_DECIMAL = rf"^[+\-{_MINUS}]?\d+,\d+([eE][+\-]?\d+)?$"
_SURELY_DECIMAL = r",(0\d|\d{5}|\d+[eE])"


def is_payoff(cell: str | None) -> bool:
    """Whether a cell looks like a number or a pair of them, and so not like a label."""
    return cell is not None and _PAYOFF.fullmatch(cell) is not None


def read_payoffs(
    rows: Sequence[tuple[int, list[str | None]]],
    skipped: int,
    separator: str | None,
    place: Callable[[int], str],
) -> Floats:
    """(1 or 2, rows, columns), from numbered rows of one length, past the `skipped` labels."""
    width = len(rows[0][1]) - skipped
    text = pl.Series([cell for _, cells in rows for cell in cells[skipped:]], dtype=pl.String)

    def place_of_cell(index: int) -> str:
        return f"{place(rows[index // width][0])}, column {skipped + index % width + 1}"

    cells = Column(None, text, pl.int_range(len(text), eager=True), place_of_cell)
    parts = [text]
    if _holds_pairs(cells, separator):
        parts = text.str.extract_groups(_PAIR).struct.unnest().get_columns()
        separator = None
    reader = NumberReader(separator)
    numbers = [reader.read(cells._replace(values=part)).to_numpy() for part in parts]
    reader.finish()
    return np.reshape(numbers, (len(parts), len(rows), width))


def _holds_pairs(cells: Column, separator: str | None) -> bool:
    text = cells.values.str
    paired = text.contains(_PAIR).fill_null(False)
    if not paired.any():
        return False
    if (paired & ~text.contains(_DECIMAL)).any():
        cells.refuse(~paired, "is not a pair of payoffs, as other cells are")
        return True
    sure = text.contains(_SURELY_DECIMAL).any() or text.starts_with("0,").all()
    if not paired.all() or sure or separator == ";":
        return False
    raise cells.error(
        paired,
        "could be a decimal or a pair of payoffs; write decimals as 3.1, and pairs as (3, 1)",
    )
