"""One Nash equilibrium of any game: the quick methods first, then the sure ones."""

from collections.abc import Iterator, Sequence

import numpy as np

from equiprobe.arrays import Floats
from equiprobe.errors import InputError, NoEquilibriumError
from equiprobe.solvers.homotopy import follow_path
from equiprobe.solvers.lemke_howson import lemke_howson
from equiprobe.solvers.newton import refine
from equiprobe.solvers.pure import pure_equilibria, pure_mixtures
from equiprobe.solvers.scaling import is_constant_sum, normalised
from equiprobe.solvers.stacked import StackedGame
from equiprobe.solvers.tracing import trace
from equiprobe.solvers.zero_sum import minimax_guesses

ROUNDS = 9
LABELS_A_ROUND = 200
FIRST_PIVOTS = 16
FIRST_PATH_STEPS = 400
# For two players, path following waits until pivoting has cost about as much as it will.
PATH_ACTIONS = 100
# The methods hold a matrix over all the players' actions, which path following also factorises.
MAX_ACTIONS_OF_TWO = 12_000
MAX_ACTIONS_OF_MANY = 1_000


def nash_equilibrium(payoffs: Floats, start: Sequence[Floats] | None = None) -> list[Floats]:
    """One mixture per player, for payoffs (K, A1, ..., AK). The same input gives the same answer.

    With `start`, an equilibrium near those mixtures is preferred.
    """
    unit = normalised(payoffs)
    if start is None or len(unit) == 1:
        cells = pure_equilibria(unit)
        if len(cells):
            return pure_mixtures(cells[0], unit.shape[1:])
    count = sum(unit.shape[1:])
    limit = MAX_ACTIONS_OF_TWO if len(unit) == 2 else MAX_ACTIONS_OF_MANY
    if count > limit:
        raise InputError(
            f"the players have {count:,} actions in all, and the limit for a mixed Nash "
            f'equilibrium of {len(unit)} players is {limit:,}; try "cce"'
        )
    game = StackedGame(unit)
    for guess in _guesses(unit, game, None if start is None else np.concatenate(start)):
        point = None if guess is None else refine(game, guess)
        if point is not None:
            return game.split(point)
    raise NoEquilibriumError(
        'the search for a Nash equilibrium failed, though one exists; "ce" and "cce" are easier'
    )


def _guesses(unit: Floats, game: StackedGame, start: Floats | None) -> Iterator[Floats | None]:
    """What each method finds in turn, for `refine` to check; None where one gives up."""
    yield start
    if is_constant_sum(unit):
        yield from map(np.concatenate, minimax_guesses(unit[0]))
    rng = np.random.default_rng(0)
    size, two_players = len(game.owner), game.player_count == 2
    if start is not None and two_players:
        yield trace(game, start, 10 * size, rng)
    elif start is not None:
        yield follow_path(game, game.project(start + 0.01 * rng.random(size)), FIRST_PATH_STEPS)
    for effort in (2**round_ for round_ in range(ROUNDS)):
        if two_players:
            # Paths differ hugely in length, so many short tries and a few long ones beat either.
            for count, label in enumerate(rng.permutation(size)[:LABELS_A_ROUND].tolist(), 1):
                largest_power_of_two = count & -count
                yield lemke_howson(unit, label, FIRST_PIVOTS * effort * largest_power_of_two, rng)
        if not two_players or size <= PATH_ACTIONS * effort:
            weights = game.project(0.1 + rng.random(size))
            yield follow_path(game, weights, FIRST_PATH_STEPS * effort)
