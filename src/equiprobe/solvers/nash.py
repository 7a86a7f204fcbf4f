"""One Nash equilibrium of any game: the quick methods first, then the sure ones.

Searches that may be long restart with growing budgets, after Luby, Sinclair and Zuckerman (1993).
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from equiprobe.arrays import Floats
from equiprobe.core.errors import InputError, NoEquilibriumError
from equiprobe.solvers.homotopy import follow_path
from equiprobe.solvers.newton import refine
from equiprobe.solvers.pivoting import lemke_howson, trace
from equiprobe.solvers.pure import pure_equilibria, pure_mixtures
from equiprobe.solvers.scaling import is_constant_sum, normalised
from equiprobe.solvers.stacked import StackedGame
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
# Work is counted in payoffs read by a pivot. A step along a path costs this much for each payoff,
PATH_STEP_WORK = 20
# and each pair of players counts as this many more.
PAIR_PAYOFFS = 1_000


def nash_equilibrium(
    payoffs: Floats, start: Sequence[Floats] | None = None, work: float = math.inf
) -> list[Floats]:
    """One mixture per player, for payoffs (K, A1, ..., AK). The same input gives the same answer.

    With `start`, an equilibrium near those mixtures is preferred. The search fails after about
    this much `work`, of which a core does some 10^9 a second.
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
    for guess in _guesses(unit, game, None if start is None else np.concatenate(start), work):
        point = None if guess is None else refine(game, guess)
        if point is not None:
            return game.split(point)
    raise NoEquilibriumError(
        'the search for a Nash equilibrium failed, though one exists; "ce" and "cce" are easier'
    )


def _guesses(
    unit: Floats, game: StackedGame, start: Floats | None, work: float
) -> Iterator[Floats | None]:
    """What each method finds in turn, for `refine` to check; None where one gives up."""
    rng = np.random.default_rng(0)
    size, two_players = len(game.owner), game.player_count == 2
    path_step = PATH_STEP_WORK * (unit.size + PAIR_PAYOFFS * len(unit) ** 2) + size**3 / 10

    def afforded(steps: int, each: float) -> int:
        nonlocal work
        steps = int(min(steps, work / each))
        work -= steps * each
        return steps

    # From a poor start, Newton's method may take in every action, and factorise that many times.
    if start is not None and afforded(1, 8 * size**3):
        yield start
    if is_constant_sum(unit):
        yield from map(np.concatenate, minimax_guesses(unit[0]))
    if start is not None and two_players:
        yield trace(game, start, afforded(10 * size, unit.size / 10), rng)
    elif start is not None:
        weights = game.project(start + 0.01 * rng.random(size))
        yield follow_path(game, weights, afforded(FIRST_PATH_STEPS, path_step))
    for effort in (2**round_ for round_ in range(ROUNDS)):
        if two_players:
            # Paths differ hugely in length, so many short tries and a few long ones beat either.
            for count, label in enumerate(rng.permutation(size)[:LABELS_A_ROUND].tolist(), 1):
                largest_power_of_two = count & -count
                if pivots := afforded(FIRST_PIVOTS * effort * largest_power_of_two, unit.size):
                    yield lemke_howson(unit, label, pivots, rng)
        if not two_players or size <= PATH_ACTIONS * effort:
            weights = game.project(0.1 + rng.random(size))
            yield follow_path(game, weights, afforded(FIRST_PATH_STEPS * effort, path_step))
