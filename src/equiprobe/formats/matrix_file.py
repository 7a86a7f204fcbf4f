"""A payoff matrix, or a list of its entries, as CSV, plain text or xlsx."""

import re
from collections.abc import Callable
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from equiprobe.arrays import Floats
from equiprobe.errors import InputError
from equiprobe.formats.matrix_payoffs import is_payoff, read_payoffs
from equiprobe.formats.paths import existing_file
from equiprobe.formats.tables.delimited import split
from equiprobe.formats.tables.sources import read_sheets
from equiprobe.formats.tables.text import first_lines
from equiprobe.games import NormalFormGame
from equiprobe.results.writing import PathLike

MAX_BYTES = 200_000_000
MAX_ENTRIES = 10_000_000
_MARGINS = ("total", "grand total", "sum", "mean", "average")
_WORD = r"""\([^)]*\)|"[^"]*"|\S+"""
_BRACKETED = re.compile(r'(^|,) *(\([^)"]*\)) *(?=,|$)')
# A tuple as Python prints it: two names, then numbers.
_TUPLE = re.compile(r"""\(\s*(['"])(.*)\1,\s*(['"])(.*)\3,([^'"]*)\),?""")


class _Row(NamedTuple):
    number: int
    cells: list[str | None]


_Place = Callable[[int], str]


def read_matrix(path: PathLike) -> NormalFormGame:
    """A two-player game from a table of payoffs, with or without labels.

    One number in a cell is what the row player wins from the column player. A pair, such as
    `(3, 1)`, is what each of them earns. The table may instead list one entry per row: two
    labels, then one payoff or two.
    """
    file = existing_file(path, MAX_BYTES)
    cells, separator = _read_cells(file)
    rows = _body(cells)

    def place(number: int) -> str:
        return f"{file}, {'line' if separator else 'row'} {number}"

    if not rows:
        raise InputError(f"{file} holds no payoffs: no row has a number in it")
    if sum(len(row.cells) for row in rows) > MAX_ENTRIES:
        raise InputError(f"{file} has more than the limit of {MAX_ENTRIES:,} cells")
    labels = [cell for cell in rows[-1].cells[:2] if cell and not is_payoff(cell)]
    is_list = len(labels) == 2 and len(rows[-1].cells) in (3, 4)
    payoffs, actions = (_listed if is_list else _matrix)(rows, separator, place)
    return NormalFormGame(payoffs if len(payoffs) == 2 else [payoffs[0], 0 - payoffs[0]], actions)


def _read_cells(file: Path) -> tuple[list[list[str | None]], str | None]:
    """Every row's cells, and the separator if the file is text."""
    if file.suffix.lower() == ".xlsx":
        return _sheet_cells(file), None
    lines = [line.rstrip() for line in first_lines(file, MAX_ENTRIES)]
    lines = ["" if line.startswith("# ") else line for line in lines]
    for number, line in enumerate(lines, 1):
        if line.count('"') % 2 and re.search(r'(^|[,;\t])"', line):
            raise InputError(f"{file}, line {number}: a quoted value must end on its own line")
    # Titles come first, so the last line with a digit is the best guide to the separator.
    last = next((line for line in reversed(lines) if re.search(r"\d", line)), "").strip()
    if _TUPLE.fullmatch(last):
        return [_tuple_cells(line.strip()) for line in lines], ","
    bare = re.sub(r'\([^)]*\)|"[^"]*"', "0", last)
    spaced = re.search(r",[+\-]?[\d.]+ +[+\-.]*\d|^[+\-\d.]+ +[+\-.]*\d[\d\s.,+\-]*$", bare)
    separator = next((mark for mark in "\t;" if mark in bare), "," if "," in bare else " ")
    if separator == " " or (separator == "," and spaced):
        words = pl.Series(lines, dtype=pl.String).str.extract_all(_WORD)
        return words.list.eval(pl.element().str.strip_chars('"')).to_list(), " "
    # Within brackets a comma parts two payoffs, and not two cells.
    if separator == ",":
        lines = [_BRACKETED.sub(r'\1"\2"', line) if "(" in line else line for line in lines]
    return [split(line, separator) for line in lines], separator


def _sheet_cells(file: Path) -> list[list[str | None]]:
    """The cells of the one sheet that has payoffs."""
    sheets = {
        name: [[(cell or "").strip() or None for cell in row] for row in sheet.iter_rows()]
        for name, sheet in read_sheets(file).items()
    }
    filled = [name for name, rows in sheets.items() if any(map(is_payoff, chain(*rows)))]
    if len(filled) > 1:
        raise InputError(f"{file} has numbers in the sheets {filled}; keep only the matrix")
    return sheets[filled[0]] if filled else []


def _tuple_cells(line: str) -> list[str | None]:
    parts = _TUPLE.fullmatch(line)
    return [parts[2], parts[4], *map(str.strip, parts[5].split(","))] if parts else [line or None]


def _body(cells: list[list[str | None]]) -> list[_Row]:
    """The header, if there is one, and the rows below it, without titles or empty margins."""
    rows = [_Row(number, own) for number, own in enumerate(cells, 1) if any(own)]
    margin = min((next(at for at, cell in enumerate(own) if cell) for _, own in rows), default=0)
    for _, own in rows:
        del own[:margin]
        while own[-1] is None:
            own.pop()
    width = len(rows[-1].cells) if rows else 0
    for index, (_, own) in enumerate(rows):
        is_title = len(own) < width - 1 and own[0] is not None and not is_payoff(own[0])
        if any(map(is_payoff, own)) and not is_title:
            above = rows[index - 1].cells if index else []
            is_header = len(above) > 1 and len(above) in (width - 1, width)
            return rows[index - is_header :]
    return []


def _matrix(
    rows: list[_Row], separator: str | None, place: _Place
) -> tuple[Floats, list[int | list[str]]]:
    top = rows[0].cells
    has_header, labelled = _where_labels_are(rows)
    header, rows = (rows[0], rows[1:]) if has_header else (None, rows)
    width = len(rows[0].cells)
    _check_widths(rows, width, place)
    if header is None and len(rows) == width + (not labelled) and width > 2:
        _refuse_numbered_header(rows[0], labelled, place)
    columns: int | list[str] = width - labelled
    if header is not None:
        if len(top) not in (width - labelled, width):
            _check_widths([header], width, place)
        columns = _labels([(header.number, cell) for cell in top[labelled - width :]], place)
    names = _labels([(row.number, row.cells[0]) for row in rows], place) if labelled else len(rows)
    payoffs = read_payoffs(rows, int(labelled), separator, place)
    return payoffs, [names, columns]


def _where_labels_are(rows: list[_Row]) -> tuple[bool, bool]:
    """Whether the first row holds labels, and whether the first column does."""
    (corner, *top), side = rows[0].cells, [row.cells[0] for row in rows[1:]]
    if not side:
        return False, not is_payoff(corner)
    if corner is None or (top == side and not is_payoff(corner)):
        return True, True
    if _mostly_text([corner, *top]):
        return True, _mostly_text(side) or len(rows[0].cells) == len(rows[1].cells) - 1
    # A name in the corner of a table of numbers heads labels that are numbers.
    return not is_payoff(corner) and not _mostly_text(side), not is_payoff(corner)


def _mostly_text(cells: list[str | None]) -> bool:
    """One mistyped payoff must not turn its whole row or column into labels."""
    return 2 * sum(cell is not None and not is_payoff(cell) for cell in cells) > len(cells)


def _listed(
    rows: list[_Row], separator: str | None, place: _Place
) -> tuple[Floats, list[int | list[str]]]:
    rows = rows if is_payoff(rows[0].cells[-1]) else rows[1:]
    _check_widths(rows, len(rows[-1].cells), place)
    entries = read_payoffs(rows, 2, separator, place).transpose(0, 2, 1).reshape(-1, len(rows))
    pairs = [(row.cells[0] or "", row.cells[1] or "") for row in rows]
    names = [sorted(set(own)) for own in zip(*pairs, strict=True)]
    positions: dict[tuple[str, str], int] = {}
    for position, pair in enumerate(pairs):
        if positions.setdefault(pair, position) != position:
            raise InputError(
                f"{place(rows[position].number)}: {pair} is listed twice; "
                f"for a log of matches, use certify"
            )
    try:
        order = np.array([[positions[one, other] for other in names[1]] for one in names[0]])
    except KeyError as missing:
        raise InputError(f"{place(rows[-1].number)}: the list ends without {missing}") from None
    if len(entries) > 2:
        raise InputError(f"{place(rows[0].number)}: an entry has one payoff or two, not more")
    return entries[:, order], [*names]


def _check_widths(rows: list[_Row], width: int, place: _Place) -> None:
    for number, cells in rows:
        if len(cells) != width:
            raise InputError(
                f"{place(number)}, column {min(len(cells), width) + 1}: "
                f"the row has {len(cells)} cells, where {width} were expected"
            )


def _refuse_numbered_header(row: _Row, labelled: bool, place: _Place) -> None:
    cells = row.cells[labelled:]
    if any(cells == [str(start + at) for at in range(len(cells))] for start in (0, 1)):
        raise InputError(
            f"{place(row.number)} could number the columns or be a row of payoffs; remove it if "
            f"it is a header, or else add a header of names above it"
        )


def _labels(cells: list[tuple[int, str | None]], place: _Place) -> list[str]:
    seen: dict[str, None] = {}
    for number, label in cells:
        if label is None or label in seen:
            fault = "a label is missing" if label is None else f"the label {label!r} repeats"
            raise InputError(f"{place(number)}: {fault}")
        seen[label] = None
    number, label = cells[-1]
    if str(label).lower() in _MARGINS:
        raise InputError(f"{place(number)}: {label!r} looks like a summary; remove it or rename it")
    return list(seen)
