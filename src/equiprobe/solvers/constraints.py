"""Parts of the matrix of gains (options by cells), which is often too large to hold whole."""

import numpy as np
from scipy import sparse

from equiprobe.arrays import Floats, Ints
from equiprobe.core.concepts import Deviations
from equiprobe.core.concepts.deviations import Moves

MOVES_AT_ONCE = 1_000_000


def gain_matrix(
    deviations: Deviations, unit: Floats, options: Ints, cells: Ints
) -> sparse.csc_array:
    """What each of these options gains at each of these cells."""
    row_of = np.full(len(deviations.option_slot), -1)
    row_of[options] = np.arange(len(options))
    blocks = []
    for chunk in np.array_split(
        cells, 1 + len(cells) * deviations.arrival_count(1) // MOVES_AT_ONCE
    ):
        moves = deviations.moves(chunk)
        wanted = np.flatnonzero(row_of[moves.option] >= 0)
        moves = Moves(
            moves.option[wanted], moves.source[wanted], moves.target[wanted], moves.chance[wanted]
        )
        entries = deviations.move_gains(moves, chunk, unit), (row_of[moves.option], moves.source)
        blocks.append(sparse.csc_array(entries, shape=(len(options), len(chunk))))
    return sparse.csc_array(sparse.hstack(blocks, format="csc"))


def largest_new(scores: Floats, known: Ints, count: int, threshold: float) -> Ints:
    """Up to `count` indices outside `known` with the highest scores over the threshold."""
    over = scores > threshold
    over[known] = False
    found = np.flatnonzero(over)
    return found if len(found) <= count else found[np.argpartition(-scores[found], count)[:count]]
