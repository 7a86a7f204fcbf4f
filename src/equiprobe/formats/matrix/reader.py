"""A payoff matrix, or a list of its entries, as CSV, plain text or xlsx."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from equiprobe.arrays import Floats
from equiprobe.core.errors import InputError
from equiprobe.core.normal_form import NormalFormGame
from equiprobe.core.results.writing import PathLike
from equiprobe.formats.matrix.cells import (
    Grid,
    Row,
    even_score,
    is_payoff,
    is_text,
    read_grid,
    read_payoffs,
)
from equiprobe.formats.matrix.layout import (
    entries_of,
    find_layout,
    is_list,
    stacked_tables,
    table_of,
)
from equiprobe.formats.matrix.margins import find_extra, find_margin, names_a_summary
from equiprobe.formats.matrix.readings import (
    AmbiguityError,
    Labels,
    Layout,
    Payoffs,
    two_player_game,
)
from equiprobe.formats.paths import existing_file
from equiprobe.formats.tables.table import SPREADSHEET_ERROR

MAX_BYTES = 200_000_000
_STATISTIC = re.compile(
    r"(?i)(.*[\W_])?(n|count|games|matches|samples|weight|std|stdev|sd|se|sem|stderr|var|variance)"
)


class _Matrix(NamedTuple):
    tables: Floats
    labels: list[Labels]
    layout: Layout
    remark: str = ""


def read_matrix(
    path: PathLike, layout: Layout | None = None, payoffs: Payoffs | None = None
) -> NormalFormGame:
    """The game in a table of payoffs. An error lists its readings if there are several."""
    grid = read_grid(existing_file(path, MAX_BYTES))
    try:
        return _game(grid, layout, payoffs)
    except AmbiguityError as error:
        doubt = str(error)
    given = {name: own for name, own in [("layout", layout), ("payoffs", payoffs)] if own}
    readings = list(_readings(grid, given))
    if all(isinstance(outcome, InputError) for _, outcome in readings):
        raise InputError(str(readings[0][1]))
    lines = [f"{doubt}. Say how to read the file:"]
    for options, outcome in readings:
        flags = " ".join(f"--{name} {value}" for name, value in options.items())
        keywords = ", ".join(f'{name}="{value}"' for name, value in options.items())
        verb = "fails:" if isinstance(outcome, InputError) else "gives"
        lines.append(f"  {flags} ({keywords}) {verb} {outcome}")
    raise InputError("\n".join(lines))


def _readings(
    grid: Grid, options: dict[str, Any]
) -> Iterator[tuple[dict[str, Any], str | InputError | None]]:
    """Each way to settle the doubts that these options leave, and what comes of it."""
    try:
        yield options, _game(grid, **options).read_as
    except AmbiguityError as doubt:
        for value in doubt.values:
            yield from _readings(grid, options | {doubt.option: value})
    except InputError as error:
        yield options, error


def _game(
    grid: Grid, layout: Layout | None = None, payoffs: Payoffs | None = None
) -> NormalFormGame:
    is_listed = layout == "list" or (layout is None and is_list(table_of(grid)))
    parts = [] if is_listed else stacked_tables(grid)
    if parts and payoffs is None:
        doubt = (
            f"{grid.place(parts[1].rows[0])}: the matrix could go on here, or another could start"
        )
        raise AmbiguityError(doubt, "payoffs", ["zero-sum", "both"])
    is_stacked = parts and payoffs == "both"
    matrix = _stacked(parts, layout) if is_stacked else _matrix(table_of(grid), layout, payoffs)
    try:
        game = two_player_game(list(matrix.tables), payoffs, matrix.layout, matrix.labels)
    except InputError as error:
        raise InputError(f"{grid.file}: {error}") from None
    game.read_as = f"{game.read_as}{matrix.remark}"
    return game


def _stacked(parts: list[Grid], layout: Layout | None) -> _Matrix:
    """The row player's matrix, and below it the column player's."""
    upper, lower, *more = (_matrix(table_of(part), layout, "zero-sum") for part in parts)
    if more or upper.tables.shape != lower.tables.shape or upper.labels != lower.labels:
        raise InputError(
            f"{parts[1].place(parts[1].rows[0])}: expected two matrices with the same rows and "
            f"columns, one for each player"
        )
    tables = np.concatenate([upper.tables, lower.tables])
    return upper._replace(tables=tables, remark=", the row player's matrix above the other's")


def _matrix(table: Grid, given: Layout | None, payoffs: Payoffs | None) -> _Matrix:
    for row in table.rows:
        for column, cell in enumerate(row.cells if row is table.rows[0] else row.cells[:2], 1):
            if re.fullmatch(SPREADSHEET_ERROR, cell or ""):
                place = f"{table.place(row)}, column {column}"
                raise InputError(f"{place}: {cell!r} is a spreadsheet's error; mend that cell")
    layout = given or find_layout(table)
    if layout == "list":
        return _listed(table, payoffs)
    has_header, has_index = layout in ("header", "labelled"), layout in ("index", "labelled")
    top = table.rows[0]
    is_title = not any(map(is_payoff, top.cells))
    rows = table.rows[1:] if has_header or is_title else table.rows
    if not rows or len(rows[0].cells) <= has_index:
        raise InputError(f"{table.place((rows or [top])[0])}: there are labels but no payoffs")
    width = len(rows[0].cells)
    if len(rows[-1].cells) == width - 1:  # its last cell is blank
        rows = [*rows[:-1], Row(rows[-1].number, [*rows[-1].cells, None])]
    _check_widths(table, rows, width)
    labels: list[Labels] = [None, None]
    if has_index:
        labels[0] = _labels(table, [(row, row.cells[0]) for row in rows])
    if has_header:
        if len(top.cells) != width - has_index or top.cells[0] is None:
            _check_widths(table, [top], width)
        labels[1] = _labels(table, [(top, cell) for cell in top.cells[has_index - width :]])
    tables = read_payoffs(table._replace(rows=rows), has_index, payoffs)
    remark = ""
    if np.isnan(tables).any():
        if len(tables) > 1 or (has_header and has_index and labels[0] != labels[1]):
            raise InputError(f"{table.place(rows[0])}: the diagonal is blank; fill it in")
        score = even_score(tables[0], table.place(rows[0]))
        tables, remark = np.nan_to_num(tables, nan=score), f", and {score:g} on its blank diagonal"
    extra = find_extra(labels) if len(tables) == 1 else None
    if given is None and (margin := find_margin(tables[0], labels) or extra):
        axis, at = margin
        names = labels[axis]
        line = repr(names[at]) if names else f"the last {'column' if axis else 'row'}"
        doubt = f"{line} looks like a summary of the others; remove it, unless it is an action"
        raise AmbiguityError(
            f"{table.place(top if axis else rows[at])}: {doubt}", "layout", [layout]
        )
    return _Matrix(tables, labels, layout, remark)


def _listed(table: Grid, payoffs: Payoffs | None) -> _Matrix:
    header, rows = entries_of(table)
    if len(rows[-1].cells) not in (3, 4):
        raise InputError(
            f"{table.place(rows[-1])}: an entry has two labels, then one payoff or two"
        )
    _check_widths(table, rows, len(rows[-1].cells))
    if payoffs != "both" and len(header) == 4 and _STATISTIC.fullmatch(header[3] or ""):
        raise InputError(
            f"{table.place(table.rows[0])}: {header[3]!r} does not look like the column player's "
            f"payoff; remove that column or rename it"
        )
    # With two columns of payoffs, each cell holds one number.
    in_cells = "zero-sum" if len(rows[0].cells) == 4 else payoffs
    numbers = read_payoffs(table._replace(rows=rows), 2, in_cells)
    entries = numbers.transpose(0, 2, 1).reshape(-1, len(rows))
    if len(entries) > 2 or np.isnan(entries).any():
        raise InputError(f"{table.place(rows[0])}: an entry has one payoff or two")
    positions: dict[tuple[str | None, ...], int] = {}
    for position, row in enumerate(rows):
        if positions.setdefault(pair := tuple(row.cells[:2]), position) != position:
            raise InputError(
                f"{table.place(row)}: {pair} is listed twice; for a log of matches, use certify"
            )
    names = []
    for axis in (0, 1):
        own = _labels(
            table, list({row.cells[axis]: (row, row.cells[axis]) for row in rows}.values())
        )
        names.append(sorted(own) if any(map(is_text, own)) else own)
    try:
        order = np.array([[positions[one, other] for other in names[1]] for one in names[0]])
    except KeyError as missing:
        raise InputError(f"{table.place(rows[-1])}: the list ends without {missing}") from None
    return _Matrix(entries[:, order], [*names], "list")


def _check_widths(table: Grid, rows: list[Row], width: int) -> None:
    for row in rows:
        if len(row.cells) != width:
            raise InputError(
                f"{table.place(row)}, column {min(len(row.cells), width) + 1}: "
                f"the row has {len(row.cells)} cells, where {width} were expected"
            )


def _labels(table: Grid, cells: list[tuple[Row, str | None]]) -> list[str]:
    seen: dict[str, None] = {}
    for row, label in cells:
        if label is None or label in seen:
            fault = "a label is missing" if label is None else f"the label {label!r} repeats"
            raise InputError(f"{table.place(row)}: {fault}")
        is_summary = label == cells[-1][1] and names_a_summary(label)
        if is_summary or label.startswith("Unnamed: "):
            kind = "a summary" if is_summary else "an old index"
            raise InputError(
                f"{table.place(row)}: {label!r} looks like {kind}; remove it or rename it"
            )
        seen[label] = None
    return list(seen)
