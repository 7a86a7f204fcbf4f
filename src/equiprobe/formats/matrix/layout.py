"""Which rows of a file are its table, and where the labels stand. Any doubt is the user's."""

import re
from collections import Counter
from contextlib import suppress
from itertools import groupby
from math import prod

import numpy as np

from equiprobe.arrays import Bools, Floats
from equiprobe.formats.matrix.cells import Cells, Grid, Row, has_blank_diagonal, is_payoff, is_text
from equiprobe.formats.matrix.readings import AmbiguityError, Layout

# What heads a column of labels, and would hardly name an action.
_CORNER = re.compile(
    r"(?i).*\\.*|unnamed: 0|((id|index|name|label|row|col|column|agent|player|strategy|action|model"
    r"|policy|price|bid|quantity|level|size|step|epoch|checkpoint|version|year|vs)s?[\W_]*)+"
)
_PAYOFF_NAME = re.compile(r"(?i)payoff|profit|reward|score|utility|value")
# So many rows and columns show what the payoffs are like.
_SAMPLE = 50

# The layouts that fit and, if there are several, what is in doubt.
_Choice = tuple[list[Layout], str]


def table_of(grid: Grid) -> Grid:
    """The header, if there is one, and the rows below it, without titles, notes or blank rows."""
    holds_numbers = _numeric_rows(grid)
    start, end = holds_numbers.index(True), len(grid.rows) - holds_numbers[::-1].index(True)
    above, below = [row for row in grid.rows[:start] if row.cells], grid.rows[end:]
    spaced = grid.separator == " "
    are_notes = below and not below[0].cells and (spaced or all(len(c) < 2 for _, c in below))
    rows = [row for row in grid.rows[start : end if are_notes else None] if row.cells]
    width, has_index = _width(rows), is_text(rows[0].cells[0])
    if has_index and len(above) > 1 and len(above[-1].cells) == 1 < width == len(above[-2].cells):
        # pandas gives the index's name a row of its own. Elsewhere, a row has lost its payoffs.
        is_name = spaced or (len(above) > 2 and len(above[-3].cells) == width)
        return grid._replace(rows=[above[-2], *([] if is_name else above[-1:]), *rows])
    if not above or len(cells := above[-1].cells) < 2:
        return grid._replace(rows=rows)
    if any(map(is_payoff, cells)):
        belongs = has_index and not spaced
    else:
        # A header of the wrong width is a fault to report, as when pairs lack their quotes.
        names = sum(map(bool, cells))
        is_amiss = names > 1 and (cells[0] is None or names > width or names == width // 2)
        touches = above[-1].number + 1 == rows[0].number
        belongs = len(cells) in (width - 1, width) or (is_amiss and touches and not spaced)
    return grid._replace(rows=above[-1:] + rows if belongs else rows)


def stacked_tables(grid: Grid) -> list[Grid]:
    """The parts between blank rows or titles, if they could be matrices of one shape."""
    parts, heights, start, end = [], Counter[int](), 0, 0
    for holds_numbers, run in groupby(_numeric_rows(grid)):
        end += (height := len(list(run)))
        if holds_numbers:
            parts.append(grid._replace(rows=grid.rows[start:end]))
            heights[height] += 1
            start = end
    ends = [part.rows[-1].cells for part in parts]
    are_named_apart = all(is_text(own[0]) for own in ends) and len({own[0] for own in ends}) > 1
    holds_pairs = re.search(r"^[(\[]|, ", ends[-1][-1] or "")
    is_repeated = any(height > 1 and count > 1 for height, count in heights.items())
    return parts if is_repeated and not are_named_apart and not holds_pairs else []


def entries_of(table: Grid) -> tuple[Cells, list[Row]]:
    """A list's header, which may be empty, and its rows, without the index that pandas adds."""
    (_, header), *rows = table.rows
    is_numbered = header == [*map(str, range(len(header)))] and _is_product(rows, 2)
    if not rows or not (is_text(header[-1]) or is_numbered):
        return [], table.rows
    counts = (_numbers([[row.cells[0] for row in rows]]) - np.arange(len(rows)))[0]
    if len(rows[0].cells) > 3 and counts[0] in (0, 1) and (counts == counts[0]).all():
        header = header[1 - len(rows[0].cells) :]
        rows = [Row(number, cells[1:]) for number, cells in rows]
    return header, rows


def is_list(table: Grid) -> bool:
    """Whether the table can only be a list of entries."""
    header, rows = entries_of(table)
    last = rows[-1].cells
    if len(last) not in (3, 4) or not is_payoff(last[-1]):
        return False
    if all(map(is_text, last[:2])):
        return True
    if not _is_product(rows, 2):
        return False
    if any(map(is_text, last[:2])) or _names_payoffs(header):
        return True
    # Four rows can pair off by chance, but hardly in order and in numbers of their own.
    labels = {cell for row in rows for cell in row.cells[:2]}
    is_ordered = len(rows) > 4 or any(
        a == b for a, b in zip(*(c[:2] for _, c in rows[:2]), strict=True)
    )
    return _mostly_text(header) and is_ordered and any({*row.cells[2:]} - labels for row in rows)


def find_layout(table: Grid) -> Layout:
    """The one layout that the table allows."""
    if is_list(table):
        return "list"
    layouts, doubt = _matrix_layouts(table.rows)
    if _could_be_list(*entries_of(table)):
        layouts, doubt = [*layouts, "list"], "the first columns could be labels or payoffs"
    if len(layouts) > 1:
        raise AmbiguityError(f"{table.place(table.rows[0])}: {doubt}", "layout", layouts)
    return layouts[0]


def _matrix_layouts(rows: list[Row]) -> _Choice:
    first, *others = cells = [row.cells for row in rows]
    corner, *top = first
    side = [own[0] for own in others]
    if not others:
        return ["plain" if is_payoff(corner) else "index"], ""
    sample = _numbers([own[:_SAMPLE] for own in cells[:_SAMPLE]])
    if corner is not None and len(first) == _width(rows) - 1:
        return _without_corner(first, side, sample[1:, 1:])
    if top != side and has_blank_diagonal(cells) and not _mostly_text(top):
        return ["plain"], ""
    has_header, has_index = _mostly_text(first), _mostly_text([corner, *side])
    if (has_header and has_index) or (top == side and not is_payoff(corner)):
        return ["labelled"], ""
    if corner is not None and has_header:
        return _with_names("header", corner, top, side, sample[1:, 1:].T)
    if corner is not None and has_index:
        return _with_names("index", corner, side, top, sample[1:, 1:])
    if is_payoff(corner):
        return _of_numbers_alone(first, side, sample)
    could_head = corner is None or (corner[0].isalpha() and not re.search(r"\d$", corner))
    is_framed = could_head and _are_in_order(top, side)
    if is_framed or _CORNER.fullmatch(corner or "") or _mostly_text(top) or _mostly_text(side):
        return ["labelled"], ""
    named = "the empty corner" if corner is None else repr(corner)
    return ["plain", "labelled"], f"{named} could be a faulty payoff, or could head labels"


def _without_corner(top: Cells, side: Cells, payoffs: Floats) -> _Choice:
    """The first row is one cell short, as R and pandas print a header."""
    if _mostly_text(side):
        is_header = _mostly_text(top) or is_payoff(top[0]) or top == side
        return ["labelled" if is_header else "index"], ""
    has_header = _mostly_text(top) or _look_like_labels(top, payoffs)
    if top == side or (has_header and _look_like_labels(side, payoffs.T, len(top) == len(side))):
        return ["labelled"], ""
    doubt = "this could be a title, or a header above labels that are numbers"
    return ["plain", "labelled"] if _mostly_text(top) else ["plain"], doubt


def _with_names(
    layout: Layout, corner: str, names: Cells, numbers: Cells, payoffs: Floats
) -> _Choice:
    """One axis has names. The other's numbers are labels if both they and the corner say so."""
    clues = [
        _look_like_labels(numbers, payoffs, len(names) == len(numbers)),
        _CORNER.fullmatch(corner) and len({*numbers}) == len(numbers),
    ]
    if not any(clues) or len(names) < 2 or are_a_series([corner, *names]):
        return [layout], ""
    doubt = f"{corner!r} could be an action, or could head labels that are numbers"
    return ["labelled"] if all(clues) else [layout, "labelled"], doubt


def _of_numbers_alone(first: Cells, side: Cells, sample: Floats) -> _Choice:
    """Nothing here proves a label, so whatever looks like one is a doubt."""
    (corner, *top), inner = first, sample[1:, 1:]
    header = _look_like_labels(first, sample[1:], len(first) == len(side))
    index = _look_like_labels([corner, *side], sample.T[1:], len(side) + 1 == len(top))
    is_filler = sample[0, 0] == 0 or np.isnan(sample[0, 0])
    both = _look_like_labels(side, inner.T, len(top) == len(side)) and (
        header or (is_filler and _look_like_labels(top, inner, len(top) == len(side)))
    )
    fits: dict[Layout, bool] = {"plain": True, "header": header, "index": index, "labelled": both}
    line = "row could number the columns" if header or both else "column could number the rows"
    return [layout for layout, fit in fits.items() if fit], f"the first {line} or hold payoffs"


def _are_in_order(top: Cells, side: Cells) -> bool:
    """Whether two axes of numbers are alike or sorted, which payoffs seldom are."""
    axes = [_numbers([own])[0] for own in (top, side)]
    rise, fall = ([not (sign * np.diff(own) <= 0).any() for own in axes] for sign in (1, -1))
    are_alike = {*top} == {*side} or all(np.logical_or(rise, fall))
    return all(rise) or (are_alike and not any((own < 0).any() for own in axes))


@np.errstate(over="ignore", invalid="ignore")
def _look_like_labels(cells: Cells, payoffs: Floats, leave_a_square: bool = False) -> bool:
    """Whether a row of numbers is sorted as labels are, and stands out from the rows of payoffs."""
    line = _numbers([cells])[0]
    steps, known = np.diff(line), payoffs[np.isfinite(payoffs)]
    if min(payoffs.shape) < 2 or not len(steps) or not _is_sorted(line):
        return False
    if (steps == 1).all() and line[0] in (0, 1):
        is_all_counting = (np.diff(payoffs) == 1).all() and len(payoffs) + 1 == len(line)
        return bool(line[0] == 0 or not is_all_counting)
    rises = line[0] >= 0 and steps[0] > 0
    if not (leave_a_square and len(line) > 2):
        return bool(rises and line[0]) and _is_rounder_or_larger(line, known, (1, 5))
    if _is_evenly_spaced(line):
        return bool(rises) or not _is_evenly_spaced(payoffs).all()
    return bool(
        ((line > 0).all() and _is_evenly_spaced(np.log(line)))
        or (len(line) > 4 and _is_sorted(payoffs).mean() < 0.5)
        or (_is_multiple(known, 1).all() and not _is_multiple(line, 1).all())
        or _is_rounder_or_larger(line, known, (0.01, 0.1, 1, 5))
    )


def _is_rounder_or_larger(line: Floats, payoffs: Floats, units: tuple[float, ...]) -> bool:
    return len(payoffs) > 0 and any(
        line.min() / 2 > abs(payoffs).max() or _is_multiple(payoffs, unit).mean() < 0.5
        for unit in units
        if _is_multiple(line, unit).all()
    )


def _is_sorted(rows: Floats) -> Bools:
    steps = np.diff(rows)
    return np.asarray((steps > 0).all(axis=-1) | (steps < 0).all(axis=-1))


def _is_evenly_spaced(rows: Floats) -> Bools:
    steps = np.diff(rows)
    return np.asarray(np.isclose(steps, steps[..., :1], atol=0).all(axis=-1))


def _is_multiple(numbers: Floats, unit: float) -> Bools:
    return np.isclose(numbers, np.round(numbers / unit) * unit, rtol=1e-12, atol=0)


def _could_be_list(header: Cells, rows: list[Row]) -> bool:
    """Also with entries missing or repeated, or a third player, so that a message can say so."""
    width = len(rows[-1].cells)
    if any(width > count and _is_product(rows, count) for count in (2, 3)):
        return width < 5 or len(rows) > 4 or _names_payoffs(header)
    if width not in (3, 4):
        return False
    pairs = [tuple(row.cells[:2]) for row in rows]
    sizes = [len({*own}) for own in zip(*pairs, strict=False)]
    is_dense = min(sizes) > 1 and prod(sizes) <= 2 * len(rows)
    is_long = len(rows) > 5 and (bool(header) or len({*pairs}) == len(pairs))
    return is_dense and (is_long or _names_payoffs(header))


def _is_product(rows: list[Row], count: int) -> bool:
    """Whether the first columns hold each combination of their values once."""
    profiles = {tuple(row.cells[:count]) for row in rows}
    sizes = [len({*own}) for own in zip(*profiles, strict=False)]
    return len(sizes) == count and min(sizes) > 1 and prod(sizes) == len(profiles) == len(rows)


def _names_payoffs(header: Cells) -> bool:
    named = [bool(_PAYOFF_NAME.search(cell or "")) for cell in header]
    return any(named[2:]) and not any(named[:2])


def _numeric_rows(grid: Grid) -> list[bool]:
    """For each row, whether it holds numbers and is not a title such as "Season 2"."""
    filled = [any(map(is_payoff, row.cells)) for row in grid.rows]
    rows = [row for row, has_number in zip(grid.rows, filled, strict=True) if has_number]
    width, has_index = _width(rows), is_text(rows[-1].cells[0])

    def is_title(cells: Cells) -> bool:
        if cells is rows[-1].cells or not is_text(cells[0]) or (has_index and len(cells) == width):
            return False
        is_phrase = grid.separator == " " and len(cells[0] or "") > 1
        return len(cells) < width - 1 or (is_phrase and sum(map(is_payoff, cells)) == 1)

    return [own and not is_title(row.cells) for row, own in zip(grid.rows, filled, strict=True)]


def _width(rows: list[Row]) -> int:
    """That of the last row, which a blank diagonal leaves one short."""
    last = len(rows[-1].cells)
    return last + (len(rows) > 1 and len(rows[-2].cells) == last + 1)


def _mostly_text(cells: Cells) -> bool:
    """One mistyped payoff must not turn its whole row or column into labels."""
    return 2 * sum(map(is_text, cells)) > len(cells)


def are_a_series(names: Cells) -> bool:
    """Such as V1, V2, V3 or a, b, c."""
    stems = [re.sub(r"\d+$", "", name or "").lower() for name in names]
    return len({*stems}) == 1 or "abcdefghijklmnopqrstuvwxyz".count("".join(stems)) == 1


def _numbers(rows: list[Cells]) -> Floats:
    """A rough reading, with NaN for whatever is not a plain number."""
    numbers = np.full((len(rows), max(map(len, rows))), np.nan)
    for own, cells in zip(numbers, rows, strict=True):
        for at, cell in enumerate(cells):
            with suppress(ValueError):
                own[at] = float((cell or "").replace(",", ".").replace("%", "e-2"))
    return np.where(np.isfinite(numbers), numbers, np.nan)
