"""Many small zero-sum games at once, by the simplex method (Dantzig 1951) in step on all."""

import numpy as np

from equiprobe.arrays import Bools, Floats

LEAST_PIVOT = 1e-11
# Far more than the simplex method needs, per row and column.
PIVOTS = 20
# A random bonus of this size for each row breaks the ties on which pivoting could cycle.
TIE_BREAK = 1e-11


def minimax_mixtures(matrices: Floats, rows: Bools, columns: Bools) -> tuple[Floats, Floats]:
    """Optimal mixtures (n, R) and (n, C) for n matrices (n, R, C) that the row player wins.

    Only the `rows` (n, R) and `columns` (n, C) that are true may be played. Rounding can spoil an
    answer, so check it where it must be exact.
    """
    count, height, width = matrices.shape
    table = _tableaux(matrices, rows, columns)
    # Label c is the weight of column c, and label C + r the slack of row r.
    across = np.tile(np.arange(width), (count, 1))
    down = np.tile(width + np.arange(height), (count, 1))
    games, weights = np.arange(count), np.zeros((count, width + height))
    for pivots_left in reversed(range(PIVOTS * (height + width))):
        entering = table[:, -1, :-1].argmin(axis=1)
        column = table[np.arange(len(games)), :, entering]
        rates = np.where(column[:, :-1] > LEAST_PIVOT, column[:, :-1], 0.0)
        going = (column[:, -1] < -LEAST_PIVOT) & rates.any(axis=1) & (pivots_left > 0)
        if not going.all():
            done, ended = games[~going, None], table[~going]
            weights[done, down[~going]] = ended[:, :-1, -1] * (down[~going] < width)
            weights[done, across[~going]] = ended[:, -1, :-1] * (across[~going] >= width)
            games, table, across, down = games[going], table[going], across[going], down[going]
            entering, column, rates = entering[going], column[going], rates[going]
        if not len(games):
            break
        each = np.arange(len(games))
        leaving = (rates / np.maximum(table[:, :-1, -1], 1e-200)).argmax(axis=1)
        table[each, :, entering] = 0.0
        table[each, leaving, entering] = 1.0
        scaled = table[each, leaving] / column[each, leaving, None]
        table -= column[:, :, None] * scaled[:, None]
        table[each, leaving] = scaled
        across[each, entering], down[each, leaving] = down[each, leaving], across[each, entering]
    return _mixtures(weights[:, width:], rows), _mixtures(weights[:, :width], columns)


def _tableaux(matrices: Floats, rows: Bools, columns: Bools) -> Floats:
    """Maximise sum(y) with `matrix @ y <= 1` and y >= 0, once the entries lie in [1, 2]."""
    count, height, width = matrices.shape
    allowed = rows[:, :, None] & columns[:, None]
    low = matrices.min(axis=(1, 2), where=allowed, initial=np.inf, keepdims=True)
    shifted = np.where(allowed, matrices - low, 0.0)
    spread = shifted.max(axis=(1, 2), keepdims=True)
    table = np.zeros((count, height + 1, width + 1))
    table[:, :-1, :-1] = allowed + shifted / np.where(spread > 0, spread, 1.0)
    table[:, :-1, -1] = 1 + TIE_BREAK * np.random.default_rng(0).random(height)
    table[:, -1, :-1] -= columns
    return table


def _mixtures(weights: Floats, allowed: Bools) -> Floats:
    weights = np.where(allowed & (weights > 10 * TIE_BREAK), weights, 0.0)
    weights = np.where(weights.any(axis=1, keepdims=True), weights, allowed)
    mixtures: Floats = weights / weights.sum(axis=1, keepdims=True)
    return mixtures
