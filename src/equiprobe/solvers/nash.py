"""One Nash equilibrium of any game: the quick methods first, then the sure ones."""

from collections.abc import Iterator, Sequence

import numpy as np

from equiprobe.arrays import Floats
from equiprobe.errors import NoEquilibriumError
from equiprobe.solvers.homotopy import follow_path
from equiprobe.solvers.newton import refine
from equiprobe.solvers.pivoting import trace
from equiprobe.solvers.pure import pure_equilibria, pure_mixtures
from equiprobe.solvers.scaling import is_constant_sum, normalised
from equiprobe.solvers.stacked import StackedGame
from equiprobe.solvers.zero_sum import minimax

ROUNDS = 10


def nash_equilibrium(payoffs: Floats, start: Sequence[Floats] | None = None) -> list[Floats]:
    """One mixture per player, for payoffs (K, A1, ..., AK). The same input gives the same answer.

    With `start`, an equilibrium near those mixtures is preferred.
    """
    unit = normalised(payoffs)
    if start is None or len(unit) == 1:
        cells = pure_equilibria(unit)
        if len(cells):
            return pure_mixtures(cells[0], unit.shape[1:])
    game = StackedGame(unit)
    for guess in _guesses(unit, game, None if start is None else np.concatenate(start)):
        point = None if guess is None else refine(game, guess)
        if point is not None:
            return game.split(point)
    raise NoEquilibriumError(
        'the search for a Nash equilibrium failed, though one exists; "ce" and "cce" are easier'
    )


def _guesses(unit: Floats, game: StackedGame, start: Floats | None) -> Iterator[Floats | None]:
    yield start
    if is_constant_sum(unit) and (mixtures := minimax(unit[0])):
        yield np.concatenate(mixtures)
    rng = np.random.default_rng(0)
    size = len(game.owner)
    if start is not None:
        yield trace(game, start, 10 * size, rng)
    for effort in 2 ** np.arange(ROUNDS):
        for _ in range(4):
            yield trace(game, game.project(rng.random(size) ** 8), effort * (size + 20), rng)
        yield follow_path(game, game.project(0.1 + rng.random(size)), 300 * effort)
