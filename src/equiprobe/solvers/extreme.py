"""Every extreme Nash equilibrium of a small two-player game, degenerate or not.

Each player's mixtures, with the most that the other can earn against them, form a polyhedron.
The extreme equilibria are the pairs of vertices at which each plays only best responses
(Mangasarian 1964). The vertices are found by enumerating supports.
"""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from equiprobe.arrays import Bools, Floats, Ints
from equiprobe.core.errors import InputError
from equiprobe.solvers.scaling import as_mixture

# An m x n game has comb(m + n, m) pairs of equally large supports; 12 x 12 has 2.7 million.
MAX_SUPPORT_PAIRS = 3_000_000
MAX_ACTIONS = 250
MAX_VERTICES = 50_000
ENTRIES_AT_ONCE = 1_000_000
TIE = 1e-11


class _Vertices(NamedTuple):
    """A player's mixtures (V, A), and the other's best responses to each (V, B)."""

    mixtures: Floats
    responses: Bools


def extreme_equilibria(unit: Floats) -> list[list[Floats]]:
    """Both players' mixtures in each extreme equilibrium."""
    rows, columns = unit.shape[1:]
    if max(rows, columns) > MAX_ACTIONS or math.comb(rows + columns, rows) > MAX_SUPPORT_PAIRS:
        raise InputError(
            f"a {rows} x {columns} game is too large to list its Nash equilibria; the limit is "
            f"about 12 x 12, 5 x 48 or 3 x {MAX_ACTIONS}. solve(game) finds one, and "
            f'equilibria(game, "pure-nash") lists the pure ones'
        )
    if rows > columns:
        return [pair[::-1] for pair in extreme_equilibria(unit[::-1].transpose(0, 2, 1))]
    first = _vertices(unit[1].T, np.arange(rows))
    # Of many columns, few are ever a best response, and no equilibrium plays the rest.
    second = _vertices(unit[0], np.flatnonzero(first.responses.any(axis=0)))
    played, unanswered = second.mixtures > 0, ~second.responses
    found: list[list[Floats]] = []
    for mixture, responses in zip(*first, strict=True):
        fitting = np.flatnonzero(~unanswered[:, mixture > 0].any(axis=1))
        fitting = fitting[~played[fitting][:, ~responses].any(axis=1)]
        found += ([mixture, other] for other in second.mixtures[fitting])
    return found


def _vertices(matrix: Floats, usable: Ints) -> _Vertices:
    """The vertices for the player who picks a `usable` column, where the other earns `matrix`."""
    found: dict[bytes, tuple[Floats, Bools]] = {}
    for supports, tied in _support_pairs(len(matrix), len(usable)):
        mixtures = _equalising_mixtures(matrix, usable[supports], tied)
        payoffs = mixtures @ matrix.T
        responses = payoffs >= payoffs.max(axis=1, keepdims=True) - TIE
        # A vertex with a zero inside its support has been found with a smaller support.
        valid = (mixtures > TIE).sum(axis=1) == supports.shape[1]
        valid &= np.take_along_axis(responses, tied, axis=1).all(axis=1)
        for mixture, best in zip(mixtures[valid], responses[valid], strict=True):
            key = (mixture > 0).tobytes() + best.tobytes()
            if key not in found and _is_pinned(matrix[best][:, mixture > 0]):
                found[key] = as_mixture(mixture), best
        if len(found) > MAX_VERTICES:
            raise InputError(
                f"the game is too large to list its Nash equilibria: one player has over "
                f"{MAX_VERTICES:,} extreme mixtures; remove duplicate actions"
            )
    return _Vertices(*map(np.array, zip(*found.values(), strict=True)))


def _support_pairs(rows: int, columns: int) -> Iterator[tuple[Ints, Ints]]:
    """In batches, every set of columns with every equally large set of rows."""
    for size in range(1, min(rows, columns) + 1):
        supports, tied = (
            np.array(list(itertools.combinations(range(count), size))) for count in (columns, rows)
        )
        total, batch = len(supports) * len(tied), ENTRIES_AT_ONCE // (size**2 + rows + columns)
        for start in range(0, total, batch):
            support, rival = np.divmod(np.arange(start, min(start + batch, total)), len(tied))
            yield supports[support], tied[rival]


def _equalising_mixtures(matrix: Floats, supports: Ints, tied: Ints) -> Floats:
    """Weights on each support that sum to 1 and make its rows pay alike; zeros if singular."""
    systems = matrix[tied[:, :, None], supports[:, None, :]]
    systems[:, 1:] -= systems[:, :1]
    systems[:, 0] = 1.0
    regular = np.flatnonzero(np.linalg.slogdet(systems)[0])
    weights = np.linalg.solve(systems[regular], np.eye(supports.shape[1])[0])
    mixtures = np.zeros((len(supports), matrix.shape[1]))
    mixtures[regular[:, None], supports[regular]] = weights
    return mixtures


def _is_pinned(block: Floats) -> bool:
    """Whether only one mixture makes these rows pay alike. Rounding can hide a singular system."""
    system = np.vstack([block - block[0], np.ones(block.shape[1])])
    return bool(np.linalg.matrix_rank(system, tol=TIE / 100) == block.shape[1])
